#include "bar.h"

#include "base/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 20, USUAL_COLUMNS = 80 };
static const double terminal_period = 0.1;
static const double log_period = 10;

progress_bar bar_begin(void) {
  const char *kind = getenv("TERM");
  bool terminal = isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
  double now = clock_seconds();
  return (progress_bar){now, now, terminal, false};
}

bool bar_is_due(progress_bar *bar) {
  double now = clock_seconds();
  if (now - bar->drawn < (bar->terminal ? terminal_period : log_period)) return false;
  bar->drawn = now;
  return true;
}

static int terminal_columns(void) {
  struct winsize size;
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : USUAL_COLUMNS;
}

static void spell_duration(char *text, size_t size, double seconds) {
  long whole = lround(seconds);
  if (whole >= 3600)
    (void)snprintf(text, size, "%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60, whole % 60);
  else
    (void)snprintf(text, size, "%ld:%02ld", whole / 60, whole % 60);
}

void bar_draw(progress_bar *bar, const char *label, int64_t done, int64_t total, double rate, const char *details) {
  char gauge[BAR_WIDTH + 4] = "";
  char left[32];
  if (bar->terminal)
    (void)snprintf(gauge, sizeof gauge, "[%-*.*s] ", BAR_WIDTH, (int)(BAR_WIDTH * done / total),
                   "====================");
  spell_duration(left, sizeof left, (double)(total - done) / rate);
  char line[256];
  (void)snprintf(line, sizeof line, "%s %s%3d%%  %s  %s left", label, gauge, (int)(100 * done / total), details, left);
  bar->visible = bar->terminal;
  if (bar->terminal)
    fprintf(stderr, "\r%.*s\033[K", terminal_columns() - 1, line); /* a line that wraps cannot be redrawn */
  else
    fprintf(stderr, "%s\n", line);
}

void bar_hide(progress_bar *bar) {
  if (bar->visible) fputs("\r\033[K", stderr);
  bar->visible = false;
}
