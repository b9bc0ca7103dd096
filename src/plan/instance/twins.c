/* Layers repeat their kernels. Telling a back end which ones lets it prepare each once; see kernel.twin. */
#include "plan/instance/instance.h"

enum { MOST_TRIED = 8 };

/* Two runs share memory among their operands in the same way if their storages pair off. One storage may be in both
 * runs, so each direction has its own marks. */
typedef struct {
  int round, partner;
} pairing;

typedef struct {
  instance *self;
  pairing *forward, *backward; /* for each storage */
  int round;
} matcher;

static bool pairs_with(pairing *mark, int round, int partner) {
  if (mark->round != round) *mark = (pairing){round, partner};
  return mark->partner == partner;
}

static bool lie_alike(matcher *m, const operand *a, const operand *b) {
  if (a->slot == NO_SLOT || b->slot == NO_SLOT) return a->slot == b->slot && a->offset == b->offset;
  const storage *here = &m->self->storages[a->slot], *there = &m->self->storages[b->slot];
  const slot_info *ours = &m->self->slots[here->slot], *theirs = &m->self->slots[there->slot];
  return a->offset == b->offset && (here->offset - there->offset) % 16 == 0 && a->transient == b->transient &&
         ours->alignment == theirs->alignment && ours->written == theirs->written &&
         pairs_with(&m->forward[a->slot], m->round, b->slot) && pairs_with(&m->backward[b->slot], m->round, a->slot);
}

static bool runs_are_twins(matcher *m, int first, int earlier) {
  const instance *self = m->self;
  if (self->kernels[first].joined != self->kernels[earlier].joined) return false;
  m->round++;
  for (int k = first; k < end_of_joined(self, first); k++, earlier++) {
    if (self->steps[k].form != self->steps[earlier].form) return false;
    for (int i = 0; i < self->kernels[k].operand_count; i++)
      if (!lie_alike(m, &self->kernels[k].operands[i], &self->kernels[earlier].operands[i])) return false;
  }
  return true;
}

sn_status find_twins(instance *self) {
  const structure *from = self->result->from;
  if (from->forms.count == from->steps.count) return SN_OK;
  size_t storages = from->storages.count, links = from->forms.count + (size_t)self->kernel_count;
  matcher m = {.self = self, .forward = allocate_zeroed(1, 2 * storages * sizeof(pairing) + links * sizeof(int))};
  if (!m.forward) return SN_ERROR_MEMORY;
  m.backward = m.forward + storages;
  /* For each form, a list of the runs that start with it and have no twin. A link is a kernel's number plus 1. */
  int *latest = (int *)(m.backward + storages), *before = latest + from->forms.count;
  for (int first = 0; first < self->kernel_count; first = end_of_joined(self, first)) {
    int *list = &latest[self->steps[first].form], link = *list;
    for (int tried = 1; link && !runs_are_twins(&m, first, link - 1); tried++)
      link = tried < MOST_TRIED ? before[link - 1] : 0;
    for (int k = first; link && k < end_of_joined(self, first); k++)
      self->kernels[k].twin = (size_t)(first - (link - 1));
    if (link) continue;
    before[first] = *list;
    *list = first + 1;
  }
  free(m.forward);
  return SN_OK;
}
