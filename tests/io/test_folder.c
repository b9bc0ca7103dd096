/* The linker routes the calls that change a folder through this file, so that a save can die or fail at each of them.
 */
#include "io/formats.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef enum { ALL_LINKS, NO_HARD_LINKS, NO_LINKS } file_system;

static file_system links;
static long calls_left = -1; /* before the mishap; negative for none */
static bool kills;

static bool goes_wrong(bool unsupported) {
  errno = unsupported ? EPERM : EIO;
  if (unsupported || calls_left < 0 || calls_left-- > 0) return unsupported;
  if (kills) (void)raise(SIGKILL);
  return true;
}

#define WRAP(name, unsupported, parameters, call)                                                                      \
  int __real_##name parameters;                                                                                        \
  int __wrap_##name parameters;                                                                                        \
  int __wrap_##name parameters { return goes_wrong(unsupported) ? -1 : (call); }

WRAP(renameat, false, (int a, const char *b, int c, const char *d), __real_renameat(a, b, c, d))
WRAP(unlinkat, false, (int a, const char *b, int c), __real_unlinkat(a, b, c))
WRAP(symlinkat, links == NO_LINKS, (const char *a, int b, const char *c), __real_symlinkat(a, b, c))
WRAP(linkat, links != ALL_LINKS, (int a, const char *b, int c, const char *d, int e), __real_linkat(a, b, c, d, e))
WRAP(mkdirat, false, (int a, const char *b, mode_t c), __real_mkdirat(a, b, c))
WRAP(fsync, false, (int a), a < 0) /* no power is cut here, and waiting for the disk would take most of the time */

#define SHARD "model-00001-of-00002.safetensors"
static const char *const old_names[] = {"config", "model.safetensors.index.json", SHARD, "history", NULL};
static const char *const new_names[] = {"config", "model.safetensors", "added", NULL};
static const char *const obsolete[] = {"history", "never there", NULL};

typedef struct {
  char text[256];
} path_text;

static path_text path_of(const char *folder, const char *name) {
  path_text path;
  (void)snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
  return path;
}

static sn_status write_new(const char *staging, void *text) {
  sn_status status = SN_OK;
  for (const char *const *name = new_names; *name && status == SN_OK; name++)
    status = sn_save_bytes(path_of(staging, *name).text, text, strlen(text));
  return status;
}

static sn_status save(void) { return sn_save_folder("run", write_new, "new", obsolete); }

static void make_old(void) {
  for (const char *const *name = new_names; *name; name++) unlink(path_of("run", *name).text);
  for (const char *const *name = old_names; *name; name++) write_text(path_of("run", *name).text, "old");
  write_text("run/notes", "the user's");
}

static bool holds(const char *path, const char *text) {
  if (access(path, F_OK) != 0) return false;
  char *found = read_bytes(path, NULL);
  bool same = strcmp(found, text) == 0;
  free(found);
  return same;
}

static int count_holding(const char *const *names, const char *text) {
  int count = 0;
  for (; *names; names++) count += holds(path_of("run", *names).text, text);
  return count;
}

/* Reads as any other program would, and says whether the files are the new ones. */
static bool assert_one_version(bool whole) {
  int old = count_holding(old_names, "old"), new = count_holding(new_names, "new");
  if ((old && new) || (whole && old != 4 && new != 3)) fail_test("%d files are old and %d are new", old, new);
  assert_true(holds("run/notes", "the user's"));
  return new > 0;
}

static bool assert_settled(void) {
  assert_ok(sn_save_folder("run", NULL, NULL, NULL));
  bool is_new = assert_one_version(true);
  assert_int_equal(count_files("run"), is_new ? 4 : 5);
  struct stat about;
  assert_true(lstat("run/config", &about) == 0 && S_ISREG(about.st_mode));
  return is_new;
}

static bool is_killed_after(long calls) {
  pid_t child = fork();
  if (child == 0) {
    kills = true;
    calls_left = calls;
    _exit(save());
  }
  int status = 0;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_true(WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == SN_OK);
  return WIFSIGNALED(status);
}

TEST(a_kill_at_any_step_leaves_one_version) {
  for (links = ALL_LINKS; links <= NO_LINKS; links++) {
    int outcomes[2] = {0};
    for (long calls = 0; make_old(), is_killed_after(calls); calls++) {
      bool seen_new = assert_one_version(links == ALL_LINKS), is_new = assert_settled();
      assert_true(links != ALL_LINKS || seen_new == is_new);
      outcomes[is_new]++;
    }
    assert_true(assert_settled() && outcomes[0] > 10 && outcomes[1] > 5);
  }
  links = ALL_LINKS;
}

TEST(a_failure_at_any_step_leaves_the_version_that_the_status_names) {
  for (links = ALL_LINKS; links <= NO_LINKS; links++) {
    bool failed = true;
    for (long calls = 0; failed; calls++) {
      make_old();
      calls_left = calls;
      sn_status status = save();
      failed = calls_left < 0;
      calls_left = -1;
      if (status != SN_OK) assert_error(status, SN_ERROR_FILE, "Input/output error");
      bool seen_new = assert_one_version(links != NO_LINKS);
      assert_true(links == NO_LINKS || seen_new == (status == SN_OK));
      assert_true(assert_settled() || status != SN_OK);
    }
  }
  links = ALL_LINKS;
}

TEST(a_file_saved_after_a_kill_is_not_undone) {
  for (long calls = 0; make_old(), is_killed_after(calls); calls++) {
    assert_ok(sn_save_bytes("run/config", "later", 5));
    assert_ok(sn_save_folder("run", NULL, NULL, NULL));
    assert_true(holds("run/config", "later"));
  }
}

TEST(replaces_a_link_and_not_what_it_leads_to) {
  write_text("blob", "old");
  for (long calls = 0, killed = true; killed; calls++) {
    make_old();
    assert_true(unlink("run/config") == 0 && symlink("../blob", "run/config") == 0);
    killed = is_killed_after(calls);
    assert_one_version(true);
    assert_ok(sn_save_folder("run", NULL, NULL, NULL));
    assert_true(assert_one_version(true) || killed);
    assert_true(holds("blob", "old"));
  }
}

static void *save_often(void *text) {
  for (int i = 0; i < 30; i++)
    if (sn_save_folder("run", write_new, text, obsolete) != SN_OK) return text;
  return NULL;
}

TEST(saves_in_one_folder_take_turns) {
  make_old();
  pthread_t other;
  void *failures[2];
  assert_int_equal(pthread_create(&other, NULL, save_often, "one"), 0);
  failures[0] = save_often("two");
  pthread_join(other, &failures[1]);
  assert_true(!failures[0] && !failures[1]);
  assert_true(count_holding(new_names, "one") == 3 || count_holding(new_names, "two") == 3);
  assert_int_equal(count_files("run"), 4);
}

TEST(keeps_permissions_and_refuses_read_only_files) {
  static const char *const locked[] = {"run/config", "run/history", ("run/" SHARD)};
  make_old();
  for (size_t i = 0; i < sizeof locked / sizeof *locked; i++) {
    assert_int_equal(chmod(locked[i], 0444), 0);
    assert_error(save(), SN_ERROR_FILE, "it is read-only");
    assert_error(sn_save_bytes(locked[i], "new", 3), SN_ERROR_FILE, "it is read-only");
    assert_false(assert_settled());
    assert_int_equal(chmod(locked[i], 0640), 0);
  }
  assert_ok(save());
  struct stat about;
  assert_true(assert_settled() && stat("run/config", &about) == 0 && (about.st_mode & 0777) == 0640);
}

static sn_status write_subfolder(const char *staging, void *unused) {
  (void)unused;
  write_text(path_of(staging, "inner/file").text, "");
  return write_new(staging, "new");
}

TEST(refuses_bad_arguments) {
  make_old();
  assert_error(sn_save_folder("absent", write_new, "new", NULL), SN_ERROR_FILE, "absent: cannot open the folder");
  assert_error(sn_save_folder("run", write_subfolder, NULL, NULL), SN_ERROR_ARGUMENT, "run: inner: only regular files");
  assert_error(sn_save_folder("run", NULL, NULL, (const char *[]){"../x", NULL}), SN_ERROR_ARGUMENT, "not the name");
  assert_error(sn_save_folder("run", NULL, NULL, (const char *[]){"..", NULL}), SN_ERROR_FILE, "not a regular file");
  assert_false(assert_settled());
}

enum { SIZE = 1024 };

/* The last of the four tensors is the largest. With `shard_bytes` 0 they go into a single file. */
static sn_status save_model(double value, uint64_t shard_bytes) {
  sn_dict *dict = sn_dict_new();
  for (char name[] = "a"; *name <= 'd'; ++*name)
    assert_ok(sn_dict_set(dict, name, sn_full(test_device(), SN_DIMS(*name == 'd' ? SIZE : 1, SIZE), value, SN_F32)));
  sn_status status = shard_bytes ? sn_save_safetensors_sharded("run/model.safetensors.index.json", dict, shard_bytes)
                                 : sn_save_safetensors("run/model.safetensors", dict);
  sn_dict_release(dict);
  return status;
}

static void assert_model(double value, size_t files) {
  sn_dict *dict = sn_load_safetensors(test_device(), "run");
  for (char name[] = "a"; *name <= 'd'; ++*name)
    assert_values(sn_mean(sn_dict_get(dict, name), SN_DIMS(0, 1), false), 0, value);
  sn_dict_release(dict);
  assert_int_equal(count_files("run"), files + 3);
}

TEST(shards_are_replaced_all_or_none) {
  require_library("Jansson");
  write_text("run/model-best.safetensors", "");
  write_text("run/other-00001-of-00004.safetensors", "");
  write_text("run/model-00001-of-00004.safetensors.bak", "");
  assert_ok(save_model(1, sizeof(float) * SIZE));
  struct rlimit old;
  getrlimit(RLIMIT_FSIZE, &old);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){SIZE * SIZE, old.rlim_max});
  sn_status status = save_model(2, sizeof(float) * SIZE);
  setrlimit(RLIMIT_FSIZE, &old);
  assert_model(1, 5);
  assert_error(status, SN_ERROR_FILE, "run/model-00004-of-00004.safetensors: cannot write");
  assert_ok(save_model(3, 3 * sizeof(float) * SIZE));
  assert_model(3, 3);
  assert_ok(save_model(4, 0));
  assert_model(4, 1);
  assert_ok(save_model(5, UINT32_MAX));
  assert_model(5, 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(a_kill_at_any_step_leaves_one_version),
      scratch_test(a_failure_at_any_step_leaves_the_version_that_the_status_names),
      scratch_test(a_file_saved_after_a_kill_is_not_undone),
      scratch_test(replaces_a_link_and_not_what_it_leads_to),
      scratch_test(saves_in_one_folder_take_turns),
      scratch_test(keeps_permissions_and_refuses_read_only_files),
      scratch_test(refuses_bad_arguments),
      scratch_test(shards_are_replaced_all_or_none),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
