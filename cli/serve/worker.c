#include "serve/worker.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EMBEDDING_BATCH = 32 };

static void fail_job(job *j, sn_status status, const char *message) {
  pthread_mutex_lock(&j->worker->lock);
  bool is_callers = status == SN_ERROR_ARGUMENT || status == SN_ERROR_INDEX;
  refuse(&j->error, is_callers ? 400 : status == SN_ERROR_MEMORY ? 503 : 500, "", "%s", message);
  pthread_mutex_unlock(&j->worker->lock);
}

static void on_event(const sn_request_event *event, void *context) {
  running_choice *choice = context;
  job *j = choice->owner;
  j->unfinished -= event->finish != SN_FINISH_NONE;
  if (event->finish == SN_FINISH_FAILED) fail_job(j, event->status, event->error);
  if (j->error.status) return;
  pthread_mutex_lock(&j->worker->lock);
  if (!add_event(&j->reply, (size_t)(choice - j->running), event, j->output.file))
    refuse(&j->error, 503, "", "out of memory");
  pthread_mutex_unlock(&j->worker->lock);
}

static void begin_job(job *j) {
  const api_request *q = &j->request;
  if (q->endpoint == API_EMBEDDINGS) {
    j->unfinished = json_array_size(q->inputs);
    j->embeddings = calloc(j->unfinished * q->model->embedding_width, sizeof *j->embeddings);
  }
  if (q->endpoint == API_EMBEDDINGS ? !j->embeddings : !open_reply(&j->reply, q))
    fail_job(j, SN_ERROR_MEMORY, "out of memory");
  for (size_t i = 0; i < j->reply.choice_count && !j->error.status; i++, j->unfinished++) {
    sn_request_options options = q->options;
    options.on_event = on_event;
    options.context = &j->running[i];
    options.sampling.seed += i % q->copies;
    const prompt_ids *prompt = &q->prompts[i / q->copies];
    size_t room = q->model->max_length - prompt->count; /* which a small cache makes less than the context has */
    if (!options.max_tokens || options.max_tokens > room) options.max_tokens = room;
    j->running[i] = (running_choice){j, sn_engine_submit(j->worker->engine, prompt->ids, prompt->count, &options)};
    if (!j->running[i].request) fail_job(j, sn_last_status(), sn_last_error());
  }
}

static void embed_a_batch(job *j) {
  const api_request *q = &j->request;
  size_t first = json_array_size(q->inputs) - j->unfinished, width = q->model->embedding_width;
  size_t count = j->unfinished < EMBEDDING_BATCH ? j->unfinished : EMBEDDING_BATCH;
  sn_text texts[EMBEDDING_BATCH];
  for (size_t i = 0; i < count; i++) {
    const json_t *text = json_array_get(q->inputs, first + i);
    texts[i] = (sn_text){json_string_value(text), json_string_length(text)};
  }
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, false);
  sn_tensor *rows = sn_embed_texts(j->worker->encoder, q->model->tokenizer, texts, count);
  if (sn_read(rows, j->embeddings + first * width, count * width, SN_F32) != SN_OK)
    fail_job(j, sn_last_status(), sn_last_error());
  sn_scope_end(scope);
  j->unfinished -= count;
}

static void end_job(job *j) {
  worker *w = j->worker;
  for (size_t i = 0; i < j->reply.choice_count; i++) sn_request_release(j->running[i].request);
  pthread_mutex_lock(&w->lock);
  bool succeeded = !j->unfinished && !j->error.status;
  if (succeeded && j->embeddings) put_embeddings(j->output.file, &j->request, j->embeddings);
  if (succeeded && ((!j->embeddings && !end_reply(&j->reply, j->output.file)) || ferror(j->output.file)))
    refuse(&j->error, 503, "", "out of memory");
  close_reply(&j->reply);
  free(j->embeddings);
  j->finished = true;
  pthread_mutex_unlock(&w->lock);
}

/* Waits if there is nothing to do, and begins the new jobs in the order of their arrival. False once all is done. */
static bool take_jobs(worker *w, job **active) {
  pthread_mutex_lock(&w->lock);
  while (!*active && !w->inbox && !w->stops) pthread_cond_wait(&w->has_work, &w->lock);
  job **tail = active;
  while (*tail) tail = &(*tail)->next;
  for (job *j; (j = w->inbox); *tail = j) {
    w->inbox = j->next;
    j->next = *tail;
  }
  pthread_mutex_unlock(&w->lock);
  for (job *j = *tail; j; j = j->next) begin_job(j);
  return *active != NULL;
}

static void *work(void *context) {
  worker *w = context;
  for (job *active = NULL; take_jobs(w, &active);) {
    sn_status stepped = w->engine && sn_engine_is_busy(w->engine) ? sn_engine_step(w->engine) : SN_OK;
    for (job **at = &active, *j; (j = *at);) {
      if (stepped != SN_OK && !j->embeddings) fail_job(j, stepped, sn_last_error());
      if (j->embeddings && !j->abandoned) embed_a_batch(j);
      if (j->unfinished && !j->error.status && !j->abandoned) {
        at = &j->next;
        continue;
      }
      *at = j->next;
      end_job(j);
    }
    /* A socket that is too full to take this will wake its reader anyway. */
    if (write(w->bell, "", 1) < 0) continue;
  }
  return NULL;
}

sn_status start_worker(worker *w) {
  pthread_mutex_init(&w->lock, NULL);
  pthread_cond_init(&w->has_work, NULL);
  int code = pthread_create(&w->thread, NULL, work, w);
  return code ? sn_fail(SN_ERROR_MEMORY, "cannot start a thread: %s", strerror(code)) : SN_OK;
}

void give_job(worker *w, job *j) {
  pthread_mutex_lock(&w->lock);
  j->worker = w;
  j->next = w->inbox;
  w->inbox = j;
  pthread_cond_signal(&w->has_work);
  pthread_mutex_unlock(&w->lock);
}

void stop_worker(worker *w) {
  pthread_mutex_lock(&w->lock);
  w->stops = true;
  pthread_cond_signal(&w->has_work);
  pthread_mutex_unlock(&w->lock);
  pthread_join(w->thread, NULL);
  pthread_cond_destroy(&w->has_work);
  pthread_mutex_destroy(&w->lock);
}
