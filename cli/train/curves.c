/* Draws a history as SVG: the losses in one panel and the accuracy in another, both against the epoch. */
#include "train/history.h"

#include <math.h>
#include <string.h>

enum { PANEL = 460, HEIGHT = 340, LEFT = 60, RIGHT = 20, TOP = 40, BOTTOM = 50, MOST_DOTS = 40 };

typedef struct {
  const char *name, *colour;
  size_t offset; /* of its value in a record */
} curve;

typedef struct {
  double low, high, tick;
} axis;

static double value_of(const record *r, const curve *c) {
  double value;
  memcpy(&value, (const char *)r + c->offset, sizeof value);
  return value;
}

/* Ticks at 1, 2 or 5 times a power of ten, and ends on ticks. */
static axis axis_over(double low, double high) {
  if (!(low <= high)) low = high = 0;
  if (high - low < 1e-6 * (1 + fabs(high))) low -= 0.05 * (1 + fabs(high));
  double rough = (high - low) / 6;
  double power = pow(10, floor(log10(rough)));
  double tick = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
  return (axis){floor(low / tick) * tick, ceil(high / tick) * tick, tick};
}

static double across(axis x, double value) {
  return LEFT + (value - x.low) / (x.high - x.low) * (PANEL - LEFT - RIGHT);
}
static double down(axis y, double value) { return TOP + (y.high - value) / (y.high - y.low) * (HEIGHT - TOP - BOTTOM); }

static void draw_axes(FILE *file, axis x, axis y) {
  for (long i = 0; i <= lround((y.high - y.low) / y.tick); i++) {
    double value = y.low + (double)i * y.tick;
    fprintf(file, "<path d='M%d %.1fH%d' stroke='#ddd'/><text x='%d' y='%.1f' text-anchor='end'>%.6g</text>\n", LEFT,
            down(y, value), PANEL - RIGHT, LEFT - 8, down(y, value) + 4, fabs(value) < y.tick / 2 ? 0 : value);
  }
  for (long i = 0; i <= lround((x.high - x.low) / x.tick); i++)
    fprintf(file, "<text x='%.1f' y='%d' text-anchor='middle'>%.6g</text>\n", across(x, x.low + (double)i * x.tick),
            HEIGHT - BOTTOM + 18, x.low + (double)i * x.tick);
  fprintf(file, "<text x='%d' y='%d' text-anchor='middle'>epoch</text>\n", (LEFT + PANEL - RIGHT) / 2, HEIGHT - 12);
}

static void draw_curve(FILE *file, const history *h, const curve *c, axis x, axis y) {
  size_t points = 0;
  fprintf(file, "<polyline fill='none' stroke='%s' stroke-width='2' points='", c->colour);
  for (size_t i = 0; i < h->count; i++)
    if (isfinite(value_of(&h->at[i], c)))
      fprintf(file, "%s%.1f,%.1f", points++ ? " " : "", across(x, h->at[i].epoch), down(y, value_of(&h->at[i], c)));
  fputs("'/>\n", file);
  for (size_t i = 0; i < h->count && points <= MOST_DOTS; i++)
    if (isfinite(value_of(&h->at[i], c)))
      fprintf(file, "<circle cx='%.1f' cy='%.1f' r='3' fill='%s'/>\n", across(x, h->at[i].epoch),
              down(y, value_of(&h->at[i], c)), c->colour);
}

static void draw_panel(FILE *file, const history *h, int place, const curve *curves, int count) {
  double low = INFINITY;
  double high = -INFINITY;
  for (int c = 0; c < count; c++)
    for (size_t i = 0; i < h->count; i++) {
      double value = value_of(&h->at[i], &curves[c]);
      if (!isfinite(value)) continue;
      low = fmin(low, value);
      high = fmax(high, value);
    }
  axis x = axis_over(0, fmax(1, h->count ? h->at[h->count - 1].epoch : 0));
  axis y = axis_over(low, high);
  fprintf(file, "<g transform='translate(%d)'>\n", place * PANEL);
  draw_axes(file, x, y);
  for (int c = 0; c < count; c++) {
    draw_curve(file, h, &curves[c], x, y);
    fprintf(file, "<text x='%d' y='%d' fill='%s' font-weight='bold'>%s</text>\n", LEFT + 120 * c, TOP - 16,
            curves[c].colour, curves[c].name);
  }
  fputs("</g>\n", file);
}

void history_write_svg(FILE *file, const history *h) {
  static const curve losses[] = {{"training loss", "#0072b2", offsetof(record, loss)},
                                 {"test loss", "#d55e00", offsetof(record, test_loss)}};
  static const curve accuracy = {"test accuracy", "#d55e00", offsetof(record, test_accuracy)};
  fprintf(file,
          "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' font-size='12'>\n"
          "<title>Training curves</title><rect width='100%%' height='100%%' fill='white'/>\n",
          2 * PANEL, HEIGHT);
  draw_panel(file, h, 0, losses, 2);
  draw_panel(file, h, 1, &accuracy, 1);
  fputs("</svg>\n", file);
}
