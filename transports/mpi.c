/* Collectives on host memory, as MPI's nonblocking ones. They work on copies: MPI cannot cancel a collective, so after
 * a failure it may go on using memory, which must then be ours to give up. */
#include "mpi_library.h"

#include "base/clock.h"

#include "base/memory.h"
#include "distributed/transport.h"

#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { LEAST_BYTES_TO_TEND = 1 << 16, NAP_NS = 1000000, TESTS_A_TURN = 8 };
static const double eager_seconds = 0.1; /* of a wait, in which it yields rather than sleeps */

typedef struct {
  MPI_Request request; /* null once it is complete */
  int code;
  char *memory; /* the output, then the input */
  size_t capacity;
} flight;

/* MPI moves data only while some thread is inside it, so a thread tends the transfers while the caller computes. What
 * that thread uses is guarded by mpi_lock. */
struct channel {
  MPI_Comm communicator;
  membership place;
  double timeout;
  ARRAY(flight) flights; /* those from `finished` to `started` are under way; the rest keep their memory for reuse */
  size_t started, finished;
  bool may_tend, tending, stopping;
  pthread_t tender;
  pthread_cond_t changed;
};

/* Under the lock. True once it is over, for better or worse. */
static bool advance(flight *one) {
  int done = 0;
  for (int i = 0; i < TESTS_A_TURN && !done && one->code == MPI_SUCCESS; i++)
    one->code = MPI_Test(&one->request, &done, MPI_STATUS_IGNORE);
  return done || one->code != MPI_SUCCESS;
}

/* Under the lock, which it lets go between tests. */
static sn_status await(const channel *line, flight *one) {
  for (double begin = clock_seconds(); !advance(one);) {
    double waited = clock_seconds() - begin;
    if (waited > line->timeout)
      return fail(SN_ERROR_BACKEND, "rank %d waited %g s for the others, one of which has died or is stuck",
                  line->place.rank, line->timeout);
    pthread_mutex_unlock(&mpi_lock);
    if (waited < eager_seconds)
      sched_yield();
    else
      nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    pthread_mutex_lock(&mpi_lock);
  }
  return mpi_check(one->code, "MPI_Test");
}

static void *tend(void *context) {
  channel *line = context;
  pthread_mutex_lock(&mpi_lock);
  while (!line->stopping) {
    size_t next = line->finished;
    while (next < line->started && advance(&line->flights.at[next])) next++;
    if (next == line->started) {
      pthread_cond_wait(&line->changed, &mpi_lock);
      continue;
    }
    pthread_mutex_unlock(&mpi_lock);
    nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    pthread_mutex_lock(&mpi_lock);
  }
  pthread_mutex_unlock(&mpi_lock);
  return NULL;
}

/* The host's signals are not for this thread. Without it the transfers only take longer. */
static void wake_tender(channel *line) {
  if (line->may_tend && !line->tending) {
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    line->tending = line->may_tend = pthread_create(&line->tender, NULL, tend, line) == 0;
    pthread_sigmask(SIG_SETMASK, &old, NULL);
  }
  pthread_cond_signal(&line->changed);
}

static MPI_Datatype type_of(const transfer *what) {
  if (what->dtype == SN_F32) return MPI_FLOAT;
  if (what->dtype == SN_F64) return MPI_DOUBLE;
  switch (what->element_bytes) {
  case 1: return MPI_INT8_T;
  case 2: return MPI_INT16_T;
  case 4: return MPI_INT32_T;
  default: return MPI_INT64_T;
  }
}

/* Never in place, for which Open MPI has only a tree and no ring. */
static sn_status post(const channel *line, const transfer *what, const void *input, flight *one) {
  MPI_Datatype type = type_of(what);
  MPI_Op op = what->maximum ? MPI_MAX : MPI_SUM;
  MPI_Comm all = line->communicator;
  int count = (int)what->count;
  switch (what->kind) {
  case ALL_REDUCE: return MPI(MPI_Iallreduce, input, one->memory, count, type, op, all, &one->request);
  case ALL_GATHER: return MPI(MPI_Iallgather, input, count, type, one->memory, count, type, all, &one->request);
  case REDUCE_SCATTER: return MPI(MPI_Ireduce_scatter_block, input, one->memory, count, type, op, all, &one->request);
  default: return MPI(MPI_Ibcast, one->memory, count, type, what->root, all, &one->request);
  }
}

static sn_status launch(channel *line, const transfer *what, const void *input) {
  size_t bytes = transfer_input_bytes(what, line->place.size);
  size_t input_at = what->kind == BROADCAST ? 0 : transfer_output_bytes(what, line->place.size);
  if (line->started == line->flights.count && !array_push(&line->flights, (flight){0})) return SN_ERROR_MEMORY;
  flight *one = &line->flights.at[line->started];
  if (one->capacity < input_at + bytes) {
    free(one->memory);
    one->memory = allocate(input_at + bytes, 1);
    one->capacity = one->memory ? input_at + bytes : 0;
    if (!one->memory) return SN_ERROR_MEMORY;
  }
  memcpy(one->memory + input_at, input, bytes);
  TRY(post(line, what, one->memory + input_at, one));
  line->started++;
  if (!advance(one) && bytes >= LEAST_BYTES_TO_TEND) wake_tender(line);
  return SN_OK;
}

/* A host may finalize MPI while a group is open, and any further call would abort. */
static sn_status check_running(void) {
  int finalized = 0;
  MPI_Finalized(&finalized);
  return finalized ? fail(SN_ERROR_BACKEND, "the program has finalized MPI") : SN_OK;
}

static sn_status start(channel *line, const transfer *what, const void *input, void *room, void *queue) {
  (void)room, (void)queue;
  int64_t elements = what->count * (what->kind == REDUCE_SCATTER || what->kind == ALL_GATHER ? line->place.size : 1);
  if (elements > INT_MAX)
    return fail(SN_ERROR_UNSUPPORTED, "MPI takes at most %d elements at once, not %" PRId64, INT_MAX, elements);
  pthread_mutex_lock(&mpi_lock);
  sn_status status = check_running();
  /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): finish completes the request, by testing it */
  if (status == SN_OK) status = launch(line, what, input);
  pthread_mutex_unlock(&mpi_lock);
  return status;
}

static sn_status finish(channel *line, const transfer *what, const void *room, void *output, void *queue) {
  (void)room, (void)queue;
  pthread_mutex_lock(&mpi_lock);
  flight *one = &line->flights.at[line->finished];
  sn_status status = await(line, one);
  if (status == SN_OK && ++line->finished == line->started) line->finished = line->started = 0;
  line->stopping |= status != SN_OK;
  pthread_mutex_unlock(&mpi_lock);
  if (status == SN_OK) memcpy(output, one->memory, transfer_output_bytes(what, line->place.size));
  return status;
}

static void close_channel(channel *line, bool orderly) {
  pthread_mutex_lock(&mpi_lock);
  line->stopping = true;
  pthread_cond_signal(&line->changed);
  if (orderly) MPI_Comm_free(&line->communicator);
  mpi_release(orderly);
  pthread_mutex_unlock(&mpi_lock);
  if (line->tending) pthread_join(line->tender, NULL);
  for (size_t i = 0; i < line->flights.count; i++)
    if (i < line->finished || i >= line->started) free(line->flights.at[i].memory);
  free(line->flights.at);
  pthread_cond_destroy(&line->changed);
  free(line);
}

/* The duplicate is the first thing that the ranks do together, so the blocking split after it cannot wait long. */
static sn_status join(channel *line, MPI_Comm parent) {
  if (parent == MPI_COMM_NULL) return fail(SN_ERROR_ARGUMENT, "mpi_communicator is MPI_COMM_NULL");
  TRY(MPI(MPI_Comm_rank, parent, &line->place.rank));
  TRY(MPI(MPI_Comm_size, parent, &line->place.size));
  flight duplicating = {0};
  TRY(MPI(MPI_Comm_idup, parent, &line->communicator, &duplicating.request));
  TRY(await(line, &duplicating));
  TRY(MPI(MPI_Comm_set_errhandler, line->communicator, MPI_ERRORS_RETURN));
  MPI_Comm local;
  TRY(MPI(MPI_Comm_split_type, line->communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &local));
  MPI_Comm_rank(local, &line->place.local_rank);
  MPI_Comm_size(local, &line->place.local_size);
  return MPI(MPI_Comm_free, &local);
}

static sn_status open_locked(channel *line, channel_settings *settings) {
  const MPI_Comm *given = settings->mpi_communicator;
  int initialized = 0, length;
  MPI_Initialized(&initialized);
  if (given && !initialized) return fail(SN_ERROR_ARGUMENT, "mpi_communicator is given, but MPI is not initialized");
  TRY(mpi_acquire(&line->may_tend));
  TRY(join(line, given ? *given : MPI_COMM_WORLD));
  char version[MPI_MAX_LIBRARY_VERSION_STRING] = "MPI";
  MPI_Get_library_version(version, &length);
  (void)snprintf(settings->description, sizeof settings->description, "%.*s", (int)strcspn(version, ",\n"), version);
  settings->place = line->place;
  return SN_OK;
}

static sn_status open_channel(channel_settings *settings, channel **opened) {
  channel *line = allocate(1, sizeof *line);
  if (!line) return SN_ERROR_MEMORY;
  *line = (channel){.timeout = settings->timeout, .changed = PTHREAD_COND_INITIALIZER};
  pthread_mutex_lock(&mpi_lock);
  sn_status status = open_locked(line, settings);
  pthread_mutex_unlock(&mpi_lock);
  if (status == SN_OK)
    *opened = line;
  else
    free(line);
  return status;
}

__attribute__((visibility("default"))) transport_entry sn_transport_entry;

const transport *sn_transport_entry(error_sink *errors) {
  static const transport table = {TRANSPORT_INTERFACE_VERSION, NULL, open_channel, close_channel, start, finish};
  error_forward_to(errors);
  return &table;
}
