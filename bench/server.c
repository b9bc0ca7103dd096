/* Runs Sinter's side of the workloads for compare.py, which alternates its timings with PyTorch's. Each line of
 * standard input is a command, and gets one line of output:
 *
 *   inputs       loads FOLDER/inputs.safetensors: tensors "BATCH.INDEX", and settings as metadata
 *   start NAME   chooses the workload, and gives its model FOLDER/weights.safetensors
 *   batch N      makes that batch the first
 *   check N      makes N calls, on the batches in turn, and prints the seconds that the first took;
 *                saves a sample of each result in FOLDER/results.safetensors
 *   time N       makes N calls on the first batch, waits, and prints the seconds a call
 *   cycle N      the same, but after each call the next batch becomes the first
 *   pass N       makes N calls on each batch in turn, and waits for each call; prints the seconds in all, and saves
 *                those of each batch's last call in FOLDER/times.safetensors
 *   peak         prints the most device memory in use since `start`, in bytes
 *   kept         prints the bytes that the device keeps or caches for later
 *   trim         gives those back
 *
 * Under mpirun the ranks share each batch, and the first one reads and answers.
 */
#include "workload.h"

#include "base/clock.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define TRY(call)                                                                                                      \
  do {                                                                                                                 \
    if ((call) != SN_OK) return sn_last_status();                                                                      \
  } while (0)

enum { MAX_BATCHES = 1024, MAX_INPUTS = 4 };
static const double LEARNING_RATE = 3e-4, WEIGHT_DECAY = 0.01;

typedef struct {
  const char *folder;
  sn_group *group;
  sn_device *device;
  sn_dict *inputs;
  sn_tensor *batches[MAX_BATCHES][MAX_INPUTS];
  int batch_count, first_batch;
  sn_dtype autocast;
  const workload *work;
  sn_module *model;
  sn_optimizer *optimizer;
  sn_compiled *compiled;
  char path[PATH_MAX];
} server;

static const char *file(server *self, const char *name) {
  (void)snprintf(self->path, sizeof self->path, "%s/%s.safetensors", self->folder, name);
  return self->path;
}

static bool is_parallel(const server *self) { return sn_group_size(self->group) > 1; }

static sn_tensor *own_share(const server *self, sn_tensor *whole) {
  if (!is_parallel(self)) return whole;
  int64_t rows = sn_size(whole, 0), rank = sn_group_rank(self->group), ranks = sn_group_size(self->group);
  return sn_slice(whole, 0, rows * rank / ranks, rows * (rank + 1) / ranks, 1);
}

static sn_status load_inputs(server *self) {
  if (self->inputs) return sn_fail(SN_ERROR_ARGUMENT, "the inputs are loaded already");
  self->inputs = sn_load_safetensors(self->device, file(self, "inputs"));
  if (!self->inputs) return sn_last_status();
  for (int batch = 0; batch < MAX_BATCHES; batch++) {
    for (int index = 0; index < MAX_INPUTS; index++) {
      char name[32];
      (void)snprintf(name, sizeof name, "%d.%d", batch, index);
      if (!sn_dict_has(self->inputs, name)) break;
      self->batches[batch][index] = own_share(self, sn_dict_get(self->inputs, name));
      self->batch_count = batch + 1;
    }
  }
  self->autocast = setting(self->inputs, "autocast") ? SN_BF16 : SN_F32;
  return sn_device_set_option(self->device, SN_OPTION_TF32_CONV, setting(self->inputs, "tf32_conv"));
}

static const workload *find_workload(const char *name) {
  const workload *const lists[] = {ALL_WORKLOADS, NULL};
  for (const workload *const *list = lists; *list; list++)
    for (const workload *work = *list; work->name; work++)
      if (strcmp(work->name, name) == 0) return work;
  return NULL;
}

static sn_status traced_compute(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *context) {
  (void)count;
  const server *self = context;
  return sn_check(outputs[0] = self->work->compute(self->model, inputs));
}

static sn_tensor *compute(const server *self, sn_tensor *const *inputs) {
  if (!self->compiled) return self->work->compute(self->model, inputs);
  size_t count = 0;
  while (count < MAX_INPUTS && inputs[count]) count++;
  sn_tensor *result = NULL;
  return sn_compiled_call(self->compiled, inputs, count, &result) == SN_OK ? result : sn_last_error_tensor();
}

static void stop(server *self) {
  sn_compiled_release(self->compiled);
  self->compiled = NULL;
  sn_optimizer_release(self->optimizer);
  sn_module_release(self->model);
  self->optimizer = NULL;
  self->model = NULL;
}

static sn_status start(server *self, const char *name) {
  stop(self);
  if (!self->batch_count) return sn_fail(SN_ERROR_ARGUMENT, "no inputs are loaded");
  self->work = find_workload(name);
  if (!self->work) return sn_fail(SN_ERROR_ARGUMENT, "there is no workload \"%s\"", name);
  if (self->work->build) {
    self->model = self->work->build(self->device, self->inputs);
    if (!self->model) return sn_last_status();
    TRY(sn_module_load(self->model, file(self, "weights"), NULL));
  }
  if (self->work->load && !(self->model = self->work->load(self->device, self->inputs, self->folder)))
    return sn_last_status();
  if (self->work->build || self->work->trains) {
    self->optimizer = self->work->optimizer ? self->work->optimizer(self->model)
                                            : sn_adamw(self->model, LEARNING_RATE, WEIGHT_DECAY, NULL);
    if (!self->optimizer) return sn_last_status();
    if (is_parallel(self)) TRY(sn_optimizer_distribute(self->optimizer, self->group, NULL));
  }
  if (self->work->is_compiled && !(self->compiled = sn_compile(traced_compute, 1, self, NULL))) return sn_last_status();
  TRY(sn_synchronize(self->device));
  return sn_device_trim(self->device);
}

/* One call of the workload. `kept`, if given, receives the result. */
static sn_status call(server *self, int64_t batch, sn_tensor **kept) {
  sn_scope *scope = sn_scope_begin();
  if (self->autocast != SN_F32) sn_scope_set_autocast(scope, self->autocast);
  if (self->work->load && !self->optimizer) sn_scope_set_grad(scope, false);
  sn_tensor *result = compute(self, self->batches[batch]);
  if (self->optimizer) sn_backward(result);
  if (self->optimizer && is_parallel(self))
    result = sn_average_gradients(self->optimizer, result, (double)sn_size(self->batches[batch][0], 0));
  sn_status status = self->optimizer ? sn_optimizer_step(self->optimizer) : sn_eval(&result, 1);
  if (kept) *kept = sn_keep(result);
  sn_scope_end(scope);
  return status;
}

static sn_status save_sample(const server *self, sn_dict *results, int64_t number, sn_tensor *result) {
  char name[32];
  (void)snprintf(name, sizeof name, "%" PRId64, number);
  sn_scope *scope = sn_scope_begin();
  sn_tensor *flat = sn_reshape(sn_detach(result), SN_DIMS(-1));
  sn_tensor *sample = sn_slice(flat, 0, 0, SN_END, (sn_element_count(flat) / setting(self->inputs, "sample")) | 1);
  sn_status status = sn_eval(&sample, 1);
  if (status == SN_OK) status = sn_dict_set(results, name, sample);
  sn_scope_end(scope);
  return status;
}

static sn_status check(server *self, int64_t count, double *first_seconds) {
  sn_dict *results = sn_dict_new();
  sn_status status = results ? SN_OK : sn_last_status();
  double begin = clock_seconds();
  for (int64_t i = 0; i < count && status == SN_OK; i++) {
    sn_tensor *result = NULL;
    status = call(self, (self->first_batch + i) % self->batch_count, &result);
    if (status == SN_OK) status = sn_synchronize(self->device);
    if (i == 0) *first_seconds = clock_seconds() - begin;
    if (status == SN_OK) status = save_sample(self, results, i, result);
    sn_release(result);
  }
  if (status == SN_OK && sn_group_rank(self->group) == 0) status = sn_save_safetensors(file(self, "results"), results);
  sn_dict_release(results);
  return status;
}

static sn_status time_calls(server *self, int64_t count, bool cycles, double *seconds) {
  double begin = clock_seconds();
  for (int64_t i = 0; i < count; i++) {
    TRY(call(self, self->first_batch, NULL));
    if (cycles) self->first_batch = (self->first_batch + 1) % self->batch_count;
  }
  TRY(sn_synchronize(self->device));
  *seconds = (clock_seconds() - begin) / (double)count;
  return SN_OK;
}

static sn_status save_times(server *self, const double *seconds) {
  sn_device *cpu = sn_device_open("cpu");
  sn_tensor *values = sn_from_data(cpu, seconds, SN_DIMS(self->batch_count), SN_F64);
  sn_dict *times = sn_dict_new();
  sn_status status = times ? sn_dict_set(times, "seconds", values) : sn_last_status();
  if (status == SN_OK) status = sn_save_safetensors(file(self, "times"), times);
  sn_dict_release(times);
  sn_release(values);
  sn_device_close(cpu);
  return status;
}

static sn_status time_pass(server *self, int64_t count, double *total) {
  double seconds[MAX_BATCHES], start = clock_seconds();
  for (int batch = 0; batch < self->batch_count; batch++)
    for (int64_t i = 0; i < count; i++) {
      double begin = clock_seconds();
      TRY(call(self, batch, NULL));
      TRY(sn_synchronize(self->device));
      seconds[batch] = clock_seconds() - begin;
    }
  *total = clock_seconds() - start;
  return save_times(self, seconds);
}

static sn_status count_bytes(const server *self, const char *which, double *bytes) {
  sn_counters counters = {0};
  TRY(sn_device_counters(self->device, &counters));
  *bytes = (double)(strcmp(which, "peak") == 0 ? counters.peak_bytes : counters.bytes_kept + counters.bytes_cached);
  return SN_OK;
}

static sn_status obey(server *self, const char *line, double *answer) {
  char command[16] = "", argument[64] = "";
  (void)sscanf(line, "%15s %63s", command, argument);
  int64_t count = strtoll(argument, NULL, 10);
  if (strcmp(command, "inputs") == 0) return load_inputs(self);
  if (strcmp(command, "start") == 0) return start(self, argument);
  if (strcmp(command, "peak") == 0 || strcmp(command, "kept") == 0) return count_bytes(self, command, answer);
  if (strcmp(command, "trim") == 0) return sn_device_trim(self->device);
  if (strcmp(command, "batch") == 0 && count >= 0 && count < self->batch_count) {
    self->first_batch = (int)count;
    return SN_OK;
  }
  if (strcmp(command, "pass") == 0 && self->work && count > 0) return time_pass(self, count, answer);
  if (strcmp(command, "check") == 0 && self->work && count > 0) return check(self, count, answer);
  if (strcmp(command, "time") == 0 && self->work && count > 0) return time_calls(self, count, false, answer);
  if (strcmp(command, "cycle") == 0 && self->work && count > 0) return time_calls(self, count, true, answer);
  return sn_fail(
      SN_ERROR_ARGUMENT,
      "\"%s %s\" is none of: inputs, start NAME, then batch N, check N, time N, cycle N, pass N, peak, kept, trim",
      command, argument);
}

enum { LINE_SIZE = 256 };

/* `lines` has room for one from each rank and one more. The first becomes the next command, or empty at the end. */
static sn_status next_command(const server *self, char (*lines)[LINE_SIZE]) {
  char *own = lines[sn_group_size(self->group)];
  if (sn_group_rank(self->group) == 0 && (fflush(stdout) != 0 || !fgets(own, LINE_SIZE, stdin))) own[0] = '\0';
  TRY(sn_group_exchange(self->group, own, LINE_SIZE, lines));
  return sn_group_agree(self->group, SN_OK); /* the others have slept, and should start together with the first */
}

static sn_status serve(server *self) {
  bool answers = sn_group_rank(self->group) == 0;
  char(*lines)[LINE_SIZE] = calloc(1 + (size_t)sn_group_size(self->group), LINE_SIZE);
  if (!lines) return sn_fail(SN_ERROR_MEMORY, "out of host memory");
  if (answers) printf("%s\n", sn_device_description(self->device));
  sn_status status;
  double answer = 0;
  while ((status = next_command(self, lines)) == SN_OK && lines[0][0] &&
         (status = obey(self, lines[0], &answer)) == SN_OK)
    if (answers) printf("%.17g\n", answer);
  free(lines);
  return status;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    (void)fprintf(stderr, "usage: sinter-bench DEVICE FOLDER < COMMANDS (bench/run.sh runs it)\n");
    return 2;
  }
  sn_scope *scope = sn_scope_begin();
  server self = {.folder = argv[2], .group = sn_group_open(NULL)};
  if (self.group) self.device = sn_group_open_device(self.group, argv[1]);
  sn_status status = self.device ? serve(&self) : sn_last_status();
  if (status != SN_OK) (void)fprintf(stderr, "sinter-bench: %s\n", sn_last_error());
  stop(&self);
  sn_scope_end(scope);
  sn_dict_release(self.inputs);
  sn_device_close(self.device);
  sn_group_close(self.group);
  return status == SN_OK ? 0 : 1;
}
