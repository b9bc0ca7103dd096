/* Modules: trees of named parameters and buffers with a forward function, named and ordered as in PyTorch.
 *
 * A constructor returns NULL on failure. Whatever is given a child module owns it, even if it then fails, and a NULL
 * child makes it fail with the child's cause. So constructors nest, and one check of the outermost is enough. A child
 * that already has a parent is shared by both.
 *
 * Threads may run one module at once in evaluation mode. No other thread may use a module while it is changed. */
#ifndef SINTER_MODULE_H
#define SINTER_MODULE_H

#include <sinter/dict.h>
#include <stdio.h>

SN_BEGIN_DECLARATIONS

typedef struct sn_module sn_module;

/* Runs the module in a scope of its own, so only the result is left. Of a module with several inputs or outputs, those
 * are the first. */
sn_tensor *sn_forward(sn_module *module, sn_tensor *x);
/* The same for any number. Any input but the first may be NULL, as are those past `input_count`; outputs past
 * `output_count` are dropped. More than the module has is an error. `settings` goes to the forward function of a module
 * of your own, and must be NULL for the library's layers. Sets each output to a fresh handle, or all to the error. */
sn_status sn_forward_many(sn_module *module, sn_tensor *const *inputs, size_t input_count, sn_tensor **outputs,
                          size_t output_count, const void *settings);

/* Another owner of the same module, which can then stand in two places of a tree. Returns `module`. */
sn_module *sn_module_share(sn_module *module);
/* NULL is fine. Optimizers and dicts that share its tensors stay valid. For a module that only its parents own, it does
 * nothing but set the last error. */
void sn_module_release(sn_module *module);

/* A module of your own is a struct and a forward function:
 *
 *   typedef struct { sn_module *inner; sn_tensor *gain; } residual;
 *
 *   static sn_tensor *residual_forward(sn_module *module, sn_tensor *x) {
 *     const residual *self = sn_module_data(module);
 *     return sn_add(x, sn_mul(self->gain, sn_forward(self->inner, x)));
 *   }
 *
 *   sn_module *module = sn_module_begin("Residual", residual_forward);
 *   residual self;
 *   self.gain = sn_module_add_parameter(module, "gain", sn_full(device, SN_SCALAR, 1, SN_F32));
 *   self.inner = sn_module_add(module, "inner", sn_nn_linear(device, 8, 8, NULL));
 *   return sn_module_end(module, &self, sizeof self);
 *
 * Nothing between begin and end needs a check: the module remembers the first failure, and sn_module_end reports it. */
typedef sn_tensor *sn_forward_function(sn_module *module, sn_tensor *x);

/* Starts a module, and opens a scope that sn_module_end closes; call that even if this gives NULL. `forward` may be
 * NULL for a container. */
sn_module *sn_module_begin(const char *kind, sn_forward_function *forward);

#define SN_MAX_MODULE_TENSORS 16

/* Gets all of a module's inputs, none of which is an error, and sets all of its outputs. It fails by returning
 * sn_fail(...), or by setting an output to an error tensor. `settings` is the caller's, for what is not a tensor. */
typedef sn_status sn_forward_many_function(sn_module *module, sn_tensor *const *inputs, sn_tensor **outputs,
                                           const void *settings);

/* As sn_module_begin, for a module with 1 to SN_MAX_MODULE_TENSORS inputs, and outputs within the same limits. */
sn_module *sn_module_begin_many(const char *kind, sn_forward_many_function *forward, size_t input_count,
                                size_t output_count);
/* These return what they added, borrowed from the module, or NULL. A name is not empty and is used once. */
sn_module *sn_module_add(sn_module *module, const char *name, sn_module *child);
/* If `value` is a variable the parameter is that same variable, which ties the two. Otherwise it starts as `value`. */
sn_tensor *sn_module_add_parameter(sn_module *module, const char *name, sn_tensor *value);
/* State that is saved and moved with the module but not trained. Update it with sn_assign. */
sn_tensor *sn_module_add_buffer(sn_module *module, const char *name, sn_tensor *value);
/* A buffer that is left out of the saved state: PyTorch's persistent=False. */
sn_tensor *sn_module_add_unsaved_buffer(sn_module *module, const char *name, sn_tensor *value);
/* Has a tensor that one of those three has just returned stay in f32 when the module is converted to half precision.
 * That is for what rounding would spoil, such as frequencies, positions and running statistics. Returns `added`. */
sn_tensor *sn_module_keep_precise(sn_module *module, sn_tensor *added);
/* Has `release` called with `object` when the module is freed, also if it fails, for what its struct points to. A
 * module takes one such object. If it cannot take this one, `release` is called at once and the result is false. */
bool sn_module_own(sn_module *module, void *object, void (*release)(void *object));
/* The settings that sn_module_print shows. */
void sn_module_set_description(sn_module *module, const char *format, ...) SN_PRINTF(2, 3);
/* Makes sn_module_end fail, as for a bad argument, unless an earlier failure already does. */
void sn_module_fail(sn_module *module, sn_status status, const char *format, ...) SN_PRINTF(3, 4);
/* Copies `size` bytes of `data` and returns the module. After any failure since sn_module_begin it frees the module and
 * all that was added, and returns NULL. */
sn_module *sn_module_end(sn_module *module, const void *data, size_t size);

/* The module's copy of the struct, and the kind it was begun with. NULL of NULL. */
void *sn_module_data(const sn_module *module);
const char *sn_module_kind(const sn_module *module);

/* The borrowed child of a dotted name, such as "layers.0". NULL and an error if there is none. */
sn_module *sn_module_child(const sn_module *module, const char *name);
/* A fresh handle of the parameter or buffer, such as "layers.0.weight", or an error tensor. */
sn_tensor *sn_module_tensor(const sn_module *module, const char *name);
/* The direct children in order; NULL past the last. */
size_t sn_module_child_count(const sn_module *module);
sn_module *sn_module_child_at(const sn_module *module, size_t index);

/* Puts `replacement` in the place of the child `name`, as for a new head. Pointers to the child now stand for it.
 * Neither may be shared. An optimizer that was made before fails its next step if its parameters have changed. */
sn_status sn_module_replace(sn_module *module, const char *name, sn_module *replacement);

/* Training mode, in which modules start, or evaluation mode, for the whole tree. Dropout and batch norm heed it. */
sn_status sn_module_set_training(sn_module *module, bool on);
bool sn_module_is_training(const sn_module *module);

/* Move or convert every tensor in place, or none; ties hold and gradients are dropped. Only floating-point tensors are
 * converted, and RoPE's tensors, running statistics and others that are kept precise not to less than f32. */
sn_status sn_module_to_device(sn_module *module, sn_device *device);
sn_status sn_module_to_dtype(sn_module *module, sn_dtype dtype);

/* Chooses parameters; NULL chooses all. A pattern matches a whole dotted name: `*` stands for any text, dots included,
 * and `|` parts alternatives, as in "*.bias|*norm*". To choose none is an error. */
typedef struct {
  const char *names;  /* default: all */
  const char *except; /* default: none */
  int min_rank;
  int max_rank; /* default: any */
  uint64_t reserved[4];
} sn_selection;

/* A new dict of the chosen parameters by name. A tied one is there once, under its first name. */
sn_dict *sn_module_parameters(const sn_module *module, const sn_selection *selection);
/* A new module with no forward function that shares the chosen parameters, to give an optimizer part of a model. */
sn_module *sn_module_select(const sn_module *module, const sn_selection *selection);
/* For code that keeps a selection, as optimizers do. Fails, in the name of `call`, if its source has since gained or
 * lost a trainable parameter that it would choose. `loaded` (optional) tells whether weights were loaded into the
 * source since it was last asked. Any module that is no selection passes. */
sn_status sn_module_check_source(const sn_module *selection, const char *call, bool *loaded);
/* Frozen parameters collect no gradient, so optimizers leave them alone. */
sn_status sn_module_set_frozen(sn_module *module, const sn_selection *selection, bool frozen);
/* Clears the gradients of all parameters. */
sn_status sn_module_zero_grad(sn_module *module);
/* Counts the elements of all parameters, and of those not frozen. Either pointer may be NULL. */
sn_status sn_module_count_parameters(const sn_module *module, int64_t *total, int64_t *trainable);

/* Writes the tree with each module's settings and number of parameters, then the totals. */
sn_status sn_module_print(FILE *file, const sn_module *module);

/* A new dict of the parameters and buffers as they are now, under PyTorch's names. NULL on failure. */
sn_dict *sn_module_state_dict(const sn_module *module);

typedef struct {
  bool allow_missing; /* such tensors keep their values */
  bool allow_extra;
  uint64_t reserved[4];
} sn_load_options;

/* Takes each tensor from `state` by name, to the dtype and device of the one it replaces. One name of a tied tensor is
 * enough, and a layer that LoRA has wrapped also takes the names that it had before. On failure nothing has changed,
 * and the error lists the missing, extra and mismatched tensors. */
sn_status sn_module_load_state_dict(sn_module *module, const sn_dict *state, const sn_load_options *options);

/* The same two, with a safetensors file. Loading takes all that sn_load_safetensors does, and finds the module's state
 * inside a PyTorch checkpoint that nests it under a key such as "model". */
sn_status sn_module_save(const sn_module *module, const char *path);
sn_status sn_module_load(sn_module *module, const char *path, const sn_load_options *options);

SN_END_DECLARATIONS

#endif
