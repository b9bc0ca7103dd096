/* The inside of an optimizer, and what the files of this folder share. */
#ifndef SINTER_OPTIM_OPTIM_H
#define SINTER_OPTIM_OPTIM_H

#include <math.h>
#include <sinter/sinter.h>

/* An optimizer's tensors for each parameter: the algorithm's moments, then Lookahead's slow weights. */
enum { MAX_MOMENTS = 3, SLOW_SLOT = MAX_MOMENTS, SLOT_COUNT, MAX_SCALARS = 8 };

/* Every algorithm's options, in common terms. */
typedef struct {
  double momentum; /* or beta1 */
  double decay;    /* of the mean square: beta2, alpha or rho */
  double epsilon, dampening, learning_rate_decay, initial_moment;
  int iterations;
  bool nesterov, match_adamw, full_precision;
  bool decoupled;         /* weight decay shrinks the weight, and stays out of the gradient */
  bool lazy;              /* a row whose gradient is all zeros is left as it is */
  bool rests;             /* without weight decay, the rule itself changes nothing where the gradient is zero */
  bool uses[MAX_MOMENTS]; /* which moments are kept */
} hyperparameters;

typedef struct {
  const char *name;
  const char *moment_names[MAX_MOMENTS];
  bool has_momentum; /* its first moment is one, which a schedule may vary */
  bool needs_matrices;
  int scalar_count;
  /* Everything that can change between steps, for step number `step` from 1. They become run-time scalars. */
  void (*scalars)(const hyperparameters *settings, double learning_rate, double step, double *values);
  /* Returns what to subtract from the weight, and replaces the moments; those not kept are NULL. */
  sn_tensor *(*update)(const hyperparameters *settings, sn_tensor *const *scalars, sn_tensor *gradient,
                       sn_tensor **moments);
} algorithm;

typedef struct {
  double learning_rate, weight_decay;
} parameter_group;

/* A step that is counted, though a failed check may have made it void; see lost.c. */
typedef struct {
  sn_tensor *lost;     /* kept; NULL if there is no doubt */
  sn_reading *reading; /* of `lost`, once that has begun */
} doubtful_step;

enum { LAST_STEP, STEP_BEFORE_LAST, DOUBTFUL_STEPS };

typedef struct {
  const char *name;
  sn_tensor *variable;
  sn_tensor *slots[SLOT_COUNT]; /* NULL until needed */
  size_t group;
  int64_t steps; /* those in which it had a gradient */
  bool took_part[DOUBTFUL_STEPS];
} parameter;

typedef struct {
  const algorithm *algorithm;
  hyperparameters settings;
  sn_module *selection; /* of all its parameters, to choose groups from */
  sn_dict *named;       /* owns their names */
  parameter *parameters;
  size_t count;
  parameter_group *groups;
  size_t group_count;
  sn_schedule *schedule;
  int64_t steps;
  doubtful_step doubtful[DOUBTFUL_STEPS];
  int64_t lookahead_period;
  double lookahead_alpha;
  bool state_is_loaded;          /* and so goes with the weights that were loaded since the last step */
  sn_tensor **targets, **values; /* room for one step's assigns */
  sn_tensor *all_finite;         /* set by the loss scaler once it has unscaled the present gradients */

  sn_group *ranks; /* NULL unless it is distributed; not owned */
  bool sharded, averaged;
  /* Errors: of averaging the present gradients; a failed check, which the others have yet to hear of; one that all have
   * heard of, for the next step to report; and of a step that the others may have taken, after which there is no other.
   */
  sn_tensor *refusal, *late_error, *agreed_error, *out_of_step;
} optimizer_object;

/* NULL with the error set. */
optimizer_object *optimizer_of(const sn_optimizer *handle, const char *call);
/* Fails if the model has gained or lost parameters, and otherwise catches up with weights that were loaded into it. */
sn_status optimizer_follow_model(const optimizer_object *optimizer, const char *call);

sn_optimizer *optimizer_new(const sn_module *model, double learning_rate, double weight_decay, const algorithm *method,
                            hyperparameters settings);
/* Computes the parameters and moments now, so that the first step has the same plan as the others. */
sn_status optimizer_prepare(optimizer_object *optimizer);
/* Makes the moments that a parameter lacks, and moves its slots to its device and dtype if those have changed. */
sn_status parameter_make_moments(const optimizer_object *optimizer, parameter *each);
/* The dtype in which a parameter is updated, and its moments are kept. */
sn_dtype optim_working_dtype(const sn_tensor *variable);
/* `x` in that dtype. */
sn_tensor *optim_widened(sn_tensor *x);
/* A scope in which nothing is recorded for backward or autocast. */
sn_scope *optim_plain_scope(void);
/* calloc that sets the error. */
void *optim_allocate(size_t count, size_t size);

/* Corrects the counts of steps for those that were lost. Without `wait`, not on a device that queues work. */
sn_status optimizer_settle_steps(const optimizer_object *optimizer, bool wait);
/* The same before a step. It leaves the last step in doubt if the device can choose between the outcomes. */
sn_status optimizer_settle_for_step(optimizer_object *optimizer);
/* Counts a step of the parameters that have gradients. `lost` is from sn_step_was_taken. */
void optimizer_count_step(optimizer_object *optimizer, sn_tensor *lost);
void optimizer_forget_doubts(optimizer_object *optimizer);
/* sn_optimizer_step, which also says whether the step was taken: it may be though it reports an earlier one's error. */
sn_status optimizer_step(optimizer_object *optimizer, bool *taken);

/* With sharded state a slot is flat, and holds this rank's share of the parameter's elements. */
sn_dims parameter_slot_shape(const optimizer_object *optimizer, const parameter *each);
/* From a tensor in the parameter's shape to one in a slot's, and back from the gathered shards. */
sn_tensor *parameter_shard(const optimizer_object *optimizer, const parameter *each, sn_tensor *whole);
sn_tensor *parameter_from_shards(const parameter *each, sn_tensor *gathered);
/* If the optimizer is distributed: averages the gradients unless that is done, and returns how that went. */
sn_status optimizer_ensure_averaged(optimizer_object *optimizer);
/* sn_apply_step for a distributed optimizer's assigns, which begin with those of the weights. `recorded` is the status
 * of making them. It reports a failed check once all the ranks have heard of it. */
sn_status optimizer_apply_in_step(optimizer_object *optimizer, sn_status recorded, size_t weight_count, size_t count);

/* Becomes an owner of a schedule: in the caller's place, or beside the one that has already taken it. False, with the
 * error set, if it was released. */
bool schedule_take(sn_schedule *schedule, const char *call);
/* Ends that ownership. NULL is fine. */
void schedule_let_go(sn_schedule *schedule);
/* The momentum that a schedule sets at a step, or NaN if it sets none. */
double schedule_momentum(const sn_schedule *schedule, int64_t step);
bool schedule_sets_momentum(const sn_schedule *schedule);

/* Numbers of the host as a vector in a state dict. Each that is read back must be finite and not negative. */
sn_status optim_put_numbers(sn_dict *state, const char *name, const double *numbers, size_t count);
sn_status optim_get_numbers(const sn_dict *state, const char *name, double *numbers, size_t count);

/* Each sets the error, in a message that starts with `call`, if it is false. */
bool optim_check_present(const char *call, const char *name, const void *pointer);
bool optim_check_range(const char *call, const char *name, double value, double low, double high);
bool optim_check_reserved(const char *call, const uint64_t reserved[4]);

/* The error of a constructor that gave NULL, or if there is none an error for `call`. */
sn_status optim_inherit_failure(const char *call, const char *name);

/* Zero asks for the default, and SN_ZERO for zero. */
static inline double or_default(double value, double fallback) {
  return value != 0 ? value : signbit(value) ? 0 : fallback;
}
#define GIVEN(type, pointer) ((pointer) ? *(pointer) : (type){0})

#endif
