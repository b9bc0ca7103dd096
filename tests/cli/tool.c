#include "cli/tool.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
extern char **environ;
#endif

/* `words` holds the first `count` of the command, and has room for the arguments. */
static pid_t spawn(char *words[64], size_t count, const char *arguments, size_t file_limit) {
  char line[1024];
  bool trains = strncmp(arguments, "train ", 6) == 0;
  bool computes = trains || strncmp(arguments, "generate ", 9) == 0 || strncmp(arguments, "classify ", 9) == 0 ||
                  strncmp(arguments, "predict ", 8) == 0;
  bool on_device = computes && !strstr(arguments, "--device");
  const char *added = trains ? " --deterministic --device " : " --device ";
  (void)snprintf(line, sizeof line, "%s%s%s", arguments, on_device ? added : "",
                 on_device ? sn_device_name(test_device()) : "");
  char *rest = line;
  for (size_t i = count; i < 63 && (words[i] = strtok_r(rest, " ", &rest));) i++;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "stdout.txt", O_WRONLY | O_CREAT | O_TRUNC, 0666);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "stderr.txt", O_WRONLY | O_CREAT | O_TRUNC, 0666);
  struct rlimit old;
  getrlimit(RLIMIT_FSIZE, &old);
  if (file_limit) setrlimit(RLIMIT_FSIZE, &(struct rlimit){file_limit, old.rlim_max});
  pid_t process;
  int code = posix_spawn(&process, words[0], &actions, NULL, words, environ);
  setrlimit(RLIMIT_FSIZE, &old);
  posix_spawn_file_actions_destroy(&actions);
  if (code) fail_test("cannot run %s: %s", words[0], strerror(code));
  return process;
}

pid_t tool_start(const char *arguments, size_t file_limit) {
  return spawn((char *[64]){(char *)test_built_file("sinter")}, 1, arguments, file_limit);
}

pid_t tool_start_job(int ranks, const char *program, const char *arguments) {
  char count[16];
  (void)snprintf(count, sizeof count, "%d", ranks);
  return spawn((char *[64]){(char *)test_file("distributed/mpirun.sh"), count, (char *)test_built_file(program)}, 3,
               arguments, 0);
}

static void read_start(const char *path, char *text, size_t size) {
  char *all = read_bytes(path, NULL);
  (void)snprintf(text, size, "%s", all);
  free(all);
}

const tool_result *tool_wait(pid_t process) {
  static tool_result result;
  int status;
  assert_int_equal(waitpid(process, &status, 0), process);
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  read_start("stdout.txt", result.out, sizeof result.out);
  read_start("stderr.txt", result.errors, sizeof result.errors);
  return &result;
}

const tool_result *tool_run(const char *arguments) { return tool_wait(tool_start(arguments, 0)); }

const tool_result *tool_succeed(const char *arguments) {
  const tool_result *result = tool_run(arguments);
  if (result->status) fail_test("sinter %s gave %d: %s", arguments, result->status, result->errors);
  return result;
}

void tool_refuse(const char *arguments, int status, const char *cause) {
  const tool_result *result = tool_run(arguments);
  const char *line_end = strchr(result->errors, '\n');
  if (result->status != status || result->out[0] || !line_end || line_end[1] || !strstr(result->errors, cause))
    fail_test("sinter %s should give %d and one line with \"%s\", but gave %d: %s%s", arguments, status, cause,
              result->status, result->out, result->errors);
}

void assert_holds(const char *text, const char *part) {
  if (!strstr(text, part)) fail_test("\"%s\" is not in: %s", part, text);
}

double json_number(const char *json, const char *key) {
  char quoted[64];
  size_t length = (size_t)snprintf(quoted, sizeof quoted, "\"%s\": ", key);
  assert_holds(json, quoted);
  char *end;
  const char *start = strstr(json, quoted) + length;
  start += *start == '[';
  double number = strtod(start, &end);
  assert_true(end > start);
  return number;
}

void draw_example(uint8_t *pixels, int label, unsigned *seed) {
  for (int i = 0; i < SIDE * SIDE; i++) pixels[i] = (uint8_t)(rand_r(seed) % 100 + (i / SIDE / 3 == label ? 100 : 0));
}

void write_idx_folder(const char *folder, int count) {
  unsigned seed = 1;
  for (int set = 0; set < 2; set++, count = 30) {
    uint8_t *pixels = malloc((size_t)count * (SIDE * SIDE + 1));
    uint8_t *labels = pixels + count * SIDE * SIDE;
    for (int i = 0; i < count; i++) draw_example(pixels + i * SIDE * SIDE, labels[i] = (uint8_t)(i % CLASSES), &seed);
    char path[256];
    (void)snprintf(path, sizeof path, "%s/%s-images-idx3-ubyte", folder, set ? "t10k" : "train");
    write_idx(path, SN_DIMS(count, SIDE, SIDE), pixels);
    (void)snprintf(path, sizeof path, "%s/%s-labels-idx1-ubyte", folder, set ? "t10k" : "train");
    write_idx(path, SN_DIMS(count), labels);
    free(pixels);
  }
}
