/* Runs a random program op by op and then fused, and compares what the two runs read. The steps here are those that
 * make no new value: reads, assigns, backward passes, scopes and ownership. */
#include "random_program.h"

#include "base/dtype.h"
#include "base/memory.h"
#include "base/shape.h"

#include <inttypes.h>
#include <math.h>

/* What the first run read, which the second goes through in the same order. */
struct random_readings {
  ARRAY(void *) list;
  size_t next;
};

int64_t random_below(uint64_t *state, int64_t count) {
  uint64_t x = *state += 0x9e3779b97f4a7c15U; /* SplitMix64 */
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
  x = (x ^ x >> 27) * 0x94d049bb133111ebU;
  return (int64_t)((x ^ x >> 31) % (uint64_t)max_i64(count, 1));
}

static int64_t draw(random_run *run, int64_t count) { return random_below(&run->structure, count); }

random_program random_program_from_seed(uint64_t seed) {
  random_program code = {.rounds = 7};
  code.step_count = 4 + (int)random_below(&seed, RANDOM_MAX_STEPS - 3);
  code.carries = !random_below(&seed, 3);
  code.tidy = random_below(&seed, 3);
  code.specials = !random_below(&seed, 6);
  code.max_elements = random_below(&seed, 60)  ? random_below(&seed, 4) ? 200 : 2500
                      : random_below(&seed, 4) ? 70000
                                               : 270000;
  /* A short program keeps its skeleton through many shapes, so its structures' guards have much to decide. */
  if ((code.crowded = random_below(&seed, 3))) {
    code.step_count = 1 + code.step_count % 3;
    code.rounds = 24;
    code.max_elements = 2500;
  }
  for (int i = 0; i < code.step_count; i++) code.steps[i] = (uint64_t)random_below(&seed, INT64_MAX);
  return code;
}

void random_log(const random_run *run, const char *format, ...) {
  if (!run->log) return;
  va_list arguments;
  va_start(arguments, format);
  (void)fprintf(run->log, "%*s", 2 * run->depth + 2, "");
  (void)vfprintf(run->log, format, arguments);
  (void)fputc('\n', run->log);
  va_end(arguments);
}

static bool succeeded(random_run *run, sn_status status) {
  if (status == SN_OK) return true;
  random_log(run, "ERROR: %s", sn_last_error());
  run->failed = true;
  return false;
}

static void compare(random_run *run, random_value x, const char *fused, const char *eager) {
  sn_dtype dtype = sn_dtype_of(x.tensor);
  size_t count = (size_t)sn_element_count(x.tensor), size = dtype_size(dtype);
  if (memcmp(fused, eager, count * size) == 0) return;
  double largest = 0;
  for (size_t i = 0; i < count; i++)
    if (isfinite(host_element(eager, dtype, i))) largest = fmax(largest, fabs(host_element(eager, dtype, i)));
  for (size_t i = 0; i < count && !run->failed; i++) {
    double a = host_element(fused, dtype, i), b = host_element(eager, dtype, i);
    if (memcmp(fused + i * size, eager + i * size, size) == 0 || (isnan(a) && isnan(b))) continue;
    if (x.agrees != SAME_BITS && a == b) continue;
    if (x.agrees == CLOSE && fabs(a - b) <= 1e-3 * (1 + largest)) continue;
    random_log(run, "DIFFERENT: t%d[%zu] is %.17g fused and %.17g op by op", x.name, i, a, b);
    run->failed = true;
  }
}

static void read_value(random_run *run, random_value x) {
  random_log(run, "read(t%d)", x.name);
  size_t count = (size_t)sn_element_count(x.tensor);
  void *bytes = calloc(count + 1, sizeof(scalar));
  assert_non_null(bytes);
  bool good = succeeded(run, sn_read(x.tensor, bytes, count, sn_dtype_of(x.tensor)));
  struct random_readings *readings = run->readings;
  if (readings->next++ == readings->list.count) {
    assert_true(array_push(&readings->list, bytes));
    return;
  }
  if (good) compare(run, x, bytes, readings->list.at[readings->next - 1]);
  free(bytes);
}

static random_value *slot_of(random_run *run, const sn_tensor *tensor) {
  for (int i = 0; i < RANDOM_SLOTS; i++)
    if (run->slots[i].tensor == tensor) return &run->slots[i];
  return NULL;
}

static void drop(random_run *run, random_value *slot, bool early) {
  if (slot->tensor && (early || slot->depth == RANDOM_KEPT)) {
    random_log(run, "release(t%d)", slot->name);
    sn_release(slot->tensor);
  }
  *slot = (random_value){0};
}

static random_value *store(random_run *run, random_value x) {
  succeeded(run, sn_check(x.tensor));
  random_value *slot = slot_of(run, x.tensor);
  if (slot) return slot;
  run->newest = (int)draw(run, RANDOM_SLOTS);
  slot = &run->slots[run->newest];
  drop(run, slot, draw(run, 2));
  *slot = x;
  return slot;
}

static random_value *stored_operand(random_run *run) { return store(run, random_operand(run)); }

/* A handle in a scope may yet be read, so storage is reused only once the scope of an op's temporaries has ended. */
static void step_op(random_run *run) {
  sn_scope *scope = run->code->tidy ? sn_scope_begin() : NULL;
  random_value x = random_op(run);
  if (scope) sn_scope_return(scope, x.tensor);
  store(run, x);
}

static void step_read(random_run *run) { read_value(run, random_operand(run)); }
static void step_release(random_run *run) { drop(run, &run->slots[draw(run, RANDOM_SLOTS)], true); }

static void step_keep(random_run *run) {
  random_value *x = stored_operand(run);
  if (x->depth == RANDOM_KEPT) return;
  random_log(run, "keep(t%d)", x->name);
  sn_keep(x->tensor);
  x->depth = RANDOM_KEPT;
}

static void step_eval(random_run *run) {
  sn_tensor *chosen[RANDOM_SLOTS];
  size_t count = 0;
  char names[RANDOM_SLOTS * 16] = "";
  bool all = draw(run, 3);
  for (int i = 0; i < RANDOM_SLOTS; i++) {
    if (!run->slots[i].tensor || (!all && draw(run, 2))) continue;
    chosen[count++] = run->slots[i].tensor;
    (void)snprintf(names + strlen(names), sizeof names - strlen(names), " t%d", run->slots[i].name);
  }
  if (!count) return;
  random_log(run, "eval%s", names);
  succeeded(run, sn_eval(chosen, count));
}

static void step_variable(random_run *run) {
  random_value x = random_operand(run);
  sn_dtype dtype = sn_dtype_of(x.tensor);
  bool learns = (dtype == SN_F32 || dtype == SN_F64) && draw(run, 6);
  x.spent = false;
  sn_tensor *leaf = learns ? sn_variable(x.tensor) : sn_state(x.tensor);
  store(run, random_derive(run, x, leaf, "%s(t%d)", learns ? "variable" : "state", x.name));
}

static void assign(random_run *run, random_value *target, random_value value) {
  bool as_step = sn_is_variable(target->tensor) && draw(run, 2);
  random_log(run, "%s(t%d, t%d)", as_step ? "apply_step" : "assign", target->name, value.name);
  succeeded(run, as_step ? sn_apply_step(&target->tensor, &value.tensor, 1) : sn_assign(target->tensor, value.tensor));
  target->agrees = value.agrees;
  target->bound = value.bound;
  target->whole = value.whole;
  target->spent = false;
}

/* The new value often comes from the old one, which is when storage may be reused. */
static void step_assign(random_run *run) {
  random_value *target = stored_operand(run);
  run->newest = (int)(target - run->slots);
  sn_dims shape = sn_shape(target->tensor);
  random_value value = random_op(run);
  sn_dims given = sn_shape(value.tensor);
  if (!shape_equal(&given, &shape) || sn_dtype_of(value.tensor) != sn_dtype_of(target->tensor))
    value = random_fitted(run, shape, sn_dtype_of(target->tensor), false);
  assign(run, target, value);
}

/* As an optimizer or a cache does: stored values get new ones made from themselves, and other values read the old. */
static void step_update(random_run *run) {
  random_value *targets[2] = {stored_operand(run), &run->slots[draw(run, RANDOM_SLOTS)]};
  if (draw(run, 4)) step_eval(run);
  sn_scope *scope = sn_scope_begin();
  random_value values[2], reader = {0};
  int count = targets[1]->tensor && targets[1] != targets[0] && draw(run, 2) ? 2 : 1;
  for (int i = 0; i < count; i++) values[i] = random_successor(run, *targets[i]);
  if (draw(run, 2)) reader = random_successor(run, draw(run, 2) ? *targets[0] : values[0]);
  if (reader.tensor && draw(run, 2)) reader = random_combined(run, reader, *targets[0]);
  if (count == 2 && values[1].tensor == targets[0]->tensor) count = 1; /* that handle is about to change */
  for (int i = 0; i < count; i++) assign(run, targets[i], values[i]);
  sn_scope_return(scope, reader.tensor);
  if (reader.tensor) store(run, reader);
  if (draw(run, 4)) step_eval(run);
}

static void use_gradient(random_run *run, random_value *variable, sn_tensor *tensor) {
  random_value unknown = {.agrees = CLOSE, .bound = INFINITY, .spent = true};
  random_value gradient = random_derive(run, unknown, tensor, "the gradient of t%d", variable->name);
  int64_t use = draw(run, 4);
  if (use == 0) read_value(run, gradient);
  if (use == 1 || use == 2) {
    gradient = random_tamed(run, gradient);
    unknown.bound = variable->bound + 1;
    sn_tensor *stepped = sn_sub(variable->tensor, gradient.tensor);
    unknown = random_derive(run, unknown, stepped, "sub(t%d, t%d)", variable->name, gradient.name);
    assign(run, variable, random_tamed(run, unknown));
  }
  if (draw(run, 4)) {
    random_log(run, "zero_grad(t%d)", variable->name);
    succeeded(run, sn_zero_grad(variable->tensor));
  }
}

static void step_backward(random_run *run) {
  random_value x = random_operand(run);
  for (int attempt = 0; attempt < 4 && (x.spent || !sn_requires_grad(x.tensor)); attempt++) x = random_operand(run);
  if (x.spent || !sn_requires_grad(x.tensor)) return;
  random_value weights = random_data(run, sn_shape(x.tensor), sn_dtype_of(x.tensor));
  sn_tensor *loss = sn_sum(sn_mul(x.tensor, weights.tensor), SN_ALL_AXES, false);
  random_log(run, "backward(sum(t%d * t%d))", x.name, weights.name);
  if (!succeeded(run, sn_backward(loss))) return;
  for (random_value *slot = run->slots; slot < run->slots + RANDOM_SLOTS; slot++) {
    if (!slot->tensor) continue;
    if (!sn_is_variable(slot->tensor))
      slot->spent |= sn_requires_grad(slot->tensor);
    else if (sn_has_grad(slot->tensor))
      use_gradient(run, slot, sn_grad(slot->tensor));
  }
}

static void end_scope(random_run *run, random_value *result) {
  sn_scope_return(run->scopes[run->depth], result ? result->tensor : NULL);
  if (result && result->depth == run->depth) result->depth--;
  for (int i = 0; i < RANDOM_SLOTS; i++)
    if (run->slots[i].depth == run->depth) run->slots[i] = (random_value){0};
  run->depth--;
  random_log(run, result ? "} returns t%d" : "}", result ? result->name : 0);
}

static void step_scope(random_run *run) {
  if (run->depth + 1 == RANDOM_MAX_DEPTH || (run->depth && draw(run, 3))) {
    end_scope(run, stored_operand(run));
    return;
  }
  random_log(run, "{");
  run->scopes[++run->depth] = sn_scope_begin();
}

static void run_round(random_run *run, int round) {
  static void (*const others[])(random_run *) = {
      step_read,     step_release, step_keep,   step_keep,   step_eval,     step_variable, step_variable,
      step_variable, step_assign,  step_assign, step_assign, step_backward, step_backward, step_backward,
      step_scope,    step_scope,   step_update, step_update, step_update,   step_update};
  /* A plan is run again, then serves for other sizes, and is run again with those. */
  static const uint64_t shapes[] = {0, 0, 1, 2, 3, 3, 0};
  run->resizing = (run->code->crowded ? (uint64_t)round + 1 : shapes[round]) * run->code->steps[0];
  random_log(run, "round %d", round + 1);
  run->scopes[0] = sn_scope_begin();
  run->newest = 0;
  for (int i = 0; i < run->code->step_count && !run->failed; i++) {
    run->structure = run->code->steps[i];
    run->numbers = ~run->code->steps[i] * (uint64_t)(2 * round + 3);
    (draw(run, 3) ? step_op : others[draw(run, COUNT_OF(others))])(run);
  }
  /* Half the values are read, since what is never read must not matter either. */
  bool is_last = round + 1 == run->code->rounds;
  run->structure = run->code->steps[0];
  for (int i = 0; i < RANDOM_SLOTS && !run->failed; i++) {
    random_value x = run->slots[(run->newest + i) % RANDOM_SLOTS];
    if (x.tensor && (i == 0 || (is_last && run->code->carries) || draw(run, 2))) read_value(run, x);
  }
  /* A round can multiply a rounding error, so a value that has one does not go round for ever. */
  bool renews = (round + 1) % (int)COUNT_OF(shapes) == 0;
  for (random_value *slot = run->slots; slot < run->slots + RANDOM_SLOTS; slot++)
    if (is_last || run->failed || !run->code->carries || slot->depth != RANDOM_KEPT ||
        (renews && slot->agrees == CLOSE))
      drop(run, slot, false);
  sn_scope_end(run->scopes[0]);
  run->depth = 0;
}

static bool run_program(const random_program *code, bool eager, struct random_readings *readings, FILE *log) {
  random_run run = {.code = code, .readings = readings, .log = log};
  readings->next = 0;
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_eager(scope, eager);
  for (int round = 0; round < code->rounds && !run.failed; round++) run_round(&run, round);
  sn_scope_end(scope);
  succeeded(&run, sn_synchronize(test_device()));
  return !run.failed;
}

bool random_program_agrees(const random_program *code, FILE *log) {
  struct random_readings readings = {0};
  bool agrees = run_program(code, true, &readings, NULL);
  if (agrees)
    agrees = run_program(code, false, &readings, log);
  else if (log && fputs("  It fails op by op:\n", log) >= 0)
    run_program(code, true, &readings, log);
  for (size_t i = 0; i < readings.list.count; i++) free(readings.list.at[i]);
  free(readings.list.at);
  return agrees;
}
