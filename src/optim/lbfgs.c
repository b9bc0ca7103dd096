/* L-BFGS (Liu and Nocedal), on all the weights as one vector. The vectors stay on the device, and their dot products
 * come to the host, which decides what to do next. So each piece of work has one plan, however long the history is.
 *
 * Between steps the state is a dict. A step works on a copy, and restores the weights if it fails. */
#include "optim/line_search.h"

#include <inttypes.h>
#include <stdlib.h>

static const char LBFGS[] = "L-BFGS optimizer";

typedef struct {
  sn_lbfgs_options settings;
  double learning_rate;
  sn_module *selection;
  sn_dict *parameters, *state;
} lbfgs_object;

/* What one iteration taught about the curvature. */
typedef struct {
  sn_tensor *move, *change; /* of the weights and of the gradient */
  double product, share;    /* of the two; the second is the recursion's scratch */
} lesson;

/* A step in progress. Its vectors are kept. */
typedef struct {
  const lbfgs_object *owner;
  sn_loss_function *loss;
  void *context;
  sn_tensor **variables, **originals, **parts, **trained; /* the last two are scratch */
  size_t count;
  sn_tensor *weights, *gradient, *direction, *last_gradient;
  double iterations, length; /* over all steps; and the last multiple of the direction that was taken */
  int64_t evaluations;
  lesson *lessons; /* the oldest first */
  int64_t lesson_count;
} descent;

#define CHECKED(call)                                                                                                  \
  do {                                                                                                                 \
    sn_status outcome = (call);                                                                                        \
    if (outcome != SN_OK) return outcome;                                                                              \
  } while (0)

static sn_status replace(sn_tensor **kept, sn_tensor *value) {
  CHECKED(sn_eval(&value, 1));
  sn_tensor *old = *kept;
  *kept = sn_keep(sn_detach(value));
  sn_release(old);
  return sn_check(*kept);
}

static sn_status dot(sn_tensor *a, sn_tensor *b, double *product) {
  return sn_item(sn_sum(sn_mul(a, b), SN_ALL_AXES, false), product);
}

static sn_status norm(sn_tensor *x, double order, double *length) {
  return sn_item(sn_norm(x, SN_ALL_AXES, order, false), length);
}

/* Joins the parts, one for each parameter. */
static sn_tensor *as_vector(const descent *run, sn_tensor *const *parts) {
  for (size_t i = 0; i < run->count; i++) run->parts[i] = sn_reshape(optim_widened(parts[i]), SN_DIMS(-1));
  return sn_cat(run->parts, run->count, 0);
}

/* A frozen parameter gets zeros. */
static sn_tensor *gradient_of(const descent *run, sn_tensor *loss) {
  size_t count = 0;
  for (size_t i = 0; i < run->count; i++)
    if (sn_requires_grad(run->variables[i])) run->trained[count++] = run->variables[i];
  if (sn_derivatives(loss, NULL, run->trained, count, run->parts) != SN_OK) return sn_last_error_tensor();
  for (size_t i = run->count; i-- > 0;)
    run->parts[i] = sn_requires_grad(run->variables[i]) ? run->parts[--count] : sn_zeros_like(run->variables[i]);
  return as_vector(run, run->parts);
}

static sn_tensor *moved_by(const descent *run, double step) {
  return sn_add(run->weights, sn_mul_scalar(run->direction, step));
}

static sn_status set_weights(const descent *run, sn_tensor *weights) {
  int64_t start = 0;
  for (size_t i = 0; i < run->count; i++) {
    sn_tensor *variable = run->variables[i], *part = sn_slice(weights, 0, start, start + sn_element_count(variable), 1);
    CHECKED(sn_assign(variable, sn_cast(sn_reshape(part, sn_shape(variable)), sn_dtype_of(variable))));
    start += sn_element_count(variable);
  }
  return sn_eval(run->variables, run->count);
}

/* The loss and its gradient at the model's present weights. */
static sn_status measure(descent *run, line_point *point) {
  run->evaluations++;
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, true);
  sn_tensor *loss = run->loss(run->context);
  sn_scope_set_grad(scope, false);
  sn_tensor *both[] = {gradient_of(run, loss), loss};
  sn_status status = sn_eval(both, 2);
  if (status == SN_OK) status = sn_item(loss, &point->loss);
  point->gradient = sn_scope_return(scope, both[0]);
  return status;
}

static sn_status measure_on_line(void *context, line_point *point) {
  descent *run = context;
  sn_scope *scope = sn_scope_begin();
  sn_status status = set_weights(run, moved_by(run, point->step));
  sn_scope_end(scope);
  CHECKED(status);
  CHECKED(measure(run, point));
  return dot(point->gradient, run->direction, &point->slope);
}

/* Takes the pair into the history, unless it shows no upward curvature. */
static sn_status learn(descent *run, sn_tensor *move, sn_tensor *change) {
  double product;
  CHECKED(dot(move, change, &product));
  if (!(product > 1e-10)) return SN_OK;
  if (run->lesson_count == run->owner->settings.history) {
    lesson oldest = run->lessons[0];
    for (int64_t i = 1; i < run->lesson_count; i++) run->lessons[i - 1] = run->lessons[i];
    run->lessons[--run->lesson_count] = oldest;
  }
  lesson *newest = &run->lessons[run->lesson_count++];
  newest->product = product;
  CHECKED(replace(&newest->move, move));
  return replace(&newest->change, change);
}

/* direction = direction * own + vector * share */
static sn_status mix_in(descent *run, double own, sn_tensor *vector, double share) {
  sn_scope *scope = sn_scope_begin();
  sn_status status = replace(&run->direction, sn_add(sn_mul_scalar(run->direction, own), sn_mul_scalar(vector, share)));
  sn_scope_end(scope);
  return status;
}

static sn_status along_direction(const descent *run, const lesson *each, sn_tensor *vector, double *share) {
  sn_scope *scope = sn_scope_begin();
  sn_status status = dot(vector, run->direction, share);
  sn_scope_end(scope);
  if (status == SN_OK) *share /= each->product;
  return status;
}

/* The two-loop recursion, which multiplies the gradient by an estimate of the inverse Hessian. */
static sn_status choose_direction(descent *run) {
  if (run->iterations++ > 0)
    CHECKED(learn(run, sn_mul_scalar(run->direction, run->length), sn_sub(run->gradient, run->last_gradient)));
  CHECKED(replace(&run->last_gradient, run->gradient));
  CHECKED(replace(&run->direction, sn_neg(run->gradient)));
  if (!run->lesson_count) return SN_OK;
  lesson *newest = &run->lessons[run->lesson_count - 1];
  double square, share;
  CHECKED(dot(newest->change, newest->change, &square));
  for (int64_t i = run->lesson_count; i-- > 0;) {
    lesson *each = &run->lessons[i];
    CHECKED(along_direction(run, each, each->move, &each->share));
    double scale = i == 0 ? newest->product / square : 1;
    CHECKED(mix_in(run, scale, each->change, -each->share * scale));
  }
  for (lesson *each = run->lessons; each <= newest; each++) {
    CHECKED(along_direction(run, each, each->change, &share));
    CHECKED(mix_in(run, 1, each->move, each->share - share));
  }
  return SN_OK;
}

/* The history may be older than the freezing of a parameter, and would go on moving it. */
static sn_status hold_frozen(descent *run) {
  bool any = false;
  for (size_t i = 0; i < run->count; i++) any |= !sn_requires_grad(run->variables[i]);
  if (!any) return SN_OK;
  for (size_t i = 0; i < run->count; i++)
    run->parts[i] = sn_full_like(run->variables[i], sn_requires_grad(run->variables[i]));
  return replace(&run->direction, sn_mul(run->direction, as_vector(run, run->parts)));
}

static sn_status require_finite(double loss, double steepest) {
  if (isfinite(loss) && isfinite(steepest)) return SN_OK;
  return sn_fail(
      SN_ERROR_ARGUMENT,
      "lbfgs_step: the loss is %g and its largest derivative %g; lower the learning rate or use the line search", loss,
      steepest);
}

/* Takes the gradient of a point that has been measured, and says whether it is a minimum. */
static sn_status arrive(descent *run, line_point point, bool *done) {
  double steepest;
  CHECKED(replace(&run->gradient, point.gradient));
  CHECKED(norm(run->gradient, INFINITY, &steepest));
  *done = steepest <= run->owner->settings.gradient_tolerance;
  return require_finite(point.loss, steepest);
}

static sn_status iterate(descent *run, bool last, double *loss, bool *done) {
  const sn_lbfgs_options *how = &run->owner->settings;
  line_problem line = {measure_on_line,
                       run,
                       {.loss = *loss, .gradient = run->gradient},
                       .most_tries = how->max_evaluations - run->evaluations};
  double total = 1;
  CHECKED(choose_direction(run));
  CHECKED(hold_frozen(run));
  if (run->iterations == 1) CHECKED(norm(run->gradient, 1, &total));
  CHECKED(dot(run->gradient, run->direction, &line.start.slope));
  CHECKED(norm(run->direction, INFINITY, &line.reach));
  line_point end = {.step = run->length = run->owner->learning_rate / fmax(total, 1)};
  *done = line.start.slope > -how->change_tolerance;
  if (*done) return SN_OK;
  if (how->line_search) CHECKED(line_search(&line, &end));
  CHECKED(replace(&run->weights, moved_by(run, run->length = end.step)));
  CHECKED(set_weights(run, run->weights));
  if (last) return SN_OK;
  if (!how->line_search) CHECKED(measure(run, &end));
  CHECKED(arrive(run, end, done));
  *done |= run->evaluations >= how->max_evaluations || line.reach * fabs(end.step) <= how->change_tolerance ||
           fabs(end.loss - *loss) < how->change_tolerance;
  *loss = end.loss;
  return SN_OK;
}

typedef struct {
  char text[32];
} entry_name;

static entry_name numbered(const char *stem, int64_t index) {
  entry_name name;
  (void)snprintf(name.text, sizeof name.text, "%s.%" PRId64, stem, index);
  return name;
}

static sn_status take_vector(const descent *run, const sn_dict *state, const char *name, sn_tensor **kept) {
  sn_tensor *saved = sn_dict_get(state, name);
  CHECKED(sn_check(saved));
  if (sn_rank(saved) != 1 || sn_size(saved, 0) != sn_size(run->weights, 0))
    return sn_fail(SN_ERROR_SHAPE, "L-BFGS: %s has %" PRId64 " numbers, but the model has %" PRId64 " weights", name,
                   sn_element_count(saved), sn_size(run->weights, 0));
  return replace(kept, sn_to_device(sn_cast(saved, sn_dtype_of(run->weights)), sn_device_of(run->weights)));
}

static sn_status unpack(descent *run, const sn_dict *state) {
  if (!state) return SN_OK;
  CHECKED(optim_get_numbers(state, "n_iter", &run->iterations, 1));
  if (run->iterations == 0) return SN_OK;
  CHECKED(optim_get_numbers(state, "t", &run->length, 1));
  CHECKED(take_vector(run, state, "d", &run->direction));
  CHECKED(take_vector(run, state, "prev_flat_grad", &run->last_gradient));
  for (int64_t i = 0; sn_dict_has(state, numbered("old_stps", i).text); i++) {
    if (i == run->owner->settings.history)
      return sn_fail(SN_ERROR_ARGUMENT, "L-BFGS: the state has a history of more than %" PRId64, i);
    lesson *each = &run->lessons[run->lesson_count++];
    CHECKED(take_vector(run, state, numbered("old_stps", i).text, &each->move));
    CHECKED(take_vector(run, state, numbered("old_dirs", i).text, &each->change));
    CHECKED(optim_get_numbers(state, numbered("ys", i).text, &each->product, 1));
  }
  return SN_OK;
}

static sn_status pack(const descent *run, sn_dict *state) {
  CHECKED(optim_put_numbers(state, "n_iter", &run->iterations, 1));
  if (run->iterations == 0) return SN_OK;
  CHECKED(optim_put_numbers(state, "t", &run->length, 1));
  CHECKED(sn_dict_set(state, "d", run->direction));
  CHECKED(sn_dict_set(state, "prev_flat_grad", run->last_gradient));
  for (int64_t i = 0; i < run->lesson_count; i++) {
    CHECKED(sn_dict_set(state, numbered("old_stps", i).text, run->lessons[i].move));
    CHECKED(sn_dict_set(state, numbered("old_dirs", i).text, run->lessons[i].change));
    CHECKED(optim_put_numbers(state, numbered("ys", i).text, &run->lessons[i].product, 1));
  }
  return SN_OK;
}

static sn_status begin(descent *run, const sn_dict *state, const char *call) {
  const lbfgs_object *owner = run->owner;
  CHECKED(sn_module_check_source(owner->selection, call, NULL));
  size_t count = sn_dict_count(owner->parameters);
  run->variables = (sn_tensor **)optim_allocate(count, 4 * sizeof(sn_tensor *));
  run->lessons = optim_allocate((size_t)owner->settings.history, sizeof(lesson));
  if (!run->variables || !run->lessons) return SN_ERROR_MEMORY;
  run->parts = run->variables + count;
  run->originals = run->parts + count;
  run->trained = run->originals + count;
  for (; run->count < count; run->count++) {
    run->variables[run->count] = sn_dict_get(owner->parameters, sn_dict_name(owner->parameters, run->count));
    run->originals[run->count] = sn_detach(run->variables[run->count]);
    CHECKED(sn_check(run->originals[run->count]));
  }
  CHECKED(replace(&run->weights, as_vector(run, run->originals)));
  return unpack(run, state);
}

static sn_status descend(descent *run, double *first_loss) {
  line_point start;
  bool done;
  CHECKED(measure(run, &start));
  if (first_loss) *first_loss = start.loss;
  sn_status status = arrive(run, start, &done);
  for (int64_t left = run->owner->settings.max_iterations; status == SN_OK && !done && left > 0; left--) {
    sn_scope *scope = sn_scope_begin();
    status = iterate(run, left == 1, &start.loss, &done);
    sn_scope_end(scope);
  }
  return status;
}

/* Puts the weights back as they were, and keeps the cause. */
static void undo(const descent *run) {
  sn_tensor *cause = sn_last_error_tensor();
  for (size_t i = 0; i < run->count; i++) (void)sn_assign(run->variables[i], run->originals[i]);
  (void)sn_check(cause);
}

/* Makes `from` the optimizer's state, after a step if there is a loss. */
static sn_status advance(lbfgs_object *owner, const char *call, const sn_dict *from, descent run, double *first_loss) {
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, false);
  sn_dict *state = sn_dict_new();
  run.owner = owner;
  sn_status status = state ? begin(&run, from, call) : sn_last_status();
  bool stepping = status == SN_OK && run.loss;
  if (stepping) status = descend(&run, first_loss);
  if (status == SN_OK) status = pack(&run, state);
  if (stepping && status != SN_OK) undo(&run);
  sn_dict_release(status == SN_OK ? owner->state : state);
  if (status == SN_OK) owner->state = state;
  sn_tensor *vectors[] = {run.weights, run.gradient, run.direction, run.last_gradient};
  for (size_t i = 0; i < sizeof vectors / sizeof(sn_tensor *); i++) sn_release(vectors[i]);
  for (int64_t i = 0; i < run.lesson_count; i++) {
    sn_release(run.lessons[i].move);
    sn_release(run.lessons[i].change);
  }
  free(run.lessons);
  free((void *)run.variables);
  sn_scope_end(scope);
  return status;
}

static void free_lbfgs(lbfgs_object *lbfgs) {
  if (!lbfgs) return;
  sn_dict_release(lbfgs->state);
  sn_dict_release(lbfgs->parameters);
  sn_module_release(lbfgs->selection);
  free(lbfgs);
}

sn_lbfgs *sn_lbfgs_new(const sn_module *model, double learning_rate, const sn_lbfgs_options *options) {
  const char *call = "lbfgs_new";
  sn_lbfgs_options how = GIVEN(sn_lbfgs_options, options);
  if (!how.max_iterations) how.max_iterations = 20;
  if (!how.history) how.history = 100;
  how.gradient_tolerance = or_default(how.gradient_tolerance, 1e-7);
  how.change_tolerance = or_default(how.change_tolerance, 1e-9);
  if (!optim_check_reserved(call, how.reserved) ||
      !optim_check_range(call, "the learning rate", learning_rate, 0, INFINITY) ||
      !optim_check_range(call, "the iterations", (double)how.max_iterations, 1, INT32_MAX) ||
      !optim_check_range(call, "the evaluations", (double)how.max_evaluations, 0, INFINITY) ||
      !optim_check_range(call, "the history", (double)how.history, 1, 1e6) ||
      !optim_check_range(call, "the gradient's tolerance", how.gradient_tolerance, 0, INFINITY) ||
      !optim_check_range(call, "the change's tolerance", how.change_tolerance, 0, INFINITY))
    return NULL;
  if (!how.max_evaluations) how.max_evaluations = how.max_iterations * 5 / 4;
  sn_module *selection = sn_module_select(model, NULL);
  lbfgs_object *lbfgs = selection ? optim_allocate(1, sizeof *lbfgs) : NULL;
  if (!lbfgs) {
    sn_module_release(selection);
    return NULL;
  }
  *lbfgs = (lbfgs_object){how, learning_rate, selection, sn_module_parameters(model, NULL), NULL};
  if (lbfgs->parameters && !sn_dict_count(lbfgs->parameters))
    sn_fail(SN_ERROR_ARGUMENT, "%s: %s has no parameters", call, sn_module_kind(model));
  bool ready = sn_dict_count(lbfgs->parameters) && advance(lbfgs, call, NULL, (descent){0}, NULL) == SN_OK;
  sn_lbfgs *handle = ready ? sn_handle_new(LBFGS, lbfgs) : NULL;
  if (!handle) free_lbfgs(lbfgs);
  return handle;
}

void sn_lbfgs_release(sn_lbfgs *lbfgs) { free_lbfgs(sn_handle_end(LBFGS, lbfgs, "lbfgs_release")); }

sn_status sn_lbfgs_step(sn_lbfgs *lbfgs_handle, sn_loss_function *loss, void *context, double *first_loss) {
  const char *call = "lbfgs_step";
  if (!lbfgs_handle) return optim_inherit_failure(call, "optimizer");
  lbfgs_object *lbfgs = sn_handle_object(LBFGS, lbfgs_handle, call);
  if (!lbfgs) return SN_ERROR_ARGUMENT;
  if (!loss) return sn_fail(SN_ERROR_ARGUMENT, "%s: the loss function is NULL", call);
  return advance(lbfgs, call, lbfgs->state, (descent){.loss = loss, .context = context}, first_loss);
}

sn_dict *sn_lbfgs_state_dict(const sn_lbfgs *lbfgs_handle) {
  const lbfgs_object *lbfgs = sn_handle_object(LBFGS, lbfgs_handle, "lbfgs_state_dict");
  return lbfgs ? sn_dict_select(lbfgs->state, "") : NULL;
}

sn_status sn_lbfgs_load_state_dict(sn_lbfgs *lbfgs_handle, const sn_dict *state) {
  const char *call = "lbfgs_load_state_dict";
  lbfgs_object *lbfgs = sn_handle_object(LBFGS, lbfgs_handle, call);
  if (!lbfgs || sn_handle_check("dict", state, call) != SN_OK) return SN_ERROR_ARGUMENT;
  return advance(lbfgs, call, state, (descent){0}, NULL);
}
