/* Each part's state dict is stored under a prefix. docs/data.md describes the format. */
#include "io/common.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define VERSION_KEY "sinter.checkpoint"

static sn_status check_arguments(const char *call, const char *path, const sn_training_state *state) {
  if (!path || !state) return io_null_argument(call, path ? "state" : "path");
  /* The other parts fail when they are used, but these would read as empty or as zero. */
  if ((state->generator && sn_handle_check("generator", state->generator, call) != SN_OK) ||
      (state->settings && sn_handle_check("dict", state->settings, call) != SN_OK))
    return SN_ERROR_ARGUMENT;
  return io_check_reserved(call, state->reserved, sizeof state->reserved);
}

static sn_status set_number(sn_dict *file, const char *key, uint64_t number) {
  char text[24];
  (void)snprintf(text, sizeof text, "%" PRIu64, number);
  return sn_dict_set_metadata(file, key, text);
}

static sn_status get_number(const sn_dict *file, const char *key, uint64_t *number) {
  const char *text = sn_dict_metadata(file, key);
  if (text && *text >= '0' && *text <= '9') {
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    if (!*end && !errno) return SN_OK;
  }
  return sn_fail(SN_ERROR_FILE, "damaged: the metadata \"%s\" is missing or not a number", key);
}

/* Takes over `part`, which is NULL if making it failed. */
static sn_status add_part(sn_dict *file, const char *prefix, sn_dict *part) {
  sn_status status = part ? sn_dict_merge(file, prefix, part) : sn_last_status();
  sn_dict_release(part);
  return status;
}

static sn_status collect(sn_dict *file, const sn_training_state *c) {
  sn_generator_state generator = sn_generator_get_state(c->generator);
  if (set_number(file, VERSION_KEY, SN_CHECKPOINT_VERSION) != SN_OK ||
      set_number(file, "generator.seed", generator.seed) != SN_OK ||
      set_number(file, "generator.counter", generator.counter) != SN_OK ||
      (c->model && add_part(file, "model.", sn_module_state_dict(c->model)) != SN_OK) ||
      (c->optimizer && add_part(file, "optimizer.", sn_optimizer_state_dict(c->optimizer)) != SN_OK) ||
      (c->loader && add_part(file, "loader.", sn_loader_state_dict(c->loader)) != SN_OK) ||
      (c->settings && sn_dict_merge(file, "settings.", c->settings) != SN_OK) ||
      (c->extra && sn_dict_merge(file, "extra.", c->extra) != SN_OK))
    return sn_last_status();
  return SN_OK;
}

static sn_status on_every_rank(const sn_training_state *c, sn_status status) {
  return c->group ? sn_group_agree(c->group, status) : status;
}

sn_status sn_save_checkpoint(const char *path, const sn_training_state *state) {
  if (check_arguments("save_checkpoint", path, state) != SN_OK) return SN_ERROR_ARGUMENT;
  sn_dict *file = sn_dict_new();
  sn_status status = on_every_rank(state, file && collect(file, state) == SN_OK ? SN_OK : io_blame(path));
  if (status == SN_OK)
    status = on_every_rank(state, sn_group_rank(state->group) ? SN_OK : sn_save_safetensors(path, file));
  sn_dict_release(file);
  return status;
}

static sn_status check_version(const sn_dict *file) {
  uint64_t version = 0;
  if (!sn_dict_metadata(file, VERSION_KEY))
    return sn_fail(SN_ERROR_FILE, "not a checkpoint: it has no \"" VERSION_KEY "\" metadata");
  if (get_number(file, VERSION_KEY, &version) != SN_OK) return SN_ERROR_FILE;
  if (version == SN_CHECKPOINT_VERSION) return SN_OK;
  return sn_fail(SN_ERROR_UNSUPPORTED,
                 "the checkpoint has format version %" PRIu64 ", and this Sinter reads version %d", version,
                 SN_CHECKPOINT_VERSION);
}

static sn_status compare_settings(const sn_dict *keys, const sn_dict *saved, const sn_dict *now) {
  for (size_t i = 0; sn_dict_metadata_key(keys, i); i++) {
    const char *key = sn_dict_metadata_key(keys, i);
    const char *was = sn_dict_metadata(saved, key);
    const char *is = sn_dict_metadata(now, key);
    if (!was || !is || strcmp(was, is) != 0)
      return sn_fail(SN_ERROR_ARGUMENT, "it was saved with %.100s %.200s, but now that is %.200s", key,
                     was ? was : "not set", is ? is : "not set");
  }
  return SN_OK;
}

static sn_status check_settings(const sn_dict *file, const sn_dict *now) {
  sn_dict *saved = sn_dict_select(file, "settings.");
  sn_status status = saved ? compare_settings(now, saved, now) : SN_ERROR_MEMORY;
  if (status == SN_OK) status = compare_settings(saved, saved, now);
  sn_dict_release(saved);
  return status;
}

/* Each part loads whole or not at all, so a failure has to undo only those before it. That must work when memory has
 * run out, so all that it needs is gathered first. The optimizer has no such undo, and comes last. */
typedef enum { LOADER, MODEL, OPTIMIZER, PART_COUNT } part_kind;

static sn_status load_part(const sn_training_state *c, const sn_dict *file, part_kind kind) {
  static const char *const prefixes[] = {"loader.", "model.", "optimizer."};
  const void *const wanted[] = {c->loader, c->model, c->optimizer};
  if (!wanted[kind]) return SN_OK;
  sn_dict *part = sn_dict_select(file, prefixes[kind]);
  if (!part) return SN_ERROR_MEMORY;
  sn_status status;
  if (kind == MODEL)
    status = sn_module_load_state_dict(c->model, part, NULL);
  else if (!sn_dict_count(part) && !sn_dict_metadata_key(part, 0))
    status = sn_fail(SN_ERROR_FILE, "the checkpoint holds no %s", kind == LOADER ? "loader" : "optimizer");
  else
    status =
        kind == LOADER ? sn_loader_load_state_dict(c->loader, part) : sn_optimizer_load_state_dict(c->optimizer, part);
  sn_dict_release(part);
  return status;
}

typedef struct {
  sn_tensor *variable, *value, *gradient; /* the last is NULL if there is none */
} old_tensor;

typedef struct {
  int64_t position;
  old_tensor *tensors;
  size_t count;
  sn_dict *optimizer; /* only with a group, where another rank may fail after this one has loaded everything */
} old_state;

static sn_status remember(const sn_training_state *c, old_state *old) {
  old->position = sn_loader_position(c->loader);
  if (c->group && c->optimizer && !(old->optimizer = sn_optimizer_state_dict(c->optimizer))) return sn_last_status();
  if (!c->model) return SN_OK;
  sn_dict *values = sn_module_state_dict(c->model);
  if (values) old->tensors = io_allocate(sn_dict_count(values), sizeof *old->tensors);
  sn_status status = old->tensors ? SN_OK : sn_last_status();
  for (; old->tensors && status == SN_OK && old->count < sn_dict_count(values); old->count++) {
    old_tensor *t = &old->tensors[old->count];
    t->variable = sn_module_tensor(c->model, sn_dict_name(values, old->count));
    t->value = sn_dict_get(values, sn_dict_name(values, old->count));
    t->gradient = sn_has_grad(t->variable) ? sn_grad(t->variable) : NULL;
    if (sn_check(t->variable) != SN_OK || sn_check(t->value) != SN_OK ||
        (t->gradient && sn_check(t->gradient) != SN_OK))
      status = sn_last_status();
  }
  sn_dict_release(values);
  return status;
}

static void forget(old_state *old) {
  for (size_t i = 0; i < old->count; i++) {
    const old_tensor *t = &old->tensors[i];
    sn_release(t->variable);
    sn_release(t->value);
    sn_release(t->gradient);
  }
  free(old->tensors);
  sn_dict_release(old->optimizer);
}

/* Keeps the last error, and adds to it if the undo fails too. */
static void undo(const sn_training_state *c, const old_state *old, int loaded, sn_status status) {
  char cause[1024];
  (void)snprintf(cause, sizeof cause, "%s", sn_last_error());
  bool whole = loaded <= LOADER || !c->loader || sn_loader_seek(c->loader, old->position) == SN_OK;
  for (const old_tensor *t = old->tensors; loaded > MODEL && t && t < old->tensors + old->count; t++)
    whole &= sn_variable_reset(t->variable, t->value) == SN_OK &&
             (!t->gradient || sn_set_grad(t->variable, t->gradient) == SN_OK);
  if (loaded > OPTIMIZER && old->optimizer)
    whole &= sn_optimizer_load_state_dict(c->optimizer, old->optimizer) == SN_OK;
  sn_fail(status, "%s%s", whole ? "" : "the load could not be undone, so load again before training on: ", cause);
}

/* What `extra` will hold after the load. NULL on failure. */
static sn_dict *merged_extra(const sn_dict *extra, const sn_dict *file) {
  sn_dict *merged = sn_dict_new();
  if (merged && sn_dict_merge(merged, NULL, extra) == SN_OK &&
      add_part(merged, NULL, sn_dict_select(file, "extra.")) == SN_OK)
    return merged;
  sn_dict_release(merged);
  return NULL;
}

static sn_status load_parts(const sn_training_state *c, const sn_dict *file) {
  old_state old = {0};
  sn_dict *extra = NULL;
  sn_status status = remember(c, &old);
  if (status == SN_OK && c->extra && !(extra = merged_extra(c->extra, file))) status = sn_last_status();
  int loaded = 0;
  while (status == SN_OK && loaded < PART_COUNT && (status = load_part(c, file, loaded)) == SN_OK) loaded++;
  if ((status = on_every_rank(c, status)) != SN_OK)
    undo(c, &old, loaded, status);
  else if (extra)
    io_dict_exchange(c->extra, extra);
  sn_dict_release(extra);
  forget(&old);
  return status;
}

static sn_status check_file(const sn_training_state *c, const sn_dict *file, sn_generator_state *generator) {
  if (check_version(file) != SN_OK || (c->settings && check_settings(file, c->settings) != SN_OK) ||
      get_number(file, "generator.seed", &generator->seed) != SN_OK)
    return sn_last_status();
  return get_number(file, "generator.counter", &generator->counter);
}

sn_status sn_load_checkpoint(const char *path, const sn_training_state *state) {
  if (check_arguments("load_checkpoint", path, state) != SN_OK) return SN_ERROR_ARGUMENT;
  sn_device *cpu = sn_device_open("cpu");
  sn_dict *file = cpu ? sn_load_safetensors(cpu, path) : NULL;
  sn_generator_state generator = {0};
  sn_status status = !file ? sn_last_status() : check_file(state, file, &generator) == SN_OK ? SN_OK : io_blame(path);
  status = on_every_rank(state, status);
  if (status == SN_OK && load_parts(state, file) != SN_OK) status = io_blame(path);
  generator.seed += (uint64_t)sn_group_rank(state->group);
  if (status == SN_OK && (state->generator || state->optimizer || state->loader))
    sn_generator_set_state(state->generator, generator);
  sn_dict_release(file);
  sn_device_close(cpu);
  return status;
}
