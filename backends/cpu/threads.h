/* How many threads to use, and running tasks on them. */
#ifndef SINTER_CPU_THREADS_H
#define SINTER_CPU_THREADS_H

#include <stdint.h>

/* Waking the other threads costs about as much as this many simple operations on single elements. */
enum { WORK_PER_THREAD = 1 << 16 };

/* OMP_NUM_THREADS if it is set; else the processors of the affinity mask, within the control group's quota. */
int threads_available(void);
/* From now on, a child of fork may use threads too. */
void threads_survive_forks(void);
/* The whole processors that the quota allows, given the text of /proc/self/cgroup and the folder where control groups
 * are mounted; 0 if there is no limit. */
int threads_in_quota(const char *membership, const char *root);

/* Libraries size their teams by the calling thread's OpenMP setting. Sets that, and returns the one that was. */
int threads_exchange(int threads);

/* The threads to use for `work` simple operations: all or one, since libgomp ends those that a smaller team omits. */
static inline int threads_for(int threads, double work) {
  return work >= WORK_PER_THREAD * (1.75 + threads / 8.0) ? threads : 1;
}

/* Does the tasks from `begin` to before `end`. `thread` is below the count asked for, and picks private scratch. */
typedef void task_range(void *context, int64_t begin, int64_t end, int thread);
/* Gives each thread one run of neighbouring tasks, and returns when all are done. It may get fewer threads than asked.
 */
void parallel_for(int threads, int64_t tasks, task_range *run, void *context);

#endif
