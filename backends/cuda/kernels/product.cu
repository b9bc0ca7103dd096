/* A product of halves whose result goes through a fused kernel before it reaches memory; it follows teams.cu and
 * hopper.cu. Blocks stay on their processors and take tiles of the result in turn. A block's warps have three jobs:
 *
 *   the copier       one warp, brings slices of the operands into a ring in shared memory
 *   two multipliers  of four warps, each sum a strip of the tile, add the bias, round, and leave it in shared memory
 *   two finishers    of four warps, each run the fused kernel on one strip, while the multipliers are on the next tile
 *
 * The tensor cores compute the transposed tile, so that a thread needs only two elements of the bias. The two blocks of
 * a cluster have the same rows, and each fetches half of them for both.
 *
 * HALF      the element type
 * ACROSS    whether b's lines run along the result's rows, and not along the depth
 * HAS_BIAS
 * ROOMY     whether a multiplier's warp is also the copier. That is slower, but leaves the finishers more registers. */
const int LANES = 8, SLICE = 64, STRIP = 64, TILE_ROWS = 256, TILE_COLUMNS = 2 * STRIP, PARTNERS = 2, STAGES = 3;
const int STAGE_BYTES = (TILE_ROWS + TILE_COLUMNS) * LINE, STRIP_BYTES = TILE_ROWS * LINE;
const int BLOCK_SIZE = (ROOMY ? 4 : 5) * GROUP, ROW_STEP = GROUP * LANES / STRIP;
const int AHEAD = ROOMY ? 2 : 1, UNROLL = 2 * AHEAD;

typedef partials<sum_of<f32>, LANES> column_sums;

struct product {
  tensor_map a, b;
  const HALF *bias;
  int rows, columns, slices;
  int row_tiles, column_tiles, band; /* a cluster's tiles; they go along the rows of a band of this many columns */
};

struct tile_walk {
  const product &work;
  int number = blockIdx.x / PARTNERS, row, column;

  INLINE bool locate() {
    const int first = number / (work.band * work.row_tiles) * work.band, rest = number - first * work.row_tiles;
    const int width = max(1, min(work.band, work.column_tiles - first));
    row = rest / width * TILE_ROWS;
    column = ((first + rest % width) * PARTNERS + blockIdx.x % PARTNERS) * TILE_COLUMNS;
    return number < work.row_tiles * work.column_tiles;
  }
  INLINE void advance() { number += gridDim.x / PARTNERS; }
};

struct block_memory {
  u32 base = shared_address(shared);

  INLINE u32 a(int stage) const { return base + stage * STAGE_BYTES; }
  INLINE u32 b(int stage, int strip) const { return a(stage) + (TILE_ROWS + strip * STRIP) * LINE; }
  INLINE u32 result(int strip) const { return a(STAGES) + strip * STRIP_BYTES; }
  INLINE barrier filled(int stage) const { return {result(2) + 8 * stage}; }
  INLINE barrier emptied(int stage) const { return filled(STAGES + stage); }
  INLINE barrier summed(int strip) const { return filled(2 * STAGES + strip); }
  INLINE barrier finished(int strip) const { return summed(2 + strip); }
};

struct copier {
  tile_walk tile;
  ring_place<STAGES> at = {0, 1};
  int depth = 0;
  bool more = tile.locate();

  INLINE void copy_slice(block_memory memory) {
    const product &work = tile.work;
    const int share = blockIdx.x % PARTNERS * (TILE_ROWS / PARTNERS);
    const barrier filled = memory.filled(at.stage);
    memory.emptied(at.stage).wait(at.parity);
    if (elected()) {
      filled.arrive_expecting(STAGE_BYTES);
      copy_box_to_all<PARTNERS>(memory.a(at.stage) + share * LINE, work.a, depth, tile.row + share, filled);
      EACH(strip, 2) {
        const int column = tile.column + strip * STRIP;
        copy_box(memory.b(at.stage, strip), work.b, ACROSS ? column : depth, ACROSS ? depth : column, filled);
      }
    }
    at.advance();
    if ((depth += SLICE) < work.slices * SLICE) return;
    depth = 0;
    tile.advance();
    more = tile.locate();
  }
};

INLINE void release_stage(block_memory memory, int stage, copier &copies) {
  if (threadIdx.x % 32 < PARTNERS) memory.emptied(stage).arrive_in_block(threadIdx.x % 32);
  if (ROOMY && copies.more) copies.copy_slice(memory);
}

/* One instruction for all 256 rows would need more registers than so large a block may be compiled for. */
INLINE void sum_strip(f32 (&sums)[2][64], int slices, block_memory memory, int strip, ring_place<STAGES> &at,
                      copier &copies) {
  int before = 0;
  NO_UNROLL for (int slice = 0; slice < slices; slice++, before = at.stage, at.advance()) {
    memory.filled(at.stage).wait(at.parity);
    begin_products();
    const u64 b = box_descriptor(memory.b(at.stage, strip)), a = box_descriptor(memory.a(at.stage));
    EACH(step, SLICE / 16) EACH(half, 2) {
      start_wide<ACROSS>(sums[half], b + step * (ACROSS ? LINE : 2), a + step * 2 + half * 8 * LINE, slice || step);
    }
    end_products();
    await_products<1>();
    if (slice > 0) release_stage(memory, before, copies);
  }
  await_products<0>();
  settle(sums[0]), settle(sums[1]);
  release_stage(memory, before, copies);
}

INLINE void multiply(const product &work, block_memory memory, int strip) {
  const int warp = threadIdx.x % GROUP / 32, lane = threadIdx.x % 32;
  ring_place<STAGES> at = {0, 0};
  u32 parity = 1;
  f32 sums[2][64];
  copier copies = {{work}};
  copies.more &= __shfl_sync(~0u, strip == 1 && warp == 0, 0);
  NO_UNROLL for (int i = 0; ROOMY && i < STAGES && copies.more; i++) copies.copy_slice(memory);
  for (tile_walk tile = {work}; tile.locate(); tile.advance(), parity ^= 1) {
    HALF bias[2] = {};
    EACH(i, 2) {
      const int column = tile.column + strip * STRIP + warp * 16 + i * 8 + lane / 4;
      if (HAS_BIAS && column < work.columns) bias[i] = work.bias[column];
    }
    sum_strip(sums, work.slices, memory, strip, at, copies);
    memory.finished(strip).wait(parity);
    const u32 place = memory.result(strip) + swizzled(lane / 16 * 8 + lane % 8, 2 * warp + lane / 8 % 2);
    EACH(part, TILE_ROWS / 16) {
      u32 pairs[4];
      EACH(i, 4) {
        const f32 *const pair = &sums[part / 8][part % 8 * 8 + 2 * i], shift = to_f32(bias[i % 2]);
        pairs[i] = HAS_BIAS ? round_pair<HALF>(pair[0] + shift, pair[1] + shift) : round_pair<HALF>(pair[0], pair[1]);
      }
      store_transposed(place + part * 16 * LINE, pairs);
    }
    __syncwarp();
    if (lane == 0) memory.summed(strip).arrive();
  }
}

/* A thread has LANES columns of every ROW_STEP-th row, and takes AHEAD of those rows at a time.
 *
 *   foresee(row, column)             for each row of the block's next strip, from its first column
 *   fetch(u, row, column)            moves what it loaded for u to u + AHEAD, and loads anew
 *   finish(u, row, column, product)  with the u that has this row's loads
 *   end_tile(part, column)           `part` numbers the warps of all tiles of these columns */
template <class Foresee, class Fetch, class Finish, class EndTile>
INLINE void finish_strips(const product &work, Foresee foresee, Fetch fetch, Finish finish, EndTile end_tile) {
  const block_memory memory;
  const int strip = threadIdx.x / GROUP, member = threadIdx.x % GROUP;
  const u8 *const own = shared + STAGES * STAGE_BYTES + strip * STRIP_BYTES + swizzled(member / 8, member % 8);
  u32 parity = 0;
  for (tile_walk tile = {work}; tile.locate(); tile.advance(), parity ^= 1) {
    tile_walk next = tile;
    next.advance();
    if (next.locate() && next.column + strip * STRIP < work.columns) {
      EACH(i, TILE_ROWS / GROUP)
      foresee(min(next.row + i * GROUP + member, work.rows - 1), next.column + strip * STRIP);
    }
    const int row = tile.row + member / 8, column = tile.column + strip * STRIP + member % 8 * LANES;
    const int end = column < work.columns ? min(TILE_ROWS, work.rows - row) : 0;
    /* A fetch with no condition goes straight to its registers, so that nothing waits for it early. */
    const int last = row + (max(end, 1) - 1) / ROW_STEP * ROW_STEP;
    if (end > 0) EACH(u, AHEAD) fetch(u, min(row + u * ROW_STEP, last), column);
    memory.summed(strip).wait(parity);
    NO_UNROLL for (int trip = 0; trip < end; trip += AHEAD * ROW_STEP) {
      packed<HALF, LANES> values[AHEAD];
      EACH(u, AHEAD) values[u].load((const HALF *)(own + (trip + u * ROW_STEP) * LINE));
      EACH(u, AHEAD) fetch(u, min(row + trip + (u + AHEAD) * ROW_STEP, last), column);
      EACH(u, AHEAD) if (trip + u * ROW_STEP < end) finish(u + AHEAD, row + trip + u * ROW_STEP, column, values[u]);
    }
    __syncwarp();
    if (member % 32 == 0) memory.finished(strip).arrive();
    end_tile(tile.row / TILE_ROWS * 4 + member / 32, column);
  }
}

/* Leaves a warp's sums over its rows of a tile in parts[part][column...], and starts them anew. */
INLINE void put_column_sums(const product &work, column_sums &sums, f32 *parts, int part, int column) {
  sums.merge_near<team_of<8, 4, true>, 4>();
  if (threadIdx.x % 32 < 8 && column < work.columns)
    sums.put(*(column_sums *)(parts + (i64)part * work.columns + column));
  sums.start();
}

/* Does the jobs of all but the finishers, for whom it returns true. */
INLINE bool begin_product(const product &work) {
  const block_memory memory;
  if (threadIdx.x == 0) {
    EACH(stage, STAGES) memory.filled(stage).start(1), memory.emptied(stage).start(8 * PARTNERS);
    EACH(strip, 2) memory.summed(strip).start(4), memory.finished(strip).start(4);
    publish_barriers();
  }
  cluster_arrive();
  cluster_wait();
  await_inputs();
  const int group = __shfl_sync(~0u, threadIdx.x / GROUP, 0);
  if (group < 2) {
    shrink_registers<ROOMY ? 88 : 64>();
    return true;
  }
  if (ROOMY || group < 4) {
    grow_registers<ROOMY ? 168 : 160>();
    multiply(work, memory, group - 2);
  } else {
    shrink_registers<32>();
    if (__shfl_sync(~0u, threadIdx.x % GROUP < 32, 0))
      for (copier copies = {{work}}; copies.more;) copies.copy_slice(memory);
  }
  return false;
}

/* A block's barriers must outlive the other's arrivals at them. */
INLINE void end_product() {
  cluster_arrive();
  cluster_wait();
}
