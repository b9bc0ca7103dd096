/* Algorithms 3.5 and 3.6 of Nocedal and Wright's "Numerical Optimization", with PyTorch's constants and safeguards so
 * that both try the same steps. A loss that is not finite counts as too high. */
#include "optim/line_search.h"

static const double ENOUGH_DECREASE = 1e-4, FLAT_ENOUGH = 0.9, LEAST_CHANGE = 1e-9;

/* The minimum of the cubic through two points with their slopes, within the bounds; their middle if it has none. */
static double cubic_minimum(line_point a, line_point b, double low, double high) {
  double secant = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.step - b.step);
  double root = copysign(sqrt(secant * secant - a.slope * b.slope), b.step - a.step);
  double step = b.step - (b.step - a.step) * (b.slope + root - secant) / (b.slope - a.slope + 2 * root);
  return isnan(step) ? (low + high) / 2 : fmin(fmax(step, low), high);
}

static bool decreases(const line_problem *line, line_point point) {
  return isfinite(point.loss) && point.loss <= line->start.loss + ENOUGH_DECREASE * point.step * line->start.slope;
}

static bool is_flat(const line_problem *line, line_point point) {
  return fabs(point.slope) <= -FLAT_ENOUGH * line->start.slope;
}

/* Narrows the interval between two points that holds a good step. */
static sn_status zoom(const line_problem *line, line_point best, line_point other, int64_t tries, line_point *found) {
  for (bool crept = false; tries < line->most_tries; tries++) {
    if (other.loss < best.loss && isfinite(other.loss)) {
      line_point lower = other;
      other = best;
      best = lower;
    }
    double low = fmin(best.step, other.step), high = fmax(best.step, other.step), margin = 0.1 * (high - low);
    if ((high - low) * line->reach < LEAST_CHANGE) break;
    line_point next = {.step = cubic_minimum(best, other, low, high)};
    /* A step may creep up to an end once, but not twice in a row. */
    bool creeps = fmin(high - next.step, next.step - low) < margin;
    bool pushed = creeps && (crept || next.step >= high || next.step <= low);
    if (pushed) next.step = high - next.step < next.step - low ? high - margin : low + margin;
    crept = creeps && !pushed;
    sn_status status = line->evaluate(line->context, &next);
    if (status != SN_OK) return status;
    if (!decreases(line, next) || next.loss >= best.loss) {
      other = next;
      continue;
    }
    if (next.slope * (other.step - best.step) >= 0) other = best;
    best = next;
    if (is_flat(line, best)) {
      *found = best;
      return SN_OK;
    }
  }
  *found = other.loss < best.loss && isfinite(other.loss) ? other : best;
  return SN_OK;
}

sn_status line_search(const line_problem *line, line_point *found) {
  line_point before = line->start;
  sn_status status = line->evaluate(line->context, found);
  for (int64_t tries = 0; status == SN_OK; tries++) {
    if (tries >= line->most_tries) return zoom(line, line->start, *found, tries, found);
    if (!decreases(line, *found) || (tries > 1 && found->loss >= before.loss))
      return zoom(line, before, *found, tries, found);
    if (is_flat(line, *found)) break;
    if (found->slope >= 0) return zoom(line, before, *found, tries, found);
    double step = cubic_minimum(before, *found, found->step + 0.01 * (found->step - before.step), 10 * found->step);
    before = *found;
    found->step = step;
    status = line->evaluate(line->context, found);
  }
  return status;
}
