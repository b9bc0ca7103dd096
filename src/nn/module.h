/* The inside of a module, and what the layers share. */
#ifndef SINTER_NN_MODULE_H
#define SINTER_NN_MODULE_H

#include <sinter/sinter.h>
#include <stdatomic.h>

typedef enum { ROLE_PARAMETER, ROLE_BUFFER, ROLE_UNSAVED_BUFFER, ROLE_COUNT } tensor_role;

typedef struct {
  char *name;
  sn_tensor *variable;
  tensor_role role;
  bool borrowed; /* it was a variable before it was added, so it may have other names */
  bool precise;  /* see sn_module_keep_precise */
} module_tensor;

typedef struct {
  char *name;
  sn_module *module;
} module_child;

enum { STATE_TRAINING = 1, STATE_ONE_MOVE = 2 }; /* the parts of a body's state */

typedef struct selection_source selection_source;
typedef struct hook_entry hook_entry;

/* All that makes a module what it is. Exchanging two bodies replaces a module under those who point to it. */
typedef struct {
  char *kind, *description;
  sn_forward_function *forward; /* at most one of these two */
  sn_forward_many_function *forward_many;
  sn_tensor *(*direct)(const void *data, sn_tensor *x); /* see layer_set_direct */
  size_t input_count, output_count;
  void *data;
  void *owned, (*release_owned)(void *owned); /* see sn_module_own */
  module_tensor *tensors;
  module_child *children;
  size_t tensor_count, child_count;
  /* Bit 0 is the training mode, and the rest counts the times that the body has moved or the hooks have changed.
   * Whatever reads the body gets this, so compiled functions notice both. */
  sn_watched *state;
  selection_source *source; /* only a selection has one */
} module_body;

typedef struct module_object {
  module_body body;
  sn_module *handle;
  atomic_size_t owners;
  atomic_size_t loose_owners; /* those that are not parents, and so may call sn_module_release */
  uint64_t loads;             /* how often weights have been loaded into it */
  atomic_bool evaluated;      /* the tensors of the whole tree have been computed */
  hook_entry *hooks;
  struct module_object *next_to_free;
  /* Only between sn_module_begin and sn_module_end: */
  sn_scope *scope;
  sn_status status;
  char *failure;
  sn_dict *names; /* as metadata: whether each is a child's, a tensor's, or only begins a dotted name */
} module_object;

extern const char MODULE_HANDLE[];
/* Rises whenever any module is exchanged or loaded, so that selections need not look at their sources at each step. */
extern atomic_uint_fast64_t module_changes;

/* NULL for NULL, and with the error set for a handle that is not a live module's. */
module_object *module_of(const sn_module *module);

/* Turns a loose owner into one that the caller must end with module_let_go. False if only parents own the module. */
bool module_take_loose_owner(module_object *self);
void module_let_go(module_object *self);

void module_exchange(sn_module *a, sn_module *b);
/* Has the compiled functions that used the module traced anew. */
void module_note_change(module_object *self);
/* Makes a function that is being traced depend on the module as it is now. Never NULL: what is no module is empty. */
const module_body *module_read(const sn_module *module);
/* For this module alone. */
void module_set_mode(sn_module *module, bool training);

/* The check that starts a layer's own call. `accepted` says whether the module is of the `expected` kind. */
sn_status module_enter(sn_module *module, bool accepted, const char *call, const char *expected);
static inline bool module_runs(const sn_module *module, sn_forward_function *forward) {
  return module_read(module)->forward == forward;
}
static inline bool module_runs_many(const sn_module *module, sn_forward_many_function *forward) {
  return module_read(module)->forward_many == forward;
}
/* The first output of sn_forward_many. */
sn_tensor *module_first_output(sn_module *module, sn_tensor *const *inputs, size_t count, const void *settings);

/* The tensors of one call. */
typedef struct {
  sn_tensor *inputs[SN_MAX_MODULE_TENSORS], *outputs[SN_MAX_MODULE_TENSORS];
  size_t input_count, output_count;
} module_call;

/* Fails if one of the tensors is an error, or one of the first `required` is NULL. `source` says who gave them. */
sn_status module_check_tensors(sn_tensor *const *tensors, size_t count, size_t required, const char *source);
/* Run the module's hooks on the inputs, and on the outputs. */
sn_status hooks_before(sn_module *module, module_call *call);
sn_status hooks_after(sn_module *module, module_call *call);
void hooks_remove_all(module_object *self);

/* Walks. Both lists are in PyTorch's order, and name each part by its dotted path. */

typedef struct {
  sn_module *module;
  char *path;
  size_t parent, depth, next_child;
  bool shared; /* it or a module above it has several owners */
} module_visit;

typedef struct {
  char *path;
  sn_tensor *variable;
  tensor_role role;
  size_t visit;
  size_t first; /* the first entry that is the same variable */
  bool may_be_tied, precise;
} tensor_visit;

typedef struct {
  module_visit *modules;
  tensor_visit *tensors;
  size_t module_count, tensor_count;
} module_walk;

/* `call` names the caller in errors. On failure there is nothing to free. */
sn_status module_walk_begin(const sn_module *root, const char *call, module_walk *walk);
void module_walk_end(module_walk *walk);
/* Computes the tensors that are still pending, together, so that the first step has the same plan as the others. */
sn_status module_evaluate(sn_module *module);
/* "parent.name", or `name` if the parent is empty. The caller frees it. NULL with the error set. */
char *name_join(const char *parent, const char *name);
/* Whether `name` begins with `parent` and a dot. */
bool name_is_under(const char *name, const char *parent);
/* The patterns of sn_selection. */
bool name_matches(const char *pattern, const char *name);
/* Gives each entry of the walk its non-NULL entry of `values`, once all have been computed. */
sn_status module_walk_set_values(const module_walk *walk, sn_tensor **values);

bool selection_chooses(const sn_selection *selection, const tensor_visit *tensor);
typedef sn_status parameter_action(const char *name, sn_tensor *variable, void *context);
/* Acts once on each parameter that is chosen under any of its names. */
sn_status for_each_chosen(const sn_module *module, const char *call, const sn_selection *given,
                          parameter_action *action, void *context);
/* NULL is fine. */
void selection_source_free(selection_source *source);

/* calloc that sets the error. */
void *nn_allocate(size_t count, size_t size);
/* A scope in which nothing is recorded for backward or autocast. */
sn_scope *nn_plain_scope(void);

static inline bool nn_all_zero(const uint64_t *words, size_t size) {
  for (size_t i = 0; i < size / sizeof *words; i++)
    if (words[i]) return false;
  return true;
}
#define RESERVED_IS_ZERO(options) nn_all_zero((options).reserved, sizeof((options).reserved))
#define RESERVED_TEXT "the reserved fields of the options must be zero"
#define OPTIONS_OR_DEFAULT(type, pointer) ((pointer) ? *(pointer) : (type){0})

/* Checks for constructors. Each makes the module fail, in a message that starts with its kind, and is then false. */
bool layer_require(sn_module *module, bool condition, const char *format, ...) SN_PRINTF(3, 4);
bool layer_require_at_least(sn_module *module, const char *name, int64_t value, int64_t least);
bool layer_require_probability(sn_module *module, double probability);
#define layer_require_reserved(module, options) layer_require(module, RESERVED_IS_ZERO(options), RESERVED_TEXT)
/* Whether nothing has failed since sn_module_begin. */
bool layer_is_sound(const sn_module *module);
/* Makes the module fail with the last error, unless `status` is SN_OK. */
void layer_check(sn_module *module, sn_status status);

/* Gives the layer its forward function again, as one of its struct that leaves no handle but a fresh result. sn_forward
 * then needs no scope, which would cost a decoding step as much as a small op does. */
void layer_set_direct(sn_module *module, sn_tensor *(*direct)(const void *data, sn_tensor *x));

/* Add an f32 parameter: constant, or uniform within 1 / sqrt(fan), which is PyTorch's default for most layers. */
sn_tensor *layer_add_constant(sn_module *module, const char *name, sn_device *device, sn_dims shape, double value);
sn_tensor *layer_add_uniform(sn_module *module, const char *name, sn_device *device, sn_dims shape, double fan);
/* Starts a parameter anew as layer_add_uniform would, or with a fan of 0 as zeros, and computes nothing yet. */
sn_status layer_restart(sn_tensor *parameter, double fan);
/* Dropout in training mode, else `x` itself. */
sn_tensor *layer_dropout(const sn_module *module, sn_tensor *x, double probability);

typedef struct {
  char text[24];
} index_name;
index_name layer_index_name(size_t index);

typedef struct {
  char text[SN_MAX_RANK * 22 + 3];
} dims_words;
/* "[2, 3]" */
dims_words nn_dims_words(sn_dims dims);
bool nn_same_dims(sn_dims a, sn_dims b);

/* Adds batch norm's three buffers, and returns the count of batches. */
sn_tensor *layer_add_running_statistics(sn_module *module, sn_device *device, int64_t channels, sn_tensor **mean,
                                        sn_tensor **variance);

/* What a convolution layer does with its weight and bias. */
typedef struct {
  sn_conv_options options;
  bool transposed;
} conv_settings;
/* False if the module is something else. */
bool conv_settings_of(const sn_module *module, conv_settings *settings);
sn_tensor *conv_apply(const conv_settings *settings, sn_tensor *x, sn_tensor *weight, sn_tensor *bias);

/* The weight of a linear layer, or NULL if the module is something else. */
sn_tensor *linear_weight(const sn_module *module);
bool linear_is_transposed(const sn_module *module);
/* As linear_weight for an embedding, and for a quantized linear layer. */
sn_tensor *embedding_weight(const sn_module *module);
const sn_quantized *quantized_linear_weight(const sn_module *module);
/* That of a quantized linear layer or embedding. */
const sn_quantized *quantized_layer_weight(const sn_module *module);
/* A linear layer of a matrix and an optional bias that fits it. */
sn_module *linear_of(sn_tensor *weight, sn_tensor *bias);
#define LORA_BASE_NAME "base_layer"
/* Whether `child` is one of the two small layers of the LoRA wrapper `parent`. */
bool is_lora_matrix(const sn_module *parent, const sn_module *child);

#endif
