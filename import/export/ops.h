/* How each captured op is written in ONNX's. */
#ifndef SINTER_IMPORT_EXPORT_OPS_H
#define SINTER_IMPORT_EXPORT_OPS_H

#include "export/writer.h"

typedef struct {
  graph_writer *w;
  const program *p;
  const wire *wires; /* of the ops before it */
  size_t place;
  const sn_captured_op *op;
  const char *type; /* from its row */
  bool widens;      /* its inputs and its result are in their working dtypes */
  sn_dtype dtype;   /* of the result, so widened */
} export_step;

typedef struct {
  const char *name;
  wire (*write)(const export_step *s);
  const char *type; /* an op of ONNX's, for functions that serve several rows */
} export_row;

/* Each ends with a row that has no name. All but those of movement are widened. */
extern const export_row export_arithmetic[], export_movement[], export_layers[];

/* ONNX defines few ops on bf16 and on small or unsigned integers, so those are computed in a wider dtype. */
sn_dtype working_dtype(sn_dtype dtype);

/* What the rows are written with. A failure is noted in the writer, and gives zeros. */

/* An input, which is all zero if it is absent; and the same in the result's dtype. */
wire step_input(const export_step *s, size_t index);
wire step_operand(const export_step *s, size_t index);
bool step_has_input(const export_step *s, size_t index);
const sn_captured_op *step_source(const export_step *s, size_t index);
/* Whether an input is one number, the same at every batch size, and which. */
bool step_input_is_number(const export_step *s, size_t index, double *number);

affine_list step_shape(const export_step *s);
affine_list step_input_shape(const export_step *s, size_t index);

/* Attributes. Only the first may depend on the batch size. */
affine_list step_sizes(const export_step *s, const char *name);
sn_dims step_list(const export_step *s, const char *name);
int64_t step_whole(const export_step *s, const char *name);
double step_real(const export_step *s, const char *name);
/* A size that ONNX wants as a plain number. */
int64_t step_fixed(const export_step *s, affine size);
/* Fails with "OP cannot be written CAUSE". */
wire step_refuse(const export_step *s, const char *cause);

#endif
