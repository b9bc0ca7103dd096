/* A host's locale changes no byte that the library writes and no number that it reads. */
#include "models/tiny.h"
#include "support/comma_locale.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char profile[] = P_tmpdir "/sinter-profile-XXXXXX";

static void write_text_and_errors(FILE *log) {
  assert_ok(sn_print(log, floats(0.5, -1234.25), NULL));
  assert_ok(sn_print(log, floats(1.5e-9, 2.5e9), NULL));
  sn_module *layers = SN_SEQUENTIAL(sn_nn_dropout(0.25));
  assert_ok(sn_module_print(log, layers));
  sn_module_release(layers);
  assert_error(sn_check(sn_arange(test_device(), 0.5, 3, 1.5, SN_I32)), SN_ERROR_ARGUMENT, "not 0.5 and 1.5");
  assert_refused(sn_nn_dropout(1.5), SN_ERROR_ARGUMENT, "not 1.5");
  assert_error(sn_fail(SN_ERROR_FILE, "%.1f", 2.5), SN_ERROR_FILE, "2.5");
  sn_tensor *x = sn_gelu(sn_mul(floats(0.5, 1.5), floats(0.25)));
  assert_ok(sn_write_graph_dot(log, &x, 1));
  assert_ok(sn_write_plan_dot(log, &x, 1));
  assert_ok(sn_print(log, x, NULL));
}

static void read_and_write_tables(void) {
  write_text("sheet.csv", "ID,size\n1.5,-INF\n2.25e1,\"1,000.5\"\n");
  sn_dict *sheet = sn_load_csv(test_device(), "sheet.csv", NULL);
  assert_values(sn_dict_get(sheet, "ID"), 0, 1.5, 22.5);
  assert_values(sn_dict_get(sheet, "size"), 0, -INFINITY, 1000.5);
  assert_ok(sn_save_safetensors("sheet", sheet));
  sn_dict_release(sheet);
}

static void train_and_resume(void) {
  sn_training_state run = small_run_begin(1, 3, 2);
  assert_ok(small_run_step(run));
  assert_ok(sn_save_checkpoint("checkpoint", &run));
  assert_ok(sn_load_checkpoint("checkpoint", &run));
  assert_ok(small_run_step(run));
  assert_ok(sn_save_checkpoint("checkpoint", &run));
  small_run_end(run);
}

static void read_and_write_configs(void) {
  sn_module *model = tiny_load("gpt2", NULL);
  assert_ok(sn_language_model_save(model, "."));
  sn_module_release(model);
  assert_refused(sn_language_model_new(test_device(), "{\"model_type\": 0.5}", NULL), SN_ERROR_FILE, "is 0.5");
}

static void work_in(const char *folder) {
  assert_true(mkdir(folder, 0700) == 0 && chdir(folder) == 0);
  FILE *log = fopen("log", "w");
  write_text_and_errors(log);
  assert_int_equal(fclose(log), 0);
  read_and_write_tables();
  train_and_resume();
  read_and_write_configs();
  assert_int_equal(chdir(".."), 0);
}

/* Times differ from run to run, so only their spelling is checked. */
static void check_profile(void) {
  char *text = read_bytes(profile, NULL);
  const char *at = strstr(text, "\"ts\":");
  assert_non_null(at);
  int end = 0;
  (void)sscanf(at, "\"ts\":%*[0-9].%*[0-9],\"dur\":%*[0-9].%*[0-9],%n", &end);
  assert_true(end > 0);
  free(text);
}

TEST(a_decimal_comma_changes_nothing) {
  require_library("Jansson");
  enter_comma_locale();
  work_in("turkish"); /* first, so that kernels are generated in it */
  if (strcmp(sn_device_name(test_device()), "cpu") == 0) check_profile();
  assert_string_equal(localeconv()->decimal_point, ",");
  assert_non_null(setlocale(LC_ALL, "C"));
  work_in("plain");
  static const char *const files[][2] = {{"plain/log", "turkish/log"},
                                         {"plain/sheet", "turkish/sheet"},
                                         {"plain/checkpoint", "turkish/checkpoint"},
                                         {"plain/config.json", "turkish/config.json"}};
  for (size_t i = 0; i < sizeof files / sizeof *files; i++)
    if (!same_files(files[i][0], files[i][1])) fail_test("%s differs", files[i][1]);
}

int main(void) {
  if (close(mkstemp(profile)) != 0 || setenv("SINTER_PROFILE", profile, 1) != 0) return EXIT_FAILURE;
  const struct CMUnitTest tests[] = {scratch_test(a_decimal_comma_changes_nothing)};
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  return unlink(profile) || failures;
}
