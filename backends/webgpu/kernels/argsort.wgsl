/* A merge sort by ranks: a thread counts the entries that come before its own, and puts it there. argsort.c defines
 * `entry_at` and `put`. No two entries are equal, since each holds its position. */

fn sorts_before_T(a: placed_T, b: placed_T) -> bool {
  return precedes_T(a, b, given.descending != 0u, given.descending != 0u);
}

/* Makes sorted runs of `width` entries. */
fn sort_runs_T(at: u32) {
  let position = at % given.length;
  let start = position / given.width * given.width;
  let end = min(start + given.width, given.length);
  let own = entry_at(at, position);
  var rank = start;
  for (var other = start; other < end; other++) {
    rank += u32(sorts_before_T(entry_at(at - position + other, other), own));
  }
  put(at - position + rank, own);
}

/* Merges pairs of those. */
fn merge_runs_T(at: u32) {
  let position = at % given.length;
  let run = position / given.width;
  let start = min((run ^ 1u) * given.width, given.length);
  let own = entry_at(at, position);
  var low = start;
  var high = min(start + given.width, given.length);
  while low < high {
    let middle = (low + high) / 2u;
    let before = sorts_before_T(entry_at(at - position + middle, middle), own);
    low = select(low, middle + 1u, before);
    high = select(middle, high, before);
  }
  put(at - (run & 1u) * given.width + (low - start), own);
}
