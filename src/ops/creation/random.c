#include "ops/creation/random.h"

#include "graph/tracing.h"
#include "ops/record/compose.h"
#include "ops/record/replay.h"

#include <float.h>
#include <math.h>

static const char GENERATOR[] = "generator";

typedef struct {
  shared owner;
  pthread_mutex_t lock;
  sn_generator_state state;
} generator_object;

static generator_object default_generator = {.owner.references = 1, .lock = PTHREAD_MUTEX_INITIALIZER};

/* NULL with the error set. */
static generator_object *generator_of(const sn_generator *handle, const char *call) {
  return handle ? sn_handle_object(GENERATOR, handle, call) : &default_generator;
}

static void destroy(shared *self) {
  pthread_mutex_destroy(&((generator_object *)self)->lock);
  free(self);
}

sn_generator *sn_generator_new(uint64_t seed) {
  generator_object *generator = allocate(1, sizeof *generator);
  if (generator) *generator = (generator_object){{1, destroy}, PTHREAD_MUTEX_INITIALIZER, {seed, 0}};
  sn_generator *handle = sn_handle_new(GENERATOR, generator);
  if (!handle) free(generator);
  return handle;
}

void sn_generator_release(sn_generator *generator) {
  shared_release(sn_handle_end(GENERATOR, generator, "generator_release"));
}

sn_generator_state sn_generator_get_state(sn_generator *generator_handle) {
  generator_object *generator = generator_of(generator_handle, "generator_get_state");
  if (!generator) return (sn_generator_state){0, 0};
  pthread_mutex_lock(&generator->lock);
  sn_generator_state state = generator->state;
  pthread_mutex_unlock(&generator->lock);
  return state;
}

void sn_generator_set_state(sn_generator *generator_handle, sn_generator_state state) {
  generator_object *generator = generator_of(generator_handle, "generator_set_state");
  if (!generator) return;
  pthread_mutex_lock(&generator->lock);
  generator->state = state;
  pthread_mutex_unlock(&generator->lock);
}

void sn_manual_seed(uint64_t seed) { sn_generator_set_state(NULL, (sn_generator_state){seed, 0}); }

/* SplitMix64's output function, a bijection. */
static uint64_t scramble(uint64_t word) {
  word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9U;
  word = (word ^ word >> 27) * 0x94d049bb133111ebU;
  return word ^ word >> 31;
}

/* The seed is scrambled first, so that the keys of neighbouring seeds are not one sequence shifted. */
uint64_t generator_next_key(shared *source) {
  generator_object *generator = (generator_object *)source;
  pthread_mutex_lock(&generator->lock);
  uint64_t key = scramble(scramble(generator->state.seed) + ++generator->state.counter * 0x9e3779b97f4a7c15U);
  pthread_mutex_unlock(&generator->lock);
  return key;
}

/* A trace draws nothing. It notes the generator, and the key says which of its draws this is. */
static uint64_t next_key(void *source) {
  tracing *open = tracing_of_compiled();
  if (!open) return generator_next_key(source);
  shared *generator = source;
  if (array_push(&open->generators, generator))
    shared_retain(generator);
  else
    tracing_fail(open);
  return open->generators.count - 1;
}

/* Under vmap each example makes a key of its own from the one that was drawn. */
static sn_tensor *key_of_example(sn_tensor *key) {
  const tracing *open = tracing_now();
  if (!open || !open->example || tensor_failed(key)) return key;
  if (open->example->device != sn_device_of(key))
    return tensor_fail(SN_ERROR_DEVICE, "a function under vmap draws random numbers only on the device of its inputs");
  return apply_binary(OP_RANDOM, key, tensor_new(open->example, NULL));
}

sn_tensor *random_bits(sn_device *device, sn_dims shape, sn_generator *generator) {
  scalar key = {0};
  generator_object *source = generator_of(generator, "drawing random numbers");
  if (!source || replay_take_key(next_key, source, &key.u64) != SN_OK) return tensor_of_last_error();
  sn_tensor *counter = as_dtype(record_iota(device, shape, index_dtype(shape_elements(&shape))), SN_U64);
  sn_tensor *given = record_bounds(record_scalar(device, SN_SCALAR, key, SN_U64), INT64_MIN, INT64_MAX);
  tracing *open = tracing_of_compiled();
  if (open && !tensor_failed(given)) tracing_add_key(open, tensor_body(given)->value);
  return apply_binary(OP_RANDOM, key_of_example(given), counter);
}

/* The top `width` bits as a fraction in [0, 1), in f32 or f64. */
static sn_tensor *fraction(sn_tensor *bits, int width, sn_dtype dtype) {
  sn_tensor *top = as_dtype(apply_constant(OP_SHIFT_RIGHT, bits, 64 - width), width < 32 ? SN_I32 : SN_I64);
  return apply_constant(OP_MUL, as_dtype(top, dtype), ldexp(1, -width));
}

static int precision(sn_dtype dtype) { return dtype == SN_F64 ? DBL_MANT_DIG : FLT_MANT_DIG; }

/* The middle of the fraction's interval, which is never 0. */
static sn_tensor *positive_fraction(sn_tensor *bits, int width, sn_dtype dtype) {
  return apply_constant(OP_ADD, fraction(bits, width, dtype), ldexp(1, -width - 1));
}

sn_tensor *open_fraction(sn_tensor *bits, sn_dtype dtype) {
  return apply_constant(OP_MINIMUM, positive_fraction(bits, 63, dtype), 1 - ldexp(1, -precision(dtype)));
}

static sn_tensor *stretched(sn_tensor *x, double scale, double shift) {
  return apply_binary(OP_ADD, apply_binary(OP_MUL, x, scalar_like(x, scale)), scalar_like(x, shift));
}

double value_below(double limit, sn_dtype dtype) {
  scalar nearest = scalar_from_double(limit, dtype);
  double value = scalar_to_double(nearest, dtype);
  if (value < limit) return value;
  if (value == 0) nearest = scalar_from_double(-0.0, dtype);
  nearest.u64 = value > 0 ? nearest.u64 - 1 : nearest.u64 + 1;
  return scalar_to_double(nearest, dtype);
}

static bool is_finite_in(sn_dtype dtype, double value) {
  return isfinite(scalar_to_double(scalar_from_double(value, dtype), dtype));
}

sn_tensor *sn_uniform(sn_device *device, sn_dims shape, double low, double high, sn_dtype dtype,
                      sn_generator *generator) {
  op_call call = {.name = "uniform"};
  if (!op_begin(&call) || !check_creation(call.name, device, &shape, dtype) || !check_kind(call.name, dtype, ON_FLOAT))
    return op_failed(&call);
  sn_dtype working = dtype_for_arithmetic(dtype);
  if (low > high || !is_finite_in(dtype, low) || !is_finite_in(dtype, high) || !is_finite_in(working, high - low))
    return op_fail(&call, SN_ERROR_ARGUMENT, "uniform: [%g, %g) is not a range of %s", low, high, dtype_name(dtype));
  sn_tensor *values =
      stretched(fraction(random_bits(device, shape, generator), precision(dtype), working), high - low, low);
  /* Rounding could otherwise reach `high`. */
  values = apply_binary(OP_MINIMUM, values, scalar_like(values, fmax(low, value_below(high, dtype))));
  return op_end(&call, as_dtype(values, dtype));
}

/* Box and Muller's sqrt(-2 log u) cos(2 pi v). In f32 one draw has the bits for both; f64 draws again. */
sn_tensor *standard_normal(sn_tensor *bits, sn_dtype dtype) {
  bool wide = dtype == SN_F64;
  sn_tensor *other_bits = apply_constant(wide ? OP_RANDOM : OP_SHIFT_LEFT, bits, 32);
  sn_tensor *u = positive_fraction(bits, wide ? 63 : 31, dtype), *v = fraction(other_bits, precision(dtype), dtype);
  sn_tensor *radius = apply_unary(OP_SQRT, apply_constant(OP_MUL, apply_unary(OP_LOG, u), -2));
  return apply_binary(OP_MUL, radius, apply_unary(OP_COS, apply_constant(OP_MUL, v, 2 * M_PI)));
}

sn_tensor *sn_normal(sn_device *device, sn_dims shape, double mean, double deviation, sn_dtype dtype,
                     sn_generator *generator) {
  op_call call = {.name = "normal"};
  if (!op_begin(&call) || !check_creation(call.name, device, &shape, dtype) || !check_kind(call.name, dtype, ON_FLOAT))
    return op_failed(&call);
  if (!isfinite(mean) || !isfinite(deviation) || deviation < 0)
    return op_fail(&call, SN_ERROR_ARGUMENT, "normal: no distribution has mean %g and deviation %g", mean, deviation);
  sn_tensor *values = standard_normal(random_bits(device, shape, generator), dtype_for_arithmetic(dtype));
  return op_end(&call, as_dtype(stretched(values, deviation, mean), dtype));
}

sn_tensor *sn_bernoulli(sn_device *device, sn_dims shape, double probability, sn_dtype dtype, sn_generator *generator) {
  op_call call = {.name = "bernoulli"};
  if (!op_begin(&call) || !check_creation(call.name, device, &shape, dtype)) return op_failed(&call);
  if (!(probability >= 0 && probability <= 1))
    return op_fail(&call, SN_ERROR_ARGUMENT, "bernoulli: probability %g is not between 0 and 1", probability);
  sn_tensor *u = fraction(random_bits(device, shape, generator), FLT_MANT_DIG, SN_F32);
  return op_end(&call, as_dtype(apply_binary(OP_LESS, u, scalar_like(u, probability)), dtype));
}

sn_tensor *sn_bernoulli_tensor(sn_tensor *probabilities, sn_generator *generator) {
  op_call call = OP_CALL("bernoulli_tensor", probabilities);
  if (!op_begin_with_rule(&call) || !check_float(call.name, probabilities)) return op_failed(&call);
  sn_dtype dtype = sn_dtype_of(probabilities);
  sn_tensor *bits = random_bits(call.device, sn_shape(probabilities), generator);
  sn_tensor *u = fraction(bits, precision(dtype), dtype_for_arithmetic(dtype));
  sn_tensor *valid = sn_logical_and(sn_greater_equal_scalar(probabilities, 0), sn_less_equal_scalar(probabilities, 1));
  sn_tensor *drawn = as_dtype(apply_binary(OP_LESS, u, widened(probabilities)), dtype);
  return op_end(&call, sn_require(drawn, valid, "bernoulli_tensor: probabilities must be from 0 to 1"));
}

/* Modulo `width`, the lowest 2^64 mod width values of the bits would favour some results. They are drawn again until
 * the chance of still having one is below 2^-32, as it is from the start for a width below 2^32. */
static sn_tensor *without_bias(sn_device *device, sn_tensor *bits, uint64_t width) {
  uint64_t surplus = (0 - width) % width;
  double chance = ldexp((double)surplus, -64);
  for (int round = 1; pow(chance, round) > 0x1p-32; round++) {
    sn_tensor *unfair = apply_binary(OP_LESS, bits, record_scalar(device, SN_SCALAR, (scalar){.u64 = surplus}, SN_U64));
    bits = apply_where(unfair, apply_constant(OP_RANDOM, bits, round), bits);
  }
  return bits;
}

sn_tensor *sn_randint(sn_device *device, sn_dims shape, int64_t low, int64_t high, sn_dtype dtype,
                      sn_generator *generator) {
  op_call call = {.name = "randint"};
  if (!op_begin(&call) || !check_creation(call.name, device, &shape, dtype) ||
      !check_kind(call.name, dtype, ON_INTEGER))
    return op_failed(&call);
  if (low >= high || !dtype_holds(dtype, low) || !dtype_holds(dtype, high - 1))
    return op_fail(&call, SN_ERROR_ARGUMENT, "randint: [%" PRId64 ", %" PRId64 ") is not a range of %s", low, high,
                   dtype_name(dtype));
  scalar width = {.u64 = (uint64_t)high - (uint64_t)low};
  sn_tensor *bits = without_bias(device, random_bits(device, shape, generator), width.u64);
  sn_tensor *offset = apply_binary(OP_FMOD, bits, record_scalar(device, SN_SCALAR, width, SN_U64));
  sn_tensor *values = apply_binary(OP_ADD, offset, record_scalar(device, SN_SCALAR, (scalar){.i64 = low}, SN_U64));
  return op_end(&call, record_bounds(as_dtype(values, dtype), low, high - 1));
}

sn_tensor *sn_permutation(sn_device *device, int64_t count, sn_generator *generator) {
  op_call call = {.name = "permutation"};
  if (!op_begin(&call) || !check_creation(call.name, device, &SN_DIMS(count), SN_I64)) return op_failed(&call);
  return op_end(&call, sn_argsort(random_bits(device, SN_DIMS(count), generator), 0, false));
}

/* The largest of logits - log(-log u) falls on each position with the probability that softmax gives it. */
sn_tensor *sn_categorical(sn_tensor *logits, int axis, sn_generator *generator) {
  op_call call = OP_CALL("categorical", logits);
  if (!op_begin_with_rule(&call) || !check_float(call.name, logits) || !check_axis(call.name, &axis, sn_rank(logits)))
    return op_failed(&call);
  sn_dims shape = sn_shape(logits);
  if (shape.at[axis] == 0)
    return op_fail(&call, SN_ERROR_SHAPE, "categorical: axis %d of %s is empty", axis, SHAPE_TEXT(shape));
  sn_dtype working = dtype_for_arithmetic(sn_dtype_of(logits));
  sn_tensor *u = positive_fraction(random_bits(call.device, shape, generator), precision(working) - 1, working);
  sn_tensor *noise = apply_unary(OP_LOG, apply_unary(OP_NEG, apply_unary(OP_LOG, u)));
  sn_tensor *drawn = sn_argmax(apply_binary(OP_SUB, widened(logits), noise), axis, false);
  sn_tensor *valid = sn_isfinite(sn_max(logits, SN_DIMS(axis), false));
  return op_end(&call,
                sn_require(drawn, valid, "categorical: a row of logits has a NaN or +infinity, or only -infinity"));
}
