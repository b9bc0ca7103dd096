/* Makes ordinary layers from the tensors of a published file, or with random weights, and notes where each tensor went
 * so that it can be saved under its published name again. */
#ifndef SINTER_MODELS_WEIGHTS_SOURCE_H
#define SINTER_MODELS_WEIGHTS_SOURCE_H

#include "common.h"
#include "config.h"
#include "files.h"
#include "gguf/names.h"

#include <sinter/gguf.h>
#include <sinter/models/language.h>

enum { MAX_PARTS = 3, MAX_SIZE = 1 << 24, MAX_LAYERS = 1024, WIDE_BITS = 8 };

/* What MLX puts before the names, whatever the architecture. Its matrices are always [out, in]. */
#define MLX_PREFIX "model."

/* A published tensor, or the tensors of a published layer, and where the model has it. */
typedef struct {
  weight_name name, path; /* in the file, and in the tree */
  bool is_layer;          /* a linear layer or an embedding; the names then lack ".weight" */
  bool has_bias, is_linear;
  bool floats_only; /* it is read as floats, so it is saved so even if it has been quantized since */
  bool in_body;     /* the name takes the family's prefix */
  int64_t columns;
  int64_t start, rows; /* its part of the rows; 0 rows is the whole tensor */
  int64_t member;      /* its place in a stack of matrices, or -1 */
} placement;

typedef struct {
  placement *at;
  size_t count, capacity;
} placement_list;

/* The first failure stays in `status`, and later calls do nothing and give NULL. */
typedef struct {
  sn_device *device;
  sn_language_model_options options;
  const char *folder; /* or the GGUF file */
  sn_safetensors *stored;
  sn_gguf *gguf; /* in its place */
  gguf_names *names;
  sn_dict *file;      /* its outline, from which each tensor is removed as it is taken; NULL draws them */
  const char *prefix; /* of the names in the file that are now being taken */
  bool in_body;       /* as in a placement */
  bool transposed;    /* the file's linear layers are [in, out] */
  sn_module *root, *parent;
  weight_name stem; /* the path of `parent` and a dot, or empty for the root */
  placement_list placements;
  bool has_quantized;
  sn_status status;
  char cause[1024];
} weight_source;

/* Checks the arguments of the public `call`, of which `model` is the name or the config. */
sn_status source_begin(weight_source *source, const char *call, sn_device *device, const char *model,
                       const sn_language_model_options *options);
/* `stamp` is from before the config was read. */
sn_status source_open(weight_source *source, const char *folder, file_stamp stamp);
/* gguf.c. The first opens the file. The second outlines it, once the caller has filled `names`. */
sn_status source_open_gguf(weight_source *source, const char *path);
sn_status source_outline_gguf(weight_source *source);
/* Frees all but the tree. */
void source_close(weight_source *source);
/* Notes a failure, whose cause is the last error. Returns whether all is still well. */
bool source_check(weight_source *source, sn_status status);
/* Whether some name in the file begins so. */
bool source_has_prefix(const weight_source *source, const char *prefix);
/* These two take a name without the prefix and the stem. A skipped tensor is of no use, and need not be there. */
bool source_has(const weight_source *source, const char *name);
void source_skip(weight_source *source, const char *name);
/* Skips all whose names begin so. */
void source_skip_all(weight_source *source, const char *start);

/* Layers go to `root`, which has been begun, until source_end_tree. That refuses what is left in the file, ends the
 * root, freezes it or gives LoRA to the layers that `lora_names` matches, and sets evaluation mode. NULL on failure. */
void source_begin_tree(weight_source *source, sn_module *root);
sn_module *source_end_tree(weight_source *source, const void *data, size_t size, const char *type,
                           const char *lora_names);
/* Gives `object` to the root, or on failure releases it. Returns whether the root has it. */
bool source_own(weight_source *source, void *object, void (*release)(void *object));
/* Adds to the root a scalar that shows its dtype and device, also after it has been converted or moved. */
sn_tensor *source_add_marker(weight_source *source);
/* As source_begin_tree and source_end_tree, for a child of the root. */
void source_begin_block(weight_source *source, sn_module *block, weight_name name);
sn_module *source_end_block(weight_source *source, const void *data, size_t size);
/* Adds any layer to the module that is being built, and returns it. */
sn_module *source_add(weight_source *source, const char *name, sn_module *layer);

/* With the prefix and the stem. */
weight_name source_full_name(const weight_source *source, const char *name);
/* The file's tensor of this full name: floats, or u32 if `packed`. */
sn_tensor *source_take(weight_source *source, const char *name, sn_dims shape, bool packed);
/* The same as blocks, for a tensor that has a block format. */
sn_quantized source_take_blocks(weight_source *source, const char *name, sn_dims shape);

/* gguf.c. These take full names. The first two serve any source: the name in the file, and the block format or 0. */
weight_name source_stored_name(const weight_source *source, const char *name);
int source_format_of(const weight_source *source, const char *name);
/* The tensor as it is stored but with its rows in order, and then the published values that it stands for. */
sn_tensor *source_fetch_gguf(const weight_source *source, const char *name, sn_dims shape);
sn_tensor *source_floats_of_gguf(const weight_source *source, const char *name, sn_tensor *stored);
/* The tensors that are RoPE's settings and no weights. */
enum { GGUF_ROPE_TENSOR_COUNT = 3 };
extern const char *const gguf_rope_tensors[GGUF_ROPE_TENSOR_COUNT];

/* The file's floats of that shape in the model's dtype, or an error tensor. */
sn_tensor *source_read(weight_source *source, const char *name, sn_dims shape);
/* Computes `value` and makes it that of the tensor `name` of `layer`. */
void source_set(weight_source *source, sn_module *layer, const char *name, sn_tensor *value);
/* The names in `where` are without the stem. */
void source_place(weight_source *source, placement where);

typedef struct {
  const char *name;
  int64_t out;
} matrix_part;

typedef struct {
  int64_t in;
  matrix_part parts[MAX_PARTS]; /* matrices that take the same input */
  bool has_bias;
  bool lacks_bias[MAX_PARTS]; /* the file has none for that part, so it gets zeros */
  enum { SENSITIVE_NEVER, SENSITIVE_IF_NARROW, SENSITIVE_ALWAYS } sensitivity; /* to being quantized */
  bool never_quantized;
  int64_t experts;  /* if not 0, it is a stack of that many matrices */
  double deviation; /* of random weights */
} matrix_spec;

/* One linear layer for each part, or one for all of them, which is named after the first and ends in "_fused". */
typedef struct {
  sn_module *layers[MAX_PARTS];
  int count;
} projection;

projection take_projection(weight_source *source, const matrix_spec *spec);
/* x [..., in] to the outputs of all parts side by side. */
sn_tensor *project(const projection *p, sn_tensor *x);
/* Of one part. */
sn_module *take_linear(weight_source *source, const matrix_spec *spec);
/* The floats of one part, however the file stores them. */
sn_tensor *take_values(weight_source *source, const matrix_spec *spec);
/* A layer, not yet in the tree, of a stack that is quantized or is to be: `values`, or if that is NULL the file's. */
sn_module *take_quantized_experts(weight_source *source, const matrix_spec *spec, sn_tensor *values);
/* If `stored_as` is given, the file has it under that full name. */
sn_module *take_embedding(weight_source *source, const matrix_spec *spec, const char *stored_as);
/* A linear layer with no bias that shares the embedding's weight. */
sn_module *tie_linear(weight_source *source, const char *name, const sn_module *embedding, int64_t width);
/* The embedding of a model whose `head`, a full name, the config may call `*tied` to it. As in transformers, a file's
 * own head counts for more than that, and either name serves a tied pair. */
sn_module *take_tokens(weight_source *source, matrix_spec spec, const char *head, bool *tied);

typedef struct {
  bool centered; /* a layer norm, with a bias; otherwise an RMS norm */
  double epsilon, weight_offset;
} norm_spec;

sn_module *take_norm(weight_source *source, const char *name, int64_t width, norm_spec spec);

/* These two are only for a file. */
sn_tensor *take_parameter(weight_source *source, const char *name, sn_dims shape);
sn_module *take_conv(weight_source *source, const char *name, int64_t in, int64_t out, sn_dims window,
                     const sn_nn_conv_options *options);

/* The number of classes of transformers' classifiers. */
int64_t read_class_count(config *c);
/* Only MLX's quantization is read. */
void refuse_other_quantization(config *c);
/* The activation that `key` names. */
typedef sn_tensor *activation_function(sn_tensor *x);
activation_function *read_activation(config *c, const char *key, const char *fallback);

#endif
