/* Replays corpus/: an input whose name begins with "good" must be read, and any other refused with a reason. */
#include "readers.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const fuzzed_reader *next_reader = fuzzed_readers;

static void replay(const fuzzed_reader *reader, const char *folder, const char *name) {
  char path[2 * PATH_MAX];
  (void)snprintf(path, sizeof path, "%s/%s", folder, name);
  size_t size;
  char *data = read_bytes(path, &size);
  sn_fail(SN_OK, "%s", "");
  sn_status status = reader->read((const uint8_t *)data, size);
  free(data);
  if (strncmp(name, "good", 4) == 0 ? status != SN_OK : status == SN_OK || !sn_last_error()[0])
    fail_test("%s: status %d: %s", path, status, sn_last_error());
}

TEST(replay_corpus) {
  const fuzzed_reader *reader = next_reader++;
  if (reader->library) require_library(reader->library);
  char folder[PATH_MAX];
  (void)snprintf(folder, sizeof folder, "%s/%s", test_file("fuzz/corpus"), reader->name);
  DIR *listing = opendir(folder);
  assert_non_null(listing);
  int count = 0;
  for (const struct dirent *entry; (entry = readdir(listing));) {
    if (entry->d_name[0] == '.') continue;
    replay(reader, folder, entry->d_name);
    count++;
  }
  closedir(listing);
  assert_true(count >= 2);
}

int main(void) {
  struct CMUnitTest tests[32];
  size_t count = 0;
  for (; fuzzed_readers[count].name; count++) {
    tests[count] = (struct CMUnitTest)scratch_test(replay_corpus);
    tests[count].name = fuzzed_readers[count].name;
  }
  return _cmocka_run_group_tests("corpus", tests, count, NULL, NULL);
}
