/* Progress on stderr: a bar on a terminal, and elsewhere a plain line now and then. */
#ifndef SINTER_CLI_BAR_H
#define SINTER_CLI_BAR_H

#include <sinter/types.h>

typedef struct {
  double started, drawn;
  bool terminal, visible;
} progress_bar;

progress_bar bar_begin(void);
/* Whether it is time to draw again. If so, `drawn` is the present. */
bool bar_is_due(progress_bar *bar);
/* `rate` is how much is done in a second. The label goes before the gauge, and the details after it. */
void bar_draw(progress_bar *bar, const char *label, int64_t done, int64_t total, double rate, const char *details);
/* Makes room for a line of other text. */
void bar_hide(progress_bar *bar);

#endif
