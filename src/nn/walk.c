/* Lists the modules and tensors of a tree by their dotted names. */
#include "nn/module.h"

#include <stdlib.h>
#include <string.h>

char *name_join(const char *parent, const char *name) {
  size_t size = strlen(parent) + strlen(name) + 2;
  char *path = nn_allocate(size, 1);
  if (path) (void)snprintf(path, size, "%s%s%s", parent, *parent ? "." : "", name);
  return path;
}

static bool add_visit(module_walk *walk, size_t *capacity, module_visit visit) {
  if (visit.path && walk->module_count == *capacity) {
    size_t larger = 2 * *capacity + 8;
    module_visit *grown = realloc(walk->modules, larger * sizeof *grown);
    if (grown) {
      walk->modules = grown;
      *capacity = larger;
    }
  }
  if (!visit.path || walk->module_count == *capacity) {
    free(visit.path);
    return false;
  }
  walk->modules[walk->module_count++] = visit;
  return true;
}

static bool list_modules(sn_module *root, module_walk *walk) {
  size_t capacity = 0;
  if (!add_visit(walk, &capacity, (module_visit){.module = root, .path = name_join("", "")})) return false;
  for (size_t at = 0;;) {
    module_visit *visit = &walk->modules[at];
    if (visit->next_child == module_read(visit->module)->child_count) {
      if (at == 0) return true;
      at = visit->parent;
      continue;
    }
    const module_child *child = &module_read(visit->module)->children[visit->next_child++];
    module_visit next = {.module = child->module,
                         .path = name_join(visit->path, child->name),
                         .parent = at,
                         .depth = visit->depth + 1,
                         .shared = visit->shared || atomic_load(&module_of(child->module)->owners) > 1};
    if (!add_visit(walk, &capacity, next)) return false;
    at = walk->module_count - 1;
  }
}

static bool list_own_tensors(module_walk *walk, size_t at, tensor_role role) {
  const module_visit *visit = &walk->modules[at];
  const module_body *body = module_read(visit->module);
  for (size_t i = 0; i < body->tensor_count; i++) {
    const module_tensor *tensor = &body->tensors[i];
    if (tensor->role != role) continue;
    char *path = name_join(visit->path, tensor->name);
    if (!path) return false;
    size_t index = walk->tensor_count++;
    walk->tensors[index] =
        (tensor_visit){path, tensor->variable, role, at, index, visit->shared || tensor->borrowed, tensor->precise};
  }
  return true;
}

static bool list_tensors(module_walk *walk) {
  size_t count = 0;
  for (size_t i = 0; i < walk->module_count; i++) count += module_read(walk->modules[i].module)->tensor_count;
  walk->tensors = nn_allocate(count, sizeof *walk->tensors);
  if (!walk->tensors) return false;
  for (size_t i = 0; i < walk->module_count; i++)
    for (int role = 0; role < ROLE_COUNT; role++)
      if (!list_own_tensors(walk, i, (tensor_role)role)) return false;
  return true;
}

/* Of two names for one variable at least one may be tied, so a tree without ties costs one pass. */
static void find_ties(module_walk *walk) {
  for (size_t i = 0; i < walk->tensor_count; i++) {
    if (!walk->tensors[i].may_be_tied || walk->tensors[i].first != i) continue;
    size_t first = i;
    for (size_t j = 0; j < walk->tensor_count; j++) {
      if (!sn_same_variable(walk->tensors[i].variable, walk->tensors[j].variable)) continue;
      if (j < first) first = j;
      walk->tensors[j].first = first;
    }
  }
}

sn_status module_walk_begin(const sn_module *root, const char *call, module_walk *walk) {
  *walk = (module_walk){0};
  if (!sn_handle_object(MODULE_HANDLE, root, call)) return SN_ERROR_ARGUMENT;
  if (!list_modules((sn_module *)root, walk) || !list_tensors(walk)) {
    module_walk_end(walk);
    return sn_fail(SN_ERROR_MEMORY, "%s: out of memory", call);
  }
  find_ties(walk);
  return SN_OK;
}

void module_walk_end(module_walk *walk) {
  for (size_t i = 0; i < walk->module_count; i++) free(walk->modules[i].path);
  for (size_t i = 0; i < walk->tensor_count; i++) free(walk->tensors[i].path);
  free(walk->modules);
  free(walk->tensors);
  *walk = (module_walk){0};
}

/* Evaluates the non-NULL `values`, one for each tensor of the walk, or without them the tensors themselves. */
static sn_status evaluate_tensors(const module_walk *walk, sn_tensor *const *values) {
  sn_tensor **list = (sn_tensor **)nn_allocate(walk->tensor_count, sizeof(sn_tensor *));
  if (!list) return SN_ERROR_MEMORY;
  size_t count = 0;
  for (size_t i = 0; i < walk->tensor_count; i++)
    if (!values || values[i]) list[count++] = values ? values[i] : walk->tensors[i].variable;
  sn_status status = count ? sn_eval(list, count) : SN_OK;
  free((void *)list);
  return status;
}

sn_status module_evaluate(sn_module *module) {
  module_walk walk;
  sn_status status = module_walk_begin(module, "forward", &walk);
  if (status == SN_OK) status = evaluate_tensors(&walk, NULL);
  for (size_t i = 0; status == SN_OK && i < walk.module_count; i++)
    atomic_store(&module_of(walk.modules[i].module)->evaluated, true);
  module_walk_end(&walk);
  return status;
}

/* A reset can run out of memory, and then those before it are undone. */
static sn_status reset_all(const module_walk *walk, sn_tensor **values, sn_tensor **old) {
  for (size_t i = 0; i < walk->tensor_count; i++) {
    if (!values[i]) continue;
    old[i] = sn_detach(walk->tensors[i].variable);
    sn_status status = sn_check(old[i]);
    if (status == SN_OK) status = sn_variable_reset(walk->tensors[i].variable, values[i]);
    if (status == SN_OK) continue;
    while (i--)
      if (old[i]) sn_variable_reset(walk->tensors[i].variable, old[i]);
    return status;
  }
  return SN_OK;
}

sn_status module_walk_set_values(const module_walk *walk, sn_tensor **values) {
  sn_status status = evaluate_tensors(walk, values);
  if (status != SN_OK) return status;
  sn_tensor **old = (sn_tensor **)nn_allocate(walk->tensor_count, sizeof(sn_tensor *));
  if (!old) return SN_ERROR_MEMORY;
  status = reset_all(walk, values, old);
  for (size_t i = 0; i < walk->tensor_count; i++) sn_release(old[i]);
  free((void *)old);
  return status;
}

/* After a mismatch it is enough to let the last star take one more character. */
static bool alternative_matches(const char *pattern, const char *end, const char *name) {
  const char *after_star = NULL, *retry = NULL;
  while (*name) {
    if (pattern < end && *pattern == '*') {
      after_star = ++pattern;
      retry = name;
    } else if (pattern < end && *pattern == *name) {
      pattern++;
      name++;
    } else if (after_star) {
      pattern = after_star;
      name = ++retry;
    } else {
      return false;
    }
  }
  while (pattern < end && *pattern == '*') pattern++;
  return pattern == end;
}

bool name_matches(const char *pattern, const char *name) {
  for (;;) {
    const char *end = pattern + strcspn(pattern, "|");
    if (alternative_matches(pattern, end, name)) return true;
    if (!*end) return false;
    pattern = end + 1;
  }
}
