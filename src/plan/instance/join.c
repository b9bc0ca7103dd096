/* A back end may run several kernels as one: a matmul with the activation after it, say. Their reads and writes then
 * interleave, so this pass grants only runs in which that cannot show, and place.c keeps their storage apart.
 *
 * The back end is shown the kernels as they stand, and also the chain of those that take a kernel's results, wherever
 * the program happened to record them. If it wants more of the chain, those kernels are moved together. */
#include "plan/instance/instance.h"

enum { LONGEST_CHAIN = 6, FURTHEST_MOVE = 24 };

static bool touches(const kernel *work, int index) {
  for (const operand *used = work->operands; used < work->operands + work->operand_count; used++)
    if (used->slot == index) return true;
  return false;
}

/* Whether `later` touches something that `earlier` writes. */
static bool takes_from(const kernel *later, const kernel *earlier) {
  for (const operand *used = earlier->operands; used < earlier->operands + earlier->operand_count; used++)
    if (used->written && touches(later, used->slot)) return true;
  return false;
}

/* Users' kernels keep their places, since they may have effects that no operand shows. */
static bool may_swap(const kernel *a, const kernel *b) {
  return a->kind != KERNEL_CUSTOM && b->kind != KERNEL_CUSTOM && !takes_from(a, b) && !takes_from(b, a);
}

/* How many of the kernels the back end wants and may have. None may write what an earlier one of them touches. */
static int granted(const instance *self, const kernel *kernels, size_t count) {
  unsigned options = self->result->code.options;
  size_t wanted = self->table->joins(kernels, count, options);
  for (size_t later = 1; later < wanted; later++)
    for (size_t earlier = 0; earlier < later; earlier++)
      for (int i = 0; i < kernels[later].operand_count; i++)
        if (kernels[later].operands[i].written && touches(&kernels[earlier], kernels[later].operands[i].slot))
          return (int)self->table->joins(kernels, later, options);
  return (int)wanted;
}

static void move_kernel(instance *self, int from, int to) {
  kernel moved = self->kernels[from];
  kernel_step step = self->steps[from];
  for (int way = to > from ? 1 : -1; from != to; from += way) {
    self->kernels[from] = self->kernels[from + way];
    self->steps[from] = self->steps[from + way];
  }
  self->kernels[to] = moved;
  self->steps[to] = step;
}

typedef struct {
  int count, places[LONGEST_CHAIN];
  kernel kernels[LONGEST_CHAIN];
} chain;

/* Whether kernel `k` can come straight after the chain, ahead of the other kernels in between. */
static bool can_come_forward(const instance *self, const chain *links, int k) {
  for (int between = links->places[0], link = 0; between < k; between++) {
    if (link < links->count && between == links->places[link])
      link++;
    else if (!may_swap(&self->kernels[between], &self->kernels[k]))
      return false;
  }
  return true;
}

/* The first kernel after `k`, and before `end`, that takes from it; or NONE. */
static int first_taker(const instance *self, int k, int end) {
  for (int next = k + 1; next < end; next++)
    if (takes_from(&self->kernels[next], &self->kernels[k])) return next;
  return NONE;
}

static int end_of_reach(const instance *self, int first) {
  return (int)min_i64(self->kernel_count, first + FURTHEST_MOVE);
}

/* Brings forward the kernels that take from `first`, if the back end wants more of those than `least`. */
static int bring_takers_forward(instance *self, int first, int least) {
  chain links; /* the kernels are large, and seldom needed */
  links.count = 1, links.places[0] = first;
  while (links.count < LONGEST_CHAIN) {
    int next = first_taker(self, links.places[links.count - 1], end_of_reach(self, first));
    if (next == NONE || !can_come_forward(self, &links, next)) break;
    links.places[links.count++] = next;
  }
  if (links.count <= least || links.places[links.count - 1] == first + links.count - 1) return least;
  for (int i = 0; i < links.count; i++) links.kernels[i] = self->kernels[links.places[i]];
  int count = granted(self, links.kernels, (size_t)links.count);
  if (count <= least) return least;
  for (int i = 1; i < count; i++) move_kernel(self, links.places[i], first + i);
  return count;
}

/* The taker needs a kernel in between as well, so `first` moves back to it, unless it has a partner there already. */
static bool put_off_until_taker(instance *self, int first) {
  int taker = first_taker(self, first, end_of_reach(self, first));
  if (taker <= first + 1) return false;
  kernel pair[] = {self->kernels[first], self->kernels[taker]};
  if (granted(self, pair, 2) < 2 || granted(self, &self->kernels[taker - 1], 2) == 2) return false;
  for (int between = first + 1; between < taker; between++)
    if (!may_swap(&pair[0], &self->kernels[between])) return false;
  move_kernel(self, first, taker - 1);
  return true;
}

static void mark_transient(instance *self, int first) {
  int end = end_of_joined(self, first);
  for (int k = first; k < end; k++) {
    operand *operands = operands_of(self, k);
    for (int i = 0; i < self->kernels[k].operand_count; i++) {
      if (operands[i].slot == NO_SLOT) continue;
      const storage *place = &self->storages[operands[i].slot];
      operands[i].transient = is_temporary(place) && place->first >= first && place->last < end;
    }
  }
}

void join_kernels(instance *self) {
  if (!self->table->joins) return;
  for (int first = 0, put_off = 0; first < self->kernel_count;) {
    int count = granted(self, &self->kernels[first], (size_t)(self->kernel_count - first));
    count = bring_takers_forward(self, first, count > 1 ? count : 1);
    if (count == 1 && put_off++ < FURTHEST_MOVE && put_off_until_taker(self, first)) continue;
    self->kernels[first].joined = count > 1 ? (size_t)count : 0;
    first += count;
    put_off = 0;
  }
  find_lifetimes(self);
  for (int first = 0; first < self->kernel_count; first = end_of_joined(self, first))
    if (self->kernels[first].joined) mark_transient(self, first);
}
