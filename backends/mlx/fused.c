/* A fused kernel as steps: each instruction becomes an array, of size 1 along the axes where it does not vary. */
#include "segment.h"

/* A box may be far larger than its operands, as that of an integer matmul is. MLX would hold all of it at once, so it
 * is cut into pieces, of which there are few enough that preparing stays quick. */
enum { MOST_POINTS = 1 << 26, MOST_PIECES = 1024 };

/* The points from `first` on along one axis. */
typedef struct {
  box shape;
  int axis;
  int64_t first;
} piece;

static place place_in(const kernel *job, const instruction *code, const piece *part) {
  operand view = job->operands[code->source];
  const int64_t unit = code->kind == INSTRUCTION_POSITION ? 1 : (int64_t)dtype_size(view.dtype);
  view.offset += part->first * view.strides[part->axis] * unit;
  if (code->kind == INSTRUCTION_POSITION) return (place){.view = view};
  return place_of(&view, part->shape, code->arguments[0] != NO_ARGUMENT);
}

static int translate_instruction(translation *t, const kernel *job, const piece *part, const instruction *code,
                                 const int *values) {
  builder *b = &t->steps;
  const int count = code->kind == INSTRUCTION_COMPUTE ? operations[code->op].arity
                    : instruction_stores(code)        ? 2
                                                      : code->kind >= INSTRUCTION_LOAD;
  int x[3] = {NO_STEP, NO_STEP, NO_STEP};
  for (int k = 0; k < count; k++)
    if (code->arguments[k] != NO_ARGUMENT) x[k] = values[code->arguments[k]];
  switch (code->kind) {
  case INSTRUCTION_CONSTANT: return constant(b, code->value, code->dtype);
  case INSTRUCTION_SCALAR: return emit(b, (step){.kind = STEP_SCALAR, .variant = code->source, .dtype = code->dtype});
  case INSTRUCTION_COMPUTE: return compute(b, code->op, code->dtype, x[0], x[1], x[2]);
  case INSTRUCTION_REDUCE: return reduce(b, code->op, code->dtype, x[0], &part->shape, job->fused.reduced);
  default: break;
  }
  const place at = place_in(job, code, part);
  if (code->kind == INSTRUCTION_POSITION)
    return positions(b, &part->shape, at.view.strides, at.view.offset, code->dtype);
  if (code->kind == INSTRUCTION_LOAD) return segment_load(t, &at, x[0]);
  if (code->kind == INSTRUCTION_STORE)
    segment_store(t, &at, x[1], x[0]);
  else
    segment_add(t, &at, &part->shape, x[1], x[0]);
  return NO_STEP;
}

static sn_status translate_piece(translation *t, const kernel *job, const piece *part) {
  const fused_kernel *fused = &job->fused;
  for (int i = 0; i < fused->instruction_count; i++) {
    const instruction *code = &fused->instructions[i];
    if (code->kind != INSTRUCTION_LOAD && code->kind != INSTRUCTION_STORE_ADD) continue;
    const place at = place_in(job, code, part);
    TRY(segment_will_read(t, &at));
  }
  int values[KERNEL_MAX_INSTRUCTIONS];
  for (int i = 0; i < fused->instruction_count; i++)
    values[i] = translate_instruction(t, job, part, &fused->instructions[i], values);
  return t->steps.status;
}

sn_status translate_fused(translation *t, const kernel *job) {
  piece part = {.shape.rank = job->fused.rank};
  memcpy(part.shape.sizes, job->fused.sizes, sizeof part.shape.sizes);
  const int64_t points = box_elements(&part.shape);
  while (part.axis < part.shape.rank && has_axis(job->fused.reduced, part.axis)) part.axis++;
  if (points <= MOST_POINTS || part.axis == part.shape.rank)
    return translate_piece(t, job, &(piece){.shape = part.shape});
  const int64_t length = part.shape.sizes[part.axis],
                share = max_i64(divide_up(length, MOST_PIECES), MOST_POINTS / (points / length));
  for (; part.first < length; part.first += share) {
    part.shape.sizes[part.axis] = min_i64(share, length - part.first);
    TRY(translate_piece(t, job, &part));
    TRY(segment_end(t));
  }
  return SN_OK;
}
