/* What is done to a whole tree of modules: finding and replacing parts, modes, moving, and the summary. */
#include "nn/module.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Goes down through the children whose names begin `*name`, and takes those names off. */
static const sn_module *descend(const sn_module *module, const char **name) {
  for (size_t i = 0; i < module_read(module)->child_count;) {
    const module_child *child = &module_read(module)->children[i++];
    if (!name_is_under(*name, child->name)) continue;
    *name += strlen(child->name) + 1;
    module = child->module;
    i = 0;
  }
  return module;
}

static void *find_part(const sn_module *module, const char *name, const char *call, bool tensor) {
  if (!sn_handle_object(MODULE_HANDLE, module, call)) return NULL;
  if (!name) {
    sn_fail(SN_ERROR_ARGUMENT, "%s: the name is NULL", call);
    return NULL;
  }
  const char *rest = name;
  const module_body *body = module_read(descend(module, &rest));
  for (size_t i = 0; tensor && i < body->tensor_count; i++)
    if (strcmp(body->tensors[i].name, rest) == 0) return body->tensors[i].variable;
  for (size_t i = 0; !tensor && i < body->child_count; i++)
    if (strcmp(body->children[i].name, rest) == 0) return body->children[i].module;
  sn_fail(SN_ERROR_ARGUMENT, "%s: %s has no %s \"%s\"", call, sn_module_kind(module), tensor ? "tensor" : "child",
          name);
  return NULL;
}

sn_module *sn_module_child(const sn_module *module, const char *name) {
  return find_part(module, name, "module_child", false);
}

sn_tensor *sn_module_tensor(const sn_module *module, const char *name) {
  sn_tensor *variable = find_part(module, name, "module_tensor", true);
  return variable ? sn_share(variable) : sn_last_error_tensor();
}

static bool module_is_loose(const sn_module *module) { return atomic_load(&module_of(module)->loose_owners) > 0; }

static sn_status check_replacement(sn_module *child, sn_module *replacement) {
  module_walk walk;
  sn_status status = module_walk_begin(replacement, "module_replace", &walk);
  if (status != SN_OK) return status;
  bool shared = atomic_load(&module_of(child)->owners) > 1 || atomic_load(&module_of(replacement)->owners) > 1;
  if (module_of(replacement)->scope)
    status = sn_fail(SN_ERROR_ARGUMENT, "module_replace: the replacement has not been ended");
  shared |= !module_is_loose(replacement);
  for (size_t i = 0; i < walk.module_count; i++) shared |= walk.modules[i].module == child;
  module_walk_end(&walk);
  return shared ? sn_fail(SN_ERROR_ARGUMENT, "module_replace: the child or its replacement is shared") : status;
}

sn_status sn_module_replace(sn_module *module, const char *name, sn_module *replacement) {
  if (!replacement)
    return sn_last_status() != SN_OK ? sn_last_status()
                                     : sn_fail(SN_ERROR_ARGUMENT, "module_replace: the replacement is NULL");
  if (!sn_handle_object(MODULE_HANDLE, replacement, "module_replace")) return SN_ERROR_ARGUMENT;
  sn_module *child = find_part(module, name, "module_replace", false);
  sn_status status = child ? check_replacement(child, replacement) : sn_last_status();
  if (child && status == SN_OK) module_exchange(child, replacement);
  if (module_is_loose(replacement)) sn_module_release(replacement);
  return status;
}

sn_status sn_module_set_training(sn_module *module, bool on) {
  module_walk walk;
  sn_status status = module_walk_begin(module, "module_set_training", &walk);
  for (size_t i = 0; i < walk.module_count; i++) module_set_mode(walk.modules[i].module, on);
  module_walk_end(&walk);
  return status;
}

/* Moves to `device`, or if that is NULL converts to `dtype`. */
static sn_status convert(sn_module *module, const char *call, sn_device *device, sn_dtype dtype) {
  module_walk walk;
  sn_status status = module_walk_begin(module, call, &walk);
  if (status != SN_OK) return status;
  sn_scope *scope = nn_plain_scope();
  sn_tensor **values = (sn_tensor **)nn_allocate(walk.tensor_count, sizeof(sn_tensor *));
  for (size_t i = 0; values && i < walk.tensor_count; i++) {
    sn_tensor *x = walk.tensors[i].variable;
    if (walk.tensors[i].first != i) continue;
    if (device && sn_device_of(x) != device) values[i] = sn_to_device(x, device);
    sn_dtype wanted = walk.tensors[i].precise && dtype != SN_F64 ? SN_F32 : dtype;
    if (!device && sn_dtype_is_float(sn_dtype_of(x)) && sn_dtype_of(x) != wanted) values[i] = sn_cast(x, wanted);
  }
  status = values ? module_walk_set_values(&walk, values) : SN_ERROR_MEMORY;
  free((void *)values);
  sn_scope_end(scope);
  module_walk_end(&walk);
  return status;
}

sn_status sn_module_to_device(sn_module *module, sn_device *device) {
  if (!device) return sn_fail(SN_ERROR_ARGUMENT, "module_to_device: the device is NULL");
  if (!*sn_device_name(device)) return SN_ERROR_ARGUMENT; /* it has been closed, as the error says */
  return convert(module, "module_to_device", device, SN_F32);
}

sn_status sn_module_to_dtype(sn_module *module, sn_dtype dtype) {
  if (!sn_dtype_is_float(dtype))
    return sn_fail(SN_ERROR_DTYPE, "module_to_dtype: %s is not floating point", sn_dtype_name(dtype));
  return convert(module, "module_to_dtype", NULL, dtype);
}

static bool print_visit(FILE *file, const module_walk *walk, size_t at, int64_t count) {
  const module_visit *visit = &walk->modules[at];
  const module_body *body = module_read(visit->module);
  const char *name = visit->path + strlen(walk->modules[visit->parent].path) + (visit->depth > 1);
  bool ok = fprintf(file, "%*s%s%s%s", (int)(2 * visit->depth), "", name, at ? ": " : "", body->kind) >= 0;
  if (body->description) ok &= fprintf(file, "(%s)", body->description) >= 0;
  if (count) ok &= fprintf(file, "  [%" PRId64 "]", count) >= 0;
  return ok && fputc('\n', file) != EOF;
}

sn_status sn_module_print(FILE *file, const sn_module *module) {
  if (!file) return sn_fail(SN_ERROR_ARGUMENT, "module_print: the file is NULL");
  int64_t total = 0, trainable = 0;
  module_walk walk;
  sn_status status = module_walk_begin(module, "module_print", &walk);
  if (status == SN_OK) status = sn_module_count_parameters(module, &total, &trainable);
  bool ok = status == SN_OK;
  for (size_t i = 0, next = 0; ok && i < walk.module_count; i++) {
    int64_t count = 0;
    for (; next < walk.tensor_count && walk.tensors[next].visit == i; next++)
      if (walk.tensors[next].role == ROLE_PARAMETER) count += sn_element_count(walk.tensors[next].variable);
    ok = print_visit(file, &walk, i, count);
  }
  ok = ok && fprintf(file, "%" PRId64 " parameters, %" PRId64 " trainable\n", total, trainable) >= 0;
  module_walk_end(&walk);
  return ok || status != SN_OK ? status : sn_fail(SN_ERROR_FILE, "module_print: the write failed");
}
