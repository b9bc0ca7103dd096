/* Importing a recipe node: its composition is recorded on stand-ins for the inputs, traced, and imported in its place.
 */
#include "graph/recipe.h"
#include "graph/scope.h"
#include "plan/import.h"

typedef struct {
  const node *stand_ins[RECIPE_MAX_INPUTS]; /* in the order of the node's inputs */
  trace walked;
  traced *nodes;
  placed *places;
  turn *turns;
} expansion;

/* In the innermost scope. */
static sn_tensor *compose(const planner *p, const traced *entry, expansion *parts) {
  recipe how;
  memcpy(&how, entry->words, sizeof how);
  sn_tensor *inputs[RECIPE_MAX_INPUTS] = {0};
  for (int i = 0, used = 0; i < RECIPE_MAX_INPUTS; i++) {
    if (!(how.present >> i & 1U)) continue;
    const traced *input = &p->nodes[entry->inputs[used]];
    inputs[i] = tensor_adopt(node_new(p->request->device, PRIM_SCALAR, &input->shape, input->dtype, NULL, 0, 0), NULL);
    if (tensor_failed(inputs[i])) return inputs[i];
    parts->stand_ins[used++] = tensor_body(inputs[i])->value;
  }
  return how.compose(inputs, how.settings);
}

static sn_status take_apart(node *result, expansion *parts) {
  TRY(trace_take(&parts->walked, &(trace_root){result, false}, 1, 0, NULL));
  size_t count = parts->walked.nodes.count;
  parts->nodes = allocate(count, sizeof *parts->nodes);
  parts->places = allocate(count, sizeof *parts->places);
  parts->turns = allocate(count, sizeof *parts->turns);
  if (!parts->nodes || !parts->places || !parts->turns) return SN_ERROR_MEMORY;
  const int64_t *cursor = parts->walked.words.at + 1;
  for (size_t i = 0; i < count; i++) {
    parts->nodes[i] = trace_decode(&cursor);
    parts->turns[i] = (turn){.serial = parts->walked.nodes.at[i]->serial, .number = (int)i};
  }
  sort_turns(parts->turns, count);
  return SN_OK;
}

static bool is_allowed(primitive kind) {
  return kind == PRIM_CONSTANT || kind == PRIM_IOTA || kind == PRIM_ELEMENTWISE || kind == PRIM_VIEW ||
         kind == PRIM_REDUCE;
}

/* The planner's nodes and places are those of the expansion by now; `outer` are the places that it had. */
static sn_status import_parts(planner *p, const traced *entry, const placed *outer, const expansion *parts,
                              const demand *wanted) {
  int count = (int)parts->walked.nodes.count;
  for (const turn *next = parts->turns; next < parts->turns + count; next++) {
    int number = next->number, input = 0;
    while (input < entry->input_count && parts->stand_ins[input] != parts->walked.nodes.at[number]) input++;
    if (input < entry->input_count) {
      p->places[number] = outer[entry->inputs[input]];
      p->places[number].result = NONE;
      continue;
    }
    if (!is_allowed(p->nodes[number].primitive))
      return fail(SN_ERROR_UNSUPPORTED, "a recipe cannot hold a %s", primitive_names[p->nodes[number].primitive]);
    TRY(import_node(p, number, number == count - 1 ? wanted : &(demand){0}));
  }
  return SN_OK;
}

sn_status import_recipe(planner *p, int number, const demand *wanted) {
  traced *nodes = p->nodes;
  placed *places = p->places;
  expansion parts = {0};
  sn_scope local;
  scope_open(&local);
  local.settings = (scope_settings){.autocast = SN_F32};
  sn_tensor *result = compose(p, &nodes[number], &parts);
  sn_status status = tensor_check("recipe", "result", result);
  if (status == SN_OK) status = take_apart(tensor_body(result)->value, &parts);
  if (status == SN_OK) {
    p->nodes = parts.nodes;
    p->places = parts.places;
    status = import_parts(p, &nodes[number], places, &parts, wanted);
    p->nodes = nodes;
    p->places = places;
  }
  if (status == SN_OK) places[number] = parts.places[parts.walked.nodes.count - 1];
  scope_close(&local, NULL);
  trace_free(&parts.walked);
  free(parts.nodes);
  free(parts.places);
  free(parts.turns);
  return status;
}
