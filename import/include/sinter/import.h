/* Models from other frameworks: PyTorch's torch.export archives (.pt2) and ONNX files. This is libsinter-import.
 *
 * An imported model is an ordinary module, whose parameters and buffers have the model's own names. sn_forward and
 * sn_forward_many run it, as do the calls below, which take any number of inputs and outputs. Threads may run it at
 * once in evaluation mode. */
#ifndef SINTER_IMPORT_H
#define SINTER_IMPORT_H

#include <sinter/sinter.h>

SN_BEGIN_DECLARATIONS

typedef struct {
  uint64_t reserved[8];
} sn_import_options;

/* Loads the model at `path` onto `device`, telling the format from the contents. Nothing in the file is executed. The
 * module starts in the mode that the model was exported in, and is the caller's to release. NULL on failure: a model
 * that needs ops which Sinter lacks gives SN_ERROR_UNSUPPORTED with their names, and a damaged file SN_ERROR_FILE. */
sn_module *sn_import(sn_device *device, const char *path, const sn_import_options *options);

/* Runs an imported model on inputs in the graph's order. An optional input may be NULL or lie past `input_count`, and
 * outputs past `output_count` are dropped. Sets each output to a fresh handle, or all to the error. An input whose
 * dtype or shape is not what the file declares is an error. */
sn_status sn_import_run(sn_module *module, sn_tensor *const *inputs, size_t input_count, sn_tensor **outputs,
                        size_t output_count);
/* The same by name. An input is found under its name, or under its position as "0", "1", ...; an entry that is no input
 * is an error. Returns a new dict of all the outputs in the graph's order, or NULL on failure. */
sn_dict *sn_import_run_dict(sn_module *module, const sn_dict *inputs);

/* An input or output, as the file declares it. */
typedef struct {
  const char *name;
  bool is_list;                        /* a sequence of tensors, which the calls above cannot pass */
  bool optional;                       /* it may be absent */
  bool has_dtype, has_shape;           /* whether the file gives them */
  sn_dtype dtype;                      /* as it was before any sn_module_to_dtype */
  sn_dims shape;                       /* -1 where a size is free */
  const char *size_names[SN_MAX_RANK]; /* what the file calls a free size, or NULL */
  uint64_t reserved[4];
} sn_import_port;

/* The next calls give 0 or NULL, and set the error, for a module that was not imported. What they return is borrowed
 * from the module. */

size_t sn_import_input_count(const sn_module *module);
size_t sn_import_output_count(const sn_module *module);
/* NULL past the last. */
const sn_import_port *sn_import_input(const sn_module *module, size_t index);
const sn_import_port *sn_import_output(const sn_module *module, size_t index);
/* The name of one kind of op in the graph, in order of first use, and in `*count` (optional) how many nodes have it
 * after constants were folded. NULL past the last. */
const char *sn_import_op(const sn_module *module, size_t index, size_t *count);
/* "torch.export" or "ONNX". */
const char *sn_import_format(const sn_module *module);

/* Export. */

typedef struct {
  size_t output_count;             /* 0 means 1 */
  const char *const *input_names;  /* default: "input", or "input_0", "input_1", ... for several */
  const char *const *output_names; /* default: "output", likewise */
  const int *batch_axes;           /* one for each input, or SN_UNMAPPED if it has none; default: the first of each */
  const sn_dict *weights;          /* names for the tensors that a function uses; default: a module's state dict */
  const sn_dict *metadata;         /* whose metadata the file gets */
  uint64_t reserved[6];
} sn_onnx_options;

/* Saves what the module computes, in the mode that it is in, as one ONNX file of opset 20. The `count` examples give
 * the inputs' dtypes and shapes. All sizes are fixed but that of the batch, which the inputs share. The module runs
 * several times as under sn_capture_new, with different batch sizes. SN_ERROR_UNSUPPORTED names the ops that cannot be
 * written, or says why the batch axis is not free. `options` may be NULL. */
sn_status sn_save_onnx(const char *path, sn_module *module, sn_tensor *const *examples, size_t count,
                       const sn_onnx_options *options);
/* The same for a function. */
sn_status sn_save_onnx_function(const char *path, sn_traced_function *function, void *context,
                                sn_tensor *const *examples, size_t count, const sn_onnx_options *options);

SN_END_DECLARATIONS

#endif
