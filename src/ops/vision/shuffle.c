/* Trading channels for pixels, and back. Both are views. */
#include "ops/record/compose.h"

static sn_tensor *shuffle(const char *name, sn_tensor *x, int64_t factor, bool undo) {
  op_call call = OP_CALL(name, x);
  if (!op_begin(&call)) return op_failed(&call);
  if (factor < 1 || factor > INT16_MAX)
    return op_fail(&call, SN_ERROR_ARGUMENT, "%s: factor is %" PRId64 ", expected 1 to %d", name, factor, INT16_MAX);
  sn_dims shape = sn_shape(x);
  int64_t channels = sn_size(x, -3), height = sn_size(x, -2), width = sn_size(x, -1), area = factor * factor;
  if (shape.count < 3 || (undo ? height % factor || width % factor : channels % area))
    return op_fail(&call, SN_ERROR_SHAPE, "%s: x is %s, expected [..., channels, height, width] with %s of %" PRId64,
                   name, SHAPE_TEXT(shape), undo ? "the last two multiples" : "channels a multiple",
                   undo ? factor : area);
  int64_t *last = &shape.at[shape.count - 3], outer = shape_elements_on(&shape, all_axes(shape.count - 3));
  if (undo ? channels > INT64_MAX / area : max_i64(height, width) > INT64_MAX / factor)
    return op_fail(&call, SN_ERROR_SHAPE, "%s: x is %s, which is too large", name, SHAPE_TEXT(shape));
  last[0] = undo ? channels * area : channels / area;
  last[1] = undo ? height / factor : height * factor;
  last[2] = undo ? width / factor : width * factor;
  sn_tensor *moved =
      undo
          ? sn_permute(as_shape(x, SN_DIMS(outer * channels, last[1], factor, last[2], factor)), SN_DIMS(0, 2, 4, 1, 3))
          : sn_permute(as_shape(x, SN_DIMS(outer * last[0], factor, factor, height, width)), SN_DIMS(0, 3, 1, 4, 2));
  return op_end(&call, as_shape(moved, shape));
}

sn_tensor *sn_pixel_shuffle(sn_tensor *x, int64_t factor) { return shuffle("pixel_shuffle", x, factor, false); }
sn_tensor *sn_pixel_unshuffle(sn_tensor *x, int64_t factor) { return shuffle("pixel_unshuffle", x, factor, true); }
