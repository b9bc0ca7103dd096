/* A boolean mask as bits, for the attention kernels on the tensor cores; it follows attention.cu. Each of the 128
 * threads that share a square of 64 own rows by 64 others gets one word for its 32 elements: bit i is of the own row 16
 * warp + lane / 4 + 8 (i / 2 % 2), and the other 8 (i / 4) + 2 (lane % 4) + i % 2.
 *
 * The words are [1 or 2, batch, heads, tiles of queries, tiles of keys, 128], with a size of 1 where the mask has. In
 * the first part the queries are the own rows, and in the second, for the backward pass, the keys. Each square also has
 * a word that is zero if the mask hides all of it. MASK_BITS picks the kernel that writes both. */
enum { SQUARE_SIDE = 64, SQUARE_THREADS = 128 };

INLINE u32 square_of(const arguments &a, bool owns_keys, int batch, int index, int own_tile, int other_tile) {
  const int at[] = {batch, index, owns_keys ? other_tile : own_tile, owns_keys ? own_tile : other_tile};
  u32 square = owns_keys;
  EACH(axis, 4) square = square * a.bit_sizes[axis] + (a.bit_sizes[axis] > 1 ? at[axis] : 0);
  return square;
}

INLINE const u32 *mask_bits_at(const arguments &a, bool owns_keys, int batch, int index, int own_tile, int other_tile) {
  return a.bits + (u64)square_of(a, owns_keys, batch, index, own_tile, other_tile) * SQUARE_THREADS;
}

INLINE bool mask_shows_any(const arguments &a, bool owns_keys, int batch, int index, int own_tile, int other_tile) {
  return a.shows_any[square_of(a, owns_keys, batch, index, own_tile, other_tile)] != 0;
}

/* From one tile of the other rows to the next. */
INLINE u32 mask_bits_step(const arguments &a, bool owns_keys) {
  return a.bit_sizes[owns_keys ? 2 : 3] == 1 ? 0 : SQUARE_THREADS * (owns_keys ? a.bit_sizes[3] : 1);
}

#ifdef MASK_BITS
/* A block has one square. Positions past the last repeat it. */
extern "C" __global__ void __launch_bounds__(SQUARE_THREADS) attention_mask_bits(const arguments a) {
  u32 at[4], owns_keys = blockIdx.x, word = 0;
  EACH(n, 4) at[3 - n] = owns_keys % a.bit_sizes[3 - n], owns_keys /= a.bit_sizes[3 - n];
  const u8 *const mask = row_of<u8>(a.mask, at[0], at[1], 0);
  await_inputs();
  EACH(i, 32) {
    const int own = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4 + i / 2 % 2 * 8;
    const int other = i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2;
    const int query = least(at[2] * SQUARE_SIDE + (owns_keys ? other : own), a.queries - 1);
    const int key = least(at[3] * SQUARE_SIDE + (owns_keys ? own : other), a.keys - 1);
    word |= (u32)(mask[query * a.mask.row + key * a.mask.column] != 0) << i;
  }
  a.bits[(u64)blockIdx.x * SQUARE_THREADS + threadIdx.x] = word;
  const bool any = __any_sync(~0U, word != 0);
  if (threadIdx.x % 32 == 0) ((u8 *)(a.shows_any + blockIdx.x))[threadIdx.x / 32] = any;
}
#endif
