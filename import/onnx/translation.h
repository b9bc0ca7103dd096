/* What the steps of reading an ONNX file share. They run in this order:
 *
 * 1. translate.c makes a node for each of the file's, with its functions written out in place. An initializer gets a
 *    placeholder, a value that nothing sets.
 * 2. layers.c and patterns.c rewrite nodes. A rewrite changes only the last node of what it recognizes, and the others
 *    are dropped later if nothing else needs them.
 * 3. weights.c decides from its uses what each initializer is, reads it, and puts it in its placeholder's place. */
#ifndef SINTER_IMPORT_ONNX_TRANSLATION_H
#define SINTER_IMPORT_ONNX_TRANSLATION_H

#include "onnx/file/proto.h"
#include "onnx/table.h"

typedef struct {
  const proto_tensor *tensor;
  const char *name;
  value_id placeholder, value;
  sn_dims shape; /* in the file */
  sn_dtype dtype;
  uint32_t original; /* if it is a copy of another under a new name, that one's position plus one */
  uint32_t products; /* the uses as the right operand of MatMul */
  bool transposed;   /* it is to be read as its transpose */
  bool as_weight, as_setting, as_statistic;
} initializer;

typedef struct {
  import_node *node;    /* that sets it, or NULL */
  uint32_t uses;        /* before any rewrite */
  uint32_t initializer; /* its position plus one, or 0 */
} value_facts;

typedef struct {
  import_model *model;
  proto_file *file;
  initializer *initializers;
  size_t initializer_count;
  name_table initializer_names;
  value_facts *facts; /* for steps 2 and 3 */
  size_t fact_count;
} translation;

void translate_main_graph(translation *shared);
void find_layers(translation *t, import_graph *graph);
void find_patterns(translation *t, import_graph *graph);
void read_initializers(translation *t);

/* A constant, or a placeholder for an initializer. */
value_id add_constant_tensor(translation *t, const proto_tensor *tensor);
value_id add_initializer(translation *t, proto_tensor *tensor);
/* What Identity makes of a value: the same, or for a placeholder a new one of that name. */
value_id copy_initializer(translation *t, value_id id, const char *name);
/* Renames it unless another has that name, and says whether it has the name now. */
bool rename_initializer(translation *t, initializer *weight, const char *name);
/* Whether an exporter made the name up, as in "onnx::MatMul_787" and "val_56". */
bool is_generated_name(const char *name);

/* NULL if the value is something else. */
initializer *initializer_of(const translation *t, value_id id);
/* The node that sets the value as its first output, if it has that op. Otherwise NULL. */
import_node *made_by(const translation *t, value_id id, const char *op);
bool has_one_use(const translation *t, value_id id);
/* Gives a node another op and inputs, and no attributes. */
void rewrite_node(translation *t, import_node *node, const import_op *op, const value_id *inputs, size_t count);
/* An attribute that is one number, or `absent`. NaN if it is something else. */
double node_number(const import_model *model, const import_node *node, const char *name, double absent);

#endif
