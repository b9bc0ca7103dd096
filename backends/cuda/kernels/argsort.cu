/* A merge sort of the rows of x [rows, length]. An entry is a key whose unsigned order is the wanted one, and its
 * position, which breaks ties and so makes the sort stable. A block sorts tiles in shared memory; where a row has
 * several, each further launch merges pairs of sorted runs. Every thread makes RUN consecutive entries of a merge. */
typedef bits_of<T> bits;
typedef typename unsigned_of<ENTRY_BYTES / 2>::type half_entry;

struct alignas(ENTRY_BYTES) entry {
  half_entry position, key;
};

INLINE bool before(entry a, entry b) {
  if (ENTRY_BYTES == 8) return ((u64)a.key << 32 | a.position) < ((u64)b.key << 32 | b.position);
  return a.key < b.key || (a.key == b.key && a.position < b.position);
}

template <class Element>
INLINE half_entry key_of(Element x) {
  const bits sign = (bits)1 << (8 * sizeof(bits) - 1);
  bits key = to_bits(x);
  if constexpr (is_float<Element> || is_half<Element>) {
    bool is_nan = (bits)(key & ~sign) > to_bits(op_cast<Element>(highest<f32>()));
    key = is_nan ? (bits)-1 : key > sign ? (bits)~key : key | sign;
  } else if constexpr (is_signed<Element>) {
    key ^= sign;
  }
  return DESCENDING ? (bits)~key : key;
}

/* Entries `skipped` and on of the merge of the sorted runs [begin, middle) and [middle, end), as far as they go. */
template <class Index, class Read>
INLINE void merge_runs(Read read, Index begin, Index middle, Index end, Index skipped, entry (&merged)[RUN]) {
  Index low = skipped > end - middle ? skipped - (end - middle) : 0;
  Index high = skipped < middle - begin ? skipped : middle - begin;
  while (low < high) {
    Index taken = (low + high) / 2;
    if (before(read(begin + taken), read(middle + skipped - 1 - taken)))
      low = taken + 1;
    else
      high = taken;
  }
  const entry last = {(half_entry)-1, (half_entry)-1};
  Index left = begin + low, right = middle + skipped - low;
  entry a = left < middle ? read(left) : last, b = right < end ? read(right) : last;
  EACH(i, RUN) {
    bool from_left = before(a, b);
    merged[i] = from_left ? a : b;
    Index next = from_left ? ++left : ++right;
    entry fresh = next < (from_left ? middle : end) ? read(next) : last;
    a = from_left ? fresh : a;
    b = from_left ? b : fresh;
  }
}

/* A tile has from RUN to THREADS x RUN entries. The results go to `sorted` unless that is null. */
extern "C" __global__ void __launch_bounds__(THREADS)
    sort_tiles(const T *x, entry *sorted, i64 *positions, i64 rows, i64 length, int tile_shift) {
  DYNAMIC_SHARED(shared);
  await_inputs();
  auto slot = [=](int index) -> entry & { return ((entry *)shared)[index + index / RUN]; };
  const int tile = 1 << tile_shift, own = threadIdx.x * RUN;
  const i64 tiles = (length + tile - 1) >> tile_shift;
  /* A block has several whole rows, or one tile of one row. */
  const i64 first_row = tiles == 1 ? (i64)blockIdx.x * (THREADS * RUN >> tile_shift) : blockIdx.x / (u32)tiles;
  const i64 first_position = tiles == 1 ? 0 : (i64)(blockIdx.x % (u32)tiles) << tile_shift;

  entry values[RUN];
  EACH(i, RUN) {
    const int index = i * THREADS + threadIdx.x;
    const i64 row = first_row + (index >> tile_shift), position = first_position + (index & (tile - 1));
    values[i] = {(half_entry)position, (half_entry)-1};
    if (row < rows && position < length) values[i].key = key_of(x[row * length + position]);
  }
  EACH(i, RUN) slot(i * THREADS + threadIdx.x) = values[i];
  __syncthreads();
  EACH(i, RUN) values[i] = slot(own + i);
  EACH(round, RUN) EACH(i, RUN - 1) if (i % 2 == round % 2) {
    entry a = values[i], b = values[i + 1];
    values[i] = before(b, a) ? b : a;
    values[i + 1] = before(b, a) ? a : b;
  }
  for (int width = RUN;; width *= 2) {
    EACH(i, RUN) slot(own + i) = values[i];
    __syncthreads();
    if (width == tile) break;
    const int begin = own & ~(2 * width - 1);
    merge_runs(slot, begin, begin + width, begin + 2 * width, own - begin, values);
    __syncthreads();
  }
  EACH(i, RUN) {
    const int index = i * THREADS + threadIdx.x;
    const i64 row = first_row + (index >> tile_shift), position = first_position + (index & (tile - 1));
    if (row >= rows || position >= length) continue;
    if (sorted)
      sorted[row * length + position] = slot(index);
    else
      positions[row * length + position] = slot(index).position;
  }
}

extern "C" __global__ void merge_rows(const entry *runs, entry *sorted, i64 *positions, i64 rows, i64 length,
                                      i64 width) {
  await_inputs();
  const i64 threads_in_row = (length + RUN - 1) / RUN, thread = (i64)blockIdx.x * blockDim.x + threadIdx.x;
  const i64 row = thread / threads_in_row, own = thread % threads_in_row * RUN, begin = own & ~(2 * width - 1);
  if (row >= rows) return;
  entry values[RUN];
  merge_runs([=](i64 index) { return runs[row * length + index]; }, begin,
             begin + width < length ? begin + width : length, begin + 2 * width < length ? begin + 2 * width : length,
             own - begin, values);
  EACH(i, RUN) if (own + i < length) {
    if (sorted)
      sorted[row * length + own + i] = values[i];
    else
      positions[row * length + own + i] = values[i].position;
  }
}
