#include "ops/network/pool.h"
#include "autodiff/rules.h"

/* Whether each element is in exactly one window, so that the input is [counts[0], taps[0], counts[1], taps[1], ...]. */
static bool is_tiled(const windows *all) {
  for (int i = 0; i < all->axes; i++) {
    const window_axis *axis = &all->along[i];
    if (axis->adaptive || axis->padding != 0 || axis->dilation != 1 || axis->stride != axis->taps ||
        axis->count * axis->taps != axis->size)
      return false;
  }
  return true;
}

/* That shape, with size 1 for the parts that are not asked for. */
static sn_dims tiles_shape(const rule_step *step, const windows *all, bool with_windows, bool with_taps) {
  sn_dims shape = with_windows ? rule_shape(step, 0) : SN_DIMS(1, 1);
  shape.count = FIRST_SPATIAL_AXIS;
  for (int i = 0; i < all->axes; i++) {
    shape.at[shape.count++] = with_windows ? all->along[i].count : 1;
    shape.at[shape.count++] = with_taps ? all->along[i].taps : 1;
  }
  return shape;
}

/* Gives each element the sum of `shares` over those of its candidate windows that are `chosen`. */
static void give_from_windows(rule_step *step, const windows *all, sn_tensor *shares, sn_tensor *window,
                              sn_tensor *chosen) {
  sn_tensor *terms = only_where(chosen, look_up_in_planes(shares, window));
  rule_give(step, 0, as_shape(sum_over(terms, windows_inner_axes(all)), rule_shape(step, 0)));
}

GRADIENT(max_pool) {
  const windows *all = &((const pooling *)step->attributes)->all;
  sn_tensor *winner = rule_input(step, 1), *gradient = step->gradient, *greatest = rule_output(step);
  /* A ReLU just before is off at a winner only if the result is 0, so its far larger output need not be read again. */
  rule_step receiver = *step;
  if (greatest && rule_sees_through(step, 0, RULE_RELU, &receiver))
    gradient = zero_where(apply_constant(OP_LESS_EQUAL, greatest, 0), gradient);
  if (is_tiled(all)) {
    sn_dims each_window = tiles_shape(step, all, true, false);
    sn_tensor *tap = record_iota(step->past->device, tiles_shape(step, all, false, true), rule_dtype(step, 1));
    sn_tensor *won = apply_binary(OP_EQUAL, as_shape(winner, each_window), tap);
    rule_give(&receiver, 0, as_shape(only_where(won, as_shape(gradient, each_window)), rule_shape(step, 0)));
    return;
  }
  window_sources sources = windows_sources(all, step->past->device);
  sn_tensor *tap = apply_where(sources.holds, sources.tap, constant_like(sources.tap, -1));
  sn_tensor *won =
      apply_binary(OP_EQUAL, look_up_in_planes(winner, sources.window), as_dtype(tap, rule_dtype(step, 1)));
  give_from_windows(&receiver, all, gradient, sources.window, won);
}

GRADIENT(avg_pool) {
  const pooling *pool = step->attributes;
  const windows *all = &pool->all;
  sn_dtype wide = dtype_for_arithmetic(rule_dtype(step, 0));
  sn_tensor *shares = sn_div(widened(step->gradient), windows_areas(all, step->past->device, pool->with_padding, wide));
  if (is_tiled(all)) {
    shares = broadcast_to(as_shape(shares, tiles_shape(step, all, true, false)), tiles_shape(step, all, true, true));
    rule_give(step, 0, as_shape(shares, rule_shape(step, 0)));
    return;
  }
  window_sources sources = windows_sources(all, step->past->device);
  give_from_windows(step, all, shares, sources.window, sources.holds);
}
