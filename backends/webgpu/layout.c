/* Fitting a shader's ports into the device's bindings.
 *
 * A port has a window of its own, so that the source does not depend on where values lie; only ports that alias share
 * one. A window larger than a binding, or over the end of a buffer, takes a binding for each page. If that makes too
 * many, windows on one slot are merged. If there are still too many, the smallest ports are copied side by side into
 * the device's staging memory, and back afterwards. */
#include "webgpu/shader.h"

#include <inttypes.h>

static bool overlap(slot_range a, slot_range b) { return a.slot == b.slot && a.begin < b.end && b.begin < a.end; }

static slot_range joined(slot_range a, slot_range b) {
  return (slot_range){a.slot, min_i64(a.begin, b.begin), max_i64(a.end, b.end)};
}

static slot_range widened(slot_range range, int64_t before, int64_t after) {
  return (slot_range){range.slot, range.begin / before * before, round_up(range.end, after)};
}

static bool is_paged(const device_limits *limits, slot_range range) {
  range = widened(range, MEMORY_ALIGNMENT, VECTOR_ALIGNMENT);
  return range.end - range.begin > limits->binding_bytes ||
         range.begin / limits->chunk_bytes != (range.end - 1) / limits->chunk_bytes;
}

static int64_t bindings_for(const device_limits *limits, slot_range range) {
  return is_paged(limits, range) ? (range.end - 1) / limits->page_bytes - range.begin / limits->page_bytes + 1 : 1;
}

/* WGSL stores whole words, so part of one is changed atomically. */
static cell_kind cell_for(const port *used) {
  int bytes = used->size * used->lanes;
  if (used->mode == PORT_ARRAY) return CELL_OWN;
  if (used->written && (bytes < 4 || (used->mode == PORT_ADD && used->contended))) return CELL_ATOMIC;
  return bytes == 16 ? CELL_QUAD : bytes == 8 ? CELL_PAIR : CELL_WORD;
}

/* A compiler takes two bindings for two memories, so a load goes through the binding that overwrites it. */
static void choose_cells(port *ports, size_t count) {
  for (size_t i = 0; i < count; i++) ports[i].cell = cell_for(&ports[i]);
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j < count; j++)
      if (ports[i].cell == CELL_WORD && ports[j].cell == CELL_ATOMIC && overlap(ports[i].range, ports[j].range))
        ports[i].cell = CELL_ATOMIC;
}

typedef struct {
  slot_range range;
  bool written;
  size_t leader; /* the port whose window this one's has gone into, or itself */
} window;

static bool should_merge(const device_limits *limits, const window *a, const window *b, bool crowded) {
  if (a->range.slot != b->range.slot) return false;
  if (overlap(a->range, b->range) && (a->written || b->written)) return true;
  return crowded && bindings_for(limits, joined(a->range, b->range)) <
                        bindings_for(limits, a->range) + bindings_for(limits, b->range);
}

/* Gives the number of bindings. */
static int64_t find_windows(const shader *out, window *windows, bool crowded) {
  const device_limits *limits = &out->prepared->device->limits;
  const port *ports = out->ports.at;
  int64_t total = 0;
  for (size_t i = 0; i < out->ports.count; i++) {
    windows[i] = (window){ports[i].range, ports[i].written, i};
    for (size_t j = 0; j < i && windows[i].leader == i && ports[i].cell != CELL_OWN; j++) {
      if (windows[j].leader != j || ports[j].cell != ports[i].cell ||
          !should_merge(limits, &windows[i], &windows[j], crowded))
        continue;
      windows[j] = (window){joined(windows[j].range, windows[i].range), windows[j].written || windows[i].written, j};
      windows[i].leader = j;
    }
  }
  for (size_t i = 0; i < out->ports.count; i++)
    if (windows[i].leader == i) total += bindings_for(limits, windows[i].range);
  return total;
}

static slot_range copied_range(const port *used) { return widened(used->range, VECTOR_ALIGNMENT, COPY_ALIGNMENT); }

/* A port's range, with those of all the ports that share words with it. */
static slot_range neighbourhood(const shader *out, const port *used) {
  slot_range range = copied_range(used);
  for (int64_t before = 0; before != range.end - range.begin;) {
    before = range.end - range.begin;
    for (size_t i = 0; i < out->ports.count; i++)
      if (overlap(range, copied_range(&out->ports.at[i]))) range = joined(range, copied_range(&out->ports.at[i]));
  }
  return range;
}

static void move_to_staging(port *used, staged_range *staged) {
  int64_t shift = staged->place - staged->from.begin;
  used->range = (slot_range){STAGING_SLOT, used->range.begin + shift, used->range.end + shift};
  used->offset += shift;
  staged->written |= used->written;
}

static sn_status too_large(const shader *out, int64_t needed) {
  const device_limits *limits = &out->prepared->device->limits;
  return fail(SN_ERROR_UNSUPPORTED,
              "webgpu: a kernel's operands need %" PRId64 " bindings of %" PRId64 " bytes, but the device has %" PRId64,
              needed, limits->binding_bytes, limits->bindings);
}

static sn_status stage_smallest(shader *out, int64_t *used_bytes, int64_t needed) {
  staged_range staged = {.place = *used_bytes};
  int64_t bytes = out->prepared->device->limits.page_bytes - *used_bytes + 1;
  for (size_t i = 0; i < out->ports.count; i++) {
    if (out->ports.at[i].range.slot == STAGING_SLOT || out->ports.at[i].cell == CELL_OWN) continue;
    slot_range range = neighbourhood(out, &out->ports.at[i]);
    if (range.end - range.begin >= bytes) continue;
    staged.from = range;
    bytes = range.end - range.begin;
  }
  if (!staged.from.end) return too_large(out, needed);
  for (size_t i = 0; i < out->ports.count; i++)
    if (overlap(staged.from, out->ports.at[i].range)) move_to_staging(&out->ports.at[i], &staged);
  *used_bytes += round_up(bytes, VECTOR_ALIGNMENT);
  return array_push(&out->made.staged, staged) ? SN_OK : SN_ERROR_MEMORY;
}

/* A user's array begins where its binding does, and lies in one buffer. */
static sn_status align_array(shader *out, port *array, int64_t *used_bytes) {
  const device_limits *limits = &out->prepared->device->limits;
  int64_t bytes = array->range.end - array->range.begin;
  if (bytes > limits->binding_bytes)
    return fail(SN_ERROR_UNSUPPORTED, "webgpu: %s has %" PRId64 " bytes, but a binding holds %" PRId64,
                array->array_name, bytes, limits->binding_bytes);
  if (array->offset % MEMORY_ALIGNMENT == 0 && !is_paged(limits, array->range)) return SN_OK;
  if (*used_bytes % limits->chunk_bytes + bytes > limits->chunk_bytes)
    *used_bytes = round_up(*used_bytes, limits->chunk_bytes);
  staged_range staged = {array->range, *used_bytes, false};
  move_to_staging(array, &staged);
  *used_bytes += round_up(bytes, MEMORY_ALIGNMENT);
  return array_push(&out->made.staged, staged) ? SN_OK : SN_ERROR_MEMORY;
}

static sn_status bind_window(shader *out, port *leader, slot_range range) {
  const device_limits *limits = &out->prepared->device->limits;
  bool paged = is_paged(limits, range);
  leader->pages = (int)bindings_for(limits, range);
  range =
      widened(range, paged ? limits->page_bytes : MEMORY_ALIGNMENT, leader->cell == CELL_OWN ? 1 : VECTOR_ALIGNMENT);
  leader->binding = (int)out->made.bindings.count;
  leader->start = range.begin;
  for (int64_t begin = range.begin, end = 0; begin < range.end; begin = end) {
    end = paged ? min_i64(begin + limits->page_bytes, range.end) : range.end;
    if (!array_push(&out->made.bindings, (slot_range){range.slot, begin, end})) return SN_ERROR_MEMORY;
  }
  return SN_OK;
}

static sn_status place_ports(shader *out, window *windows) {
  backend_program *prepared = out->prepared;
  port *ports = out->ports.at;
  int64_t staging_bytes = 0, most = prepared->device->limits.bindings;
  choose_cells(ports, out->ports.count);
  for (size_t i = 0; i < out->ports.count; i++)
    if (ports[i].cell == CELL_OWN) TRY(align_array(out, &ports[i], &staging_bytes));
  if (find_windows(out, windows, false) > most)
    for (int64_t needed; (needed = find_windows(out, windows, true)) > most;)
      TRY(stage_smallest(out, &staging_bytes, needed));
  for (size_t i = 0; i < out->ports.count; i++) {
    const port *leader = &ports[windows[i].leader];
    if (leader == &ports[i]) TRY(bind_window(out, &ports[i], windows[i].range));
    ports[i].binding = leader->binding;
    ports[i].pages = leader->pages;
    ports[i].start = leader->start;
    if ((ports[i].range.end - ports[i].start) / ports[i].size > UINT32_MAX)
      return fail(SN_ERROR_UNSUPPORTED, "webgpu: an operand has more elements than 32 bits count");
  }
  prepared->staging_bytes = max_i64(prepared->staging_bytes, staging_bytes);
  return SN_OK;
}

sn_status lay_out(shader *out) {
  window *windows = allocate(out->ports.count, sizeof *windows);
  sn_status status = windows ? place_ports(out, windows) : SN_ERROR_MEMORY;
  free(windows);
  return status;
}
