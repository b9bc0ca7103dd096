#include "cpu/balance.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>

/* The shares are on the stack. A larger team keeps to the even split. */
enum { MOST_HELPERS = 64 };

struct work_share {
  alignas(128) pthread_mutex_t lock;
  int64_t next_task, end_task; /* those not begun */
  assignment running;
  int64_t stages, next_row;
};

typedef struct {
  work_share *shares; /* NULL if no thread helps another */
  int threads;
  int64_t tasks;
  task_range *run_range;
  staged_task *run_staged;
  void *context;
} team;

void begin_stage(work_share *own, const assignment *rows, int64_t stages) {
  pthread_mutex_lock(&own->lock);
  own->running.stage = rows->stage, own->stages = stages;
  own->running.end_row = min_i64(own->running.end_row, rows->end_row);
  own->next_row = rows->first_row;
  pthread_mutex_unlock(&own->lock);
}

int64_t claim_rows(work_share *own, int64_t wanted, int64_t *first) {
  pthread_mutex_lock(&own->lock);
  int64_t left = own->running.end_row - own->next_row, count = left < wanted + ROW_UNIT ? left : wanted;
  *first = own->next_row;
  own->next_row += count;
  pthread_mutex_unlock(&own->lock);
  return count;
}

static void run_assignment(const team *all, work_share *own, assignment given, int thread) {
  pthread_mutex_lock(&own->lock);
  own->running = given, own->stages = 0;
  pthread_mutex_unlock(&own->lock);
  all->run_staged(all->context, given, own, thread);
}

/* Runs get shorter, so that there is something left for a helper until the end. */
static void run_own_tasks(const team *all, work_share *own, int thread) {
  for (;;) {
    pthread_mutex_lock(&own->lock);
    int64_t first = own->next_task, left = own->end_task - first;
    int64_t count = all->run_staged ? min_i64(left, 1) : divide_up(left, 3);
    own->next_task += count;
    pthread_mutex_unlock(&own->lock);
    if (!count) return;
    if (all->run_staged)
      run_assignment(all, own, (assignment){first, 0, 0, INT64_MAX}, thread);
    else
      all->run_range(all->context, first, first + count, thread);
  }
}

static bool take_tasks(work_share *own, work_share *other) {
  pthread_mutex_lock(&other->lock);
  int64_t end = other->end_task, first = other->end_task -= divide_up(end - other->next_task, 2);
  pthread_mutex_unlock(&other->lock);
  if (first == end) return false;
  pthread_mutex_lock(&own->lock);
  own->next_task = first, own->end_task = end;
  pthread_mutex_unlock(&own->lock);
  return true;
}

typedef enum { NOT_WORTH_IT, NOT_YET, TAKEN } taking;

/* Takes so many of the last rows that both threads end together. Those that the owner has claimed in the present stage
 * are out of reach until its next. */
static taking take_rows(work_share *other, assignment *taken) {
  pthread_mutex_lock(&other->lock);
  *taken = other->running;
  int64_t stages = other->stages - taken->stage, unclaimed = taken->end_row - other->next_row;
  int64_t left = stages > 0 ? (unclaimed + (stages - 1) * (taken->end_row - taken->first_row)) / stages : 0;
  int64_t fair = (left - STAGE_COST) / 2, kept = taken->end_row - min_i64(fair, unclaimed) - taken->first_row;
  taking result = fair < 2 * (int64_t)ROW_UNIT ? NOT_WORTH_IT : unclaimed < 2 * (int64_t)ROW_UNIT ? NOT_YET : TAKEN;
  if (result == TAKEN) other->running.end_row = taken->first_row += round_up(kept, ROW_UNIT);
  pthread_mutex_unlock(&other->lock);
  return result;
}

/* Returns whether it is worth looking again. */
static bool help_with(const team *all, work_share *own, work_share *other, int thread) {
  if (take_tasks(own, other)) {
    run_own_tasks(all, own, thread);
    return true;
  }
  assignment rows;
  taking result = all->run_staged ? take_rows(other, &rows) : NOT_WORTH_IT;
  if (result == TAKEN) run_assignment(all, own, rows, thread);
  if (result == NOT_YET) sched_yield();
  return result != NOT_WORTH_IT;
}

static work_share even_share(const team *all, int64_t place) {
  int64_t each = all->tasks / all->threads, extra = all->tasks % all->threads;
  int64_t first = place * each + min_i64(place, extra);
  return (work_share){PTHREAD_MUTEX_INITIALIZER, .next_task = first, .end_task = first + each + (place < extra)};
}

static void work(void *context, int64_t begin, int64_t end, int thread) {
  const team *all = context;
  for (int64_t place = begin; place < end; place++) {
    work_share alone = even_share(all, place);
    run_own_tasks(all, all->shares ? &all->shares[place] : &alone, thread);
  }
  /* Each thread visits only its nearest few, or a large team would spend its time on the visits. */
  for (int step = 1; all->shares && step < min_i64(all->threads, 4); step++)
    while (help_with(all, &all->shares[begin], &all->shares[(begin + step) % all->threads], thread)) continue;
}

static void run_team(team *all) {
  work_share shares[MOST_HELPERS];
  if (all->tasks == 1) all->threads = 1;
  if (all->threads > 1 && all->threads <= MOST_HELPERS) all->shares = shares;
  for (int i = 0; all->shares && i < all->threads; i++) shares[i] = even_share(all, i);
  parallel_for(all->threads, all->threads, work, all);
}

void parallel_for_balanced(int threads, int64_t tasks, task_range *run, void *context) {
  if (threads == 1 || tasks <= threads)
    parallel_for(threads, tasks, run, context);
  else
    run_team(&(team){.threads = threads, .tasks = tasks, .run_range = run, .context = context});
}

void parallel_for_staged(int threads, int64_t tasks, staged_task *run, void *context) {
  run_team(&(team){.threads = threads, .tasks = tasks, .run_staged = run, .context = context});
}
