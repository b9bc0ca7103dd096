/* Optimizers, and what goes with them: clipping, weight averaging and loss scaling.
 *
 * An optimizer shares the parameters of the module it is given and does not own the module. For part of a model use
 * sn_module_select, and for loose variables sn_nn_parameters. Gradients add up until the step, so to accumulate over
 * several batches call sn_backward on each. Constructors return NULL on failure; given a NULL module they fail with its
 * cause. Parameters in half precision are updated in f32 and have f32 moments.
 *
 * Optimizers and averages follow their model when it is moved, converted, loaded, frozen or unfrozen. If it gains or
 * loses a trainable parameter, as by sn_module_replace, LoRA or quantizing, they fail and name the parameter. */
#ifndef SINTER_OPTIM_H
#define SINTER_OPTIM_H

#include <sinter/distributed.h>
#include <sinter/schedule.h>

SN_BEGIN_DECLARATIONS

typedef struct sn_optimizer sn_optimizer;

/* In an option of an optimizer or schedule whose default is not zero, asks for zero itself: `.beta1 = SN_ZERO`. */
#define SN_ZERO (-0.0)

typedef struct {
  double momentum;
  double dampening;
  bool nesterov;
  uint64_t reserved[4];
} sn_sgd_options;

typedef struct {
  double beta1;   /* default 0.9 */
  double beta2;   /* default 0.999 */
  double epsilon; /* default 1e-8 */
  bool amsgrad;   /* not for RAdam */
  uint64_t reserved[4];
} sn_adam_options;

typedef struct {
  double alpha;   /* default 0.99 */
  double epsilon; /* default 1e-8 */
  double momentum;
  bool centered;
  uint64_t reserved[4];
} sn_rmsprop_options;

typedef struct {
  double learning_rate_decay;
  double initial_sum;
  double epsilon; /* default 1e-10 */
  uint64_t reserved[4];
} sn_adagrad_options;

typedef struct {
  double rho;     /* default 0.9 */
  double epsilon; /* default 1e-6 */
  uint64_t reserved[4];
} sn_adadelta_options;

typedef struct {
  double beta1; /* default 0.9 */
  double beta2; /* default 0.99 */
  uint64_t reserved[4];
} sn_lion_options;

typedef struct {
  double momentum; /* default 0.95 */
  double epsilon;  /* default 1e-7 */
  int iterations;  /* of Newton-Schulz; default 5 */
  bool no_nesterov;
  bool match_adamw;    /* scales a step by 0.2 sqrt(max(rows, columns)), not by sqrt(max(1, rows / columns)) */
  bool full_precision; /* iterates in the parameter's precision, not in bf16 */
  uint64_t reserved[4];
} sn_muon_options;

/* These add `weight_decay` times the weight to the gradient. */
sn_optimizer *sn_sgd(const sn_module *model, double learning_rate, double weight_decay, const sn_sgd_options *options);
sn_optimizer *sn_adam(const sn_module *model, double learning_rate, double weight_decay,
                      const sn_adam_options *options);
sn_optimizer *sn_radam(const sn_module *model, double learning_rate, double weight_decay,
                       const sn_adam_options *options);
/* PyTorch's SparseAdam, for any parameter: a row (a position of the first axis) whose gradient is all zeros keeps its
 * weights and its moments. With a sparse gradient a step therefore costs what the looked-up rows cost, as it does for
 * Adagrad and for SGD without momentum if they have no weight decay. See sn_has_sparse_grad. */
sn_optimizer *sn_sparse_adam(const sn_module *model, double learning_rate, double weight_decay,
                             const sn_adam_options *options);
sn_optimizer *sn_rmsprop(const sn_module *model, double learning_rate, double weight_decay,
                         const sn_rmsprop_options *options);
sn_optimizer *sn_adagrad(const sn_module *model, double learning_rate, double weight_decay,
                         const sn_adagrad_options *options);
sn_optimizer *sn_adadelta(const sn_module *model, double learning_rate, double weight_decay,
                          const sn_adadelta_options *options);
/* These shrink the weight by `learning_rate * weight_decay`. PyTorch's default is 0.01 for AdamW and 0.1 for Muon. Muon
 * takes only matrices. */
sn_optimizer *sn_adamw(const sn_module *model, double learning_rate, double weight_decay,
                       const sn_adam_options *options);
sn_optimizer *sn_lion(const sn_module *model, double learning_rate, double weight_decay,
                      const sn_lion_options *options);
sn_optimizer *sn_muon(const sn_module *model, double learning_rate, double weight_decay,
                      const sn_muon_options *options);
/* NULL is fine. */
void sn_optimizer_release(sn_optimizer *optimizer);

/* Updates every parameter that has a gradient, and clears the gradients. On failure, which includes a failed backward
 * pass, it clears them too and changes nothing else.
 *
 * A step that turns out to depend on a failed check, such as a label out of range, is lost: it changes nothing and is
 * not counted. Unless a read or a wait has reported that, a later step returns SN_ERROR_INDEX, and is taken all the
 * same. */
sn_status sn_optimizer_step(sn_optimizer *optimizer);
/* Clears the gradients without a step. */
sn_status sn_optimizer_zero_grad(sn_optimizer *optimizer);
/* The steps taken and not lost; 0 for NULL. Waits for the last two if they depend on checks on the device. */
int64_t sn_optimizer_step_count(const sn_optimizer *optimizer);

/* Moves the chosen parameters to a new group with settings of its own. All start in group 0, and new groups count on.
 */
sn_status sn_optimizer_add_group(sn_optimizer *optimizer, const sn_selection *selection, double learning_rate,
                                 double weight_decay);
/* The rate that the group's next step will use, with the schedule applied; NaN if there is no such group. It does not
 * wait for a device that queues work, and so takes the last two steps there not to be lost. */
double sn_optimizer_learning_rate(const sn_optimizer *optimizer, size_t group);
/* Sets the rate that the schedule multiplies. */
sn_status sn_optimizer_set_learning_rate(sn_optimizer *optimizer, size_t group, double learning_rate);
/* Every group follows `schedule`, which the optimizer owns from now on, also on failure. Several optimizers may be
 * given the same one. */
sn_status sn_optimizer_set_schedule(sn_optimizer *optimizer, sn_schedule *schedule);
/* Lookahead: after every `period` steps a slow copy of the weights moves `alpha` of the way to them, and they restart
 * from it. The paper uses 5 and 0.5. Loading weights without the optimizer's state restarts the slow copy. */
sn_status sn_optimizer_set_lookahead(sn_optimizer *optimizer, int64_t period, double alpha);

/* A new dict of the moments, step counts and learning rates as they are now. The count is the schedule's position. */
sn_dict *sn_optimizer_state_dict(const sn_optimizer *optimizer);
/* Restores them bit for bit, in an optimizer that was made and set up the same way. On failure nothing has changed. */
sn_status sn_optimizer_load_state_dict(sn_optimizer *optimizer, const sn_dict *state);

typedef struct {
  /* Each rank keeps and updates its share of the moments, and the ranks then gather the new weights. The state dict is
   * the same as without, but making it is then collective. Not for Muon. */
  bool shard_state;
  uint64_t reserved[4];
} sn_distribute_options;

/* Data-parallel training: gives the parameters, which are on one device, the values of rank 0. From now on a step is
 * collective, and all ranks take it or all fail it. The group must stay open while the optimizer is used. */
sn_status sn_optimizer_distribute(sn_optimizer *optimizer, sn_group *group, const sn_distribute_options *options);
/* Replaces the gradients by their mean over the ranks, each weighted by the `examples` that it is the mean of, and
 * returns that mean of `loss` (optional). A rank with 0 examples needs no loss and no backward pass. Call it after the
 * step's last backward pass, and before clipping or any read: the transfers then overlap that pass. A failure also
 * fails the step. A step without this call averages for itself, with equal weights. */
sn_tensor *sn_average_gradients(sn_optimizer *optimizer, sn_tensor *loss, double examples);

/* Scales the gradients so that their joint 2-norm is at most `limit`, and returns the norm they had. Reads nothing. */
sn_tensor *sn_clip_grad_norm(const sn_module *model, double limit);
/* Clamps each element of the gradients to [-limit, limit]. */
sn_status sn_clip_grad_value(const sn_module *model, double limit);

/* An exponential moving average of a model's parameters, which starts at their present values, or at those
 * that are loaded before its first update. */
typedef struct sn_ema sn_ema;

/* The averages of parameters in half precision are f32. */
sn_ema *sn_ema_new(const sn_module *model, double decay);
/* average = decay * average + (1 - decay) * parameter. Call it after a step, in the same scope. After a step that
 * is lost to a failed check the averages stay as they are. */
sn_status sn_ema_update(sn_ema *ema);
/* Gives the parameters their averages, to evaluate or save the model; the next call gives them their own values back.
 */
sn_status sn_ema_swap(sn_ema *ema);
/* The averages, under their parameters' names. */
sn_dict *sn_ema_state_dict(const sn_ema *ema);
sn_status sn_ema_load_state_dict(sn_ema *ema, const sn_dict *state);
/* NULL is fine. */
void sn_ema_release(sn_ema *ema);

/* Dynamic loss scaling, which keeps small gradients from vanishing in f16:
 *
 *   sn_backward(sn_scaler_scale(scaler, loss));
 *   sn_scaler_step(scaler, optimizer);
 *   sn_scaler_update(scaler); */
typedef struct sn_scaler sn_scaler;

typedef struct {
  double initial_scale;    /* default 65536 */
  double growth_factor;    /* default 2 */
  double backoff_factor;   /* default 0.5 */
  int64_t growth_interval; /* good steps in a row before the scale grows; default 2000 */
  uint64_t reserved[4];
} sn_scaler_options;

/* One scaler serves all the optimizers of a loss. */
sn_scaler *sn_scaler_new(const sn_scaler_options *options);
/* `loss` times the scale. */
sn_tensor *sn_scaler_scale(const sn_scaler *scaler, sn_tensor *loss);
/* Divides the optimizer's gradients by the scale, once a step. Needed only to clip or read them before the step. */
sn_status sn_scaler_unscale(sn_scaler *scaler, sn_optimizer *optimizer);
/* Unscales, and steps if all gradients are finite, which takes one read. Otherwise it only clears them. */
sn_status sn_scaler_step(sn_scaler *scaler, sn_optimizer *optimizer);
/* After the steps of all optimizers: lowers the scale if one was skipped, and raises it after enough that were not. */
sn_status sn_scaler_update(sn_scaler *scaler);
/* The present scale; NaN of NULL. */
double sn_scaler_value(const sn_scaler *scaler);
/* The scale, and the good steps since it last changed. */
sn_dict *sn_scaler_state_dict(const sn_scaler *scaler);
sn_status sn_scaler_load_state_dict(sn_scaler *scaler, const sn_dict *state);
/* NULL is fine. */
void sn_scaler_release(sn_scaler *scaler);

/* PyTorch's ReduceLROnPlateau. It follows a metric and not the step count, and so is no sn_schedule. It lowers the
 * rates that a schedule multiplies, and so works beside one. */
typedef struct sn_plateau sn_plateau;

typedef struct {
  bool maximize;           /* a higher metric is better */
  bool absolute_threshold; /* the threshold is a difference, and not a fraction of the best metric's magnitude */
  double threshold;        /* the least improvement that counts; default 1e-4 */
  double factor;           /* multiplies the rates; default 0.1 */
  double least_rate;
  int64_t cooldown; /* after a reduction, this many calls are not counted as bad */
  uint64_t reserved[4];
} sn_plateau_options;

/* The rates fall once more than `patience` calls in a row bring no improvement. PyTorch's default is 10. */
sn_plateau *sn_plateau_new(int64_t patience, const sn_plateau_options *options);
/* Call it once an epoch, as with the validation loss. NaN is no improvement. */
sn_status sn_plateau_step(sn_plateau *plateau, sn_optimizer *optimizer, double metric);
/* "best", "num_bad_epochs" and "cooldown_counter". The rates are in the optimizer's state. */
sn_dict *sn_plateau_state_dict(const sn_plateau *plateau);
sn_status sn_plateau_load_state_dict(sn_plateau *plateau, const sn_dict *state);
/* NULL is fine. */
void sn_plateau_release(sn_plateau *plateau);

/* L-BFGS, for a loss without noise, such as that of a whole dataset. It computes the loss many times in one step, and
 * so is no sn_optimizer. The parameters are on one device, and the history holds two copies of them for each entry. */
typedef struct sn_lbfgs sn_lbfgs;
/* Gives the loss at the model's present weights, without a backward pass. It runs in a scope of its own. */
typedef sn_tensor *sn_loss_function(void *context);

typedef struct {
  int64_t max_iterations;    /* in one step; default 20 */
  int64_t max_evaluations;   /* of the loss in one step; default 5/4 of the iterations */
  int64_t history;           /* default 100 */
  double gradient_tolerance; /* a step ends once no derivative is larger; default 1e-7 */
  double change_tolerance;   /* or once the loss or the weights change by less; default 1e-9 */
  bool line_search;          /* finds a length that meets the strong Wolfe conditions, starting from the rate */
  uint64_t reserved[4];
} sn_lbfgs_options;

/* PyTorch's default rate is 1. */
sn_lbfgs *sn_lbfgs_new(const sn_module *model, double learning_rate, const sn_lbfgs_options *options);
/* Sets `*first_loss` (optional) to the loss before the step, and collects no gradients. On failure, which
 * includes arriving at a loss or gradient that is not finite, the parameters and the history are as they were. */
sn_status sn_lbfgs_step(sn_lbfgs *lbfgs, sn_loss_function *loss, void *context, double *first_loss);
sn_dict *sn_lbfgs_state_dict(const sn_lbfgs *lbfgs);
sn_status sn_lbfgs_load_state_dict(sn_lbfgs *lbfgs, const sn_dict *state);
/* NULL is fine. */
void sn_lbfgs_release(sn_lbfgs *lbfgs);

SN_END_DECLARATIONS

#endif
