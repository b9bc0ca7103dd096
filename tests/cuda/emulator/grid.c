/* A warp runs as far as it can before the next one starts, and blocks run last to first, so that a missing barrier
 * gives a wrong result. Shared memory is garbage before a block starts and after it ends. */
#include "grid.h"

#include "base/dtype.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { WARP = 32, STACK_BYTES = 256 << 10, GARBAGE = 0xcd };

/* The compiler's own jumps are used: the C library's refuse to change stacks, or make a system call each time. */
typedef void *jump_buffer[5];

static void jump_to(jump_buffer to) { __builtin_longjmp(to, 1); }
/* Called through a pointer, so that the compiler assumes that it changes every register that a call may. */
static void (*volatile const jump)(jump_buffer to) = jump_to;

typedef struct {
  unsigned expected, arrived, rounds;
} barrier;

typedef struct {
  barrier meeting;
  unsigned long long offered[2][WARP];
} warp_state;

typedef struct {
  emulated_index index;
  barrier meeting;
  unsigned char *shared;
  warp_state warps[MOST_THREADS / WARP];
} block_state;

typedef struct {
  jump_buffer place;
  bool started, done;
  block_state *block;
  unsigned number, cluster_round, awaited_round;
  const barrier *awaited;
} fiber;

static fiber fibers[MOST_CLUSTER * MOST_THREADS], *running;
static block_state blocks[MOST_CLUSTER];
static barrier cluster_meeting;
static grid_launch *current;
static jump_buffer scheduler;

static void check_complete(barrier *meeting) {
  if (meeting->arrived < meeting->expected) return;
  meeting->arrived = 0;
  meeting->rounds++;
}

static unsigned arrive(barrier *meeting) {
  unsigned round = meeting->rounds;
  meeting->arrived++;
  check_complete(meeting);
  return round;
}

static void await_round(const barrier *meeting, unsigned round) {
  running->awaited = meeting;
  running->awaited_round = round;
  if (!__builtin_setjmp(running->place)) jump(scheduler);
}

static void wait_for_block(void) { await_round(&running->block->meeting, arrive(&running->block->meeting)); }
static void cluster_arrive(void) { running->cluster_round = arrive(&cluster_meeting); }
static void cluster_wait(void) { await_round(&cluster_meeting, running->cluster_round); }

static unsigned long long exchange(unsigned long long value, unsigned lane) {
  warp_state *warp = &running->block->warps[running->number / WARP];
  unsigned long long *offered = warp->offered[warp->meeting.rounds % 2];
  offered[running->number % WARP] = value;
  await_round(&warp->meeting, arrive(&warp->meeting));
  return offered[lane];
}

static const void *in_block(const void *place, unsigned block) {
  return blocks[block].shared + ((const unsigned char *)place - running->block->shared);
}

static emulated_machine machine = {.wait_for_block = wait_for_block,
                                   .exchange = exchange,
                                   .cluster_arrive = cluster_arrive,
                                   .cluster_wait = cluster_wait,
                                   .in_block = in_block,
                                   .f16_to_f32 = f16_to_f32,
                                   .f32_to_f16 = f32_to_f16};

static void leave(barrier *meeting) {
  meeting->expected--;
  check_complete(meeting);
}

static void run_threads(void) {
  for (;;) {
    current->kernel->run(&machine, current->arguments);
    running->done = true;
    leave(&running->block->warps[running->number / WARP].meeting);
    leave(&running->block->meeting);
    leave(&cluster_meeting);
    if (!running->block->meeting.expected) memset(running->block->shared, GARBAGE, current->shared_bytes);
    await_round(NULL, 0);
  }
}

static emulated_index split_index(size_t number, emulated_index size) {
  return (emulated_index){number % size.x, number / size.x % size.y, number / size.x / size.y};
}

static void resume(fiber *thread) {
  running = thread;
  machine.thread = split_index(thread->number, current->block);
  machine.block = thread->block->index;
  machine.shared = thread->block->shared;
  if (__builtin_setjmp(scheduler)) return;
  if (running->started) jump(running->place);
  running->started = true;
  ucontext_t start;
  getcontext(&start);
  start.uc_stack.ss_sp =
      mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  start.uc_stack.ss_size = STACK_BYTES;
  makecontext(&start, run_threads, 0);
  setcontext(&start);
}

static bool advance_warp(fiber *first, unsigned count) {
  bool moved = false;
  for (fiber *thread = first; thread < first + count; thread++) {
    if (thread->done || (thread->awaited && thread->awaited->rounds == thread->awaited_round)) continue;
    resume(thread);
    moved = true;
  }
  return moved;
}

static void start_block(unsigned rank, size_t number, unsigned threads) {
  block_state *block = &blocks[rank];
  block->index = split_index(number, current->grid);
  block->meeting = (barrier){.expected = threads};
  memset(block->shared, GARBAGE, current->shared_bytes);
  for (unsigned i = 0; i < threads; i++) {
    fiber *thread = &fibers[rank * threads + i];
    thread->done = false;
    thread->awaited = NULL;
    thread->block = block;
    thread->number = i;
    block->warps[i / WARP].meeting = (barrier){.expected = i % WARP + 1};
  }
}

static void run_cluster(size_t first_block, unsigned threads) {
  cluster_meeting = (barrier){.expected = current->cluster * threads};
  for (unsigned rank = 0; rank < current->cluster; rank++) start_block(rank, first_block + rank, threads);
  while (cluster_meeting.expected) {
    bool moved = false;
    for (unsigned rank = 0; rank < current->cluster; rank++)
      for (unsigned first = 0; first < threads; first += WARP)
        while (advance_warp(&fibers[rank * threads + first], threads - first < WARP ? threads - first : WARP))
          moved = true;
    if (moved) continue;
    fputs("emulator: the threads wait for each other\n", stderr);
    abort();
  }
}

void grid_run(grid_launch *launch) {
  enum { MARGIN = 1024 }; /* after each block's shared memory, to find writes past it */
  size_t stride = (launch->shared_bytes + 15) / 16 * 16 + MARGIN;
  unsigned char *shared = calloc(launch->cluster, stride);
  if (!shared) abort();
  current = launch;
  machine.block_size = launch->block;
  machine.grid_size = launch->grid;
  for (unsigned rank = 0; rank < launch->cluster; rank++) blocks[rank].shared = shared + rank * stride;
  for (size_t left = (size_t)launch->grid.x * launch->grid.y * launch->grid.z; left; left -= launch->cluster)
    run_cluster(left - launch->cluster, launch->block.x * launch->block.y * launch->block.z);
  for (size_t i = 0; i < launch->cluster * stride; i++) {
    if (i % stride < launch->shared_bytes || !shared[i]) continue;
    fputs("emulator: a block wrote past its shared memory\n", stderr);
    abort();
  }
  free(shared);
}
