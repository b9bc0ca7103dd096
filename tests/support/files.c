#include "support/test.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

const char *test_file(const char *relative) {
  static char path[PATH_MAX];
  const char *folder = getenv("SINTER_TEST_FILES");
  (void)snprintf(path, sizeof path, "%s/%s", folder ? folder : TESTS_FOLDER, relative);
  return path;
}

/* Test programs lie one folder below it. */
const char *test_built_file(const char *name) {
  static char path[2 * PATH_MAX];
  char self[PATH_MAX] = "";
#ifdef __APPLE__
  assert_int_equal(_NSGetExecutablePath(self, &(uint32_t){sizeof self}), 0);
#else
  assert_true(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
#endif
  (void)snprintf(path, sizeof path, "%s/../%s", dirname(self), name);
  return path;
}
