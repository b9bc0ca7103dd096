/* The update rules. Each folds what it can into its scalars, since every op is recorded again for every parameter. */
#include "optim/optim.h"

/* The scalars that the rules have in common come first. */
enum { RATE, KEEP_MEAN, TAKE_MEAN, KEEP_SQUARE, TAKE_SQUARE, EPSILON, ROOT_SCALE, SCALARS };

static void common_scalars(const hyperparameters *settings, double learning_rate, double step, double *values) {
  (void)step;
  values[RATE] = learning_rate;
  values[KEEP_MEAN] = settings->momentum;
  values[TAKE_MEAN] = 1 - settings->momentum;
  values[KEEP_SQUARE] = settings->decay;
  values[TAKE_SQUARE] = 1 - settings->decay;
  values[EPSILON] = settings->epsilon;
}

/* keep[0] * average + keep[1] * x */
static sn_tensor *blend(sn_tensor *average, sn_tensor *x, sn_tensor *const keep[2]) {
  return sn_add(sn_mul(average, keep[0]), sn_mul(x, keep[1]));
}

static sn_tensor *blend_square(sn_tensor *average, sn_tensor *x, sn_tensor *const *scalars) {
  return blend(average, sn_mul(x, x), &scalars[KEEP_SQUARE]);
}

static bool check_arguments(const algorithm *method, const sn_module *model, const uint64_t reserved[4],
                            const hyperparameters *settings) {
  const char *call = method->name;
  if (!model) return optim_inherit_failure(call, "module") == SN_OK;
  return optim_check_reserved(call, reserved) &&
         optim_check_range(call, "the momentum or beta1", settings->momentum, 0, 1) &&
         optim_check_range(call, "beta2, alpha or rho", settings->decay, 0, 1) &&
         optim_check_range(call, "epsilon", settings->epsilon, 0, INFINITY) &&
         optim_check_range(call, "the dampening", settings->dampening, 0, 1) &&
         optim_check_range(call, "the learning rate's decay", settings->learning_rate_decay, 0, INFINITY) &&
         optim_check_range(call, "the initial sum", settings->initial_moment, 0, INFINITY) &&
         optim_check_range(call, "iterations", settings->iterations, 0, 99);
}

/* `objection` is what else is wrong with the options, or NULL. */
static sn_optimizer *make(const algorithm *method, const sn_module *model, parameter_group group,
                          const uint64_t reserved[4], hyperparameters settings, const char *objection) {
  if (!check_arguments(method, model, reserved, &settings)) return NULL;
  if (!objection) return optimizer_new(model, group.learning_rate, group.weight_decay, method, settings);
  sn_fail(SN_ERROR_ARGUMENT, "%s: %s", method->name, objection);
  return NULL;
}

static void sgd_scalars(const hyperparameters *settings, double learning_rate, double step, double *values) {
  common_scalars(settings, learning_rate, step, values);
  values[TAKE_MEAN] = step == 1 ? 1 : 1 - settings->dampening;
}

static sn_tensor *sgd_update(const hyperparameters *settings, sn_tensor *const *scalars, sn_tensor *gradient,
                             sn_tensor **moments) {
  if (moments[0]) {
    moments[0] = blend(moments[0], gradient, &scalars[KEEP_MEAN]);
    gradient = settings->nesterov ? sn_add(gradient, sn_mul(moments[0], scalars[KEEP_MEAN])) : moments[0];
  }
  return sn_mul(gradient, scalars[RATE]);
}

sn_optimizer *sn_sgd(const sn_module *model, double learning_rate, double weight_decay, const sn_sgd_options *options) {
  static const algorithm sgd = {"sgd", {"momentum_buffer"}, true, false, TAKE_MEAN + 1, sgd_scalars, sgd_update};
  sn_sgd_options given = GIVEN(sn_sgd_options, options);
  hyperparameters settings = {.momentum = given.momentum,
                              .dampening = given.dampening,
                              .nesterov = given.nesterov,
                              .rests = given.momentum == 0,
                              .uses = {given.momentum != 0}};
  bool wrong = given.nesterov && (given.momentum == 0 || given.dampening != 0);
  return make(&sgd, model, (parameter_group){learning_rate, weight_decay}, given.reserved, settings,
              wrong ? "nesterov needs a momentum and no dampening" : NULL);
}

/* rate (m / c1) / (sqrt(v / c2) + epsilon) = (rate sqrt(c2) / c1) m / (sqrt(v) + epsilon sqrt(c2)) */
static void adam_scalars(const hyperparameters *settings, double learning_rate, double step, double *values) {
  common_scalars(settings, learning_rate, step, values);
  double root_correction = sqrt(1 - pow(settings->decay, step));
  values[RATE] *= root_correction / (1 - pow(settings->momentum, step));
  values[EPSILON] *= root_correction;
}

/* PyTorch's SparseAdam adds epsilon before it corrects the mean square. */
static void sparse_adam_scalars(const hyperparameters *settings, double learning_rate, double step, double *values) {
  adam_scalars(settings, learning_rate, step, values);
  values[EPSILON] = settings->epsilon;
}

/* Updates Adam's moments, and returns the root of the mean square. */
static sn_tensor *adam_moments(sn_tensor *const *scalars, sn_tensor *gradient, sn_tensor **moments) {
  moments[0] = blend(moments[0], gradient, &scalars[KEEP_MEAN]);
  moments[1] = blend_square(moments[1], gradient, scalars);
  if (moments[2]) moments[2] = sn_maximum(moments[2], moments[1]);
  return sn_sqrt(moments[2] ? moments[2] : moments[1]);
}

static sn_tensor *scaled_quotient(sn_tensor *const *scalars, sn_tensor *x, sn_tensor *root) {
  return sn_div(sn_mul(x, scalars[RATE]), sn_add(root, scalars[EPSILON]));
}

static sn_tensor *adam_update(const hyperparameters *settings, sn_tensor *const *scalars, sn_tensor *gradient,
                              sn_tensor **moments) {
  (void)settings;
  sn_tensor *root = adam_moments(scalars, gradient, moments);
  return scaled_quotient(scalars, moments[0], root);
}

/* Until the variance is known well enough the denominator is 0 * root + 1, so that all steps have one plan. */
static void radam_scalars(const hyperparameters *settings, double learning_rate, double step, double *values) {
  common_scalars(settings, learning_rate, step, values);
  double power = pow(settings->decay, step), limit = 2 / (1 - settings->decay) - 1;
  double length = limit - 2 * step * power / (1 - power);
  values[RATE] /= 1 - pow(settings->momentum, step);
  values[ROOT_SCALE] = length > 5;
  if (length > 5)
    values[RATE] *= sqrt((1 - power) * (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length));
  else
    values[EPSILON] = 1;
}

static sn_tensor *radam_update(const hyperparameters *settings, sn_tensor *const *scalars, sn_tensor *gradient,
                               sn_tensor **moments) {
  (void)settings;
  sn_tensor *root = sn_mul(adam_moments(scalars, gradient, moments), scalars[ROOT_SCALE]);
  return scaled_quotient(scalars, moments[0], root);
}

#define ADAM_MOMENTS                                                                                                   \
  { "exp_avg", "exp_avg_sq", "max_exp_avg_sq" }
static const algorithm adam = {"adam", ADAM_MOMENTS, true, false, EPSILON + 1, adam_scalars, adam_update};
static const algorithm adamw = {"adamw", ADAM_MOMENTS, true, false, EPSILON + 1, adam_scalars, adam_update};
static const algorithm radam = {"radam", ADAM_MOMENTS, true, false, SCALARS, radam_scalars, radam_update};
static const algorithm sparse_adam = {"sparse_adam", ADAM_MOMENTS,        true,       false,
                                      EPSILON + 1,   sparse_adam_scalars, adam_update};

static sn_optimizer *make_adam(const algorithm *method, const sn_module *model, parameter_group group,
                               sn_adam_options given) {
  hyperparameters settings = {.momentum = or_default(given.beta1, 0.9),
                              .decay = or_default(given.beta2, 0.999),
                              .epsilon = or_default(given.epsilon, 1e-8),
                              .decoupled = method == &adamw,
                              .lazy = method == &sparse_adam,
                              .uses = {true, true, given.amsgrad}};
  const char *objection = method == &radam && given.amsgrad ? "has no amsgrad" : NULL;
  if (settings.momentum == 1 || settings.decay == 1) objection = "the betas must be below 1";
  return make(method, model, group, given.reserved, settings, objection);
}

sn_optimizer *sn_adam(const sn_module *model, double learning_rate, double weight_decay,
                      const sn_adam_options *options) {
  return make_adam(&adam, model, (parameter_group){learning_rate, weight_decay}, GIVEN(sn_adam_options, options));
}

sn_optimizer *sn_adamw(const sn_module *model, double learning_rate, double weight_decay,
                       const sn_adam_options *options) {
  return make_adam(&adamw, model, (parameter_group){learning_rate, weight_decay}, GIVEN(sn_adam_options, options));
}

sn_optimizer *sn_radam(const sn_module *model, double learning_rate, double weight_decay,
                       const sn_adam_options *options) {
  return make_adam(&radam, model, (parameter_group){learning_rate, weight_decay}, GIVEN(sn_adam_options, options));
}

sn_optimizer *sn_sparse_adam(const sn_module *model, double learning_rate, double weight_decay,
                             const sn_adam_options *options) {
  return make_adam(&sparse_adam, model, (parameter_group){learning_rate, weight_decay},
                   GIVEN(sn_adam_options, options));
}

static sn_tensor *rmsprop_update(const hyperparameters *settings, sn_tensor *const *scalars, sn_tensor *gradient,
                                 sn_tensor **moments) {
  (void)settings;
  sn_tensor *variance = moments[1] = blend_square(moments[1], gradient, scalars);
  if (moments[2]) {
    moments[2] = blend(moments[2], gradient, &scalars[KEEP_SQUARE]);
    variance = sn_sub(variance, sn_mul(moments[2], moments[2]));
  }
  sn_tensor *direction = sn_div(gradient, sn_add(sn_sqrt(variance), scalars[EPSILON]));
  if (moments[0]) direction = moments[0] = sn_add(sn_mul(moments[0], scalars[KEEP_MEAN]), direction);
  return sn_mul(direction, scalars[RATE]);
}

sn_optimizer *sn_rmsprop(const sn_module *model, double learning_rate, double weight_decay,
                         const sn_rmsprop_options *options) {
  static const algorithm rmsprop = {
      "rmsprop",     {"momentum_buffer", "square_avg", "grad_avg"}, true, false, EPSILON + 1, common_scalars,
      rmsprop_update};
  sn_rmsprop_options given = GIVEN(sn_rmsprop_options, options);
  hyperparameters settings = {.momentum = given.momentum,
                              .decay = or_default(given.alpha, 0.99),
                              .epsilon = or_default(given.epsilon, 1e-8),
                              .uses = {given.momentum != 0, true, given.centered}};
  return make(&rmsprop, model, (parameter_group){learning_rate, weight_decay}, given.reserved, settings, NULL);
}

static void adagrad_scalars(const hyperparameters *settings, double learning_rate, double step, double *values) {
  common_scalars(settings, learning_rate / (1 + (step - 1) * settings->learning_rate_decay), step, values);
}

static sn_tensor *adagrad_update(const hyperparameters *settings, sn_tensor *const *scalars, sn_tensor *gradient,
                                 sn_tensor **moments) {
  (void)settings;
  moments[0] = sn_add(moments[0], sn_mul(gradient, gradient));
  return scaled_quotient(scalars, gradient, sn_sqrt(moments[0]));
}

sn_optimizer *sn_adagrad(const sn_module *model, double learning_rate, double weight_decay,
                         const sn_adagrad_options *options) {
  static const algorithm adagrad = {"adagrad", {"sum"}, false, false, EPSILON + 1, adagrad_scalars, adagrad_update};
  sn_adagrad_options given = GIVEN(sn_adagrad_options, options);
  hyperparameters settings = {.epsilon = or_default(given.epsilon, 1e-10),
                              .learning_rate_decay = given.learning_rate_decay,
                              .initial_moment = given.initial_sum,
                              .rests = true,
                              .uses = {true}};
  return make(&adagrad, model, (parameter_group){learning_rate, weight_decay}, given.reserved, settings, NULL);
}

static sn_tensor *adadelta_update(const hyperparameters *settings, sn_tensor *const *scalars, sn_tensor *gradient,
                                  sn_tensor **moments) {
  (void)settings;
  moments[0] = blend_square(moments[0], gradient, scalars);
  sn_tensor *ratio = sn_div(sn_add(moments[1], scalars[EPSILON]), sn_add(moments[0], scalars[EPSILON]));
  sn_tensor *delta = sn_mul(sn_sqrt(ratio), gradient);
  moments[1] = blend_square(moments[1], delta, scalars);
  return sn_mul(delta, scalars[RATE]);
}

sn_optimizer *sn_adadelta(const sn_module *model, double learning_rate, double weight_decay,
                          const sn_adadelta_options *options) {
  static const algorithm adadelta = {
      "adadelta", {"square_avg", "acc_delta"}, false, false, EPSILON + 1, common_scalars, adadelta_update};
  sn_adadelta_options given = GIVEN(sn_adadelta_options, options);
  hyperparameters settings = {
      .decay = or_default(given.rho, 0.9), .epsilon = or_default(given.epsilon, 1e-6), .uses = {true, true}};
  return make(&adadelta, model, (parameter_group){learning_rate, weight_decay}, given.reserved, settings, NULL);
}

/* Chen et al.: the step is the sign of one blend of mean and gradient, and the mean keeps another. */
static sn_tensor *lion_update(const hyperparameters *settings, sn_tensor *const *scalars, sn_tensor *gradient,
                              sn_tensor **moments) {
  (void)settings;
  sn_tensor *direction = sn_sign(blend(moments[0], gradient, &scalars[KEEP_MEAN]));
  moments[0] = blend(moments[0], gradient, &scalars[KEEP_SQUARE]);
  return sn_mul(direction, scalars[RATE]);
}

sn_optimizer *sn_lion(const sn_module *model, double learning_rate, double weight_decay,
                      const sn_lion_options *options) {
  static const algorithm lion = {"lion", {"exp_avg"}, true, false, TAKE_SQUARE + 1, common_scalars, lion_update};
  sn_lion_options given = GIVEN(sn_lion_options, options);
  hyperparameters settings = {.momentum = or_default(given.beta1, 0.9),
                              .decay = or_default(given.beta2, 0.99),
                              .decoupled = true,
                              .uses = {true}};
  return make(&lion, model, (parameter_group){learning_rate, weight_decay}, given.reserved, settings, NULL);
}

/* keep * x + take * a b, with the product in the dtype of x and the sum in full precision. */
static sn_tensor *add_product(sn_tensor *x, double keep, sn_tensor *a, sn_tensor *b, double take) {
  sn_tensor *product = optim_widened(sn_matmul(a, b));
  return sn_cast(sn_add(sn_mul_scalar(optim_widened(x), keep), sn_mul_scalar(product, take)), sn_dtype_of(x));
}

/* Jordan's quintic Newton-Schulz iteration, which takes every singular value to about 1. */
static sn_tensor *orthogonalize(const hyperparameters *settings, sn_tensor *x) {
  sn_dtype dtype = sn_dtype_of(x);
  bool tall = sn_size(x, 0) > sn_size(x, 1);
  if (!settings->full_precision) x = sn_cast(x, SN_BF16);
  if (tall) x = sn_transpose(x, 0, 1);
  x = sn_div(x, sn_clamp_min(sn_norm(x, SN_ALL_AXES, 2, false), settings->epsilon));
  for (int i = 0; i < settings->iterations; i++) {
    sn_tensor *gram = sn_matmul(x, sn_transpose(x, 0, 1));
    x = add_product(x, 3.4445, add_product(gram, -4.7750, gram, gram, 2.0315), x, 1);
  }
  return sn_cast(tall ? sn_transpose(x, 0, 1) : x, dtype);
}

static sn_tensor *muon_update(const hyperparameters *settings, sn_tensor *const *scalars, sn_tensor *gradient,
                              sn_tensor **moments) {
  moments[0] = blend(moments[0], gradient, &scalars[KEEP_MEAN]);
  sn_tensor *direction = settings->nesterov ? blend(moments[0], gradient, &scalars[KEEP_MEAN]) : moments[0];
  double rows = (double)sn_size(gradient, 0), columns = (double)sn_size(gradient, 1);
  double scale = settings->match_adamw ? 0.2 * sqrt(fmax(rows, columns)) : sqrt(fmax(1, rows / columns));
  return sn_mul(orthogonalize(settings, direction), sn_mul_scalar(scalars[RATE], scale));
}

sn_optimizer *sn_muon(const sn_module *model, double learning_rate, double weight_decay,
                      const sn_muon_options *options) {
  static const algorithm muon = {"muon", {"momentum_buffer"}, true, true, TAKE_MEAN + 1, common_scalars, muon_update};
  sn_muon_options given = GIVEN(sn_muon_options, options);
  hyperparameters settings = {.momentum = or_default(given.momentum, 0.95),
                              .epsilon = or_default(given.epsilon, 1e-7),
                              .iterations = given.iterations ? given.iterations : 5,
                              .nesterov = !given.no_nesterov,
                              .match_adamw = given.match_adamw,
                              .full_precision = given.full_precision,
                              .decoupled = true,
                              .uses = {true}};
  return make(&muon, model, (parameter_group){learning_rate, weight_decay}, given.reserved, settings, NULL);
}
