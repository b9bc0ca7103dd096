/* A run that is stopped in any way must go on to the same bytes as one that was not. The tests wait for the tool's
 * files to appear rather than for time to pass. */
#include "cli/tool.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SETTINGS "train mlp --data data --epochs 8 --batch 4 --seed 3 "

static void run_unbroken(void) {
  require_library("Jansson");
  write_idx_folder("data", 100);
  tool_succeed(SETTINGS "--out unbroken");
}

static void assert_same_as_unbroken(void) {
  assert_true(same_files("run/checkpoint.safetensors", "unbroken/checkpoint.safetensors"));
  assert_true(same_files("run/model.safetensors", "unbroken/model.safetensors"));
  assert_true(same_files("run/metrics.csv", "unbroken/metrics.csv"));
  assert_true(same_files("run/curves.svg", "unbroken/curves.svg"));
  assert_int_equal(count_files("run"), 4);
}

static bool has_ended(pid_t process) {
  siginfo_t about = {0};
  return waitid(P_PID, (id_t)process, &about, WEXITED | WNOHANG | WNOWAIT) != 0 || about.si_pid != 0;
}

/* Starts the tool and signals it `delay` microseconds after `count` events of `kind` on files whose names hold `name`.
 */
static const tool_result *interrupt_command(const char *command, int signal_number, uint32_t kind, const char *name,
                                            int count, unsigned delay) {
  mkdir("run", 0777);
  int watch = inotify_init1(IN_CLOEXEC);
  assert_true(inotify_add_watch(watch, "run", kind) >= 0);
  pid_t process = tool_start(command, 0);
  while (count > 0 && !has_ended(process)) {
    _Alignas(struct inotify_event) char events[4096];
    ssize_t size = poll(&(struct pollfd){watch, POLLIN, 0}, 1, 20) > 0 ? read(watch, events, sizeof events) : 0;
    for (char *at = events; at < events + size;) {
      const struct inotify_event *event = (const struct inotify_event *)at;
      count -= event->len && strstr(event->name, name);
      at += sizeof *event + event->len;
    }
  }
  if (delay) usleep(delay);
  kill(process, signal_number);
  close(watch);
  return tool_wait(process);
}

static const tool_result *interrupt(int signal_number, uint32_t kind, const char *name, int count, unsigned delay) {
  return interrupt_command(SETTINGS "--out run --resume", signal_number, kind, name, count, delay);
}

static long saved_position(void) {
  sn_dict *file = sn_load_safetensors(test_device(), "run/checkpoint.safetensors");
  if (!file) fail_test("%s", sn_last_error());
  long position = strtol(sn_dict_metadata(file, "loader.position"), NULL, 10);
  sn_dict_release(file);
  return position;
}

TEST(survives_being_killed) {
  run_unbroken();
  unsigned seed = 1;
  int kills = interrupt(SIGKILL, IN_MOVED_TO, "checkpoint", 1, 0)->status == -SIGKILL;
  for (int round = 0; round < 8; round++) {
    long before = saved_position();
    /* Even rounds strike as a save begins; odd ones anywhere after a save. */
    const tool_result *result = round % 2 ? interrupt(SIGKILL, IN_MOVED_TO, "checkpoint", 1, rand_r(&seed) % 10000)
                                          : interrupt(SIGKILL, IN_CREATE, "checkpoint", 1, rand_r(&seed) % 2 * 300);
    if (result->status != 0 && result->status != -SIGKILL) fail_test("%s", result->errors);
    kills += result->status == -SIGKILL;
    assert_true(saved_position() >= before);
  }
  assert_true(kills > 0);
  tool_succeed(SETTINGS "--out run --resume");
  assert_same_as_unbroken();
}

#define CNN "train cnn --data data --epochs 3 --batch 8 --seed 3 --deterministic "

TEST(keeps_its_augmentation) {
  require_library("Jansson");
  write_idx_folder("data", 80);
  tool_succeed(CNN "--augment crop,flip,color,mixup --out unbroken");
  tool_succeed(CNN "--out plain");
  assert_false(same_files("plain/model.safetensors", "unbroken/model.safetensors"));
  interrupt_command(CNN "--augment mixup,color,flip,crop --out run", SIGKILL, IN_MOVED_TO, "checkpoint", 2, 0);
  tool_refuse(CNN "--augment flip --out run --resume", 1, "--augment crop,flip,color,mixup, but now that is flip");
  tool_succeed(CNN "--out run --resume");
  assert_same_as_unbroken();
  tool_refuse(CNN "--augment flip --out plain --resume", 1, "--augment not set, but now that is flip");
  tool_refuse(CNN "--augment flip,", 2, "--augment takes crop, flip, color and mixup");
  tool_refuse("train mlp --data data --augment flip", 2, "--augment is for `sinter train cnn`");
}

TEST(saves_on_ctrl_c) {
  run_unbroken();
  int stops = 0;
  for (int round = 0; round < 4; round++) {
    int signal_number = round % 2 ? SIGTERM : SIGINT;
    const tool_result *result = interrupt(signal_number, IN_MOVED_TO, "curves.svg", 1, 3000 * round);
    if (result->status == 0) continue;
    char expected[64];
    (void)snprintf(expected, sizeof expected, "stopped and saved after step %ld:", saved_position());
    assert_holds(result->errors, expected);
    assert_int_equal(result->status, 128 + signal_number);
    stops++;
  }
  assert_true(stops > 0);
  tool_succeed("train mlp --data data --out run --resume"); /* the settings come from the checkpoint */
  assert_same_as_unbroken();
}

TEST(a_full_disk_leaves_the_last_checkpoint) {
  run_unbroken();
  interrupt(SIGKILL, IN_MOVED_TO, "checkpoint", 2, 0);
  size_t size;
  char *bytes = read_bytes("run/checkpoint.safetensors", &size);
  write_bytes("last", bytes, size);
  free(bytes);
  const tool_result *result = tool_wait(tool_start(SETTINGS "--out run --resume", size / 8));
  assert_int_equal(result->status, 1);
  assert_holds(result->errors, ".safetensors: cannot write: File too large");
  assert_true(same_files("run/checkpoint.safetensors", "last"));
  tool_succeed(SETTINGS "--out run --resume");
  assert_same_as_unbroken();
}

TEST(writes_metrics_and_curves) {
  run_unbroken();
  char *metrics = read_bytes("unbroken/metrics.csv", NULL);
  assert_holds(metrics, "step,epoch,learning_rate,loss,test_loss,test_accuracy\n20,0.8,0.0029");
  free(metrics);
  sn_dict *columns = sn_load_csv(test_device(), "unbroken/metrics.csv", &(sn_csv_options){.allow_missing = true});
  assert_values(sn_slice(sn_dict_get(columns, "epoch"), 0, 1, SN_END, 2), 0, 1, 2, 3, 4, 5, 6, 7, 8);
  assert_values(sn_slice(sn_dict_get(columns, "test_accuracy"), 0, -1, SN_END, 1), 0, 1);
  sn_dict_release(columns);
  char *curves = read_bytes("unbroken/curves.svg", NULL);
  assert_holds(curves, "<polyline");
  assert_holds(curves, "</svg>\n");
  assert_true(!strstr(curves, "nan") && !strstr(curves, "inf"));
  free(curves);
  assert_holds(tool_succeed("inspect unbroken")->out, "[256, 64]            1.weight");
  assert_holds(tool_succeed(SETTINGS "--out unbroken --resume")->out, "test accuracy 100.00%");
}

TEST(refuses_what_disagrees) {
  run_unbroken();
  tool_refuse(SETTINGS "--out unbroken", 1, "add --resume to go on with it, or --overwrite");
  tool_refuse(SETTINGS "--out absent --resume", 1, "--out absent: cannot open the folder to --resume from");
  tool_refuse(SETTINGS "--out data/train-images-idx3-ubyte/run", 1, "cannot create the folder");
  tool_refuse(SETTINGS "--out unbroken --resume --epochs 9", 1, "saved with --epochs 8, but now that is 9");
  tool_refuse(SETTINGS "--out unbroken --resume --learning-rate 0.01", 1,
              "--learning-rate 0.003, but now that is 0.01");
  tool_refuse("train cnn --data data --out unbroken --resume", 1, "the network mlp, but now that is cnn");
  write_idx("data/train-labels-idx1-ubyte", SN_DIMS(100), (uint8_t[100]){1, 2});
  tool_refuse(SETTINGS "--out unbroken --resume", 1, "saved with --data 100 examples");
  assert_int_equal(truncate("unbroken/checkpoint.safetensors", 5000), 0);
  tool_refuse(SETTINGS "--out unbroken --resume", 1, "checkpoint.safetensors: cut off");
  tool_succeed(SETTINGS "--out unbroken --overwrite --epochs 1");
}

TEST(keeps_files_that_no_run_left) {
  require_library("Jansson");
  write_idx_folder("data", 30);
  static const char *const paths[] = {"own/model.safetensors", "own/metrics.csv", "own/curves.svg"};
  write_text("original", "mine");
  for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
    write_text(paths[i], "mine");
    tool_refuse(SETTINGS "--out own", 1, strchr(paths[i], '/') + 1);
    tool_refuse(SETTINGS "--out own --resume", 1, "add --overwrite to replace it");
    assert_true(same_files(paths[i], "original"));
    assert_int_equal(unlink(paths[i]), 0);
  }
  write_text(paths[0], "mine");
  tool_succeed(SETTINGS "--out own --overwrite --epochs 1");
  assert_false(same_files(paths[0], "original"));
}

/* So many pixels that a sample of a few million values leaves most examples out. */
TEST(one_changed_label_is_refused) {
  require_library("Jansson");
  enum { COUNT = 30000, WIDE = 20 };
  uint8_t *pixels = calloc(COUNT, WIDE * WIDE), labels[COUNT] = {1};
  static const char *const paths[][2] = {{"data/train-images-idx3-ubyte", "data/train-labels-idx1-ubyte"},
                                         {"data/t10k-images-idx3-ubyte", "data/t10k-labels-idx1-ubyte"}};
  for (int set = 0; set < 2; set++) {
    write_idx(paths[set][0], SN_DIMS(set ? 2 : COUNT, WIDE, WIDE), pixels);
    write_idx(paths[set][1], SN_DIMS(set ? 2 : COUNT), labels);
  }
  free(pixels);
  interrupt_command("train mlp --data data --out run --epochs 1", SIGKILL, IN_MOVED_TO, "checkpoint", 1, 0);
  for (int set = 0; set < 2; set++) {
    for (int label = 1; label >= 0; label--) {
      labels[1] = (uint8_t)label;
      write_idx(paths[set][1], SN_DIMS(set ? 2 : COUNT), labels);
      if (label) tool_refuse("train mlp --data data --out run --resume", 1, "saved with --data 30000 examples");
    }
  }
}

TEST(a_run_that_diverges_keeps_its_last_good_checkpoint) {
  require_library("Jansson");
  write_idx_folder("data", 30);
  static const char *const commands[] = {
      "train mlp --data data --learning-rate 1e4 --epochs 1 --batch 10 --out run --overwrite",
      "train mlp --data data --learning-rate 1e4 --epochs 4 --batch 30 --out run --overwrite",
      "train mlp --data data --learning-rate 1e6 --weight-decay 1000 --out run --overwrite"};
  for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
    const tool_result *result = tool_run(commands[i]);
    assert_int_equal(result->status, 1);
    assert_holds(result->errors, "training diverged");
    assert_int_not_equal(access("run/model.safetensors", F_OK), 0);
    sn_dict *file = sn_load_safetensors(test_device(), "run/checkpoint.safetensors");
    assert_true(sn_dict_count(file) > 0);
    for (size_t at = 0; at < sn_dict_count(file); at++)
      if (strncmp(sn_dict_name(file, at), "extra.", 6) != 0)
        assert_values(sn_all(sn_isfinite(sn_dict_get(file, sn_dict_name(file, at))), SN_ALL_AXES, false), 0, 1);
    sn_dict_release(file);
  }
}

static bool checkpoint_is_of(const char *seed) {
  sn_dict *file = sn_load_safetensors(test_device(), "run/checkpoint.safetensors");
  if (!file) fail_test("%s", sn_last_error());
  bool is = strcmp(sn_dict_metadata(file, "settings.--seed"), seed) == 0;
  sn_dict_release(file);
  return is;
}

#define GPT "train gpt --data text --layers 1 --width 8 --context 4 --out run --overwrite "
#define MLP "train mlp --data data --out run --overwrite "

TEST(a_folder_never_holds_two_runs) {
  require_library("Jansson");
  write_idx_folder("data", 30);
  write_text("text", "to be, or not to be, that is the question");
  static const char *const pairs[][2] = {{MLP "--epochs 1", MLP "--seed 1 --epochs 99999"},
                                         {GPT "--steps 1", GPT "--seed 1 --steps 9999999"},
                                         {GPT "--steps 1", MLP "--seed 1 --epochs 99999"}};
  static const char *const results[] = {"run/model.safetensors", "run/config.json", "run/tokenizer.json"};
  for (int round = 0; round < 9; round++) {
    tool_succeed(pairs[round % 3][0]);
    /* Ctrl-C once the new run has saved; a kill as its files begin to move, or as they end. */
    interrupt_command(pairs[round % 3][1], round < 3 ? SIGINT : SIGKILL, IN_MOVED_TO,
                      round / 3 == 1 ? "" : "checkpoint", round / 3 == 1 ? 1 : 2, 0);
    bool is_old = checkpoint_is_of("0");
    assert_true(!is_old || round / 3 == 1);
    for (int i = 0; i < (round % 3 ? 3 : 1); i++) assert_int_equal(access(results[i], F_OK) == 0, is_old);
  }
  write_text("run/config.json", "mine");
  tool_succeed(MLP "--epochs 1");
  assert_int_equal(count_files("run"), 5);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(survives_being_killed),
      scratch_test(saves_on_ctrl_c),
      scratch_test(keeps_its_augmentation),
      scratch_test(a_full_disk_leaves_the_last_checkpoint),
      scratch_test(writes_metrics_and_curves),
      scratch_test(refuses_what_disagrees),
      scratch_test(keeps_files_that_no_run_left),
      scratch_test(one_changed_label_is_refused),
      scratch_test(a_run_that_diverges_keeps_its_last_good_checkpoint),
      scratch_test(a_folder_never_holds_two_runs),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
