/* Language models under requests. The first input is the prompts [users, length], and the second holds the number of
 * new tokens and top-p, where 0 is greedy. */
#include "workload.h"

#include "base/clock.h"

#include <limits.h>
#include <sinter/models.h>
#include <stdlib.h>

enum { MOST_USERS = 128, MOST_CONFIG = 4096 };

/* Without a peer there is no file of weights, and they are drawn here. */
static sn_module *load_served_model(sn_device *device, const sn_dict *settings, const char *folder) {
  const sn_language_model_options options = {.dtype = setting(settings, "bf16") ? SN_BF16 : SN_F32,
                                             .bits = (int)setting(settings, "bits"),
                                             .allow_int8 = setting(settings, "int8"),
                                             .uniform_bits = true};
  if (!setting(settings, "random")) return sn_language_model_load(device, folder, &options);
  char path[PATH_MAX], text[MOST_CONFIG] = "";
  (void)snprintf(path, sizeof path, "%s/config.json", folder);
  FILE *file = fopen(path, "r");
  size_t size = file ? fread(text, 1, sizeof text - 1, file) : 0;
  if (file) (void)fclose(file);
  if (size) return sn_language_model_new(device, text, &options);
  sn_fail(SN_ERROR_FILE, "cannot read %s", path);
  return NULL;
}

typedef struct {
  size_t users, length, count;
  double top_p;
  int32_t *prompts, *tokens; /* in one block */
} demand;

static sn_status read_demand(sn_tensor *const *inputs, demand *d) {
  double numbers[2] = {0};
  *d = (demand){.users = (size_t)sn_size(inputs[0], 0), .length = (size_t)sn_size(inputs[0], 1)};
  if (d->users > MOST_USERS) return sn_fail(SN_ERROR_SHAPE, "over %d users", MOST_USERS);
  if (sn_read(inputs[1], numbers, 2, SN_F64) != SN_OK) return sn_last_status();
  d->count = (size_t)numbers[0], d->top_p = numbers[1];
  if (!(d->prompts = calloc(d->users * (d->length + d->count), sizeof *d->prompts)))
    return sn_fail(SN_ERROR_MEMORY, "out of host memory");
  d->tokens = d->prompts + d->users * d->length;
  return sn_read(inputs[0], d->prompts, d->users * d->length, SN_I32);
}

typedef struct {
  int32_t *next;
  double first_at;
  sn_status status;
} listener;

static void take_event(const sn_request_event *event, void *context) {
  listener *user = context;
  if (event->new_tokens == 1) user->first_at = clock_seconds();
  if (event->error)
    user->status = sn_fail(event->status, "%s", event->error);
  else
    *user->next++ = event->token;
}

/* All the prompts at once. */
static sn_status serve(sn_engine *engine, const demand *d, listener *users) {
  sn_request *requests[MOST_USERS] = {0};
  sn_status status = SN_OK;
  for (size_t i = 0; i < d->users && status == SN_OK; i++) {
    users[i] = (listener){.next = d->tokens + i * d->count};
    sn_request_options options = {{.temperature = d->top_p > 0, .top_p = d->top_p},
                                  d->count,
                                  .ignore_end = true,
                                  .on_event = take_event,
                                  .context = &users[i]};
    if (!(requests[i] = sn_engine_submit(engine, d->prompts + i * d->length, d->length, &options)))
      status = sn_last_status();
  }
  while (status == SN_OK && sn_engine_is_busy(engine)) status = sn_engine_step(engine);
  for (size_t i = 0; i < d->users && requests[i]; i++) {
    if (status == SN_OK) status = users[i].status;
    sn_request_release(requests[i]);
  }
  return status;
}

/* The new tokens [users, count]. One user gets sn_generate. Several get a new engine, so that no call finds the prompts
 * of the one before it. */
static sn_tensor *requests(sn_module *model, sn_tensor *const *inputs) {
  demand d;
  sn_status status = read_demand(inputs, &d);
  if (status == SN_OK && d.users == 1) {
    sn_generate_options options = {.temperature = d.top_p > 0, .top_p = d.top_p, .ignore_end = true};
    status = sn_generate(model, d.prompts, d.length, &options, d.tokens, d.count, &d.count);
  } else if (status == SN_OK) {
    listener users[MOST_USERS];
    sn_engine *engine = sn_engine_new(model, &(sn_engine_options){.cache_bytes = (size_t)16 << 30});
    status = engine ? serve(engine, &d, users) : sn_last_status();
    sn_engine_release(engine);
  }
  sn_dims shape = SN_DIMS((int64_t)d.users, (int64_t)d.count);
  sn_tensor *result =
      status == SN_OK ? sn_from_data(sn_device_of(inputs[0]), d.tokens, shape, SN_I32) : sn_last_error_tensor();
  free(d.prompts);
  return result;
}

/* The prompts are one user's messages, and each turn sends the whole conversation. Gives the seconds from each turn's
 * request to its first token. */
static sn_tensor *conversation(sn_module *model, sn_tensor *const *inputs) {
  demand d;
  float seconds[MOST_USERS];
  sn_engine *engine = read_demand(inputs, &d) == SN_OK && d.prompts ? sn_engine_new(model, NULL) : NULL;
  int32_t *text = engine ? calloc(d.users * (d.length + d.count), sizeof *text) : NULL;
  sn_status status = text ? SN_OK : engine ? sn_fail(SN_ERROR_MEMORY, "out of host memory") : sn_last_status();
  for (size_t turn = 0, length = 0; text && turn < d.users && status == SN_OK; turn++, length += d.count) {
    for (size_t i = 0; i < d.length; i++) text[length++] = d.prompts[turn * d.length + i];
    listener user = {0};
    double begin = clock_seconds();
    status = serve(engine, &(demand){1, length, d.count, d.top_p, text, text + length}, &user);
    seconds[turn] = (float)(user.first_at - begin);
  }
  sn_engine_release(engine);
  free(text);
  free(d.prompts);
  if (status != SN_OK) return sn_last_error_tensor();
  return sn_from_data(sn_device_of(inputs[0]), seconds, SN_DIMS((int64_t)d.users), SN_F32);
}

const workload serving_workloads[] = {
    {"requests", requests, .load = load_served_model}, {"conversation", conversation, .load = load_served_model}, {0}};
