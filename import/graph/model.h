/* An imported model, in a form that no longer depends on its file's format, and the calls with which a reader builds
 * it.
 *
 * A model is graphs of nodes over numbered values. Each value is set once: it is a constant, a weight, a graph's input
 * or a node's output. All the graphs of a model share one numbering, so a subgraph sees an outer value just by using
 * its number. A subgraph is a constant, which one node has as an attribute or an input.
 *
 * Nothing in a reader needs a check but the pointers that it writes through: the model remembers the first failure,
 * after which these calls give NO_VALUE or NULL. Once the reader is done, model_finish folds constants, drops what is
 * not needed and builds the modules. From then on the model never changes, so threads can share it. */
#ifndef SINTER_IMPORT_MODEL_H
#define SINTER_IMPORT_MODEL_H

#include "graph/names.h"
#include "graph/value.h"

#include <sinter/import.h>

enum { MODEL_VALUE_LIMIT = 1 << 22, MODEL_DEPTH_LIMIT = 32, MODEL_MESSAGE_SIZE = 1024 };

typedef uint32_t value_id;
#define NO_VALUE ((value_id)0) /* an absent input, or an output that is not wanted */

typedef struct import_model import_model;
typedef struct import_node import_node;
typedef struct import_call import_call;

enum {
  OP_VARIES = 1,    /* it draws random numbers or heeds the mode, so it is never folded */
  OP_HAS_EFFECT = 2 /* it assigns or checks, so it is never folded, and runs even if no output is needed */
};

/* A row of a format's table of ops. The first of the four functions that is set does the work; see call.h. */
typedef struct {
  const char *name;
  void (*run)(import_call *call);          /* sets call->outputs */
  sn_tensor *(*record)(import_call *call); /* returns the first output, and may set the others */
  sn_tensor *(*unary)(sn_tensor *x);       /* these get the inputs as tensors, unless a shared `run` or `record` */
  sn_tensor *(*binary)(sn_tensor *a, sn_tensor *b); /* finds them here */
  int variant;                                      /* for a function that serves several ops */
  unsigned flags;
  const char *attributes; /* those that it knows, with spaces between; a node with any other is refused */
  /* Optional. Runs once for each node in model_finish, when earlier nodes have been folded. It may model_refuse, or
   * leave what it works out in node->settings. */
  void (*prepare)(import_model *model, import_node *node);
} import_op;

typedef struct {
  const char *name;
  value_id value; /* a constant */
} node_attribute;

struct import_node {
  const import_op *op; /* NULL takes the node out of its graph */
  value_id *inputs, *outputs;
  node_attribute *attributes;
  size_t input_count, output_count, attribute_count;
  /* The reader may set these. The pointers must live as long as the model. */
  const char *name;        /* for errors */
  const char *module_path; /* the dotted name of the module whose mode it heeds, if it uses no weight */
  int version;             /* of the op's definition, such as ONNX's opset */
  const void *settings;
  bool sets_autocast; /* it runs under `autocast`, whatever the caller's is */
  sn_dtype autocast;
  /* model_finish sets these. */
  sn_module *module; /* whose mode it heeds */
  sn_module *layer;  /* for LINEAR_OP and EMBEDDING_OP: the layer that stands for its weights, or NULL */
  value_id *last_uses;
  size_t last_use_count;
};

struct import_graph {
  import_node **nodes; /* in the order that they run; a reader may change them until it returns */
  value_id *inputs, *outputs;
  size_t node_count, input_count, output_count;
  value_id *left; /* its own values that are still held after its last node */
  size_t left_count;
  bool prepared, has_effect;
  int depth;
};

typedef enum { WEIGHT_PARAMETER, WEIGHT_BUFFER, WEIGHT_UNSAVED_BUFFER } weight_role;

typedef struct {
  const char *name;
  value_id value;
  weight_role role;
  bool precise; /* see sn_module_keep_precise */
  bool frozen;
  size_t first; /* the first weight that is the same variable */
} model_weight;

typedef enum { SOURCE_COMPUTED, SOURCE_CONSTANT, SOURCE_WEIGHT } value_source;

typedef struct {
  value_source source;
  uint32_t index;     /* of a weight among the weights, or of a computed value among a call's slots */
  import_value value; /* of a constant or a weight */
  bool borrowed;      /* its tensors are the modules' handles, which the model does not release */
} model_value;

typedef struct {
  const char *name;
  size_t count;
} op_count;

struct import_model {
  sn_device *device; /* that it is loaded onto */
  /* The reader sets these. */
  const char *format;
  import_graph *main;
  sn_import_port *inputs, *outputs; /* one for each of the main graph's; see model_allocate */
  bool training;                    /* the mode to start in */
  bool host_constants;              /* small tensors that folding gives become host values */

  model_value *values;
  model_weight *weights;
  size_t value_count, weight_count, slot_count;
  op_count *ops;
  size_t op_count;
  sn_dtype stored_dtype; /* the float dtype that most of the weights have in the file */
  sn_tensor *witness;    /* a buffer of that dtype, which shows where the module has been moved and cast to */

  sn_status status;
  char failure[MODEL_MESSAGE_SIZE], refusals[MODEL_MESSAGE_SIZE];
  name_table refused, weight_names;
  struct model_chunk *chunks;
};

/* NULL, with the last error set, on failure. */
import_model *model_new(sn_device *device);
void model_free(import_model *model);
/* Uses up the model. NULL, with the last error set, on failure. */
sn_module *model_finish(import_model *model);
/* The model of an imported module. NULL, with the last error set in the name of `call`, for any other. */
const import_model *model_of(const sn_module *module, const char *call);

/* Makes the model fail, unless it already has. Always false. */
bool model_fail(import_model *model, sn_status status, const char *format, ...) SN_PRINTF(3, 4);
/* Makes it fail with the last error unless `status` is SN_OK, and says whether it still is sound. */
bool model_check(import_model *model, sn_status status);
static inline bool model_is_sound(const import_model *model) { return model->status == SN_OK; }
/* Notes an op, or an op with some attribute, that Sinter lacks. The model stays sound, so that the reader goes on and
 * finds the others, and model_finish fails with all of them. Repeats are dropped. */
void model_refuse(import_model *model, const char *format, ...) SN_PRINTF(2, 3);
static inline bool model_is_refused(const import_model *model) { return model->refused.count > 0; }

/* Zeroed memory, and a copy of a text with a zero byte after it, that live as long as the model. */
void *model_allocate(import_model *model, size_t count, size_t size);
char *model_copy_text(import_model *model, const char *text, size_t length);
/* Such memory with room for one more item: `items` itself or a larger copy. It must have grown only by this call. */
void *model_grow(import_model *model, void *items, size_t count, size_t size);

/* A value that a node or a graph's input will set. */
value_id model_add_value(import_model *model);
/* A constant. The model retains `value`, and fails if it is an error tensor. */
value_id model_add_constant(import_model *model, import_value value);
value_id model_add_text(import_model *model, const char *text, size_t length);
/* A constant array of rank 1 that is only on the host, of SN_I64 or of `dtype`. */
value_id model_add_integers(import_model *model, const int64_t *integers, size_t count);
value_id model_add_reals(import_model *model, const double *reals, size_t count, sn_dtype dtype);
/* A constant of row-major `data`: a host value up to HOST_ARRAY_LIMIT elements, and otherwise a tensor. */
value_id model_add_data(import_model *model, const void *data, sn_dims shape, sn_dtype dtype);
/* A parameter or buffer under its dotted name, which is copied and must be new. Nothing is folded through it. A
 * parameter that is not floating point becomes a buffer. */
value_id model_add_weight(import_model *model, const char *name, sn_tensor *value, weight_role role);
/* Another name for the variable of the weight `tied`. */
value_id model_tie_weight(import_model *model, const char *name, value_id tied, weight_role role);
/* These give NULL if the value is something else. The pointer is valid until the next value is added. */
const import_value *model_constant(const import_model *model, value_id id);
model_weight *model_weight_of(const import_model *model, value_id id);

/* Memory for the row-major elements of a tensor, which the reader fills and passes to model_take_tensor or free(). NULL
 * on failure. Check first that the file holds that much. */
void *model_tensor_memory(import_model *model, size_t size);
/* Uses up `memory`. On the CPU a large tensor is not copied, so loading needs little more than the weights. */
sn_tensor *model_take_tensor(import_model *model, void *memory, sn_dims shape, sn_dtype dtype);

/* An empty graph, and the constant by which a node refers to it. */
import_graph *model_add_graph(import_model *model);
value_id model_add_subgraph(import_model *model, import_graph *graph);
/* Returns the new value. */
value_id graph_add_input(import_model *model, import_graph *graph);
void graph_add_output(import_model *model, import_graph *graph, value_id value);
/* Appends a node whose inputs and outputs are all NO_VALUE, for the reader to fill in. */
import_node *graph_add_node(import_model *model, import_graph *graph, const import_op *op, size_t input_count,
                            size_t output_count);
/* Appends a node of these inputs, and returns its one new output. */
value_id graph_apply(import_model *model, import_graph *graph, const import_op *op, const value_id *inputs,
                     size_t count);
/* `name` is copied. `node` may be NULL. */
void node_add_attribute(import_model *model, import_node *node, const char *name, value_id constant);
/* NULL if the node has none of that name. */
const import_value *node_attribute_value(const import_model *model, const import_node *node, const char *name);

/* Ops for every format. */

/* (x, weight [out, in], optional bias) and (indices, weight [count, width], optional constant padding index, with -1
 * for none). Where the weights are the parameters NAME.weight and NAME.bias, and nothing else uses them, the module
 * NAME is a real layer that the op calls, so it can be quantized, wrapped in LoRA or replaced. */
extern const import_op LINEAR_OP, EMBEDDING_OP;
/* Its outputs are its inputs. */
extern const import_op IDENTITY_OP;
/* A list of its inputs. */
extern const import_op LIST_OP;
/* (buffer, value): the buffer gets that value. Later nodes that use the buffer see it. */
extern const import_op ASSIGN_OP;

#endif
