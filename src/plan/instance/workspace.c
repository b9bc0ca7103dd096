#include "plan/instance/workspace.h"

#include "interface/backend.h"

/* Past this many gaps a range is given up rather than listed, which keeps planning linear. */
enum { MAX_GAPS = 512 };

static void remove_gap(workspace_layout *layout, size_t at) {
  layout->gaps.count--;
  memmove(layout->gaps.at + at, layout->gaps.at + at + 1, (layout->gaps.count - at) * sizeof(byte_range));
}

static int64_t range_size(const byte_range *range) { return range->end - range->begin; }

int64_t workspace_take(workspace_layout *layout, int64_t bytes) {
  bytes = round_up(bytes, MEMORY_ALIGNMENT);
  size_t count = layout->gaps.count, best = count;
  byte_range *gaps = layout->gaps.at;
  for (size_t i = 0; i < count; i++)
    if (range_size(&gaps[i]) >= bytes && (best == count || range_size(&gaps[i]) < range_size(&gaps[best]))) best = i;
  if (best == count && count && gaps[count - 1].end == layout->size) best = count - 1;
  int64_t offset = best < count ? gaps[best].begin : layout->size;
  if (best < count && (gaps[best].begin += bytes) >= gaps[best].end) remove_gap(layout, best);
  /* No device has this much, and stopping here keeps the sums from overflowing. */
  layout->size = min_i64(max_i64(layout->size, offset + bytes), INT64_MAX / 4);
  return offset;
}

sn_status workspace_give_back(workspace_layout *layout, int64_t offset, int64_t bytes) {
  byte_range freed = {offset, offset + round_up(bytes, MEMORY_ALIGNMENT)};
  size_t at = 0;
  while (at < layout->gaps.count && layout->gaps.at[at].end < freed.begin) at++;
  while (at < layout->gaps.count && layout->gaps.at[at].begin <= freed.end) {
    freed = (byte_range){min_i64(freed.begin, layout->gaps.at[at].begin), max_i64(freed.end, layout->gaps.at[at].end)};
    remove_gap(layout, at);
  }
  if (layout->gaps.count == MAX_GAPS) return SN_OK;
  if (!array_reserve(&layout->gaps, layout->gaps.count + 1)) return SN_ERROR_MEMORY;
  memmove(layout->gaps.at + at + 1, layout->gaps.at + at, (layout->gaps.count++ - at) * sizeof(byte_range));
  layout->gaps.at[at] = freed;
  return SN_OK;
}
