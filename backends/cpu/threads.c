#include "cpu/threads.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#endif

static bool read_text(const char *path, char *text, size_t size) {
  FILE *file = fopen(path, "re");
  if (!file) return false;
  text[fread(text, 1, size - 1, file)] = '\0';
  (void)fclose(file);
  return true;
}

static bool read_setting(const char *folder, const char *name, char *text, size_t size) {
  char path[PATH_MAX];
  return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path && read_text(path, text, size);
}

/* Version 2 has "QUOTA PERIOD" in one file, version 1 a file for each. No limit is "max" or -1. */
static int folder_quota(const char *folder) {
  char text[64], *rest = text;
  long long quota = 0;
  if (read_setting(folder, "cpu.max", text, sizeof text)) {
    quota = strtoll(text, &rest, 10);
  } else if (read_setting(folder, "cpu.cfs_quota_us", text, sizeof text)) {
    quota = strtoll(text, NULL, 10);
    if (!read_setting(folder, "cpu.cfs_period_us", text, sizeof text)) return 0;
  }
  long long period = quota > 0 ? strtoll(rest, NULL, 10) : 0;
  if (period <= 0 || quota / period > INT_MAX) return 0;
  return quota < period ? 1 : (int)(quota / period);
}

static int tighter(int a, int b) { return !a || (b && b < a) ? b : a; }

/* The limits of a group's ancestors hold for it too. */
static int group_quota(const char *root, const char *controller, const char *group, int group_length) {
  char folder[PATH_MAX];
  if (snprintf(folder, sizeof folder, "%s%s%.*s", root, controller, group_length, group) >= (int)sizeof folder)
    return 0;
  const char *top = folder + strlen(root) + strlen(controller);
  int limit = folder_quota(folder);
  for (char *slash = strrchr(folder, '/'); slash && slash >= top; slash = strrchr(folder, '/')) {
    *slash = '\0';
    limit = tighter(limit, folder_quota(folder));
  }
  return limit;
}

static bool lists_cpu(const char *controllers) {
  for (;; controllers++) {
    size_t length = strcspn(controllers, ",:");
    if (length == 3 && strncmp(controllers, "cpu", 3) == 0) return true;
    controllers += length;
    if (*controllers != ',') return false;
  }
}

int threads_in_quota(const char *membership, const char *root) {
  int limit = 0;
  for (const char *line = membership; *line; line += *line == '\n') { /* NUMBER:CONTROLLERS:GROUP */
    const char *end = line + strcspn(line, "\n"), *first = memchr(line, ':', (size_t)(end - line));
    const char *second = first ? memchr(first + 1, ':', (size_t)(end - first - 1)) : NULL;
    bool unified = second && second == first + 1;
    if (unified || (second && lists_cpu(first + 1)))
      limit = tighter(limit, group_quota(root, unified ? "" : "/cpu", second + 1, (int)(end - second - 1)));
    line = end;
  }
  return limit;
}

#ifdef _OPENMP
/* A child of fork has none of the pool's threads, and libgomp would wait for them for ever. Both sides start anew. */
static void end_pool(void) { (void)omp_pause_resource_all(omp_pause_soft); }
static void watch_forks(void) { (void)pthread_atfork(end_pool, NULL, NULL); }
#endif

void threads_survive_forks(void) {
#ifdef _OPENMP
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  (void)pthread_once(&once, watch_forks);
#endif
}

int threads_available(void) {
#ifdef _OPENMP
  const char *asked = getenv("OMP_NUM_THREADS");
  long count = asked ? strtol(asked, NULL, 10) : 0;
  if (count > 0 && count <= omp_get_thread_limit()) return (int)count;
  char membership[4096];
  int quota = read_text("/proc/self/cgroup", membership, sizeof membership)
                  ? threads_in_quota(membership, "/sys/fs/cgroup")
                  : 0;
  return tighter(tighter(omp_get_num_procs(), omp_get_thread_limit()), quota);
#else
  return 1;
#endif
}

int threads_exchange(int threads) {
#ifdef _OPENMP
  int before = omp_get_max_threads();
  omp_set_num_threads(threads);
  return before;
#else
  return threads;
#endif
}

#if defined(_OPENMP) && defined(__linux__)
static int current_processor(void) { return sched_getcpu(); }

/* Linux may wake a worker on the processor of the thread that woke it, and leave it there. Each then spins at the
 * barrier for a whole time slice while the other waits. So the worker moves off, and is then as free as before. */
static void leave_processor(int processor, int team) {
  cpu_set_t allowed;
  if (processor < 0 || processor >= CPU_SETSIZE || sched_getcpu() != processor) return;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < team) return;
  cpu_set_t others = allowed;
  CPU_CLR(processor, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) (void)sched_setaffinity(0, sizeof allowed, &allowed);
}
#elif defined(_OPENMP)
static int current_processor(void) { return -1; }
static void leave_processor(int processor, int team) { (void)processor, (void)team; }
#endif

void parallel_for(int threads, int64_t tasks, task_range *run, void *context) {
#ifdef _OPENMP
  if (threads > 1 && tasks > 1) {
    int leader = current_processor();
#pragma omp parallel num_threads(threads)
    {
      int64_t team = omp_get_num_threads(), thread = omp_get_thread_num(), each = tasks / team, extra = tasks % team;
      int64_t begin = thread * each + (thread < extra ? thread : extra), end = begin + each + (thread < extra);
      if (thread > 0) leave_processor(leader, (int)team);
      if (begin < end) run(context, begin, end, (int)thread);
    }
    return;
  }
#endif
  (void)threads;
  run(context, 0, tasks, 0);
}
