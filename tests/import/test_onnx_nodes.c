/* ONNX's own node tests and variants of them, from the files that onnx_cases.py writes. A case passes if its outputs
 * have the expected shapes and dtypes, and values within its tolerances. Every case must pass, but for those that are
 * listed here. */
#include "graph/call.h"
#include "support/scratch.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_PORTS = 16, NAME_SIZE = 160 };
enum { COMMON, OTHER, VARIANT, GROUP_COUNT };

typedef enum { PASSED, DRAWN, REFUSED, FAILED, WRONG, OUTCOME_COUNT } outcome;
static const char *const OUTCOMES[] = {"passed", "drew random numbers", "refused", "failed", "wrong"};

/* docs/onnx-ops.md has the same list. */
static const char *const REFUSED_CASES[] = {"adagrad*",
                                            "adam*",
                                            "momentum*",
                                            "nesterov_momentum",
                                            "ai_onnx_ml_*",
                                            "image_decoder_*",
                                            "tfidfvectorizer_*",
                                            "roialign_mode_max",
                                            "scan_sum",
                                            "dequantizepacked_*",
                                            "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
                                            NULL};
/* The same, but their forms that are expanded into other ops pass. */
static const char *const REFUSED_FUNCTIONS[] = {"flexattention*", "pack_*", "unpack_*", NULL};
/* Only their shapes and dtypes can be compared. */
static const char *const DRAWN_CASES[] = {
    "bernoulli*", "variant_draws_*", "training_dropout", "training_dropout_mask", "training_dropout_default*", NULL};

/* These expect 1.9e-7 where the true value is 0, so only a transform that rounds as NumPy's and the CPU's do passes. */
static const char *const CPU_CASES[] = {"dft_inverse*", NULL};

/* The variants whose gradients are not checked, since they round. */
static const char *const STEPPED_CASES[] = {"*_integer_products_*", "*_Q[GL]*", "*_DynamicQuantize*",
                                            "*_MatMulIntegerToFloat", NULL};

typedef struct {
  char name[NAME_SIZE];
  long group;
  double relative, absolute;
  char detail[MODEL_MESSAGE_SIZE]; /* why it did not pass */
} node_case;

static bool is_listed(const char *name, const char *const *patterns) {
  while (*patterns && fnmatch(*patterns, name, 0) != 0) patterns++;
  return *patterns != NULL;
}

static outcome expected_outcome(const char *name) {
  if (is_listed(name, DRAWN_CASES)) return DRAWN;
  bool expanded = strstr(name, "_expanded") != NULL;
  return is_listed(name, REFUSED_CASES) || (is_listed(name, REFUSED_FUNCTIONS) && !expanded) ? REFUSED : PASSED;
}

static const char *case_file(const char *name, const char *extension) {
  static char path[4096];
  snprintf(path, sizeof path, "%s/%s%s", test_built_file("tests/onnx_cases"), name, extension);
  return path;
}

static outcome outcome_of_error(node_case *c) {
  snprintf(c->detail, sizeof c->detail, "%s", sn_last_error());
  return sn_last_status() == SN_ERROR_UNSUPPORTED ? REFUSED : FAILED;
}

/* Retained. */
static import_value stored_value(const sn_dict *data, const char *kind, size_t index) {
  char name[64];
  snprintf(name, sizeof name, "%s%zu", kind, index);
  const char *length = sn_dict_metadata(data, name);
  if (!length) return sn_dict_has(data, name) ? value_retain(value_of_tensor(sn_dict_get(data, name))) : value_none();
  import_value list = value_new_list(strtoul(length, NULL, 10));
  for (size_t i = 0; i < value_count(&list); i++) {
    snprintf(name, sizeof name, "%s%zu.%zu", kind, index, i);
    list.block->items[i] = value_retain(value_of_tensor(sn_dict_get(data, name)));
  }
  return list;
}

/* As ONNX's runner, which allows bf16 two units in the last place. */
static bool is_close(const node_case *c, sn_dtype dtype, double got, double expected) {
  if (!isfinite(expected)) return isnan(expected) ? isnan(got) : got == expected;
  double relative = dtype == SN_BF16 ? fmax(c->relative, 0x1p-6) : c->relative;
  return fabs(got - expected) <= c->absolute + relative * fabs(expected);
}

/* Integers must be exact. */
static outcome compare_elements(node_case *c, sn_tensor *got, sn_tensor *expected) {
  sn_dtype dtype = sn_dtype_of(expected);
  bool exact = dtype == SN_BOOL || sn_dtype_is_integer(dtype);
  size_t count = (size_t)sn_element_count(expected);
  host_number *a = calloc(2 * count + 1, sizeof *a), *b = a + count;
  assert_non_null(a);
  assert_ok(sn_read(expected, b, count, exact ? SN_I64 : SN_F64));
  outcome result = sn_read(got, a, count, exact ? SN_I64 : SN_F64) == SN_OK ? PASSED : outcome_of_error(c);
  if (result == PASSED && is_listed(c->name, DRAWN_CASES)) result = DRAWN;
  for (size_t i = 0; result == PASSED && i < count; i++) {
    if (exact ? a[i].integer == b[i].integer : is_close(c, dtype, a[i].real, b[i].real)) continue;
    snprintf(c->detail, sizeof c->detail, "element %zu of %zu %s is %.9g, not %.9g", i, count, sn_dtype_name(dtype),
             exact ? (double)a[i].integer : a[i].real, exact ? (double)b[i].integer : b[i].real);
    result = WRONG;
  }
  free(a);
  return result;
}

static outcome compare_tensors(node_case *c, const import_value *value, sn_tensor *expected) {
  sn_tensor *got = value_to_tensor(value, test_device(), value_dtype(value));
  if (sn_check(got) != SN_OK) return outcome_of_error(c);
  bool alike = sn_dtype_of(got) == sn_dtype_of(expected) && sn_rank(got) == sn_rank(expected);
  for (int axis = 0; alike && axis < sn_rank(got); axis++) alike = sn_size(got, axis) == sn_size(expected, axis);
  if (alike) return compare_elements(c, got, expected);
  snprintf(c->detail, sizeof c->detail,
           "%s of rank %d with %lld elements has another shape or dtype than %s of rank %d with %lld",
           sn_dtype_name(sn_dtype_of(got)), sn_rank(got), (long long)sn_element_count(got),
           sn_dtype_name(sn_dtype_of(expected)), sn_rank(expected), (long long)sn_element_count(expected));
  return WRONG;
}

static outcome worse(outcome a, outcome b) { return a > b ? a : b; }

static outcome compare(node_case *c, const import_value *got, const import_value *expected) {
  if (expected->kind == VALUE_TENSOR) return compare_tensors(c, got, expected->tensor);
  if (got->kind != expected->kind || value_count(got) != value_count(expected)) {
    snprintf(c->detail, sizeof c->detail, "an output is %s of %zu", value_kind_name(got->kind), value_count(got));
    return WRONG;
  }
  outcome result = PASSED;
  for (size_t i = 0; i < value_count(got); i++)
    result = worse(result, compare_tensors(c, &got->block->items[i], expected->block->items[i].tensor));
  return result;
}

/* The sum of the float outputs under fixed weights, when each float input has moved by `step` in a fixed direction. */
static sn_tensor *moved_result(const import_model *model, const import_value *inputs, sn_tensor *step) {
  import_value moved[MOST_PORTS], outputs[MOST_PORTS];
  sn_manual_seed(1);
  for (size_t i = 0; i < model->main->input_count; i++) {
    sn_tensor *x = inputs[i].tensor;
    if (sn_dtype_is_float(sn_dtype_of(x)))
      x = sn_add(sn_cast(x, SN_F64), sn_mul(step, sn_normal(test_device(), sn_shape(x), 0, 1, SN_F64, NULL)));
    moved[i] = value_of_tensor(sn_share(x));
  }
  if (model_run(model, moved, outputs) != SN_OK) return sn_last_error_tensor();
  sn_tensor *sum = sn_zeros_like(step);
  for (size_t i = 0; i < model->main->output_count; i++) {
    sn_tensor *y = outputs[i].tensor;
    if (sn_dtype_is_float(sn_dtype_of(y)))
      sum = sn_add(sum, total(sn_mul(y, sn_normal(test_device(), sn_shape(y), 0, 1, SN_F64, NULL))));
    value_release(&outputs[i]);
  }
  return sum;
}

/* The derivative along that direction against a central difference, in f64. */
static outcome check_gradient(node_case *c, const import_model *model, const import_value *inputs) {
  const double small = 1e-7;
  sn_tensor *step = sn_variable(sn_zeros(test_device(), SN_SCALAR, SN_F64));
  sn_tensor *rise = sn_sub(moved_result(model, inputs, sn_full_like(step, small)),
                           moved_result(model, inputs, sn_full_like(step, -small)));
  double derivative, difference;
  if (sn_item(sn_derivative(moved_result(model, inputs, step), step), &derivative) != SN_OK ||
      sn_item(rise, &difference) != SN_OK)
    return outcome_of_error(c);
  difference /= 2 * small;
  snprintf(c->detail, sizeof c->detail, "the derivative is %.9g, but the difference gives %.9g", derivative,
           difference);
  return fabs(derivative - difference) <= 1e-5 * (1 + fabs(difference)) ? PASSED : WRONG;
}

static bool is_on_cpu(void) { return strcmp(sn_device_name(test_device()), "cpu") == 0; }

static outcome run_model(node_case *c, const import_model *model, const sn_dict *data) {
  import_value inputs[MOST_PORTS], outputs[MOST_PORTS];
  size_t input_count = model->main->input_count, output_count = model->main->output_count;
  assert_true(input_count <= MOST_PORTS && output_count >= 1 && output_count <= MOST_PORTS);
  for (size_t i = 0; i < input_count; i++) inputs[i] = stored_value(data, "in", i);
  outcome result = model_run(model, inputs, outputs) == SN_OK ? PASSED : outcome_of_error(c);
  for (size_t i = 0; i < output_count && result <= DRAWN; i++) {
    import_value expected = stored_value(data, "out", i);
    result = worse(result, compare(c, &outputs[i], &expected));
    value_release(&expected);
  }
  if (result == PASSED && c->group == VARIANT && is_on_cpu() && !is_listed(c->name, STEPPED_CASES))
    result = check_gradient(c, model, inputs);
  for (size_t i = 0; i < input_count; i++) value_release(&inputs[i]);
  for (size_t i = 0; i < output_count; i++) value_release(&outputs[i]);
  return result;
}

static outcome run_case(node_case *c) {
  sn_scope *scope = sn_scope_begin();
  sn_module *module = sn_import(test_device(), case_file(c->name, ".onnx"), NULL);
  sn_dict *data = module ? sn_load_safetensors(test_device(), case_file(c->name, ".safetensors")) : NULL;
  outcome result = data ? run_model(c, model_of(module, "test"), data) : outcome_of_error(c);
  sn_dict_release(data);
  sn_module_release(module);
  sn_scope_end(scope);
  return result;
}

static bool read_case(FILE *list, node_case *c) {
  char line[2 * NAME_SIZE], *rest;
  if (!fgets(line, sizeof line, list)) return false;
  int length = (int)strcspn(line, " ");
  snprintf(c->name, sizeof c->name, "%.*s", length, line);
  c->group = strtol(line + length, &rest, 10);
  c->relative = strtod(rest, &rest);
  c->absolute = strtod(rest, NULL);
  c->detail[0] = 0;
  return true;
}

static void require_cases(void) {
  require_library("Jansson");
  if (access(case_file("cases", ""), R_OK) == 0 || getenv("SINTER_TEST_REQUIRE_ONNX")) return;
  print_message("skipped: the cases have not been made; run `scripts/setup.sh onnx` and build again\n");
  skip();
}

/* Another device may refuse more, such as f64. */
TEST(the_cases_have_the_outcomes_that_are_listed) {
  require_cases();
  FILE *list = fopen(case_file("cases", ""), "r");
  assert_non_null(list);
  const char *filter = getenv("SINTER_TEST_FILTER");
  bool on_cpu = is_on_cpu();
  int counts[GROUP_COUNT][OUTCOME_COUNT] = {{0}}, surprises = 0;
  node_case c;
  for (long number = 0; read_case(list, &c); number++) {
    if (!test_in_shard(number) || (filter && fnmatch(filter, c.name, 0) != 0)) continue;
    if (!on_cpu && is_listed(c.name, CPU_CASES)) continue;
    outcome result = run_case(&c);
    assert_in_range(c.group, 0, GROUP_COUNT - 1);
    counts[c.group][result]++;
    if (result == expected_outcome(c.name) || (result == REFUSED && !on_cpu)) continue;
    print_error("%s: %s: %s\n", c.name, OUTCOMES[result], c.detail);
    surprises++;
  }
  fclose(list);
  for (int i = 0; i < OUTCOME_COUNT; i++)
    print_message("%s: %d node tests in common dtypes, %d others, %d variants\n", OUTCOMES[i], counts[COMMON][i],
                  counts[OTHER][i], counts[VARIANT][i]);
  assert_int_equal(surprises, 0);
  assert_true(counts[COMMON][PASSED] + counts[OTHER][PASSED] + counts[VARIANT][PASSED] > 0);
}

static sn_module *import_case(const char *name) {
  require_cases();
  sn_module *model = sn_import(test_device(), case_file(name, ".onnx"), NULL);
  if (!model) fail_test("%s", sn_last_error());
  return model;
}

/* On the case's own input, if it has one. */
static sn_tensor *output_of(sn_module *model, const char *name) {
  sn_dict *data = sn_load_safetensors(test_device(), case_file(name, ".safetensors"));
  sn_tensor *x = sn_dict_get(data, "in0"), *y;
  assert_ok(sn_import_run(model, &x, sn_import_input_count(model), &y, 1));
  sn_dict_release(data);
  return y;
}

TEST(dropout_heeds_the_mode) {
  const char *name = "variant_modes_0_Dropout";
  sn_module *model = import_case(name);
  sn_tensor *x = output_of(model, name);
  assert_ok(sn_module_set_training(model, true));
  sn_tensor *y = output_of(model, name), *dropped = sn_equal_scalar(y, 0);
  assert_values(sn_mean(sn_cast(dropped, SN_F32), SN_ALL_AXES, false), 0.03, 0.25);
  assert_close(y, sn_masked_fill(sn_div_scalar(x, 0.75), dropped, 0), 1e-6);
  sn_module_release(model);
}

TEST(batch_norm_heeds_the_mode_and_updates_its_statistics) {
  const char *name = "variant_modes_1_BatchNormalization";
  sn_module *model = import_case(name);
  assert_values(output_of(model, name), 1e-6, 3, 7);
  assert_ok(sn_module_set_training(model, true));
  assert_values(output_of(model, name), 1e-6, -1, 3);
  assert_ok(sn_module_set_training(model, false));
  assert_values(output_of(model, name), 1e-6, 2 * (1 - 0.2) / sqrt(1.1) + 1, 2 * (3 - 0.2) / sqrt(1.1) + 1);
  sn_module_release(model);
}

TEST(draws_have_their_distributions_and_differ_from_call_to_call) {
  static const struct {
    const char *name;
    double mean, deviation;
  } DRAWS[] = {{"variant_draws_0_RandomNormal", 3, 2},       {"variant_draws_1_RandomNormalLike", -1, 1},
               {"variant_draws_2_RandomUniform", 5, 1.732},  {"variant_draws_3_RandomUniformLike", 0.5, 0.289},
               {"variant_draws_4_Multinomial", 0.75, 0.433}, {"variant_draws_5_Bernoulli", 0.1, 0.3}};
  sn_manual_seed(0);
  for (size_t i = 0; i < sizeof DRAWS / sizeof *DRAWS; i++) {
    sn_module *model = import_case(DRAWS[i].name);
    sn_tensor *y = sn_cast(output_of(model, DRAWS[i].name), SN_F32);
    assert_values(sn_mean(y, SN_ALL_AXES, false), 0.03, DRAWS[i].mean);
    assert_values(sn_std(y, SN_ALL_AXES, 0, false), 0.03, DRAWS[i].deviation);
    assert_values(sn_any(sn_not_equal(y, output_of(model, DRAWS[i].name)), SN_ALL_AXES, false), 0, 1);
    sn_module_release(model);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_cases_have_the_outcomes_that_are_listed),
                                     scoped_test(dropout_heeds_the_mode),
                                     scoped_test(batch_norm_heeds_the_mode_and_updates_its_statistics),
                                     scoped_test(draws_have_their_distributions_and_differ_from_call_to_call)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
