/* sinter pull, and commands that are given a name, against a hub of the test's own. */
#include "cli/mock_hub.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define PULL "pull owner/model"
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { WEIGHT_BYTES = 100000, MOST_WAITS = 60000 };

static mock_file *add_text(const char *path, const char *text) { return mock_hub_add(path, text, strlen(text)); }

/* Returns the weights. */
static mock_file *serve_model(void) {
  static char bytes[WEIGHT_BYTES];
  unsigned seed = 1;
  for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (char)rand_r(&seed);
  mock_hub_start();
  add_text("config.json", "{}");
  return mock_hub_add("model.safetensors", bytes, sizeof bytes);
}

/* Valid until the next call. */
static const char *blob_of(const mock_file *file, const char *ending) {
  static char path[256];
  (void)snprintf(path, sizeof path, MOCK_FOLDER "/blobs/%s%s", file->checksum, ending);
  return path;
}

static bool exists(const char *path) { return access(path, F_OK) == 0; }

static void assert_file_holds(const char *path, const void *bytes, size_t size) {
  size_t found;
  char *held = read_bytes(path, &found);
  assert_int_equal(found, size);
  assert_memory_equal(held, bytes, size);
  free(held);
}

static void assert_fetched(const mock_file *file) {
  char path[256];
  (void)snprintf(path, sizeof path, MOCK_FOLDER "/snapshots/%s/%s", hub.commit, file->path);
  assert_file_holds(path, file->bytes, file->size);
  assert_false(exists(blob_of(file, ".incomplete")));
  assert_file_holds(MOCK_FOLDER "/refs/main", hub.commit, strlen(hub.commit));
}

static void assert_link(const char *path, const char *target) {
  char found[256] = "";
  assert_true(readlink(path, found, sizeof found - 1) > 0);
  assert_string_equal(found, target);
}

/* Unlike tool_refuse, it allows lines of progress before the error. */
static void assert_failure(const tool_result *result, const char *cause) {
  assert_int_equal(result->status, 1);
  assert_string_equal(result->out, "");
  assert_holds(result->errors, "sinter: cannot fetch owner/model: ");
  assert_holds(strstr(result->errors, "sinter: "), cause);
  assert_false(exists(MOCK_SNAPSHOT "/model.safetensors"));
}

/* The names of the blobs are those that git hash-object and sha256sum give. */
TEST(the_needed_files_go_where_the_python_client_puts_them) {
  static const char *const needed[] = {"tokenizer.json",
                                       "merges.txt",
                                       "chat_template.jinja",
                                       "1_Pooling/config.json",
                                       "odd #1 100%?.json",
                                       "2_Dense/model.safetensors",
                                       "additional_chat_templates/tool_use.jinja"};
  static const char *const others[] = {
      "pytorch_model.bin", "pytorch_model.bin.index.json", "tf_model.h5",
      "onnx/config.json",  "onnx/model.safetensors",       "consolidated.safetensors",
      "README.md",         "2_Dense/pytorch_model.bin",    "model.safetensors.index.json"};
  mock_hub_start();
  add_text("config.json", "{}");
  add_text("model.safetensors", "abc");
  add_text("empty.json", "");
  add_text("1_Same/config.json", "{}");
  for (size_t i = 0; i < COUNT(needed); i++) add_text(needed[i], needed[i]);
  int needed_count = hub.file_count;
  for (size_t i = 0; i < COUNT(others); i++) add_text(others[i], others[i]);
  const tool_result *run = tool_succeed(PULL " --json");
  assert_string_equal(run->out, "{\"folder\": \"" MOCK_SNAPSHOT "\"}\n");
  assert_holds(run->errors, "model.safetensors  3 B\n");
  for (int i = 0; i < needed_count; i++) assert_fetched(&hub.files[i]);
  for (int i = needed_count; i < hub.file_count; i++) assert_int_equal(hub.files[i].requests, 0);
  assert_link(MOCK_SNAPSHOT "/config.json", "../../blobs/9e26dfeeb6e641a33dae4961196235bdb965b21b");
  assert_link(MOCK_SNAPSHOT "/1_Same/config.json", "../../../blobs/9e26dfeeb6e641a33dae4961196235bdb965b21b");
  assert_link(MOCK_SNAPSHOT "/model.safetensors",
              "../../blobs/ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  assert_true(exists("cache/.locks/models--owner--model/9e26dfeeb6e641a33dae4961196235bdb965b21b.lock"));
  assert_int_equal(count_files(MOCK_FOLDER), 3);

  run = tool_succeed(PULL);
  assert_string_equal(run->out, MOCK_SNAPSHOT "\n");
  assert_string_equal(run->errors, "");
  assert_int_equal(hub.files[1].requests, 1);
  unsetenv("HF_HUB_CACHE");
  assert_string_equal(tool_succeed(PULL)->out, "home/hub/models--owner--model/snapshots/" MOCK_COMMIT "\n");
}

TEST(pytorchs_files_serve_where_there_are_no_safetensors) {
  mock_hub_start();
  add_text("config.json", "{}");
  mock_file *index = add_text("pytorch_model.bin.index.json", "{\"weight_map\": {\"a\": \"one.bin\"}}");
  mock_file *shard = add_text("one.bin", "1");
  tool_succeed(PULL);
  assert_fetched(index);
  assert_fetched(shard);
}

TEST(shards_are_those_that_the_index_names) {
  mock_hub_start();
  add_text("config.json", "{}");
  mock_file *index = add_text("model.safetensors.index.json",
                              "{\"weight_map\": {\"a\": \"one.safetensors\", \"b\": \"two.safetensors\"}}");
  mock_file *one = add_text("one.safetensors", "1"), *stale = add_text("model-00001-of-00001.safetensors", "0");
  assert_failure(tool_run(PULL), "a shard that the hub does not list: two.safetensors");
  mock_file *two = add_text("two.safetensors", "22");
  hub.reach = 1;
  assert_failure(tool_run(PULL), "two.safetensors: cut off");
  assert_false(exists(MOCK_SNAPSHOT "/model.safetensors.index.json"));
  hub.reach = 0;
  tool_succeed(PULL);
  tool_succeed(PULL);
  assert_fetched(index);
  assert_fetched(one);
  assert_fetched(two);
  assert_true(stale->requests == 0 && one->requests == 1 && index->requests == 1);
}

TEST(a_cut_off_download_is_named_and_resumed) {
  mock_file *weights = serve_model();
  hub.reach = 30000;
  assert_failure(tool_run(PULL), "model.safetensors: cut off after 30000 of 100000 bytes");
  assert_false(exists(MOCK_FOLDER "/refs/main") || exists(blob_of(weights, "")));
  hub.reach = 0;
  hub.per_connection = 25000;
  assert_holds(tool_succeed(PULL)->errors, "resuming after 30.0 kB");
  assert_fetched(weights);
  assert_int_equal(weights->sent, WEIGHT_BYTES);
}

TEST(a_part_that_cannot_be_used_is_replaced) {
  mock_file *weights = serve_model();
  static const char zeros[WEIGHT_BYTES + 1];
  const struct {
    const char *bytes;
    size_t size, sent;
    bool ignores_ranges;
  } parts[] = {{weights->bytes, 500, WEIGHT_BYTES, true},
               {zeros, 500, 2 * WEIGHT_BYTES - 500, false},
               {zeros, WEIGHT_BYTES + 1, WEIGHT_BYTES, false},
               {weights->bytes, WEIGHT_BYTES, 0, false}};
  for (size_t i = 0; i < COUNT(parts); i++) {
    unlink(blob_of(weights, ""));
    write_bytes(blob_of(weights, ".incomplete"), parts[i].bytes, parts[i].size);
    hub.ignores_ranges = parts[i].ignores_ranges;
    weights->sent = 0;
    tool_succeed(PULL);
    assert_fetched(weights);
    assert_int_equal(weights->sent, parts[i].sent);
  }
}

TEST(a_file_that_arrives_damaged_is_named_and_not_kept) {
  mock_file *weights = serve_model(), *config = &hub.files[0];
  config->bytes[0] ^= 1;
  assert_failure(tool_run(PULL), "config.json: it arrived damaged");
  assert_int_equal(count_files(MOCK_FOLDER "/blobs"), 0);
  config->bytes[0] ^= 1;
  weights->bytes[777] ^= 1;
  assert_failure(tool_run(PULL), "model.safetensors: it arrived damaged");
  weights->bytes[777] ^= 1;
  weights->listed_size--;
  assert_failure(tool_run(PULL), "model.safetensors: it is longer than the 99999 bytes");
  assert_int_equal(count_files(MOCK_FOLDER "/blobs"), 1);
  weights->listed_size++;
  assert_failure(tool_wait(tool_start(PULL, 4096)), "model.safetensors: cannot write " MOCK_FOLDER "/blobs/");
  tool_succeed(PULL);
  assert_fetched(weights);
}

TEST(a_damaged_copy_in_the_cache_is_repaired) {
  mock_file *weights = serve_model();
  tool_succeed(PULL);
  weights->bytes[5] ^= 1;
  write_bytes(blob_of(weights, ""), weights->bytes, weights->size);
  weights->bytes[5] ^= 1;
  assert_holds(tool_succeed(PULL)->errors, "model.safetensors: the copy in the cache is damaged");
  assert_fetched(weights);
}

TEST(a_failed_update_leaves_the_old_version) {
  mock_file *weights = serve_model();
  tool_succeed(PULL);
  hub.commit = "ffffffffffffffffffffffffffffffffffffffff";
  mock_file *added = add_text("1_Dense/model.safetensors", "new");
  hub.reach = 1;
  assert_int_equal(tool_run(PULL)->status, 1);
  setenv("HF_HUB_OFFLINE", "1", 1);
  assert_string_equal(tool_succeed(PULL)->out, MOCK_SNAPSHOT "\n");
  unsetenv("HF_HUB_OFFLINE");
  hub.reach = 0;
  tool_succeed(PULL);
  assert_fetched(added);
  assert_fetched(weights);
  assert_int_equal(weights->requests, 1);
}

static pid_t start_held_pull(void) {
  hub.holds = true;
  pid_t process = tool_start(PULL, 0);
  for (int waits = 0; !hub.holding; waits++, usleep(1000)) assert_true(waits < MOST_WAITS);
  return process;
}

/* The test itself stands for that client. */
TEST(a_pull_waits_for_the_lock_that_the_python_client_takes) {
  mock_file *weights = serve_model();
  char path[256];
  (void)snprintf(path, sizeof path, "cache/.locks/models--owner--model/%s.lock", weights->checksum);
  write_text(path, "");
  FILE *lock = fopen(path, "re");
  assert_int_equal(flock(fileno(lock), LOCK_EX), 0);
  pid_t process = tool_start(PULL, 0);
  for (int waits = 0, waiting = 0; !waiting; waits++, usleep(1000)) {
    assert_true(waits < MOST_WAITS);
    char *errors = exists("stderr.txt") ? read_bytes("stderr.txt", NULL) : NULL;
    waiting = errors && strstr(errors, "model.safetensors: waiting for another process");
    free(errors);
  }
  write_bytes(blob_of(weights, ""), weights->bytes, weights->size);
  (void)fclose(lock);
  assert_int_equal(tool_wait(process)->status, 0);
  assert_fetched(weights);
  assert_int_equal(weights->requests, 0);
}

TEST(pulls_at_once_fetch_each_file_once) {
  mock_file *weights = serve_model();
  hub.per_connection = 10000;
  pid_t processes[4];
  for (size_t i = 0; i < COUNT(processes); i++) processes[i] = tool_start(PULL, 0);
  for (size_t i = 0; i < COUNT(processes); i++) assert_int_equal(tool_wait(processes[i])->status, 0);
  assert_fetched(weights);
  assert_int_equal(weights->sent, WEIGHT_BYTES);
  assert_int_equal(hub.files[0].requests, 1);
}

TEST(a_killed_pull_leaves_no_lock_and_no_model) {
  mock_file *weights = serve_model();
  pid_t process = start_held_pull();
  kill(process, SIGKILL);
  assert_int_equal(tool_wait(process)->status, -SIGKILL);
  assert_false(exists(MOCK_SNAPSHOT "/model.safetensors") || exists(MOCK_FOLDER "/refs/main"));
  hub.holds = false;
  tool_succeed(PULL);
  assert_fetched(weights);
}

TEST(a_server_that_falls_silent_is_given_up) {
  serve_model();
  setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1", 1);
  hub.per_connection = 1; /* of which it sends half, so nothing, before it waits */
  assert_failure(tool_wait(start_held_pull()), "the connection to 127.0.0.1:");
}

TEST(the_token_goes_to_the_hub_alone) {
  mock_file *weights = serve_model();
  hub.token = "made-up";
  hub.renamed = true;
  tool_refuse(PULL, 1, "HTTP status 401 (Not allowed); check the name, and set HF_TOKEN");
  assert_int_equal(hub.tokens_at_hub, 0);
  write_text("home/token", "made-up\n");
  tool_succeed(PULL);
  assert_true(hub.store_requests == 1 && hub.tokens_at_store == 0);

  setenv("HF_TOKEN", "another", 1);
  tool_refuse(PULL, 1, "that your token gives access");
  setenv("HF_TOKEN", "made-up\r\nX-More: 1", 1);
  tool_refuse(PULL, 1, "HF_TOKEN does not hold a token");
  setenv("HF_TOKEN", "made-up", 1);
  unlink("home/token");
  if (!mock_hub_move_store()) print_message("there is no 127.0.0.2, so the store differs only in its port\n");
  unlink(blob_of(weights, ""));
  assert_null(strstr(tool_succeed(PULL)->errors, "made-up"));
  assert_true(hub.store_requests == 2 && hub.tokens_at_store == 0);
}

TEST(redirects_stay_with_http_and_end) {
  mock_file *weights = serve_model();
  char folder[PATH_MAX], url[PATH_MAX + 32];
  write_bytes("local", weights->bytes, weights->size);
  assert_non_null(getcwd(folder, sizeof folder));
  (void)snprintf(url, sizeof url, "file://%s/local", folder);
  hub.redirect = url;
  assert_failure(tool_run(PULL),
                 "model.safetensors: the hub points to an address that is too long or does not use HTTP");
  hub.redirect = "model.safetensors";
  assert_failure(tool_run(PULL), "redirects more than 10 times");
  hub.redirect = "/nowhere";
  assert_failure(tool_run(PULL), "HTTP status 404");
  assert_int_equal(count_files(MOCK_FOLDER "/blobs"), 1);
}

#define ENTRY(path, checksum, size)                                                                                    \
  "{\"type\": \"file\", \"path\": \"" path "\", \"oid\": \"" checksum "\", \"size\": " size "}"
#define GOOD(path) ENTRY(path, MOCK_COMMIT, "1")
#define BESIDE_MODEL(entry) "[" GOOD("config.json") "," GOOD("model.safetensors") "," entry "]"

TEST(a_bad_listing_is_refused_before_anything_is_written) {
  static const char *const cases[][2] = {
      {BESIDE_MODEL(GOOD("../../../../out.json")), "could lead out of the cache: ../../../../out.json"},
      {BESIDE_MODEL(GOOD("1_a/../../../../../out.json")), "could lead out of the cache"},
      {BESIDE_MODEL(GOOD("/")), "could lead out of the cache"},
      {BESIDE_MODEL(GOOD("a.json\\u0000/../b")), "not valid JSON"},
      {BESIDE_MODEL(ENTRY("a.json", "../../../../out", "1")), "no valid checksum for a.json"},
      {BESIDE_MODEL(ENTRY("\\u001b[2J.json", MOCK_COMMIT, "-1")), "for \\x1b[2J.json"},
      {BESIDE_MODEL("7"), "no type or no path"},
      {"[" GOOD("config.json") "," GOOD("tf_model.h5") "]", "neither model.safetensors nor pytorch_model.bin"},
      {"[" GOOD("model.safetensors") "]", "no config.json"},
      {"{}", "not a JSON array"},
      {"<html>", "not valid JSON"},
      {"", "not valid JSON"}};
  mock_hub_start();
  for (size_t i = 0; i < COUNT(cases); i++) {
    hub.listing = cases[i][0];
    tool_refuse(PULL, 1, cases[i][1]);
  }
  hub.commit = "../../../out";
  tool_refuse(PULL, 1, "no valid commit");
  assert_int_equal(count_files("."), 2); /* the tool's output and errors */
}

TEST(a_hub_that_fails_is_named) {
  serve_model();
  tool_refuse("pull owner/other", 1, "cannot fetch owner/other: 127.0.0.1:");
  write_text("cache", "");
  tool_refuse(PULL, 1, "cannot make the folder " MOCK_FOLDER);
  mock_hub_refuse_connections();
  setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1", 1);
  tool_refuse(PULL, 1, "the connection to 127.0.0.1:");
  char address[32];
  (void)snprintf(address, sizeof address, "127.0.0.1:%d", hub.port);
  setenv("HF_ENDPOINT", address, 1);
  tool_refuse(PULL, 1, "HF_ENDPOINT is not an address");
}

TEST(a_command_fetches_a_name_once_and_says_so) {
  static const char *const names[] = {"config.json", "model.safetensors", "tokenizer.json"};
  mock_hub_start();
  write_text("text.txt", "the tide came in and the tide went out, and then the tide came in and went out once more. "
                         "the tide came in and the tide went out, and then the tide came in and went out once more.");
  tool_succeed("train gpt --data text.txt --layers 1 --width 8 --heads 1 --context 8 --steps 1 --batch 1 --out run");
  for (size_t i = 0; i < COUNT(names); i++) {
    char path[64];
    size_t size;
    (void)snprintf(path, sizeof path, "run/%s", names[i]);
    char *bytes = read_bytes(path, &size);
    mock_hub_add(names[i], bytes, size);
    free(bytes);
  }
  tool_result local = *tool_run("generate run --prompt the --max-tokens 3");
  const tool_result *run = tool_run("generate owner/model --prompt the --max-tokens 3");
  assert_holds(run->errors, "owner/model is not in the cache, so it is fetched now\n");
  assert_fetched(&hub.files[1]);
  assert_int_equal(run->status, local.status); /* 1 in a build that has no tokenizer */
  assert_string_equal(run->out, local.out);
  int requests = hub.requests;
  assert_null(strstr(tool_run("generate owner/model --prompt the --max-tokens 3")->errors, "fetched"));
  assert_int_equal(hub.requests, requests);
  assert_holds(tool_run("classify owner/other a.png")->errors, "sinter: cannot fetch owner/other");
  assert_holds(tool_run("train gpt --data text.txt --from owner/other")->errors, "sinter: cannot fetch owner/other");
}

TEST(one_gguf_file_is_chosen_by_its_tag_or_else_the_usual_one) {
  size_t size;
  char *bytes = read_bytes(test_file("reference/gguf/llama.gguf"), &size);
  mock_hub_start();
  add_text("config.json", "{}");
  mock_file *usual = mock_hub_add("m-Q4_K_M.gguf", bytes, size), *wide = add_text("m.q8_0.gguf", "wide");
  mock_file *sight = add_text("mmproj-m-Q4_K_M.gguf", "sight"), *first = add_text("F16/m-F16-00001-of-00002.gguf", "1");
  free(bytes);
  assert_holds(tool_succeed("generate owner/model --prompt the --max-tokens 3")->errors, "fetched now");
  assert_fetched(usual);
  assert_int_equal(wide->requests + sight->requests + first->requests + hub.files[0].requests, 0);
  assert_string_equal(tool_succeed(PULL ":Q8_0 --json")->out,
                      "{\"file\": \"" MOCK_SNAPSHOT "/m.q8_0.gguf\", \"folder\": \"" MOCK_SNAPSHOT "\"}\n");
  assert_holds(tool_run(PULL ":Q4_K")->errors,
               "no GGUF file with the tag Q4_K; it has F16/m-F16-00001-of-00002.gguf, m-Q4");
  assert_holds(tool_run(PULL ":f16")->errors, "does not list the part F16/m-F16-00002-of-00002.gguf");
  mock_file *second = add_text("F16/m-F16-00002-of-00002.gguf", "22");
  second->bytes[0] = '3';
  assert_holds(tool_run(PULL ":f16")->errors, "m-F16-00002-of-00002.gguf: ");
  assert_false(exists(MOCK_SNAPSHOT "/F16/m-F16-00001-of-00002.gguf"));
  second->bytes[0] = '2';
  tool_succeed(PULL ":f16");
  assert_fetched(first);
  assert_fetched(second);

  setenv("HF_HUB_OFFLINE", "1", 1);
  assert_string_equal(tool_succeed(PULL)->out, MOCK_SNAPSHOT "/m-Q4_K_M.gguf\n");
  assert_string_equal(tool_succeed(PULL ":F16")->out, MOCK_SNAPSHOT "/F16/m-F16-00001-of-00002.gguf\n");
  assert_string_equal(tool_succeed(PULL ":m.q8_0.gguf")->out, MOCK_SNAPSHOT "/m.q8_0.gguf\n");
  tool_refuse(PULL ":Q2_K", 1, "HF_HUB_OFFLINE");
  tool_refuse(PULL ":", 2, "is not a name on the hub");
}

TEST(a_path_or_an_offline_name_reaches_no_server) {
  static const char *const cases[][2] = {{"classify runs/mistyped a.png", "fetch it with: sinter pull runs/mistyped"},
                                         {"classify mistyped a.png", "neither a folder nor a model in cache"},
                                         {"classify absent/model.gguf a.png", "no such file"},
                                         {"classify ./owner/model a.png", "no such folder"},
                                         {"classify owner/model/ a.png", "no such folder"},
                                         {"classify a/b/c a.png", "no such folder"}};
  serve_model();
  write_text("runs/first/config.json", "{}");
  for (size_t i = 0; i < COUNT(cases); i++) tool_refuse(cases[i][0], 1, cases[i][1]);
  tool_refuse("pull ../model", 2, "is not a name on the hub");
  tool_refuse("pull owner/.", 2, "is not a name on the hub");
  tool_refuse("pull owner--model", 2, "is not a name on the hub");
  setenv("HF_HUB_OFFLINE", "True", 1);
  tool_refuse(PULL, 1, "HF_HUB_OFFLINE");
  tool_refuse("classify owner/model a.png", 1, "HF_HUB_OFFLINE");
  assert_int_equal(hub.requests, 0);
  setenv("HF_HUB_OFFLINE", "0", 1);
  tool_succeed(PULL);
}

int main(void) {
  const struct CMUnitTest tests[] = {hub_test(the_needed_files_go_where_the_python_client_puts_them),
                                     hub_test(shards_are_those_that_the_index_names),
                                     hub_test(pytorchs_files_serve_where_there_are_no_safetensors),
                                     hub_test(a_cut_off_download_is_named_and_resumed),
                                     hub_test(a_part_that_cannot_be_used_is_replaced),
                                     hub_test(a_file_that_arrives_damaged_is_named_and_not_kept),
                                     hub_test(a_damaged_copy_in_the_cache_is_repaired),
                                     hub_test(a_failed_update_leaves_the_old_version),
                                     hub_test(a_pull_waits_for_the_lock_that_the_python_client_takes),
                                     hub_test(pulls_at_once_fetch_each_file_once),
                                     hub_test(a_killed_pull_leaves_no_lock_and_no_model),
                                     hub_test(a_server_that_falls_silent_is_given_up),
                                     hub_test(the_token_goes_to_the_hub_alone),
                                     hub_test(redirects_stay_with_http_and_end),
                                     hub_test(a_bad_listing_is_refused_before_anything_is_written),
                                     hub_test(a_hub_that_fails_is_named),
                                     hub_test(a_command_fetches_a_name_once_and_says_so),
                                     hub_test(one_gguf_file_is_chosen_by_its_tag_or_else_the_usual_one),
                                     hub_test(a_path_or_an_offline_name_reaches_no_server)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
