/* Learning-rate schedules. A schedule is a function from the number of steps taken to a factor on the learning rate, so
 * an optimizer's step count is all the state it has. Constructors return NULL on failure, and nest as modules' do. */
#ifndef SINTER_SCHEDULE_H
#define SINTER_SCHEDULE_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

typedef struct sn_schedule sn_schedule;

/* `factor` for the first `steps` steps, then 1; SN_END for always. PyTorch's ConstantLR. */
sn_schedule *sn_schedule_constant(double factor, int64_t steps);
/* Multiplies by `gamma` after every `period` steps. StepLR. */
sn_schedule *sn_schedule_step(int64_t period, double gamma);
/* Multiplies by `gamma` after every step. ExponentialLR. */
sn_schedule *sn_schedule_exponential(double gamma);
/* A line from `start` to `end` over `steps`, then `end`. LinearLR. */
sn_schedule *sn_schedule_linear(double start, double end, int64_t steps);
/* Half a cosine from 1 down to `end` over `steps`. CosineAnnealingLR, and like it this rises again afterwards. */
sn_schedule *sn_schedule_cosine(int64_t steps, double end);

typedef struct {
  double rise_fraction; /* of the steps, spent rising; default 0.3 */
  double start_divisor; /* it starts at the peak over this; default 25 */
  double end_divisor;   /* it ends at the start over this; default 1e4 */
  double low_momentum;  /* at the peak; default 0.85 */
  double high_momentum; /* at both ends; default 0.95 */
  bool linear;          /* lines in place of cosines */
  bool keep_momentum;   /* leaves the optimizer's momentum or beta1 alone */
  uint64_t reserved[4];
} sn_one_cycle_options;

/* OneCycleLR, with the optimizer's learning rate as the peak. Past `steps` it stays at its last value. */
sn_schedule *sn_schedule_one_cycle(int64_t steps, const sn_one_cycle_options *options);
/* `factor(step, context)`, as LambdaLR. `context` must outlive the schedule. */
sn_schedule *sn_schedule_custom(double (*factor)(int64_t step, void *context), void *context);

/* These own the schedules they are given, also on failure. One that is given twice is shared. They nest up to 64 deep.
 */

/* Rises as 1/steps, 2/steps, ... 1, then runs `after` from its beginning. */
sn_schedule *sn_schedule_warmup(int64_t steps, sn_schedule *after);
/* `first` for `steps` steps, then `second` from its beginning. SequentialLR. */
sn_schedule *sn_schedule_sequence(sn_schedule *first, int64_t steps, sn_schedule *second);
/* The product of the two. ChainedScheduler. */
sn_schedule *sn_schedule_chain(sn_schedule *a, sn_schedule *b);
/* Advances `inner` once in `period` steps, for a schedule that counts epochs. */
sn_schedule *sn_schedule_every(int64_t period, sn_schedule *inner);

/* The factor for the step that follows `step` earlier ones. NaN of NULL or of a negative step. */
double sn_schedule_factor(const sn_schedule *schedule, int64_t step);
/* NULL is fine. For a schedule that has been given away, it does nothing but set the last error. */
void sn_schedule_release(sn_schedule *schedule);

SN_END_DECLARATIONS

#endif
