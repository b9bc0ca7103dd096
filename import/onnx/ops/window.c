#include "window.h"

#include <inttypes.h>

static int64_t checked_setting(import_call *call, const char *name, int64_t value, int64_t least) {
  if (value >= least && value <= SETTING_LIMIT) return value;
  call_fail(call, SN_ERROR_ARGUMENT, "%s has %" PRId64 ", but must be from %" PRId64 " to %d", name, value, least,
            SETTING_LIMIT);
  return least;
}

/* Part `part` of an attribute that has `parts` lists of `count` numbers. */
static sn_dims read_part(import_call *call, const char *name, int count, int64_t least, int part, int parts) {
  const import_value *given = call_attribute(call, name);
  bool whole = value_is_host(given) && value_count(given) == (size_t)parts * (size_t)count;
  if (!whole && given->kind != VALUE_NONE && !(value_is_host(given) && value_count(given) == 0))
    call_fail(call, SN_ERROR_SHAPE, "%s has %zu numbers, but needs %d", name, value_count(given), parts * count);
  sn_dims list = {count, {0}};
  for (int i = 0, at = part * count; i < count; i++, at++)
    list.at[i] = whole ? checked_setting(call, name, value_integer_at(given, (size_t)at), least) : least;
  return list;
}

sn_dims read_settings(import_call *call, const char *name, int count, int64_t least) {
  return read_part(call, name, count, least, 0, 1);
}

window onnx_window(import_call *call, sn_dims size) {
  int count = size.count;
  if (count == 0) call_fail(call, SN_ERROR_SHAPE, "the window has no axes");
  for (int i = 0; i < count; i++) checked_setting(call, "the window's shape", size.at[i], 1);
  window w = {.size = size};
  w.stride = read_settings(call, "strides", count, 1);
  w.dilation = read_settings(call, "dilations", count, 1);
  w.before = read_part(call, "pads", count, 0, 0, 2);
  w.after = read_part(call, "pads", count, 0, 1, 2);
  w.rule = (pad_rule)attribute_choice(call, "auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER");
  if (w.rule != PADS_GIVEN) w.before = w.after = (sn_dims){count, {0}};
  return call_is_sound(call) ? w : (window){.rule = PADS_GIVEN};
}

window window_over(import_call *call, sn_tensor *x, sn_dims size) {
  if (size.count > 0) require_rank(call, x, "the input", size.count + 2, size.count + 2);
  window w = onnx_window(call, size);
  for (int i = 0; w.rule >= PADS_SAME_UPPER && i < w.size.count; i++) {
    int64_t length = sn_size(x, i + 2), stride = w.stride.at[i];
    int64_t last_start = stride > 1 ? (length - 1) / stride * stride : length - 1;
    int64_t total = last_start - length + window_span(&w, i);
    if (total < 0) total = 0;
    w.before.at[i] = w.rule == PADS_SAME_UPPER ? total / 2 : total - total / 2;
    w.after.at[i] = total - w.before.at[i];
  }
  return w;
}

bool is_padded_evenly(const window *w) {
  for (int i = 0; i < w->size.count; i++)
    if (w->before.at[i] != w->after.at[i]) return false;
  return true;
}
