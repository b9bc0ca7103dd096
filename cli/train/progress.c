#include "train/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

progress progress_begin(int64_t first_step, int64_t total_steps, int64_t epoch_steps, int64_t batch_size,
                        const char *unit) {
  return (progress){first_step, total_steps, epoch_steps, batch_size, unit, "epoch", bar_begin()};
}

void progress_show(progress *bar, int64_t step, double loss) {
  if (step <= bar->first_step || !bar_is_due(&bar->line)) return;
  double rate = (double)(step - bar->first_step) / (bar->line.drawn - bar->line.started);
  char label[64], details[128], loss_text[32] = "-";
  if (!isnan(loss)) (void)snprintf(loss_text, sizeof loss_text, "%.4f", loss);
  (void)snprintf(label, sizeof label, "%s %" PRId64 "/%" PRId64, bar->epoch_name, (step - 1) / bar->epoch_steps + 1,
                 (bar->total_steps - 1) / bar->epoch_steps + 1);
  (void)snprintf(details, sizeof details, "loss %s  %.0f %s/s", loss_text, rate * (double)bar->batch_size, bar->unit);
  bar_draw(&bar->line, label, step, bar->total_steps, rate, details);
}

void progress_hide(progress *bar) { bar_hide(&bar->line); }
