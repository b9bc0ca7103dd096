#include "cuda/blas/padding.h"

extern const char repitch_cu[];

enum { PACK = 8, HALF_BYTES = 2, THREADS = 256, MOST_BYTES = 256 << 20 };

/* What a slow kernel loses on each multiplication, and what a copy costs, on an H100. */
static const double LOST_SECONDS = 2e-14, SECONDS_A_BYTE = 1e-12, SECONDS_A_LAUNCH = 4e-6;

/* As in kernels/repitch.cu. */
typedef struct {
  CUdeviceptr from, to;
  uint32_t from_lines, from_length, from_apart, to_length, to_elements;
} repitch_arguments;

static bool has_dense_rows(matrix_strides strides, int64_t columns) {
  return strides.column == 1 && strides.row >= columns;
}

/* Sets the strides to those that the product will see. */
static padded_operand pad_matrix(int alignment, const int64_t sizes[2], const int64_t padded[2],
                                 matrix_strides *strides) {
  int inner = has_dense_rows(*strides, sizes[1]);
  padded_operand made = {.lines = sizes[!inner],
                         .length = sizes[inner],
                         .apart = inner ? strides->row : strides->column,
                         .padded_lines = padded[!inner],
                         .padded_length = padded[inner]};
  made.copied = alignment < 16 || made.apart % PACK || padded[0] != sizes[0] || padded[1] != sizes[1];
  if (made.copied) *(inner ? &strides->row : &strides->column) = made.padded_length;
  return made;
}

sn_status padding_prepare(preparation *context, matmul_problem *problem, operand *operands, padding *made) {
  matmul_problem p = *problem;
  padding pad = {.count = 3 + (int)p.has_bias};
  if (!dtype_is_half(p.dtype) || p.batch > 1 || operand_alignment(context->code, &operands[pad.count - 1]) < 16 ||
      (p.a.row | p.a.column | p.b.row | p.b.column) > INT32_MAX)
    return SN_OK;
  bool a_rows = has_dense_rows(p.a, p.k), b_rows = has_dense_rows(p.b, p.n);
  p.m = a_rows ? p.m : round_up(p.m, PACK), p.n = round_up(p.n, PACK);
  p.k = a_rows || !b_rows ? round_up(p.k, PACK) : p.k;
  matrix_strides bias = {0, problem->n, 1}, result = bias;
  const struct {
    int64_t sizes[2], padded[2];
    matrix_strides *strides;
  } matrices[] = {{{problem->m, problem->k}, {p.m, p.k}, &p.a},
                  {{problem->k, problem->n}, {p.k, p.n}, &p.b},
                  {{1, problem->n}, {1, p.n}, &bias},
                  {{problem->m, problem->n}, {p.m, p.n}, &result}};
  double seconds = 0;
  for (int i = 0; i < pad.count; i++) {
    int which = i == pad.count - 1 ? 3 : i;
    padded_operand *next = &pad.operands[i];
    *next = pad_matrix(operand_alignment(context->code, &operands[i]), matrices[which].sizes, matrices[which].padded,
                       matrices[which].strides);
    if (!next->copied) continue;
    next->offset = pad.bytes;
    pad.bytes += round_up(next->padded_lines * next->padded_length * HALF_BYTES, MEMORY_ALIGNMENT);
    seconds += SECONDS_A_LAUNCH;
  }
  if (!pad.bytes || pad.bytes > MOST_BYTES ||
      seconds + (double)pad.bytes * SECONDS_A_BYTE > matmul_work(&p) * LOST_SECONDS)
    return SN_OK;
  script source = {0};
  SCRIPT(&source, "%s", repitch_cu);
  TRY(function_request(context, &source, "repitch", &pad.function));
  for (int i = 0; i < pad.count; i++)
    if (pad.operands[i].copied) operands[i].slot = WORKSPACE_SLOT, operands[i].offset = 0;
  *problem = p, *made = pad;
  return SN_OK;
}

static sn_status copy(const padding *pad, const launch *at, repitch_arguments arguments) {
  launch_shape shape = {.grid = {(unsigned)divide_up(arguments.to_elements, (int64_t)THREADS * PACK)},
                        .block = {THREADS},
                        .starts_early = true};
  return function_launch(pad->function, at, &shape, (void *[]){&arguments});
}

sn_status padding_begin(const padding *pad, const launch *at, launch *product) {
  *product = *at;
  product->scratch += pad->bytes;
  for (int i = 0; i < pad->count; i++) {
    const padded_operand *one = &pad->operands[i];
    if (!one->copied) continue;
    product->operands[i] = at->scratch + one->offset;
    if (i < pad->count - 1)
      TRY(copy(pad, at,
               (repitch_arguments){at->operands[i], product->operands[i], (uint32_t)one->lines, (uint32_t)one->length,
                                   (uint32_t)one->apart, (uint32_t)one->padded_length,
                                   (uint32_t)(one->padded_lines * one->padded_length)}));
  }
  return SN_OK;
}

sn_status padding_end(const padding *pad, const launch *at) {
  if (!pad->count || !pad->operands[pad->count - 1].copied) return SN_OK;
  const padded_operand *result = &pad->operands[pad->count - 1];
  return copy(pad, at,
              (repitch_arguments){at->scratch + result->offset, at->operands[pad->count - 1], (uint32_t)result->lines,
                                  (uint32_t)result->length, (uint32_t)result->padded_length, (uint32_t)result->length,
                                  (uint32_t)(result->lines * result->length)});
}
