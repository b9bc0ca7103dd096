#include "inspector.h"

#include "support/test.h"

#include "runtime/device.h"

inspection inspected;
static const backend *real;
static backend inspecting;

/* An index moves the address by a distance that is not known here. */
static bool stays_in_bounds(const kernel *work, const operand *used) {
  bool fused = work->kind == KERNEL_FUSED;
  int64_t size = (int64_t)dtype_size(used->dtype), low = used->offset, high = used->offset + size;
  for (int axis = 0; axis < (fused ? work->fused.rank : used->shape.count); axis++) {
    int64_t span = ((fused ? work->fused.sizes : used->shape.at)[axis] - 1) * used->strides[axis] * size;
    *(span < 0 ? &low : &high) += span;
  }
  return used->slot == NO_SLOT || used->index_stride || (low >= used->begin && high <= used->end);
}

static bool is_matrix(const operand *used) {
  int last = used->shape.count - 1;
  const int64_t *sizes = used->shape.at, *strides = used->strides;
  return last < 1 || (strides[last] == 1 && strides[last - 1] >= sizes[last]) ||
         (strides[last - 1] == 1 && strides[last] >= sizes[last - 1]);
}

static bool overwrites(const kernel *later, const kernel *earlier) {
  for (const operand *a = later->operands; a < later->operands + later->operand_count; a++)
    for (const operand *b = earlier->operands; b < earlier->operands + earlier->operand_count; b++)
      if (a->written && operands_share_memory(a, b) && !(b->written && b->transient)) return true;
  return false;
}

static bool operands_are_alike(const program *code, const operand *a, const operand *b) {
  if (a->dtype != b->dtype || a->index_stride != b->index_stride || a->transient != b->transient ||
      memcmp(a->strides, b->strides, sizeof a->strides) != 0 || !shape_equal(&a->shape, &b->shape))
    return false;
  if (a->slot == NO_SLOT || b->slot == NO_SLOT) return a->slot == b->slot;
  const slot_info *ours = &code->slots[a->slot], *theirs = &code->slots[b->slot];
  return (a->offset - b->offset) % 16 == 0 && ours->alignment == theirs->alignment && ours->written == theirs->written;
}

static bool is_twin(const program *code, const kernel *work, const kernel *first) {
  if (first->twin || first->kind != work->kind || first->operand_count != work->operand_count ||
      first->joined != work->joined || memcmp(first->fused.sizes, work->fused.sizes, sizeof work->fused.sizes) != 0)
    return false;
  for (int i = 0; i < work->operand_count; i++) {
    if (!operands_are_alike(code, &first->operands[i], &work->operands[i])) return false;
    for (int k = 0; k < i; k++)
      if (operands_share_memory(&first->operands[i], &first->operands[k]) !=
          operands_share_memory(&work->operands[i], &work->operands[k]))
        return false;
  }
  return true;
}

/* NULL if there is none. */
static const char *broken_promise(const program *code, const kernel *work) {
  for (const operand *used = work->operands; used < work->operands + work->operand_count; used++) {
    if (!stays_in_bounds(work, used)) return "an operand leaves its memory";
    if (work->kind == KERNEL_MATMUL && !is_matrix(used)) return "an operand is no matrix";
    inspected.transients += used->transient;
  }
  for (size_t later = 1; later < work->joined; later++)
    for (size_t earlier = 0; earlier < later; earlier++)
      if (overwrites(work + later, work + earlier)) return "it overwrites what a kernel joined to it touches";
  return work->twin && !is_twin(code, work, work - work->twin) ? "it is unlike its twin" : NULL;
}

static sn_status inspect(backend_device *device, const program *code, backend_program **prepared, int64_t *scratch) {
  for (const kernel *work = code->kernels; work < code->kernels + code->kernel_count; work++) {
    const char *broken = broken_promise(code, work);
    if (broken) return error_set(SN_ERROR_BACKEND, "kernel %td: %s", work - code->kernels, broken), SN_ERROR_BACKEND;
    inspected.kernels++;
    inspected.twins += work->twin != 0;
    inspected.joined += work->joined;
    if (work->joined > inspected.longest_join) inspected.longest_join = work->joined;
  }
  for (size_t k = 0; inspecting.joins != real->joins && k < code->kernel_count; k++)
    ((kernel *)code->kernels)[k].joined = 0;
  return real->prepare(device, code, prepared, scratch);
}

void inspector_begin(size_t (*joins)(const kernel *kernels, size_t count, unsigned options)) {
  inspecting = *(real = test_device()->table);
  inspecting.prepare = inspect;
  if (joins) inspecting.joins = joins;
  test_device()->table = &inspecting;
  inspected = (inspection){0};
}

void inspector_end(void) { test_device()->table = real; }
