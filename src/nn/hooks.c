/* The hooks of modules. An entry is held by its module until it is removed, by a call that is running it, and by each
 * tensor whose gradient it waits for. */
#include "nn/module.h"

#include <stdlib.h>
#include <string.h>

struct hook_entry {
  sn_module_hook hook;
  sn_module *module;
  hook_entry *next;
  uint64_t serial; /* rises along the list */
  atomic_size_t holders;
  atomic_bool removed;
  char name[];
};

static hook_entry *hold(hook_entry *entry) {
  if (entry) atomic_fetch_add(&entry->holders, 1);
  return entry;
}

static void let_go(hook_entry *entry) {
  if (!entry || atomic_fetch_sub(&entry->holders, 1) != 1) return;
  if (entry->hook.release) entry->hook.release(entry->hook.context);
  free(entry);
}

/* The link to the hook of that name, or the one that ends the list. */
static hook_entry **find(module_object *self, const char *name) {
  hook_entry **link = &self->hooks;
  while (*link && strcmp((*link)->name, name) != 0) link = &(*link)->next;
  return link;
}

static sn_status add(sn_module *module, const char *name, const sn_module_hook *hook) {
  static atomic_uint_fast64_t serials;
  module_object *self = sn_handle_object(MODULE_HANDLE, module, "module_add_hook");
  if (!self) return SN_ERROR_ARGUMENT;
  if (!name || !hook) return sn_fail(SN_ERROR_ARGUMENT, "module_add_hook: the %s is NULL", name ? "hook" : "name");
  if (!RESERVED_IS_ZERO(*hook)) return sn_fail(SN_ERROR_ARGUMENT, "module_add_hook: " RESERVED_TEXT);
  hook_entry **link = find(self, name);
  if (*link) return sn_fail(SN_ERROR_ARGUMENT, "module_add_hook: %s already has a hook \"%s\"", self->body.kind, name);
  hook_entry *entry = nn_allocate(1, sizeof *entry + strlen(name) + 1);
  if (!entry) return SN_ERROR_MEMORY;
  *entry = (hook_entry){.hook = *hook, .module = module, .serial = atomic_fetch_add(&serials, 1) + 1, .holders = 1};
  memcpy(entry->name, name, strlen(name) + 1);
  *link = entry;
  module_note_change(self);
  return SN_OK;
}

sn_status sn_module_add_hook(sn_module *module, const char *name, const sn_module_hook *hook) {
  sn_status status = add(module, name, hook);
  if (status != SN_OK && hook && hook->release) hook->release(hook->context);
  return status;
}

static void remove_at(hook_entry **link) {
  hook_entry *entry = *link;
  *link = entry->next;
  atomic_store(&entry->removed, true);
  let_go(entry);
}

sn_status sn_module_remove_hook(sn_module *module, const char *name) {
  module_object *self = sn_handle_object(MODULE_HANDLE, module, "module_remove_hook");
  if (!self) return SN_ERROR_ARGUMENT;
  if (!name) return sn_fail(SN_ERROR_ARGUMENT, "module_remove_hook: the name is NULL");
  hook_entry **link = find(self, name);
  if (!*link) return sn_fail(SN_ERROR_ARGUMENT, "module_remove_hook: %s has no hook \"%s\"", self->body.kind, name);
  module_note_change(self);
  remove_at(link);
  return SN_OK;
}

void hooks_remove_all(module_object *self) {
  while (self->hooks) remove_at(&self->hooks);
}

/* Holds the hook that follows `last`, or precedes it, and lets go of `last`. NULL stands for either end. The list is
 * searched anew, since a hook may have changed it. */
static hook_entry *step(const sn_module *module, hook_entry *last, bool backward) {
  uint64_t serial = last ? last->serial : backward ? UINT64_MAX : 0;
  let_go(last);
  hook_entry *before = NULL, *entry = sn_handle_is_live(module) ? module_of(module)->hooks : NULL;
  for (; entry && entry->serial < serial + !backward; entry = entry->next) before = entry;
  return hold(backward ? before : entry);
}

typedef struct {
  hook_entry *entry;
  size_t index;
  bool of_output;
} gradient_watch;

static sn_tensor *pass_gradient(sn_tensor *gradient, void *context) {
  const gradient_watch *watch = context;
  const hook_entry *entry = watch->entry;
  if (atomic_load(&entry->removed)) return gradient;
  return (watch->of_output ? entry->hook.output_gradient : entry->hook.input_gradient)(entry->module, watch->index,
                                                                                       gradient, entry->hook.context);
}

static void end_watch(void *context) {
  let_go(((gradient_watch *)context)->entry);
  free(context);
}

/* A gradient meets the hook that was attached last first, so they are attached from the end of the list. */
static sn_status watch_gradients(sn_module *module, sn_tensor **tensors, size_t count, bool of_output) {
  for (hook_entry *entry = NULL; sn_grad_enabled() && (entry = step(module, entry, true));) {
    if (!(of_output ? entry->hook.output_gradient : entry->hook.input_gradient)) continue;
    for (size_t i = 0; i < count; i++) {
      if (!tensors[i] || !sn_requires_grad(tensors[i])) continue;
      gradient_watch *watch = nn_allocate(1, sizeof *watch);
      if (watch) *watch = (gradient_watch){hold(entry), i, of_output};
      tensors[i] = watch ? sn_hook_gradient(tensors[i], pass_gradient, watch, end_watch) : sn_last_error_tensor();
    }
  }
  return module_check_tensors(tensors, count, 0, "a hook");
}

static sn_status run_hook(const hook_entry *entry, module_call *call, bool after) {
  const sn_module_hook *hook = &entry->hook;
  sn_status status = SN_OK;
  if (!after && hook->before) status = hook->before(entry->module, call->inputs, call->input_count, hook->context);
  if (after && hook->after)
    status =
        hook->after(entry->module, call->inputs, call->input_count, call->outputs, call->output_count, hook->context);
  if (status != SN_OK)
    return sn_fail(status, "forward: the hook \"%s\" failed: %s", entry->name,
                   sn_last_status() == status ? sn_last_error() : "it gave no reason");
  return after ? module_check_tensors(call->outputs, call->output_count, call->output_count, "a hook")
               : module_check_tensors(call->inputs, call->input_count, 1, "a hook");
}

static sn_status run_hooks(sn_module *module, module_call *call, bool after) {
  sn_status status = SN_OK;
  hook_entry *entry = NULL;
  while (status == SN_OK && (entry = step(module, entry, false))) status = run_hook(entry, call, after);
  let_go(entry);
  return status;
}

sn_status hooks_before(sn_module *module, module_call *call) {
  sn_status status = run_hooks(module, call, false);
  if (status != SN_OK) return status;
  const module_body *body = module_read(module);
  if (body->input_count != call->input_count || body->output_count != call->output_count)
    return sn_fail(SN_ERROR_ARGUMENT, "forward: a hook has released or replaced the module that is being called");
  return watch_gradients(module, call->inputs, call->input_count, false);
}

sn_status hooks_after(sn_module *module, module_call *call) {
  sn_status status = run_hooks(module, call, true);
  return status == SN_OK ? watch_gradients(module, call->outputs, call->output_count, true) : status;
}
