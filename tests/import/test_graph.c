/* The interpreter, on graphs that are built by hand. */
#include "graph/call.h"
#include "support/test.h"

static int squares_run;

static sn_tensor *counted_square(import_call *call) {
  squares_run++;
  return sn_square(input_tensor(call, 0));
}

/* (count, x): runs the body that many times. */
static void repeat(import_call *call) {
  import_value x = value_retain(*call_input(call, 1)), next;
  for (int64_t i = input_integer(call, 0, 0); i > 0 && call_is_sound(call); i--) {
    call_graph(call, call_attribute(call, "body"), &x, 1, &next, 1);
    value_release(&x);
    x = next;
  }
  call->outputs[0] = call_adopt(call, x);
}

static const import_op SQUARE = {.name = "square", .record = counted_square}, ADD = {.name = "add", .binary = sn_add},
                       REPEAT = {.name = "repeat", .run = repeat, .attributes = "body"};

#define APPLY(graph, op, ...)                                                                                          \
  graph_apply(model, graph, &(op), (value_id[]){__VA_ARGS__}, sizeof((value_id[]){__VA_ARGS__}) / sizeof(value_id))

/* Its input "x" is the main graph's first. */
static import_model *begin_model(void) {
  static sn_import_port x = {.name = "x", .has_shape = true, .shape = {2, {-1, 2}}}, y = {.name = "y"};
  import_model *model = model_new(test_device());
  model->format = "test";
  model->main = model_add_graph(model);
  model->inputs = &x;
  model->outputs = &y;
  graph_add_input(model, model->main);
  return model;
}

static sn_module *end_model(import_model *model, value_id output) {
  graph_add_output(model, model->main, output);
  return model_finish(model);
}

static sn_tensor *pair(double a, double b) { return tensor_of(SN_DIMS(1, 2), SN_F32, VALUES(a, b)); }

TEST(constants_are_folded_and_parameters_are_not) {
  import_model *model = begin_model();
  import_graph *graph = model->main;
  value_id constant = APPLY(graph, SQUARE, model_add_data(model, (float[]){2, 3}, SN_DIMS(2), SN_F32));
  value_id weight = APPLY(graph, SQUARE, model_add_weight(model, "a.b", pair(1, 2), WEIGHT_PARAMETER));
  APPLY(graph, SQUARE, graph->inputs[0]); /* nothing needs this */
  squares_run = 0;
  sn_module *module = end_model(model, APPLY(graph, ADD, APPLY(graph, ADD, constant, weight), graph->inputs[0]));
  assert_int_equal(squares_run, 1);
  sn_tensor *y = sn_forward(module, pair(10, 20));
  assert_int_equal(squares_run, 2);
  assert_values(y, 0, 15, 33);
  assert_ok(sn_backward(sn_sum(y, SN_ALL_AXES, false)));
  assert_values(sn_grad(sn_module_tensor(module, "a.b")), 0, 2, 4);
  assert_error(sn_check(sn_forward(module, sn_flatten(y, 0, 1))), SN_ERROR_SHAPE, "exported for [any, 2]");
  sn_module_release(module);
}

TEST(a_subgraph_sees_outer_values_and_nothing_leaks) {
  size_t handles = sn_handle_count();
  sn_scope *scope = sn_scope_begin();
  import_model *model = begin_model();
  import_graph *graph = model->main, *body = model_add_graph(model);
  value_id outer = APPLY(graph, SQUARE, graph->inputs[0]);
  graph_add_output(model, body, APPLY(body, ADD, graph_add_input(model, body), outer));
  value_id y = APPLY(graph, REPEAT, model_add_constant(model, value_of_integer(3)), graph->inputs[0]);
  node_add_attribute(model, graph->nodes[1], "body", model_add_subgraph(model, body));
  sn_module *module = end_model(model, y);
  assert_values(sn_forward(module, pair(1, 2)), 0, 4, 14);
  sn_module_release(module);
  sn_scope_end(scope);
  assert_int_equal(sn_handle_count(), handles);
}

TEST(linear_layers_are_real_unless_their_weights_have_other_uses) {
  import_model *model = begin_model();
  import_graph *graph = model->main;
  value_id own = model_add_weight(model, "own.weight", sn_eye(test_device(), 2, 2, SN_F32), WEIGHT_PARAMETER);
  value_id used = model_add_weight(model, "used.weight", pair(1, 1), WEIGHT_PARAMETER);
  value_id y = APPLY(graph, LINEAR_OP, APPLY(graph, LINEAR_OP, graph->inputs[0], own), used);
  sn_module *module = end_model(model, APPLY(graph, ADD, y, used));
  assert_string_equal(sn_module_kind(sn_module_child(module, "own")), "Linear");
  assert_string_equal(sn_module_kind(sn_module_child(module, "used")), "Module");
  assert_values(sn_forward(module, pair(1, 2)), 0, 4, 4);
  assert_ok(sn_module_replace(module, "own", sn_nn_function("Neg", sn_neg)));
  assert_values(sn_forward(module, pair(1, 2)), 0, -2, -2);
  assert_ok(sn_module_replace(module, "used", sn_nn_identity()));
  assert_error(sn_check(sn_forward(module, pair(1, 2))), SN_ERROR_ARGUMENT, "\"used.weight\" was replaced");
  sn_module_release(module);
}

TEST(all_that_is_missing_is_named_at_once) {
  import_model *model = begin_model();
  value_id y = APPLY(model->main, SQUARE, model->main->inputs[0]);
  node_add_attribute(model, model->main->nodes[0], "mode", model_add_text(model, "odd", 3));
  model_refuse(model, "Foo");
  model_refuse(model, "Bar");
  model_refuse(model, "Foo");
  assert_null(end_model(model, y));
  assert_error(sn_last_status(), SN_ERROR_UNSUPPORTED, "Foo, Bar, square with the attribute mode");
}

TEST(a_value_must_be_set_before_its_use) {
  import_model *model = begin_model();
  assert_null(end_model(model, APPLY(model->main, SQUARE, model_add_value(model))));
  assert_error(sn_last_status(), SN_ERROR_FILE, "no earlier node");
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(constants_are_folded_and_parameters_are_not),
                                     scoped_test(a_subgraph_sees_outer_values_and_nothing_leaks),
                                     scoped_test(linear_layers_are_real_unless_their_weights_have_other_uses),
                                     scoped_test(all_that_is_missing_is_named_at_once),
                                     scoped_test(a_value_must_be_set_before_its_use)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
