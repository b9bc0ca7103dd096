/* Selections: modules that share some of another's parameters. Each remembers where it came from, without owning that,
 * so that an optimizer can learn that the model has changed under it. */
#include "nn/module.h"

#include <stdlib.h>
#include <string.h>

/* A module of the source's tree, as it was when the selection was made. */
typedef struct {
  sn_module *module; /* not owned: it may have been released since */
  char *path;
  size_t parent;
  uint64_t loads;
} source_part;

struct selection_source {
  source_part *parts;
  sn_selection *filters; /* a selection of a selection has several; they own their patterns */
  size_t part_count, filter_count;
  bool loaded;      /* since anyone last asked */
  uint64_t changes; /* module_changes when all was last found in order */
};

void selection_source_free(selection_source *source) {
  if (!source) return;
  for (size_t i = 0; i < source->part_count; i++) free(source->parts[i].path);
  for (size_t i = 0; i < source->filter_count; i++) {
    free((char *)source->filters[i].names);
    free((char *)source->filters[i].except);
  }
  free(source->parts);
  free(source->filters);
  free(source);
}

static bool add_part(selection_source *source, source_part part) {
  part.path = name_join("", part.path);
  source->parts[source->part_count++] = part;
  return part.path;
}

static bool add_filter(selection_source *source, const sn_selection *given) {
  sn_selection *filter = &source->filters[source->filter_count++];
  *filter = OPTIONS_OR_DEFAULT(sn_selection, given);
  if (!given) return true;
  filter->names = given->names ? name_join("", given->names) : NULL;
  filter->except = given->except ? name_join("", given->except) : NULL;
  return (filter->names || !given->names) && (filter->except || !given->except);
}

static sn_status note_source(selection_source *source, const sn_module *from, const sn_selection *filter) {
  const selection_source *earlier = module_read(from)->source;
  module_walk walk = {0};
  source->changes = earlier ? earlier->changes : atomic_load(&module_changes);
  if (!earlier && module_walk_begin(from, "module_select", &walk) != SN_OK) return sn_last_status();
  size_t count = earlier ? earlier->part_count : walk.module_count;
  bool ok = (source->parts = nn_allocate(count, sizeof *source->parts)) &&
            (source->filters = nn_allocate(1 + (earlier ? earlier->filter_count : 0), sizeof *source->filters));
  for (size_t i = 0; ok && i < walk.module_count; i++) {
    const module_visit *visit = &walk.modules[i];
    ok = add_part(source, (source_part){visit->module, visit->path, visit->parent, module_of(visit->module)->loads});
  }
  for (size_t i = 0; ok && earlier && i < count; i++) ok = add_part(source, earlier->parts[i]);
  for (size_t i = 0; ok && earlier && i < earlier->filter_count; i++) ok = add_filter(source, &earlier->filters[i]);
  module_walk_end(&walk);
  return ok && add_filter(source, filter) ? SN_OK : SN_ERROR_MEMORY;
}

static sn_status add_to_module(const char *name, sn_tensor *variable, void *module) {
  return sn_module_add_parameter(module, name, variable) ? SN_OK : SN_ERROR_MEMORY;
}

sn_module *sn_module_select(const sn_module *module, const sn_selection *selection) {
  sn_module *chosen = sn_module_begin("Selection", NULL);
  layer_check(chosen, for_each_chosen(module, "module_select", selection, add_to_module, chosen));
  if (layer_is_sound(chosen)) {
    selection_source *source = module_of(chosen)->body.source = nn_allocate(1, sizeof *source);
    layer_check(chosen, source ? note_source(source, module, selection) : SN_ERROR_MEMORY);
  }
  return sn_module_end(chosen, NULL, 0);
}

typedef struct {
  const module_body *selection;
  const char *call;
  size_t next;    /* where to look first, since both list their tensors in one order */
  bool *found;    /* for each tensor of the selection: whether the source still has it */
  bool unsettled; /* the source has a new frozen parameter, and unfreezing that would not count as a change */
} comparison;

static bool passes_filters(const selection_source *source, const tensor_visit *tensor) {
  for (size_t i = 0; i < source->filter_count; i++)
    if (!selection_chooses(&source->filters[i], tensor)) return false;
  return true;
}

static sn_status compare_tensor(comparison *c, const tensor_visit *tensor) {
  bool known = false;
  for (size_t tried = 0, count = c->selection->tensor_count; tried < count && !known; tried++) {
    size_t i = c->next++ % count;
    if (sn_same_variable(c->selection->tensors[i].variable, tensor->variable)) c->found[i] = known = true;
  }
  if (known || !passes_filters(c->selection->source, tensor)) return SN_OK;
  c->unsettled = true;
  if (!sn_requires_grad(tensor->variable)) return SN_OK;
  return sn_fail(SN_ERROR_ARGUMENT,
                 "%s: the model has a new parameter \"%s\", as after a layer is replaced or LoRA is added; change the "
                 "model first, and then make its optimizer, average or selection",
                 c->call, tensor->path);
}

static sn_status compare_tree(comparison *c, const source_part *root) {
  module_walk walk;
  sn_status status = module_walk_begin(root->module, c->call, &walk);
  for (size_t i = 0; status == SN_OK && i < walk.tensor_count; i++) {
    tensor_visit tensor = walk.tensors[i];
    tensor.path = name_join(root->path, tensor.path);
    status = tensor.path ? compare_tensor(c, &tensor) : SN_ERROR_MEMORY;
    free(tensor.path);
  }
  module_walk_end(&walk);
  return status;
}

/* If the source has been released, its parts that live on elsewhere are still compared. */
static sn_status compare_with_source(comparison *c) {
  const selection_source *source = c->selection->source;
  sn_status status = SN_OK;
  bool whole = sn_handle_is_live(source->parts[0].module);
  for (size_t i = 0; status == SN_OK && i < (whole ? 1 : source->part_count); i++) {
    const source_part *part = &source->parts[i];
    if (sn_handle_is_live(part->module) && (whole || !sn_handle_is_live(source->parts[part->parent].module)))
      status = compare_tree(c, part);
  }
  for (size_t i = 0; whole && status == SN_OK && i < c->selection->tensor_count; i++) {
    const module_tensor *tensor = &c->selection->tensors[i];
    if (!c->found[i] && sn_requires_grad(tensor->variable))
      status = sn_fail(SN_ERROR_ARGUMENT,
                       "%s: the model no longer has the parameter \"%s\", as after a layer is replaced, quantized or "
                       "merged; change the model first, and then make its optimizer, average or selection",
                       c->call, tensor->name);
  }
  return status;
}

static sn_status catch_up(const module_body *selection, const char *call) {
  selection_source *source = selection->source;
  uint64_t changes = atomic_load(&module_changes);
  if (source->changes == changes) return SN_OK;
  comparison c = {selection, call, .found = nn_allocate(selection->tensor_count, sizeof(bool))};
  sn_status status = c.found ? compare_with_source(&c) : SN_ERROR_MEMORY;
  free(c.found);
  if (status != SN_OK) return status;
  for (source_part *part = source->parts; part < source->parts + source->part_count; part++) {
    uint64_t loads = sn_handle_is_live(part->module) ? module_of(part->module)->loads : part->loads;
    source->loaded |= loads != part->loads;
    part->loads = loads;
  }
  if (!c.unsettled) source->changes = changes;
  return SN_OK;
}

sn_status sn_module_check_source(const sn_module *selection, const char *call, bool *loaded) {
  if (loaded) *loaded = false;
  const module_object *self = sn_handle_object(MODULE_HANDLE, selection, call);
  if (!self) return SN_ERROR_ARGUMENT;
  selection_source *source = self->body.source;
  sn_status status = source ? catch_up(&self->body, call) : SN_OK;
  if (status != SN_OK || !source || !loaded) return status;
  *loaded = source->loaded;
  source->loaded = false;
  return SN_OK;
}
