#include "support/comma_locale.h"

#include "support/test.h"

#include <limits.h>
#include <locale.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void enter_comma_locale(void) {
  char folder[PATH_MAX];
  assert_non_null(getcwd(folder, sizeof folder));
  char *words[] = {"localedef", "-i", "tr_TR", "-f", "ISO-8859-9", "./comma", NULL};
  pid_t process;
  if (posix_spawnp(&process, words[0], NULL, NULL, words, (char *[]){NULL}) == 0) waitpid(process, NULL, 0);
  assert_int_equal(setenv("LOCPATH", folder, 1), 0);
  if (!setlocale(LC_ALL, "comma")) {
    print_message("a locale with a decimal comma cannot be built: that needs localedef and the package locales\n");
    assert_null(getenv("SINTER_TEST_REQUIRE_LOCALE"));
    skip();
  }
  char half[8];
  (void)snprintf(half, sizeof half, "%g", 0.5);
  assert_string_equal(half, "0,5");
}
