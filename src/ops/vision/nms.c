/* Non-maximum suppression. Whether a box stays depends on every choice before it, and the size of the result on them
 * all, so the device sorts and the host chooses. */
#include "ops/network/formula.h"

#include <math.h>

typedef struct {
  double left, top, right, bottom;
} box;

static double area_of(box b) { return (b.right - b.left) * (b.bottom - b.top); }

/* Intersection over union. */
static double overlap(box a, box b) {
  if (!(a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)) return 0;
  double common =
      fmax(fmin(a.right, b.right) - fmax(a.left, b.left), 0) * fmax(fmin(a.bottom, b.bottom) - fmax(a.top, b.top), 0);
  return common / (area_of(a) + area_of(b) - common);
}

/* The lists are in order of falling score. */
typedef struct {
  box *boxes;
  int64_t *indices, *groups;
  size_t count;
} candidates;

/* Moves those that stay to the front. An overlap of narrower boxes is compared in f32, as torchvision does it. */
static size_t keep_best(candidates all, double threshold, bool wide) {
  size_t kept = 0;
  for (size_t i = 0; i < all.count; i++) {
    bool stays = true;
    for (size_t k = 0; stays && k < kept; k++) {
      double share = all.groups[k] == all.groups[i] ? overlap(all.boxes[k], all.boxes[i]) : 0;
      stays = !((wide ? share : (float)share) > threshold);
    }
    if (!stays) continue;
    all.boxes[kept] = all.boxes[i];
    all.groups[kept] = all.groups[i];
    all.indices[kept++] = all.indices[i];
  }
  return kept;
}

/* The call's inputs are the boxes, the scores and perhaps the groups. */
static sn_tensor *suppress(op_call *call, double threshold) {
  const char *op = call->name;
  sn_tensor *boxes = call->inputs[0], *scores = call->inputs[1], *groups = call->count > 2 ? call->inputs[2] : NULL;
  if (!op_begin_with_rule(call) || !check_float(op, boxes) || !check_float(op, scores)) return op_failed(call);
  if (sn_rank(boxes) != 2 || sn_size(boxes, 1) != 4)
    return op_fail(call, SN_ERROR_SHAPE, "%s: boxes is %s, expected [count, 4]", op, SHAPE_TEXT(sn_shape(boxes)));
  if (!(threshold >= 0 && threshold <= 1))
    return op_fail(call, SN_ERROR_ARGUMENT, "%s: threshold is %g, expected 0 to 1", op, threshold);
  int64_t count = sn_size(boxes, 0);
  if (!check_vector(op, "scores", scores, count) || !check_vector(op, "groups", groups, count) ||
      (groups && !check_integer(op, "groups", groups)))
    return op_failed(call);

  sn_tensor *order = sn_argsort(scores, 0, true), *result = NULL;
  size_t n = (size_t)count;
  candidates all = {allocate(n, sizeof(box)), allocate(n, sizeof(int64_t)), allocate_zeroed(n, sizeof(int64_t)), n};
  if (all.boxes && all.indices && all.groups && sn_read(order, all.indices, n, SN_I64) == SN_OK &&
      sn_read(sn_index_select(boxes, 0, order), all.boxes, 4 * n, SN_F64) == SN_OK &&
      (!groups || sn_read(sn_index_select(groups, 0, order), all.groups, n, SN_I64) == SN_OK)) {
    size_t kept = keep_best(all, threshold, sn_dtype_of(boxes) == SN_F64);
    result = sn_from_data(call->device, all.indices, SN_DIMS((int64_t)kept), SN_I64);
  }
  free(all.boxes);
  free(all.indices);
  free(all.groups);
  return result ? op_end(call, result) : op_failed(call);
}

sn_tensor *sn_nms(sn_tensor *boxes, sn_tensor *scores, double threshold) {
  op_call call = OP_CALL("nms", boxes, scores);
  return suppress(&call, threshold);
}

sn_tensor *sn_batched_nms(sn_tensor *boxes, sn_tensor *scores, sn_tensor *groups, double threshold) {
  op_call call = OP_CALL("batched_nms", boxes, scores, groups);
  return suppress(&call, threshold);
}
