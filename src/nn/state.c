/* A module's tensors to and from dicts and files, by name. */
#include "nn/module.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

sn_dict *sn_module_state_dict(const sn_module *module) {
  module_walk walk;
  if (module_walk_begin(module, "module_state_dict", &walk) != SN_OK) return NULL;
  sn_scope *scope = sn_scope_begin();
  sn_dict *state = sn_dict_new();
  for (size_t i = 0; state && i < walk.tensor_count; i++) {
    const tensor_visit *tensor = &walk.tensors[i];
    if (tensor->role == ROLE_UNSAVED_BUFFER || sn_dict_set(state, tensor->path, sn_detach(tensor->variable)) == SN_OK)
      continue;
    sn_dict_release(state);
    state = NULL;
  }
  sn_scope_end(scope);
  module_walk_end(&walk);
  return state;
}

/* One kind of fault: as many cases as fit in a third of an error message, and a count of all. */
typedef struct {
  char text[560];
  size_t count, shown;
} fault_list;

typedef struct {
  fault_list missing, extra, mismatched;
} load_faults;

SN_PRINTF(2, 3) static void note_fault(fault_list *list, const char *format, ...) {
  char item[sizeof list->text - 2];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(item, sizeof item, format, arguments);
  va_end(arguments);
  size_t used = strlen(list->text);
  if (list->shown == list->count++ && used + strlen(item) + 2 < sizeof list->text)
    (void)snprintf(list->text + used, sizeof list->text - used, "%s%s", list->shown++ ? ", " : "", item);
}

static sn_status report_faults(const load_faults *faults) {
  const fault_list *lists[] = {&faults->missing, &faults->extra, &faults->mismatched};
  const char *kinds[] = {"missing", "extra", "mismatched"};
  char text[3 * (sizeof faults->missing.text + 48)];
  size_t used = 0;
  for (int i = 0; i < 3; i++)
    if (lists[i]->count)
      used += (size_t)snprintf(text + used, sizeof text - used, "%s%zu %s: %s%s", used ? "; " : "", lists[i]->count,
                               kinds[i], lists[i]->text, lists[i]->shown < lists[i]->count ? ", ..." : "");
  if (!used) return SN_OK;
  bool only_shapes = !faults->missing.count && !faults->extra.count;
  return sn_fail(only_shapes ? SN_ERROR_SHAPE : SN_ERROR_ARGUMENT, "load_state_dict: %s", text);
}

static bool is_exact(sn_dtype dtype) { return dtype == SN_BOOL || sn_dtype_is_integer(dtype); }

/* Weights in fp8 come with scales, which a cast alone would leave out. */
static bool same_sort(sn_dtype a, sn_dtype b) {
  return a == b || (sn_dtype_is_float(a) && sn_dtype_is_float(b)) || (is_exact(a) && is_exact(b)) ||
         (sn_dtype_is_complex(a) && sn_dtype_is_complex(b));
}

static bool fits(const tensor_visit *tensor, sn_tensor *given, fault_list *mismatched) {
  sn_dtype dtype = sn_dtype_of(tensor->variable);
  if (nn_same_dims(sn_shape(given), sn_shape(tensor->variable)) && same_sort(sn_dtype_of(given), dtype)) return true;
  note_fault(mismatched, "%s is %s %s but should be %s %s", tensor->path, sn_dtype_name(sn_dtype_of(given)),
             nn_dims_words(sn_shape(given)).text, sn_dtype_name(dtype), nn_dims_words(sn_shape(tensor->variable)).text);
  return false;
}

/* The name under which `state` has the tensor, or NULL. What LoRA has wrapped is also found under the name that it had
 * before. `room` holds the result if need be. */
static const char *name_in(const sn_dict *state, const char *path, char *room, size_t size) {
  if (sn_dict_has(state, path)) return path;
  const char *wrapper = strstr(path, "." LORA_BASE_NAME ".");
  if (!wrapper || strlen(path) >= size) return NULL;
  (void)snprintf(room, size, "%.*s%s", (int)(wrapper - path), path, wrapper + strlen("." LORA_BASE_NAME));
  return sn_dict_has(state, room) ? room : NULL;
}

/* Fills `values` at the first name of each variable, and lists the names that the module takes in `known`. */
static sn_status match_names(const module_walk *walk, const sn_dict *state, sn_tensor **values, sn_dict *known,
                             fault_list *mismatched) {
  for (size_t i = 0; i < walk->tensor_count; i++) {
    const tensor_visit *tensor = &walk->tensors[i];
    char room[256];
    const char *name = tensor->role == ROLE_UNSAVED_BUFFER ? NULL : name_in(state, tensor->path, room, sizeof room);
    if (!name) continue;
    sn_tensor *given = sn_dict_get(state, name);
    sn_status status = sn_dict_set(known, name, given);
    if (status != SN_OK) return status;
    if (fits(tensor, given, mismatched))
      given = sn_cast(sn_to_device(sn_detach(given), sn_device_of(tensor->variable)), sn_dtype_of(tensor->variable));
    values[tensor->first] = given;
  }
  return SN_OK;
}

static sn_status load_by_name(const module_walk *walk, const sn_dict *state, sn_load_options options,
                              sn_tensor **values, sn_dict *known) {
  load_faults faults = {0};
  sn_status status = match_names(walk, state, values, known, &faults.mismatched);
  if (status != SN_OK) return status;
  for (size_t i = 0; !options.allow_missing && i < walk->tensor_count; i++)
    if (walk->tensors[i].role != ROLE_UNSAVED_BUFFER && !values[walk->tensors[i].first])
      note_fault(&faults.missing, "%s", walk->tensors[i].path);
  for (size_t i = 0; !options.allow_extra && i < sn_dict_count(state); i++)
    if (!sn_dict_has(known, sn_dict_name(state, i))) note_fault(&faults.extra, "%s", sn_dict_name(state, i));
  status = report_faults(&faults);
  return status == SN_OK ? module_walk_set_values(walk, values) : status;
}

sn_status sn_module_load_state_dict(sn_module *module, const sn_dict *state, const sn_load_options *options) {
  sn_load_options settings = OPTIONS_OR_DEFAULT(sn_load_options, options);
  if (sn_handle_check("dict", state, "load_state_dict") != SN_OK) return SN_ERROR_ARGUMENT;
  if (!RESERVED_IS_ZERO(settings)) return sn_fail(SN_ERROR_ARGUMENT, "load_state_dict: " RESERVED_TEXT);
  module_walk walk;
  sn_status status = module_walk_begin(module, "load_state_dict", &walk);
  if (status != SN_OK) return status;
  sn_scope *scope = nn_plain_scope();
  sn_tensor **values = (sn_tensor **)nn_allocate(walk.tensor_count, sizeof(sn_tensor *));
  sn_dict *known = sn_dict_new();
  status = values && known ? load_by_name(&walk, state, settings, values, known) : SN_ERROR_MEMORY;
  for (size_t i = 0; status == SN_OK && i < walk.module_count; i++) module_of(walk.modules[i].module)->loads++;
  if (status == SN_OK) atomic_fetch_add(&module_changes, 1);
  sn_dict_release(known);
  free((void *)values);
  sn_scope_end(scope);
  module_walk_end(&walk);
  return status;
}

sn_status sn_module_save(const sn_module *module, const char *path) {
  sn_dict *state = sn_module_state_dict(module);
  if (!state) return sn_last_status();
  sn_status status = sn_dict_set_metadata(state, "format", "pt"); /* Hugging Face's loaders ask for it */
  if (status == SN_OK) status = sn_save_safetensors(path, state);
  sn_dict_release(state);
  return status;
}

static bool has_a_name(const module_walk *walk, const sn_dict *state) {
  for (size_t i = 0; i < walk->tensor_count; i++)
    if (sn_dict_has(state, walk->tensors[i].path)) return true;
  return false;
}

/* A PyTorch checkpoint nests the model's state among other things. If the file has none of the module's names, this
 * replaces `*state` by the one dict in it that has some. `dicts` lists them, one a line. */
static sn_status choose_nested(const module_walk *walk, sn_dict **state, const char *dicts) {
  sn_dict *chosen = NULL;
  fault_list fitting = {0};
  sn_status status = SN_OK;
  for (size_t length; *dicts && status == SN_OK; dicts += length + (dicts[length] != 0)) {
    char prefix[2048];
    length = strcspn(dicts, "\n");
    (void)snprintf(prefix, sizeof prefix, "%.*s.", (int)length, dicts);
    sn_dict *part = sn_dict_select(*state, prefix);
    if (!part) status = sn_last_status();
    bool suits = part && has_a_name(walk, part);
    if (suits) note_fault(&fitting, "\"%s\"", prefix);
    if (suits && !chosen)
      chosen = part;
    else
      sn_dict_release(part);
  }
  if (status == SN_OK && fitting.count > 1)
    status = sn_fail(SN_ERROR_ARGUMENT,
                     "it holds several states for this module, under %s: choose one with sn_load_safetensors and "
                     "sn_dict_select",
                     fitting.text);
  if (chosen) {
    sn_dict_release(*state);
    *state = chosen;
  }
  return status;
}

static sn_status find_state(const sn_module *module, sn_dict **state) {
  enum { LONGEST_LIST = 4096 }; /* as the reader writes it */
  const char *dicts = sn_dict_metadata(*state, "pytorch.dicts");
  if (!dicts || strlen(dicts) > LONGEST_LIST) return SN_OK;
  module_walk walk;
  sn_status status = module_walk_begin(module, "load_state_dict", &walk);
  if (status != SN_OK) return status;
  if (!has_a_name(&walk, *state)) status = choose_nested(&walk, state, dicts);
  module_walk_end(&walk);
  return status;
}

sn_status sn_module_load(sn_module *module, const char *path, const sn_load_options *options) {
  sn_device *host = sn_device_open("cpu");
  sn_dict *state = host ? sn_load_safetensors(host, path) : NULL;
  sn_status status = state ? find_state(module, &state) : sn_last_status();
  if (status == SN_OK) status = sn_module_load_state_dict(module, state, options);
  if (state && status != SN_OK) sn_fail(status, "%s: %s", path, sn_last_error());
  sn_dict_release(state);
  sn_device_close(host);
  return status;
}
