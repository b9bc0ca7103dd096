#include "train/progress.h"

#include "base/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 20, USUAL_COLUMNS = 80 };
static const double terminal_period = 0.1;
static const double log_period = 10;

progress progress_begin(int64_t first_step, int64_t total_steps, int64_t epoch_steps, int64_t batch_size,
                        const char *unit) {
  const char *kind = getenv("TERM");
  bool terminal = isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
  double now = clock_seconds();
  return (progress){first_step, total_steps, epoch_steps, batch_size, unit, "epoch", now, now, terminal, false};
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

void progress_show(progress *bar, int64_t step, double loss) {
  double time = clock_seconds();
  if (time - bar->drawn < (bar->terminal ? terminal_period : log_period) || step <= bar->first_step) return;
  bar->drawn = time;
  double rate = (double)(step - bar->first_step) / (time - bar->started);
  char gauge[BAR_WIDTH + 4] = "";
  char left[32];
  char loss_text[32] = "-";
  if (bar->terminal)
    (void)snprintf(gauge, sizeof gauge, "[%-*.*s] ", BAR_WIDTH, (int)(BAR_WIDTH * step / bar->total_steps),
                   "====================");
  spell_duration(left, sizeof left, (double)(bar->total_steps - step) / rate);
  if (!isnan(loss)) (void)snprintf(loss_text, sizeof loss_text, "%.4f", loss);
  char line[256];
  (void)snprintf(line, sizeof line, "%s %" PRId64 "/%" PRId64 " %s%3d%%  loss %s  %.0f %s/s  %s left", bar->epoch_name,
                 (step - 1) / bar->epoch_steps + 1, (bar->total_steps - 1) / bar->epoch_steps + 1, gauge,
                 (int)(100 * step / bar->total_steps), loss_text, rate * (double)bar->batch_size, bar->unit, left);
  bar->visible = bar->terminal;
  if (bar->terminal)
    fprintf(stderr, "\r%.*s\033[K", terminal_columns() - 1, line); /* a line that wraps cannot be redrawn */
  else
    fprintf(stderr, "%s\n", line);
}

void progress_hide(progress *bar) {
  if (bar->visible) fputs("\r\033[K", stderr);
  bar->visible = false;
}
