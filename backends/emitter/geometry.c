/* Bandwidth needs some tens of kilobytes of loads in flight on each processor. So a thread aims at 16 registers of
 * loads, may hold 32 to spare a second reading of its row, and work is spread until there are enough threads. */
#include "emitter/geometry.h"

#include "base/memory.h"

enum {
  BLOCK = 256,
  SMALL_BLOCK = 128,
  LARGE_BLOCK = 512,
  THREADS_PER_PROCESSOR = 1024,
  USUAL_REGISTERS = 16,
  MOST_REGISTERS = 32,
  MOST_UNROLL = 8,
  MOST_BLOCKS = 1 << 30,
  SUMMING_THREADS = 512,  /* on a processor, so each may have 128 registers */
  SUMMING_REGISTERS = 72, /* of those, for loads and sums */

  LARGEST_WINDOW = 32,
  SHORT_ROW = 64,          /* items */
  LONG_PROGRAM = 96,       /* instructions; unrolling more would only slow the compiler */
  MOST_TRIPS = 256,        /* of one thread through its loop, which bounds the error of a sum */
  SMALL_PROBLEM = 1 << 18, /* items; launches cost more than traffic */
};

typedef struct {
  schedule *plan;
  const gpu_traits *gpu;
  int64_t enough_threads;
  int usual_unroll, most_unroll;
  int block, large_block;
} sizing;

static int64_t clamp(int64_t value, int64_t least, int64_t most) { return max_i64(least, min_i64(value, most)); }

static int64_t registers_per_item(const schedule *plan) {
  int64_t registers = 0;
  for (int i = 0; i < plan->work->fused.instruction_count; i++) {
    if (!plan->values[i].prefetched) continue;
    int64_t size = (int64_t)dtype_size(plan->work->fused.instructions[i].dtype), lanes = schedule_lanes(plan, i);
    registers += plan->values[i].access == ACCESS_VECTOR ? divide_up(size * lanes, 4) : divide_up(size, 4) * lanes;
  }
  return max_i64(1, registers);
}

static void size_map(const sizing *size) {
  schedule *plan = size->plan;
  bool large = plan->items >= 4 * size->enough_threads;
  plan->strategy = "map";
  plan->block = (block_shape){1, large ? size->block : SMALL_BLOCK, false};
  plan->unroll = large ? size->usual_unroll : 1;
  plan->splits = divide_up(plan->items, (int64_t)plan->block.members * plan->unroll);
  plan->resident = plan->splits <= MOST_BLOCKS;
  plan->splits = min_i64(plan->splits, MOST_BLOCKS);
}

static void size_tiles(schedule *plan) {
  int rows = plan->tile / plan->lanes;
  plan->strategy = "tiles";
  plan->block = (block_shape){rows, (int)min_i64(plan->tile, BLOCK / rows), true};
  plan->unroll = plan->tile / plan->block.members;
  plan->splits = divide_up(plan->items, plan->tile);
  plan->resident = true;
}

static void size_serial(const sizing *size, const char *strategy) {
  size->plan->strategy = strategy;
  size->plan->block = (block_shape){WARP, 1, true};
  size->plan->unroll = size->usual_unroll;
}

static bool try_window(const sizing *size) {
  schedule *plan = size->plan;
  bool several_axes = plan->looped & (plan->looped - 1);
  bool last_looped = plan->looped && has_axis(plan->looped, plan->work->fused.rank - 1);
  int64_t registers = plan->items * registers_per_item(plan);
  if (plan->items > LARGEST_WINDOW || registers > (int64_t)2 * MOST_REGISTERS) return false;
  if (plan->items > 4 && !several_axes && (plan->rows < size->enough_threads / 8 || (last_looped && registers > 16)))
    return false;
  plan->strategy = "window";
  plan->block = (block_shape){SMALL_BLOCK, 1, true};
  plan->unroll = (int)plan->items;
  plan->resident = plan->window = true;
  return true;
}

static bool try_resident(const sizing *size, block_shape block, int64_t cluster) {
  schedule *plan = size->plan;
  int64_t unroll = divide_up(plan->items, block.members * cluster);
  if (unroll > size->most_unroll || cluster > size->gpu->largest_cluster) return false;
  plan->block = block;
  plan->unroll = (int)unroll;
  plan->splits = cluster;
  plan->clustered = cluster > 1;
  plan->resident = true;
  return true;
}

/* Rows that no team holds are read once for each pass, by as many blocks as fill the device. */
static void size_loop(const sizing *size, block_shape block) {
  schedule *plan = size->plan;
  plan->block = block;
  plan->unroll = (int)min_i64(size->usual_unroll, 4);
  int64_t trips = divide_up(plan->items, (int64_t)block.members * plan->unroll);
  int64_t threads = round_up(plan->rows, block.rows) * block.members;
  int64_t splits = clamp(2 * size->enough_threads / threads, 1, max_i64(1, trips / 2));
  splits = max_i64(splits, divide_up(trips, MOST_TRIPS));
  int64_t cluster = size->gpu->largest_cluster;
  bool small = plan->rows * plan->items <= SMALL_PROBLEM && trips <= 8 * cluster;
  plan->clustered = splits > 1 && cluster > 1 && (splits <= cluster || small);
  plan->splits = plan->clustered ? min_i64(cluster, power_of_two_from(splits)) : small ? 1 : splits;
}

static block_shape row_block(int64_t members) {
  return (block_shape){(int)max_i64(1, SMALL_BLOCK / members), (int)members, false};
}

/* The last axis is reduced: a team's members are neighbours. */
static void size_rows(const sizing *size) {
  schedule *plan = size->plan;
  plan->strategy = "rows";
  int64_t most_members = min_i64(size->block, power_of_two_from(plan->items));
  /* Short rows follow each other in memory, so small teams read it as well, and spend less on merging. */
  int64_t coalesced = plan->items <= SHORT_ROW ? WARP / 4 : WARP / min_i64(plan->lanes, 4);
  int64_t members = power_of_two_from(max_i64(coalesced, divide_up(plan->items, size->usual_unroll)));
  while (members < most_members && plan->rows * members < size->enough_threads) members *= 2;
  if (members <= size->block && try_resident(size, row_block(min_i64(members, most_members)), 1)) return;
  if (plan->passes > 1) {
    if (try_resident(size, row_block(size->block), 1) || try_resident(size, row_block(size->large_block), 1)) return;
    for (int64_t cluster = 4; cluster <= size->gpu->largest_cluster; cluster *= 2)
      if (try_resident(size, row_block(size->block), cluster)) return;
    if (try_resident(size, row_block(size->large_block), size->gpu->largest_cluster)) return;
  }
  size_loop(size, row_block(size->block));
}

static block_shape column_block(const schedule *plan, int64_t rows, int64_t threads) {
  rows = min_i64(rows, power_of_two_from(plan->rows));
  int64_t members = min_i64(threads / rows, power_of_two_from(plan->items));
  return (block_shape){(int)max_i64(rows, SMALL_BLOCK / members), (int)members, true};
}

/* The last axis is kept: neighbouring threads have neighbouring rows, at least 8 of them where that leaves a choice. */
static void size_columns(const sizing *size) {
  schedule *plan = size->plan;
  plan->strategy = "columns";
  int64_t rows = plan->rows * plan->items <= SMALL_PROBLEM ? 8 : WARP;
  if (plan->passes > 1) {
    for (int64_t cluster = 1; cluster <= size->gpu->largest_cluster; cluster *= 2)
      for (int64_t fewer = rows; fewer >= 8; fewer /= 2)
        if (try_resident(size, column_block(plan, fewer, size->block), cluster)) return;
    for (int64_t fewer = 8; fewer >= (plan->lanes > 1 ? 4 : 8); fewer /= 2)
      if (try_resident(size, column_block(plan, fewer, size->large_block), size->gpu->largest_cluster)) return;
  }
  while (rows < size->block && plan->rows * (size->block / rows / 2) >= 2 * size->enough_threads) rows *= 2;
  size_loop(size, column_block(plan, rows, size->block));
}

/* The teams stay on their processors, and there are few, since each one's sums go through scratch. */
static void size_summing_rows(const sizing *size) {
  schedule *plan = size->plan;
  int64_t registers = registers_per_item(plan) + (int64_t)plan->sums * plan->lanes;
  int64_t unroll = clamp(SUMMING_REGISTERS / registers, 1, 4);
  int64_t members = power_of_two_from(max_i64(min_i64(plan->items, WARP), divide_up(plan->items, unroll)));
  plan->strategy = "summing rows";
  plan->block = row_block(min_i64(members, SUMMING_THREADS));
  plan->unroll = (int)divide_up(plan->items, plan->block.members);
  plan->resident = true;
  int per_processor = SUMMING_THREADS / (plan->block.rows * plan->block.members);
  int64_t turns = divide_up(plan->rows, plan->block.rows);
  int64_t blocks = clamp((int64_t)size->gpu->processors * per_processor, divide_up(turns, MOST_TRIPS), turns);
  const block_shape adding = {2, BLOCK / 2, true};
  plan->phases[plan->phase_count++] = (phase){PHASE_WHOLE, 0, plan->block, blocks, per_processor};
  plan->phases[plan->phase_count++] = (phase){PHASE_SUMS, 0, adding, divide_up(plan->items, adding.rows), 0};
}

static void add_phase(schedule *plan, phase_kind kind, int pass, block_shape block, int64_t splits) {
  plan->phases[plan->phase_count++] = (phase){kind, pass, block, divide_up(plan->rows, block.rows) * splits, 0};
}

static void list_phases(schedule *plan, int block) {
  int merges = plan->work->fused.stage_count - 1;
  if (!merges || plan->splits == 1 || plan->clustered) {
    add_phase(plan, PHASE_WHOLE, 0, plan->block, plan->splits);
    return;
  }
  int members = plan->splits > 256 ? 128 : plan->splits > 32 ? 32 : 8;
  for (int pass = 0; pass < plan->passes; pass++) {
    add_phase(plan, PHASE_PASS, pass, plan->block, plan->splits);
    if (pass < merges) add_phase(plan, PHASE_MERGE, pass, (block_shape){block / members, members, true}, 1);
  }
}

void choose_geometry(schedule *plan, const gpu_traits *gpu, int largest_block) {
  const fused_kernel *box = &plan->work->fused;
  int64_t registers = registers_per_item(plan);
  int64_t most = plan->plain ? 1 : box->instruction_count > LONG_PROGRAM ? 2 : plan->lanes > 1 ? 4 : MOST_UNROLL;
  int large_block = largest_block ? (int)min_i64(largest_block, LARGE_BLOCK) : LARGE_BLOCK;
  sizing size = {plan,
                 gpu,
                 (int64_t)gpu->processors * THREADS_PER_PROCESSOR,
                 (int)clamp(USUAL_REGISTERS / registers, 1, most),
                 (int)clamp(MOST_REGISTERS / registers, 1, plan->plain ? 1 : MOST_UNROLL),
                 (int)min_i64(large_block, BLOCK),
                 large_block};
  plan->splits = 1;
  if (plan->sums) {
    size_summing_rows(&size);
    return;
  }
  if (plan->ordered)
    size_serial(&size, "ordered");
  else if (plan->tile)
    size_tiles(plan);
  else if (!plan->reduces)
    size_map(&size);
  else if (plan->plain && plan->items <= MOST_TRIPS)
    size_serial(&size, "serial");
  else if (!try_window(&size))
    (has_axis(plan->looped, box->rank - 1) ? size_rows : size_columns)(&size);
  list_phases(plan, size.block);
}
