#include "queue.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

/* A host that polls must see progress in the end. */
enum { PATIENT_QUERIES = 1000 };

struct CUevent_st {
  CUstream stream;
  size_t count;
  int queries;
};

static pthread_mutex_t running = PTHREAD_MUTEX_INITIALIZER;
static struct CUstream_st legacy; /* and the list of all: an event may outlive its stream */
static atomic_bool lost;

void emulator_lose_device(void) { lost = true; }

static CUresult health(void) { return lost ? CUDA_ERROR_ECC_UNCORRECTABLE : CUDA_SUCCESS; }

CUstream stream_named(CUstream stream) { return stream && stream != CU_STREAM_LEGACY ? stream : &legacy; }

static task *next_task(CUstream stream) {
  return &stream->tasks.at[stream->tasks.count - (stream->queued - stream->done)];
}

static void run_until(CUstream stream, size_t count) {
  while (stream->done < count) {
    CUstream ready = stream;
    task *next = next_task(ready);
    while (!next->run && ((CUstream)next->argument)->done < next->count) next = next_task(ready = next->argument);
    if (next->run) next->run(next->argument);
    if (++ready->done == ready->queued) ready->tasks.count = 0;
  }
}

static CUresult add_task(CUstream stream, task work) {
  const char *mode = getenv("SINTER_EMULATED_QUEUES");
  stream = stream_named(stream);
  pthread_mutex_lock(&running);
  if (!array_push(&stream->tasks, work)) abort();
  stream->queued++;
  if (!mode || strcmp(mode, "lazy") != 0) run_until(stream, stream->queued);
  pthread_mutex_unlock(&running);
  return health();
}

CUresult enqueue(CUstream stream, void (*run)(void *argument), void *argument) {
  return add_task(stream, (task){run, argument, 0});
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  NEEDS_CONTEXT();
  if (lost) return health();
  *stream = calloc(1, sizeof **stream);
  if (!*stream) return CUDA_ERROR_OUT_OF_MEMORY;
  pthread_mutex_lock(&running);
  (*stream)->next = legacy.next;
  legacy.next = *stream;
  pthread_mutex_unlock(&running);
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) { return cuStreamSynchronize(stream); }

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
  NEEDS_CONTEXT();
  *context = current_context();
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  NEEDS_CONTEXT();
  stream = stream_named(stream);
  pthread_mutex_lock(&running);
  run_until(stream, stream->queued);
  pthread_mutex_unlock(&running);
  return health();
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  NEEDS_CONTEXT();
  *event = malloc(sizeof **event);
  if (*event) **event = (struct CUevent_st){.stream = &legacy};
  return *event ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuEventDestroy(CUevent event) {
  NEEDS_CONTEXT();
  free(event);
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  NEEDS_CONTEXT();
  stream = stream_named(stream);
  pthread_mutex_lock(&running);
  *event = (struct CUevent_st){stream, stream->queued, 0};
  pthread_mutex_unlock(&running);
  return health();
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  NEEDS_CONTEXT();
  return add_task(stream, (task){NULL, event->stream, event->count});
}

static CUresult look_at(CUevent event, bool waits) {
  NEEDS_CONTEXT();
  pthread_mutex_lock(&running);
  if (waits || ++event->queries > PATIENT_QUERIES) run_until(event->stream, event->count);
  bool ready = event->stream->done >= event->count;
  pthread_mutex_unlock(&running);
  return ready || lost ? health() : CUDA_ERROR_NOT_READY;
}

CUresult cuEventQuery(CUevent event) { return look_at(event, false); }
CUresult cuEventSynchronize(CUevent event) { return look_at(event, true); }

_Thread_local float emulator_milliseconds;

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  *milliseconds = emulator_milliseconds;
  return CUDA_SUCCESS;
}
