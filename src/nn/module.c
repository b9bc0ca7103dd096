/* Owning and freeing modules. */
#include "nn/module.h"

#include <stdlib.h>

const char MODULE_HANDLE[] = "module";
atomic_uint_fast64_t module_changes;

module_object *module_of(const sn_module *module) {
  return module ? sn_handle_object(MODULE_HANDLE, module, "module") : NULL;
}

/* Puts the module on the list if this was its last owner. */
static void disown(module_object *self, module_object **to_free) {
  if (!self || atomic_fetch_sub(&self->owners, 1) != 1) return;
  self->next_to_free = *to_free;
  *to_free = self;
}

void module_let_go(module_object *self) {
  module_object *to_free = NULL;
  disown(self, &to_free);
  while (to_free) {
    module_object *last = to_free;
    module_body *body = &last->body;
    to_free = last->next_to_free;
    sn_handle_end(MODULE_HANDLE, last->handle, "module_release");
    for (size_t i = 0; i < body->child_count; i++) {
      free(body->children[i].name);
      disown(module_of(body->children[i].module), &to_free);
    }
    for (size_t i = 0; i < body->tensor_count; i++) {
      free(body->tensors[i].name);
      sn_release(body->tensors[i].variable);
    }
    hooks_remove_all(last);
    free(body->children);
    free(body->tensors);
    if (body->release_owned) body->release_owned(body->owned);
    free(body->data);
    free(body->kind);
    free(body->description);
    sn_watched_release(body->state);
    selection_source_free(body->source);
    sn_scope_end(last->scope);
    free(last->failure);
    sn_dict_release(last->names);
    free(last);
  }
}

bool module_take_loose_owner(module_object *self) {
  size_t count = atomic_load(&self->loose_owners);
  while (count && !atomic_compare_exchange_weak(&self->loose_owners, &count, count - 1)) continue;
  return count > 0;
}

sn_module *sn_module_share(sn_module *module) {
  module_object *self = module ? sn_handle_object(MODULE_HANDLE, module, "module_share") : NULL;
  if (!self) return NULL;
  atomic_fetch_add(&self->owners, 1);
  atomic_fetch_add(&self->loose_owners, 1);
  return module;
}

void sn_module_release(sn_module *module) {
  module_object *self = module ? sn_handle_object(MODULE_HANDLE, module, "module_release") : NULL;
  if (!self) return;
  if (module_take_loose_owner(self))
    module_let_go(self);
  else
    sn_fail(SN_ERROR_ARGUMENT, "module_release: the %s was released or given to a parent, which owns it",
            self->body.kind);
}

void module_note_change(module_object *self) {
  sn_watched_set(self->body.state, sn_watched_get(self->body.state) + STATE_ONE_MOVE);
}

void module_exchange(sn_module *a, sn_module *b) {
  module_object *both[] = {module_of(a), module_of(b)};
  if (!both[0] || !both[1]) return;
  module_body body = both[0]->body;
  both[0]->body = both[1]->body;
  both[1]->body = body;
  for (int i = 0; i < 2; i++) {
    module_note_change(both[i]);
    atomic_store(&both[i]->evaluated, false);
  }
  atomic_fetch_add(&module_changes, 1);
}

static const module_body *read_body(const module_object *self) {
  static const module_body nothing;
  if (!self) return &nothing;
  (void)sn_watched_get(self->body.state);
  return &self->body;
}

const module_body *module_read(const sn_module *module) { return read_body(module_of(module)); }

void module_set_mode(sn_module *module, bool training) {
  sn_watched *state = module_of(module)->body.state;
  sn_watched_set(state, (sn_watched_get(state) & ~STATE_TRAINING) | (training ? STATE_TRAINING : 0));
}

void *sn_module_data(const sn_module *module) { return module_read(module)->data; }

const char *sn_module_kind(const sn_module *module) { return module_read(module)->kind; }

size_t sn_module_child_count(const sn_module *module) { return module_read(module)->child_count; }

sn_module *sn_module_child_at(const sn_module *module, size_t index) {
  const module_body *body = module_read(module);
  return index < body->child_count ? body->children[index].module : NULL;
}

bool sn_module_is_training(const sn_module *module) {
  return sn_watched_get(module_read(module)->state) & STATE_TRAINING;
}
