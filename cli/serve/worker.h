/* The thread that runs the models, so that a long step never holds up the network. The thread of the network hands it
 * jobs, and is woken through a socket whenever they have output. */
#ifndef SINTER_CLI_SERVE_WORKER_H
#define SINTER_CLI_SERVE_WORKER_H

#include "serve/reply.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct job job;

typedef struct {
  job *owner;
  sn_request *request;
} running_choice;

struct job {
  api_request request;
  atomic_bool abandoned; /* its client has left */

  /* Under the worker's lock. Once it is `finished`, the worker no longer touches the job. */
  memory_file output;
  api_error error;
  bool finished;

  /* The worker's own. */
  struct worker *worker;
  job *next;
  api_reply reply;
  running_choice running[MOST_CHOICES];
  size_t unfinished; /* choices, or inputs to embed */
  float *embeddings;

  /* The network's own. */
  job *next_open;
  struct connection *connection; /* NULL once it has closed */
  bool is_streaming;             /* the head of the response has gone out */
};

typedef struct worker {
  sn_engine *engine;  /* may be NULL */
  sn_module *encoder; /* likewise */
  int bell;           /* gets a byte after each round of work */

  pthread_t thread;
  pthread_mutex_t lock;
  pthread_cond_t has_work;
  job *inbox; /* the latest first */
  bool stops;
} worker;

/* The first three fields must be set. */
sn_status start_worker(worker *w);
void give_job(worker *w, job *j);
/* Returns once every job is finished. */
void stop_worker(worker *w);

#endif
