/* Random functions give the same outputs, assigns and gradients compiled as called plainly. SINTER_TEST_PROGRAMS and
 * SINTER_TEST_SEED choose them. */
#include "random_program.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ARGUMENT, VARIABLE_ARGUMENT, CAPTURED_VARIABLE, SOURCES, OUTPUTS = 2, ROUNDS = 3 };

typedef struct {
  random_program code;
  random_value sources[SOURCES];
} random_function;

static random_run run_at(const random_program *code, int step) {
  return (random_run){.code = code, .structure = code->steps[step], .numbers = ~code->steps[step]};
}

static sn_status apply(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *context) {
  const random_function *function = context;
  random_run run = run_at(&function->code, 1);
  memcpy(run.slots, function->sources, sizeof function->sources);
  for (size_t i = 0; i < count; i++) run.slots[i].tensor = inputs[i];
  for (int step = 0; step < function->code.step_count / 3; step++) {
    random_value made = random_op(&run);
    run.newest = SOURCES + step % (RANDOM_SLOTS - SOURCES);
    run.slots[run.newest] = made;
  }
  for (int i = 0; i < OUTPUTS; i++) outputs[i] = sn_cast(random_operand(&run).tensor, SN_F32);
  for (int i = VARIABLE_ARGUMENT; i < SOURCES; i++) {
    random_value next = random_tamed(&run, random_successor(&run, run.slots[i]));
    if (next.agrees != SAME_BITS || !random_below(&run.structure, 3)) continue;
    sn_status status = sn_assign(run.slots[i].tensor, next.tensor);
    if (status != SN_OK) return status;
  }
  return SN_OK;
}

/* The outputs of each round, then each source and its gradient. */
static void run_rounds(uint64_t seed, bool compiles, sn_tensor **results) {
  random_function function = {.code = random_program_from_seed(seed)};
  function.code.specials = false;
  random_run run = run_at(&function.code, 0);
  for (int i = 0; i < SOURCES; i++) {
    function.sources[i] = random_data(&run, i ? SN_DIMS(i + 1, 4) : SN_DIMS(2, 3, 4), SN_F32);
    function.sources[i].tensor = sn_variable(function.sources[i].tensor);
    function.sources[i].whole = false;
  }
  sn_compiled *compiled = sn_compile(apply, OUTPUTS, &function, NULL);
  for (int round = 0; round < ROUNDS; round++, results += OUTPUTS) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *inputs[] = {sn_flip(function.sources[ARGUMENT].tensor, SN_DIMS(round)),
                           function.sources[VARIABLE_ARGUMENT].tensor};
    sn_manual_seed(seed + (uint64_t)round);
    assert_ok(compiles ? sn_compiled_call(compiled, inputs, 2, results) : apply(inputs, 2, results, &function));
    sn_tensor *loss = sn_add(sn_sum(sn_sin(results[0]), SN_ALL_AXES, false), sn_sum(results[1], SN_ALL_AXES, false));
    if (sn_requires_grad(loss)) assert_ok(sn_backward(loss));
    for (int i = 0; i < OUTPUTS; i++) results[i] = sn_keep(sn_detach(results[i]));
    sn_scope_end(scope);
  }
  assert_int_equal(sn_compiled_trace_count(compiled), compiles);
  sn_compiled_release(compiled);
  for (int i = 0; i < SOURCES; i++) {
    *results++ = sn_keep(sn_detach(function.sources[i].tensor));
    *results++ = sn_keep(sn_grad(function.sources[i].tensor));
  }
}

TEST(compiled_and_plain_calls_agree) {
  const char *count_text = getenv("SINTER_TEST_PROGRAMS"), *seed_text = getenv("SINTER_TEST_SEED");
  uint64_t count = count_text ? strtoull(count_text, NULL, 10) : strcmp(sn_device_name(test_device()), "cpu") ? 5 : 500;
  uint64_t first = seed_text ? strtoull(seed_text, NULL, 10) : 1;
  for (uint64_t seed = first; seed < first + count; seed++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *plain[ROUNDS * OUTPUTS + 2 * SOURCES], *compiled[ROUNDS * OUTPUTS + 2 * SOURCES];
    if (count_text) print_message("SINTER_TEST_SEED=%" PRIu64 "\n", seed);
    run_rounds(seed, false, plain);
    run_rounds(seed, true, compiled);
    for (int i = 0; i < ROUNDS * OUTPUTS + 2 * SOURCES; i++) {
      assert_close(compiled[i], plain[i], 1e-3);
      sn_release(plain[i]);
      sn_release(compiled[i]);
    }
    sn_scope_end(scope);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(compiled_and_plain_calls_agree)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
