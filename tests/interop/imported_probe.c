/* What imported.py drives: imports a model, runs it, trains it for five steps, and saves what came of each.
 * Usage: imported_probe DEVICE MODEL CASE RESULTS [uses|f64] */
#include <math.h>
#include <pthread.h>
#include <sinter/import.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 5, SAMPLE = 16384, THREADS = 4 };

static sn_device *device, *host;
static sn_tensor *inputs[SN_MAX_MODULE_TENSORS];
static size_t input_count;
static sn_dict *results;

static void check(sn_status status) {
  if (status == SN_OK) return;
  fprintf(stderr, "%s\n", sn_last_error());
  exit(1);
}

static void *checked(void *handle) {
  check(handle ? SN_OK : sn_last_status());
  return handle;
}

static sn_tensor *run(sn_module *model) {
  sn_tensor *output;
  check(sn_import_run(model, inputs, input_count, &output, 1));
  return output;
}

static void report(const char *kind, const char *name, sn_tensor *x) {
  char key[1024];
  snprintf(key, sizeof key, "%s%s", kind, name);
  x = sn_cast(sn_detach(x), SN_F32);
  check(sn_eval(&x, 1));
  check(sn_dict_set(results, key, x));
}

/* Evenly spaced elements, and last the root mean square of all. It is worked out on the host, so that a GPU need not
 * compile kernels for each tensor. `before` may be NULL. */
static void report_summary(const char *kind, const char *name, sn_tensor *x, sn_tensor *before) {
  size_t count = (size_t)sn_element_count(x), step = count / SAMPLE | 1, kept = 0;
  double *values = checked(calloc(2 * count + 1, sizeof *values)), *old = values + count;
  check(sn_read(x, values, count, SN_F64));
  if (before) check(sn_read(before, old, count, SN_F64));
  double squares = 0;
  for (size_t i = 0; i < count; i++) {
    double value = values[i] - old[i];
    squares += value * value;
    if (i == kept * step) values[kept++] = value;
  }
  values[kept++] = sqrt(squares / (double)count);
  report(kind, name, sn_from_data(host, values, SN_DIMS((int64_t)kept), SN_F64));
  free(values);
}

static void train(sn_module *model, sn_tensor *target, double rate) {
  check(sn_module_set_training(model, true));
  sn_dict *before = checked(sn_module_state_dict(model)), *parameters = checked(sn_module_parameters(model, NULL));
  sn_optimizer *optimizer = checked(sn_sgd(model, rate, 0, NULL));
  float losses[STEPS];
  for (int step = 0; step < STEPS; step++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *loss = sn_mse_loss(run(model), target, SN_REDUCE_MEAN);
    check(sn_backward(loss));
    sn_tensor **gradients = (sn_tensor **)checked(calloc(sn_dict_count(parameters), sizeof(sn_tensor *)));
    for (size_t i = 0; step == 0 && i < sn_dict_count(parameters); i++)
      gradients[i] = sn_grad(sn_dict_get(parameters, sn_dict_name(parameters, i)));
    if (step == 0) check(sn_eval(gradients, sn_dict_count(parameters)));
    for (size_t i = 0; step == 0 && i < sn_dict_count(parameters); i++)
      report_summary("gradient ", sn_dict_name(parameters, i), gradients[i], NULL);
    free((void *)gradients);
    check(sn_optimizer_step(optimizer));
    check(sn_read(loss, &losses[step], 1, SN_F32));
    sn_scope_end(scope);
  }
  report("loss", "", sn_from_data(device, losses, SN_DIMS(STEPS), SN_F32));
  for (size_t i = 0; i < sn_dict_count(before); i++) {
    const char *name = sn_dict_name(before, i);
    report_summary("change ", name, sn_module_tensor(model, name), sn_dict_get(before, name));
  }
  sn_optimizer_release(optimizer);
  sn_dict_release(parameters);
  sn_dict_release(before);
}

static void *run_on_thread(void *model) {
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, false);
  sn_tensor *output = run(model);
  check(sn_eval(&output, 1));
  check(sn_synchronize(device));
  sn_keep(output);
  sn_scope_end(scope);
  return output;
}

static void report_threads(sn_module *model) {
  pthread_t threads[THREADS];
  sn_tensor *sum = sn_zeros(device, SN_SCALAR, SN_F32);
  for (int i = 0; i < THREADS; i++)
    if (pthread_create(&threads[i], NULL, run_on_thread, model) != 0) check(sn_fail(SN_ERROR_MEMORY, "no thread"));
  for (int i = 0; i < THREADS; i++) {
    void *output;
    pthread_join(threads[i], &output);
    sum = sn_add(sum, output);
    sn_release(output);
  }
  report("threads", "", sn_div_scalar(sum, THREADS));
}

/* Each of these should leave the output about as it was. `trained` gets the weights of the file back. */
static void try_uses(sn_module *trained, const char *path, const char *scratch) {
  sn_module *model = checked(sn_import(device, path, NULL));
  check(sn_module_save(model, scratch));
  check(sn_module_load(trained, scratch, NULL));
  check(sn_module_set_training(trained, false));
  report("saved", "", run(trained));
  report_threads(model);
  check(sn_module_to_dtype(trained, SN_BF16));
  report("bf16", "", run(trained));
  check(sn_backward(sn_sum(run(trained), SN_ALL_AXES, false)));
  check(sn_module_add_lora(model, "*", 4, NULL));
  sn_tensor *output = run(model);
  report("lora", "", output);
  check(sn_backward(sn_sum(output, SN_ALL_AXES, false)));
  if (sn_module_quantize(model, 8, 32, NULL) == SN_OK)
    report("quantized", "", run(model));
  else if (!strstr(sn_last_error(), "found no layer"))
    check(sn_last_status());
  sn_module_release(model);
}

int main(int count, char **arguments) {
  if (count < 5) return fputs("usage: imported_probe DEVICE MODEL CASE RESULTS [uses|f64]\n", stderr), 2;
  sn_scope *scope = sn_scope_begin();
  device = checked(sn_device_open(arguments[1]));
  host = checked(sn_device_open("cpu"));
  sn_module *model = checked(sn_import(device, arguments[2], NULL));
  sn_dict *given = checked(sn_load_safetensors(host, arguments[3]));
  results = checked(sn_dict_new());
  for (char name[2] = "0"; sn_dict_has(given, name) && input_count < 10; name[0]++)
    inputs[input_count++] = sn_keep(sn_to_device(sn_dict_get(given, name), device));
  bool wide = count > 5 && strcmp(arguments[5], "f64") == 0;
  if (wide) check(sn_module_to_dtype(model, SN_F64));
  double rate;
  check(sn_item(sn_dict_get(given, "rate"), &rate));
  report("output", "", run(model));
  train(model, sn_cast(sn_to_device(sn_dict_get(given, "target"), device), wide ? SN_F64 : SN_F32), rate);
  if (count > 5 && !wide) try_uses(model, arguments[2], arguments[4]);
  check(sn_save_safetensors(arguments[4], results));
  for (size_t i = 0; i < input_count; i++) sn_release(inputs[i]);
  sn_dict_release(results);
  sn_dict_release(given);
  sn_module_release(model);
  sn_scope_end(scope);
  sn_device_close(host);
  sn_device_close(device);
  return 0;
}
