/* The thread fills a ring with the batches from `position` on, and ends after one that fails. It is started by the
 * first call for a batch and stopped by a seek, so it never has to change course. */
#include "data/dataset.h"
#include "data/fork_gate.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_PREFETCH = 8, MAX_PREFETCH = 1024 };

static const char LOADER[] = "loader";

/* Handles that belong to no scope; all are errors if reading failed. */
typedef struct {
  sn_tensor *fields[SN_MAX_FIELDS];
} batch;

typedef struct {
  sn_device *device;
  sn_dataset *dataset;
  sn_loader_options options;
  int64_t batch_size, batch_count;
  int rank, ranks;

  int64_t *order; /* of `order_epoch`, or without shuffling of one batch; the thread's while it runs */
  int64_t order_epoch;

  bool running;
  unsigned generation; /* of the process whose thread and device it has */
  pthread_t thread;
  pthread_mutex_t lock; /* guards what follows */
  pthread_cond_t changed;
  int64_t position;
  int64_t ready; /* batches in the ring; the one at `position` is in slot position % prefetch */
  bool stopping;
  batch ring[];
} loader_object;

static sn_status read_batch(loader_object *loader, int64_t position, sn_tensor **fields) {
  int64_t examples = sn_dataset_count(loader->dataset);
  int64_t epoch = position / loader->batch_count;
  int64_t first = position % loader->batch_count * loader->batch_size;
  int64_t count = examples - first < loader->batch_size ? examples - first : loader->batch_size;
  int64_t each = count / loader->ranks, longer = count % loader->ranks;
  first += loader->rank * each + (loader->rank < longer ? loader->rank : longer);
  count = each + (loader->rank < longer);
  int64_t *indices = loader->order;
  if (loader->options.shuffle) {
    if (loader->order_epoch != epoch) shuffle_order(loader->order, examples, loader->options.seed, (uint64_t)epoch);
    loader->order_epoch = epoch;
    indices += first;
  } else {
    for (int64_t i = 0; i < count; i++) indices[i] = first + i;
  }
  return sn_dataset_batch(loader->device, loader->dataset, indices, (size_t)count, fields,
                          sn_dataset_field_count(loader->dataset));
}

static void *read_ahead(void *context) {
  loader_object *loader = context;
  sn_status status = SN_OK;
  pthread_mutex_lock(&loader->lock);
  while (status == SN_OK && !loader->stopping) {
    if (loader->ready == loader->options.prefetch) {
      pthread_cond_wait(&loader->changed, &loader->lock);
      continue;
    }
    int64_t position = loader->position + loader->ready;
    pthread_mutex_unlock(&loader->lock);
    fork_gate_enter();
    status = read_batch(loader, position, loader->ring[position % loader->options.prefetch].fields);
    pthread_mutex_lock(&loader->lock);
    loader->ready++;
    fork_gate_leave();
    pthread_cond_signal(&loader->changed);
  }
  pthread_mutex_unlock(&loader->lock);
  return NULL;
}

/* The host's signals are not for this thread, which inherits the mask. */
static sn_status start(loader_object *loader) {
  sigset_t all;
  sigset_t old;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  int code = pthread_create(&loader->thread, NULL, read_ahead, loader);
  pthread_sigmask(SIG_SETMASK, &old, NULL);
  loader->running = code == 0;
  return code ? sn_fail(SN_ERROR_MEMORY, "loader_next: cannot start a thread: %s", strerrordesc_np(code)) : SN_OK;
}

static void release_batch(const batch *b) {
  for (size_t i = 0; i < SN_MAX_FIELDS; i++) sn_release(b->fields[i]);
}

static void forget_thread(loader_object *loader) {
  while (loader->ready) release_batch(&loader->ring[(loader->position + --loader->ready) % loader->options.prefetch]);
  loader->running = loader->stopping = false;
}

static void stop(loader_object *loader) {
  if (!loader->running) return;
  pthread_mutex_lock(&loader->lock);
  loader->stopping = true;
  pthread_cond_signal(&loader->changed);
  pthread_mutex_unlock(&loader->lock);
  pthread_join(loader->thread, NULL);
  forget_thread(loader);
}

/* In a child of fork the thread is gone, and the next batch starts another. That is not safe if the fork cut a read off
 * halfway, or on a GPU, whose drivers do not survive a fork. Such a loader is left untouched. */
static sn_status follow_forks(loader_object *loader, const char *call) {
  if (loader->generation == fork_generation()) return SN_OK;
  if (strcmp(sn_device_name(loader->device), "cpu") != 0)
    return sn_fail(SN_ERROR_UNSUPPORTED, "%s: a loader for %s cannot be used in a child of fork", call,
                   sn_device_name(loader->device));
  if (loader->running && fork_cut_work_off_since(loader->generation))
    return sn_fail(SN_ERROR_UNSUPPORTED, "%s: this is a child of a fork that came while an example was being read",
                   call);
  loader->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  loader->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
  loader->generation = fork_generation();
  forget_thread(loader);
  return SN_OK;
}

static sn_status take_batch(loader_object *loader, sn_tensor **fields, size_t field_count) {
  pthread_mutex_lock(&loader->lock);
  while (!loader->ready) pthread_cond_wait(&loader->changed, &loader->lock);
  pthread_mutex_unlock(&loader->lock);
  batch next = loader->ring[loader->position % loader->options.prefetch];
  for (size_t i = 0; i < field_count; i++) {
    fields[i] = sn_share(next.fields[i]);
    if (sn_check(fields[i]) == SN_OK) continue;
    for (size_t shared = 0; shared <= i; shared++) sn_release(fields[shared]);
    stop(loader);
    return fail_fields(fields, field_count);
  }
  release_batch(&next);
  pthread_mutex_lock(&loader->lock);
  loader->position++;
  /* The thread refills in bursts, so that it seldom interrupts the threads that compute. */
  if (--loader->ready <= loader->options.prefetch / 2) pthread_cond_signal(&loader->changed);
  pthread_mutex_unlock(&loader->lock);
  return SN_OK;
}

sn_status sn_loader_next(sn_loader *loader_handle, sn_tensor **fields, size_t field_count) {
  loader_object *loader = sn_handle_object(LOADER, loader_handle, "loader_next");
  if (!loader) return fail_fields(fields, field_count);
  if (!fields) {
    data_null_argument("loader_next", "fields");
  } else if (field_count != sn_dataset_field_count(loader->dataset)) {
    sn_fail(SN_ERROR_ARGUMENT, "loader_next: field_count is %zu, but the dataset has %zu", field_count,
            sn_dataset_field_count(loader->dataset));
  } else if (sn_is_tracing()) {
    sn_fail(SN_ERROR_ARGUMENT, "loader_next: a compiled function would keep this batch; pass the fields as inputs");
  } else if (follow_forks(loader, "loader_next") != SN_OK) {
    return fail_fields(fields, field_count);
  } else if (loader->options.prefetch == SN_NO_PREFETCH) {
    sn_status status = read_batch(loader, loader->position, fields);
    loader->position += status == SN_OK;
    return status;
  } else if (loader->running || start(loader) == SN_OK) {
    return take_batch(loader, fields, field_count);
  }
  return fail_fields(fields, field_count);
}

static sn_status check_settings(int64_t examples, int64_t batch_size, const sn_loader_options *options) {
  if (batch_size < 1)
    return sn_fail(SN_ERROR_ARGUMENT, "loader_new: batch_size must be positive, not %" PRId64, batch_size);
  if (examples < (options->drop_last ? batch_size : 1))
    return sn_fail(SN_ERROR_ARGUMENT, "loader_new: %" PRId64 " examples make no batch of %" PRId64, examples,
                   batch_size);
  if (options->prefetch < SN_NO_PREFETCH || options->prefetch > MAX_PREFETCH)
    return sn_fail(SN_ERROR_ARGUMENT, "loader_new: prefetch must be 0 to %d or SN_NO_PREFETCH, not %d", MAX_PREFETCH,
                   options->prefetch);
  return data_check_reserved("loader_new", options->reserved, sizeof options->reserved);
}

static void free_loader(loader_object *loader) {
  if (!loader || follow_forks(loader, "loader_release") != SN_OK) return;
  stop(loader);
  pthread_cond_destroy(&loader->changed);
  pthread_mutex_destroy(&loader->lock);
  sn_dataset_release(loader->dataset);
  sn_device_close(loader->device);
  free(loader->order);
  free(loader);
}

sn_loader *sn_loader_new(sn_device *device, sn_dataset *dataset, int64_t batch_size, const sn_loader_options *options) {
  if (!device) return data_null_argument("loader_new", "device");
  if (!*sn_device_name(device) || sn_handle_check("dataset", dataset, "loader_new") != SN_OK) return NULL;
  sn_loader_options chosen = options ? *options : (sn_loader_options){0};
  if (chosen.group && sn_handle_check("group", chosen.group, "loader_new") != SN_OK) return NULL;
  int64_t examples = sn_dataset_count(dataset);
  if (check_settings(examples, batch_size, &chosen) != SN_OK) return NULL;
  if (!fork_gate_install()) {
    sn_fail(SN_ERROR_MEMORY, "loader_new: out of host memory");
    return NULL;
  }
  if (!chosen.prefetch) chosen.prefetch = DEFAULT_PREFETCH;
  loader_object *loader = data_allocate(1, sizeof *loader + (size_t)(chosen.prefetch + 1) * sizeof(batch));
  if (!loader) return NULL;
  *loader = (loader_object){.dataset = dataset_share(dataset, "loader_new"),
                            .options = chosen,
                            .batch_size = batch_size,
                            .batch_count = examples / batch_size + (!chosen.drop_last && examples % batch_size),
                            .rank = sn_group_rank(chosen.group),
                            .ranks = sn_group_size(chosen.group),
                            .order_epoch = -1,
                            .generation = fork_generation(),
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
  loader->order =
      data_allocate((size_t)(chosen.shuffle || examples < batch_size ? examples : batch_size), sizeof(int64_t));
  if (loader->order && loader->dataset) loader->device = sn_device_open(sn_device_name(device)); /* keeps it alive */
  sn_loader *handle = loader->device ? sn_handle_new(LOADER, loader) : NULL;
  if (!handle) free_loader(loader);
  return handle;
}

void sn_loader_release(sn_loader *loader) { free_loader(sn_handle_end(LOADER, loader, "loader_release")); }

int64_t sn_loader_batch_count(const sn_loader *loader_handle) {
  const loader_object *loader = loader_handle ? sn_handle_object(LOADER, loader_handle, "loader_batch_count") : NULL;
  return loader ? loader->batch_count : 0;
}
int64_t sn_loader_position(const sn_loader *loader_handle) {
  const loader_object *loader = loader_handle ? sn_handle_object(LOADER, loader_handle, "loader_position") : NULL;
  return loader ? loader->position : 0;
}

sn_status sn_loader_seek(sn_loader *loader_handle, int64_t position) {
  loader_object *loader = sn_handle_object(LOADER, loader_handle, "loader_seek");
  if (!loader) return SN_ERROR_ARGUMENT;
  if (position < 0 || position > INT64_MAX / 2)
    return sn_fail(SN_ERROR_ARGUMENT, "loader_seek: the position %" PRId64 " is out of range", position);
  if (position == loader->position) return SN_OK;
  if (follow_forks(loader, "loader_seek") != SN_OK) return sn_last_status();
  stop(loader);
  loader->position = position;
  return SN_OK;
}

sn_dict *sn_loader_state_dict(const sn_loader *loader_handle) {
  const loader_object *loader = sn_handle_object(LOADER, loader_handle, "loader_state_dict");
  if (!loader) return NULL;
  const struct {
    const char *key;
    uint64_t value;
  } entries[] = {
      {"position", (uint64_t)loader->position},     {"examples", (uint64_t)sn_dataset_count(loader->dataset)},
      {"batch_size", (uint64_t)loader->batch_size}, {"shuffle", loader->options.shuffle},
      {"drop_last", loader->options.drop_last},     {"seed", loader->options.seed}};
  sn_dict *state = sn_dict_new();
  for (size_t i = 0; state && i < sizeof entries / sizeof *entries; i++) {
    char text[24];
    (void)snprintf(text, sizeof text, "%" PRIu64, entries[i].value);
    if (sn_dict_set_metadata(state, entries[i].key, text) == SN_OK) continue;
    sn_dict_release(state);
    return NULL;
  }
  return state;
}

sn_status sn_loader_load_state_dict(sn_loader *loader, const sn_dict *state) {
  const char *call = "loader_load_state_dict";
  if (!sn_handle_object(LOADER, loader, call) || sn_handle_check("dict", state, call) != SN_OK)
    return SN_ERROR_ARGUMENT;
  sn_dict *now = sn_loader_state_dict(loader);
  sn_status status = now ? SN_OK : SN_ERROR_MEMORY;
  for (size_t i = 1; status == SN_OK && sn_dict_metadata_key(now, i); i++) { /* all but the position */
    const char *key = sn_dict_metadata_key(now, i);
    const char *saved = sn_dict_metadata(state, key);
    if (!saved || strcmp(saved, sn_dict_metadata(now, key)) != 0)
      status = sn_fail(SN_ERROR_ARGUMENT, "the loader was saved with %s %.40s, but now that is %s", key,
                       saved ? saved : "not set", sn_dict_metadata(now, key));
  }
  sn_dict_release(now);
  if (status != SN_OK) return status;
  const char *text = sn_dict_metadata(state, "position");
  char *end = NULL;
  int64_t position = text ? strtoll(text, &end, 10) : 0;
  if (text && end != text && !*end) return sn_loader_seek(loader, position);
  return sn_fail(SN_ERROR_ARGUMENT, "the loader's saved position is missing or not a number");
}
