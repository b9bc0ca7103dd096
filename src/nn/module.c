/* Building, running and freeing modules. */
#include "nn/module.h"

#include "text/plain_locale.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_SIZE = 1024 };
enum { TRAINING = 1, ONE_MOVE = 2 }; /* the parts of a body's state */

void *nn_allocate(size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (!memory) sn_fail(SN_ERROR_MEMORY, "out of memory for %zu items of %zu bytes", count, size);
  return memory;
}

sn_scope *nn_plain_scope(void) {
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, false);
  if (sn_autocast_dtype() != SN_F32) sn_scope_set_autocast(scope, SN_F32);
  return scope;
}

static char *copy_of(const char *text) {
  size_t size = strlen(text) + 1;
  char *copy = malloc(size);
  return copy ? memcpy(copy, text, size) : NULL;
}

static void remember_failure(sn_module *module, sn_status status, const char *text) {
  if (module && module->scope && module->status == SN_OK) {
    module->status = status == SN_OK ? SN_ERROR_ARGUMENT : status;
    module->failure = copy_of(text);
  }
}

void sn_module_fail(sn_module *module, sn_status status, const char *format, ...) {
  char text[MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  format_plainly(text, sizeof text, format ? format : "", arguments);
  va_end(arguments);
  remember_failure(module, status, text);
}

bool layer_require(sn_module *module, bool condition, const char *format, ...) {
  if (condition || !module) return condition;
  char text[MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  format_plainly(text, sizeof text, format ? format : "", arguments);
  va_end(arguments);
  layer_check(module, sn_fail(SN_ERROR_ARGUMENT, "%s: %s", module->body.kind ? module->body.kind : "module", text));
  return false;
}

void layer_check(sn_module *module, sn_status status) {
  if (status != SN_OK) remember_failure(module, status, sn_last_error());
}

static char *copy_text(sn_module *module, const char *text) {
  char *copy = copy_of(text);
  if (!copy) layer_check(module, sn_fail(SN_ERROR_MEMORY, "out of memory for a module's names"));
  return copy;
}

sn_module *sn_module_begin(const char *kind, sn_forward_function *forward) {
  sn_scope *scope = nn_plain_scope();
  sn_module *module = nn_allocate(1, sizeof *module);
  if (!module) return NULL;
  atomic_init(&module->owners, 1);
  atomic_init(&module->evaluated, false);
  module->scope = scope;
  module->body.forward = forward;
  if (!(module->body.state = sn_watched_new(TRAINING))) layer_check(module, SN_ERROR_MEMORY);
  if (layer_require(module, kind != NULL, "the kind is NULL") && kind) module->body.kind = copy_text(module, kind);
  return module;
}

sn_module *sn_module_end(sn_module *module, const void *data, size_t size) {
  if (!module) { /* sn_module_begin had nowhere to note its scope, which is the innermost */
    sn_scope *scope = sn_scope_swap(NULL);
    sn_scope_swap(scope);
    sn_scope_end(scope);
    sn_fail(SN_ERROR_MEMORY, "out of memory for a module");
    return NULL;
  }
  if (!layer_require(module, module->scope != NULL, "sn_module_end was called twice")) return NULL;
  if (size > 0 && layer_require(module, data != NULL, "the data is NULL") && data) {
    module->body.data = nn_allocate(1, size);
    if (module->body.data)
      memcpy(module->body.data, data, size);
    else
      layer_check(module, SN_ERROR_MEMORY);
  }
  sn_scope_end(module->scope);
  module->scope = NULL;
  sn_dict_release(module->names);
  module->names = NULL;
  if (module->status == SN_OK) return module;
  sn_fail(module->status, "%s", module->failure ? module->failure : "out of memory for a module");
  sn_module_release(module);
  return NULL;
}

bool name_is_under(const char *name, const char *parent) {
  size_t length = strlen(parent);
  return strncmp(name, parent, length) == 0 && name[length] == '.';
}

static bool name_is(const sn_module *module, const char *name, const char *use) {
  const char *found = sn_dict_metadata(module->names, name);
  return found && strcmp(found, use) == 0;
}

/* Names may hold dots, but all that lies under a child's name is the child's, so a dotted name has one meaning. */
static void note_name(sn_module *module, char *name, bool for_child) {
  if (!module->names && !(module->names = sn_dict_new())) layer_check(module, SN_ERROR_MEMORY);
  bool taken = sn_dict_metadata(module->names, name) && (for_child || !name_is(module, name, "stem"));
  for (char *dot = name; module->status == SN_OK && (dot = strchr(dot, '.')); *dot++ = '.') {
    *dot = '\0';
    taken |= name_is(module, name, "child");
    if (!sn_dict_metadata(module->names, name)) layer_check(module, sn_dict_set_metadata(module->names, name, "stem"));
  }
  if (module->status == SN_OK && layer_require(module, !taken, "the name \"%s\" is used twice", name))
    layer_check(module, sn_dict_set_metadata(module->names, name, for_child ? "child" : "tensor"));
}

/* A copy of the name for a new part, or NULL if the module cannot take one. */
static char *claim_name(sn_module *module, const char *name, bool for_child) {
  if (!module || module->status != SN_OK) return NULL;
  if (!layer_require(module, module->scope != NULL, "parts are added before sn_module_end")) return NULL;
  if (!layer_require(module, name && *name, "a part's name is NULL or empty") || !name) return NULL;
  char *copy = copy_text(module, name);
  if (copy) note_name(module, copy, for_child);
  if (module->status == SN_OK) return copy;
  free(copy);
  return NULL;
}

/* Makes room for one more item. The capacity is the count rounded up to a power of two. */
static void *with_room(sn_module *module, void *items, size_t count, size_t size) {
  if (count & (count - 1)) return items;
  void *grown = realloc(items, (count ? 2 * count : 1) * size);
  if (!grown) layer_check(module, sn_fail(SN_ERROR_MEMORY, "out of memory for a module's parts"));
  return grown;
}

sn_module *sn_module_add(sn_module *module, const char *name, sn_module *child) {
  if (!child) {
    layer_check(module, sn_last_status());
    layer_require(module, sn_last_status() != SN_OK, "the child \"%s\" is NULL", name ? name : "");
    return NULL;
  }
  /* Since only finished modules become children, a tree never holds a cycle. */
  if (!layer_require(module, !child->scope, "the child \"%s\" has not been ended", name ? name : "")) return NULL;
  char *copy = claim_name(module, name, true);
  module_child *children =
      copy ? with_room(module, module->body.children, module->body.child_count, sizeof *children) : NULL;
  if (!children) {
    free(copy);
    sn_module_release(child);
    return NULL;
  }
  module->body.children = children;
  children[module->body.child_count++] = (module_child){copy, child};
  return child;
}

static sn_tensor *add_tensor(sn_module *module, const char *name, sn_tensor *value, tensor_role role) {
  if (!layer_require(module, value != NULL, "the tensor \"%s\" is NULL", name ? name : "")) return NULL;
  char *copy = claim_name(module, name, false);
  if (!copy) return NULL;
  bool borrowed = sn_is_variable(value);
  sn_tensor *variable = borrowed ? sn_share(value) : role == ROLE_PARAMETER ? sn_variable(value) : sn_state(value);
  layer_check(module, sn_check(variable));
  module_tensor *tensors = module->status == SN_OK
                               ? with_room(module, module->body.tensors, module->body.tensor_count, sizeof *tensors)
                               : NULL;
  if (!tensors) {
    free(copy);
    return NULL;
  }
  module->body.tensors = tensors;
  tensors[module->body.tensor_count++] = (module_tensor){copy, sn_keep(variable), role, borrowed, false};
  return variable;
}

sn_tensor *sn_module_add_parameter(sn_module *module, const char *name, sn_tensor *value) {
  return add_tensor(module, name, value, ROLE_PARAMETER);
}

sn_tensor *sn_module_add_buffer(sn_module *module, const char *name, sn_tensor *value) {
  return add_tensor(module, name, value, ROLE_BUFFER);
}

sn_tensor *sn_module_add_unsaved_buffer(sn_module *module, const char *name, sn_tensor *value) {
  return add_tensor(module, name, value, ROLE_UNSAVED_BUFFER);
}

sn_tensor *sn_module_keep_precise(sn_module *module, sn_tensor *added) {
  for (size_t i = module && added ? module->body.tensor_count : 0; i-- > 0;) {
    if (module->body.tensors[i].variable != added) continue;
    module->body.tensors[i].precise = true;
    return added;
  }
  layer_require(module, false, "the tensor to keep precise is not one that was added to it");
  return NULL;
}

void sn_module_set_description(sn_module *module, const char *format, ...) {
  if (!module) return;
  char text[MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  format_plainly(text, sizeof text, format ? format : "", arguments);
  va_end(arguments);
  free(module->body.description);
  module->body.description = copy_text(module, text);
}

sn_module *sn_module_share(sn_module *module) {
  if (module) atomic_fetch_add(&module->owners, 1);
  return module;
}

/* Puts the module on the list if this was its last owner. */
static void disown(sn_module *module, sn_module **to_free) {
  if (!module || atomic_fetch_sub(&module->owners, 1) != 1) return;
  module->next_to_free = *to_free;
  *to_free = module;
}

void sn_module_release(sn_module *module) {
  sn_module *to_free = NULL;
  disown(module, &to_free);
  while (to_free) {
    sn_module *last = to_free;
    module_body *body = &last->body;
    to_free = last->next_to_free;
    for (size_t i = 0; i < body->child_count; i++) {
      free(body->children[i].name);
      disown(body->children[i].module, &to_free);
    }
    for (size_t i = 0; i < body->tensor_count; i++) {
      free(body->tensors[i].name);
      sn_release(body->tensors[i].variable);
    }
    free(body->children);
    free(body->tensors);
    free(body->data);
    sn_watched_release(body->state);
    free(body->description);
    free(body->kind);
    free(last->failure);
    sn_dict_release(last->names);
    free(last);
  }
}

void module_exchange(sn_module *a, sn_module *b) {
  module_body body = a->body;
  a->body = b->body;
  b->body = body;
  sn_watched_set(a->body.state, sn_watched_get(a->body.state) + ONE_MOVE);
  sn_watched_set(b->body.state, sn_watched_get(b->body.state) + ONE_MOVE);
  atomic_store(&a->evaluated, false);
  atomic_store(&b->evaluated, false);
}

const module_body *module_read(const sn_module *module) {
  (void)sn_watched_get(module->body.state);
  return &module->body;
}

void module_set_mode(sn_module *module, bool training) {
  sn_watched_set(module->body.state, (sn_watched_get(module->body.state) & ~TRAINING) | (training ? TRAINING : 0));
}

sn_status module_enter(sn_module *module, bool accepted, const char *call, const char *expected) {
  if (!module) return sn_fail(SN_ERROR_ARGUMENT, "%s: the module is NULL", call);
  if (module->scope) return sn_fail(SN_ERROR_ARGUMENT, "%s: the module has not been ended", call);
  if (!accepted) return sn_fail(SN_ERROR_ARGUMENT, "%s: expected %s, not %s", call, expected, module->body.kind);
  module_read(module);
  return atomic_load(&module->evaluated) || sn_is_tracing() ? SN_OK : module_evaluate(module);
}

sn_tensor *sn_forward(sn_module *module, sn_tensor *x) {
  if (!x) return sn_error(SN_ERROR_ARGUMENT, "forward: x is NULL");
  if (sn_check(x) != SN_OK) return sn_share(x);
  bool runs = module && module->body.forward;
  if (module_enter(module, runs, "forward", "a module with a forward function") != SN_OK || !runs)
    return sn_last_error_tensor();
  sn_scope *scope = sn_scope_begin();
  sn_tensor *result = module->body.forward(module, x);
  if (!result) result = sn_error(SN_ERROR_ARGUMENT, "forward: the function of %s returned NULL", module->body.kind);
  /* The function may have returned its input or a parameter, and the caller is owed a fresh handle. */
  return sn_scope_return(scope, sn_share(result));
}

void *sn_module_data(const sn_module *module) { return module ? module_read(module)->data : NULL; }

const char *sn_module_kind(const sn_module *module) { return module ? module_read(module)->kind : NULL; }

size_t sn_module_child_count(const sn_module *module) { return module ? module_read(module)->child_count : 0; }

sn_module *sn_module_child_at(const sn_module *module, size_t index) {
  return module && index < module_read(module)->child_count ? module->body.children[index].module : NULL;
}

bool sn_module_is_training(const sn_module *module) {
  return module && (sn_watched_get(module->body.state) & TRAINING);
}
