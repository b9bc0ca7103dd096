/* Building a module, from sn_module_begin to sn_module_end. */
#include "nn/module.h"

#include "text/plain_locale.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_SIZE = 1024 };

/* The scope of the outermost module that there was no memory for, and how many such are between begin and end. */
static _Thread_local sn_scope *orphan_scope;
static _Thread_local size_t orphan_count;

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

static void remember_failure(sn_module *handle, sn_status status, const char *text) {
  module_object *module = module_of(handle);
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
  const char *kind = sn_module_kind(module);
  layer_check(module, sn_fail(SN_ERROR_ARGUMENT, "%s: %s", kind ? kind : "module", text));
  return false;
}

bool layer_is_sound(const sn_module *module) {
  const module_object *self = module_of(module);
  return self && self->status == SN_OK;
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
  module_object *self = nn_allocate(1, sizeof *self);
  sn_module *module = sn_handle_new(MODULE_HANDLE, self);
  if (!module) {
    free(self);
    if (orphan_count++)
      sn_scope_end(scope);
    else
      orphan_scope = scope;
    return NULL;
  }
  *self = (module_object){.body = {.forward = forward, .input_count = 1, .output_count = 1},
                          .handle = module,
                          .owners = 1,
                          .loose_owners = 1,
                          .scope = scope};
  if (!(self->body.state = sn_watched_new(STATE_TRAINING))) layer_check(module, SN_ERROR_MEMORY);
  if (layer_require(module, kind != NULL, "the kind is NULL") && kind) self->body.kind = copy_text(module, kind);
  return module;
}

sn_module *sn_module_begin_many(const char *kind, sn_forward_many_function *forward, size_t input_count,
                                size_t output_count) {
  sn_module *module = sn_module_begin(kind, NULL);
  module_object *self = module_of(module);
  bool fit =
      input_count && output_count && input_count <= SN_MAX_MODULE_TENSORS && output_count <= SN_MAX_MODULE_TENSORS;
  if (self && layer_require(module, forward != NULL, "the forward function is NULL") &&
      layer_require(module, fit, "a module has 1 to %d inputs and outputs, not %zu and %zu", SN_MAX_MODULE_TENSORS,
                    input_count, output_count)) {
    self->body.forward_many = forward;
    self->body.input_count = input_count, self->body.output_count = output_count;
  }
  return module;
}

sn_module *sn_module_end(sn_module *module, const void *data, size_t size) {
  if (!module && orphan_count) {
    if (!--orphan_count) sn_scope_end(orphan_scope);
    sn_fail(SN_ERROR_MEMORY, "out of memory for a module");
    return NULL;
  }
  module_object *self = sn_handle_object(MODULE_HANDLE, module, "module_end");
  if (!self || !layer_require(module, self->scope != NULL, "sn_module_end was called twice")) return NULL;
  if (size > 0 && layer_require(module, data != NULL, "the data is NULL") && data) {
    self->body.data = nn_allocate(1, size);
    if (self->body.data)
      memcpy(self->body.data, data, size);
    else
      layer_check(module, SN_ERROR_MEMORY);
  }
  sn_scope_end(self->scope);
  self->scope = NULL;
  sn_dict_release(self->names);
  self->names = NULL;
  if (self->status == SN_OK) return module;
  sn_fail(self->status, "%s", self->failure ? self->failure : "out of memory for a module");
  sn_module_release(module);
  return NULL;
}

bool name_is_under(const char *name, const char *parent) {
  size_t length = strlen(parent);
  return strncmp(name, parent, length) == 0 && name[length] == '.';
}

static bool name_is(const module_object *self, const char *name, const char *use) {
  const char *found = sn_dict_metadata(self->names, name);
  return found && strcmp(found, use) == 0;
}

/* Names may hold dots, but all that lies under a child's name is the child's, so a dotted name has one meaning. */
static void note_name(sn_module *module, char *name, bool for_child) {
  module_object *self = module_of(module);
  if (!self->names && !(self->names = sn_dict_new())) layer_check(module, SN_ERROR_MEMORY);
  bool taken = sn_dict_metadata(self->names, name) && (for_child || !name_is(self, name, "stem"));
  for (char *dot = name; self->status == SN_OK && (dot = strchr(dot, '.')); *dot++ = '.') {
    *dot = '\0';
    taken |= name_is(self, name, "child");
    if (!sn_dict_metadata(self->names, name)) layer_check(module, sn_dict_set_metadata(self->names, name, "stem"));
  }
  if (self->status == SN_OK && layer_require(module, !taken, "the name \"%s\" is used twice", name))
    layer_check(module, sn_dict_set_metadata(self->names, name, for_child ? "child" : "tensor"));
}

/* A copy of the name for a new part, or NULL if the module cannot take one. */
static char *claim_name(sn_module *module, const char *name, bool for_child) {
  if (!layer_is_sound(module)) return NULL;
  if (!layer_require(module, module_of(module)->scope != NULL, "parts are added before sn_module_end")) return NULL;
  if (!layer_require(module, name && *name, "a part's name is NULL or empty") || !name) return NULL;
  char *copy = copy_text(module, name);
  if (copy) note_name(module, copy, for_child);
  if (layer_is_sound(module)) return copy;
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
  module_object *added = sn_handle_object(MODULE_HANDLE, child, "module_add");
  if (!added) {
    layer_check(module, SN_ERROR_ARGUMENT);
    return NULL;
  }
  /* Since only finished modules become children, a tree never holds a cycle. */
  if (!layer_require(module, !added->scope, "the child \"%s\" has not been ended", name ? name : "")) return NULL;
  if (!module_take_loose_owner(added)) atomic_fetch_add(&added->owners, 1);
  char *copy = claim_name(module, name, true);
  module_body *body = copy ? &module_of(module)->body : NULL;
  module_child *children = body ? with_room(module, body->children, body->child_count, sizeof *children) : NULL;
  if (!children) {
    free(copy);
    module_let_go(added);
    return NULL;
  }
  body->children = children;
  children[body->child_count++] = (module_child){copy, child};
  return child;
}

static sn_tensor *add_tensor(sn_module *module, const char *name, sn_tensor *value, tensor_role role) {
  if (!layer_require(module, value != NULL, "the tensor \"%s\" is NULL", name ? name : "")) return NULL;
  /* The optimizers' formulas are for real numbers. */
  if (!layer_require(module, role != ROLE_PARAMETER || !sn_dtype_is_complex(sn_dtype_of(value)),
                     "the parameter \"%s\" is complex: keep its sn_view_as_real", name ? name : ""))
    return NULL;
  char *copy = claim_name(module, name, false);
  if (!copy) return NULL;
  bool borrowed = sn_is_variable(value);
  sn_tensor *variable = borrowed ? sn_share(value) : role == ROLE_PARAMETER ? sn_variable(value) : sn_state(value);
  layer_check(module, sn_check(variable));
  module_body *body = &module_of(module)->body;
  module_tensor *tensors =
      layer_is_sound(module) ? with_room(module, body->tensors, body->tensor_count, sizeof *tensors) : NULL;
  if (!tensors) {
    free(copy);
    return NULL;
  }
  body->tensors = tensors;
  tensors[body->tensor_count++] = (module_tensor){copy, sn_keep(variable), role, borrowed, false};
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
  if (!added && !layer_is_sound(module)) return NULL; /* adding it failed, and the last error says why */
  const module_body *body = module_read(module);
  for (size_t i = added ? body->tensor_count : 0; i-- > 0;) {
    if (body->tensors[i].variable != added) continue;
    body->tensors[i].precise = true;
    return added;
  }
  layer_require(module, false, "the tensor to keep precise is not one that was added to it");
  return NULL;
}

bool sn_module_own(sn_module *module, void *object, void (*release)(void *object)) {
  module_object *self = module_of(module);
  bool takes = self && self->scope && !self->body.release_owned && release;
  if (takes) {
    self->body.owned = object;
    self->body.release_owned = release;
  } else if (release) {
    release(object);
  }
  return layer_require(module, takes, "a module owns one object, given with its release function before sn_module_end");
}

void sn_module_set_description(sn_module *module, const char *format, ...) {
  module_object *self = module_of(module);
  if (!self) return;
  char text[MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  format_plainly(text, sizeof text, format ? format : "", arguments);
  va_end(arguments);
  free(self->body.description);
  self->body.description = copy_text(module, text);
}
