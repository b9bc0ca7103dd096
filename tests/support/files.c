#include "support/test.h"

#include <limits.h>
#include <stdlib.h>

const char *test_file(const char *relative) {
  static char path[PATH_MAX];
  const char *folder = getenv("SINTER_TEST_FILES");
  (void)snprintf(path, sizeof path, "%s/%s", folder ? folder : TESTS_FOLDER, relative);
  return path;
}
