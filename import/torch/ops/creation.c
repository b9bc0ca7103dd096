/* ATen's ops that make tensors from a rule or at random. */
#include "torch/table.h"

#include <math.h>

/* A Python number's dtype as a tensor. */
static sn_dtype natural_dtype(import_call *call, size_t i) {
  sn_dtype dtype = value_dtype(call_input(call, i));
  return sn_dtype_is_float(dtype) ? default_float(call) : dtype;
}

typedef enum { ZEROS, ONES, FULL, UNIFORM, NORMAL } filling;

/* The row's parameters are "self size dtype value", with other names for those that it lacks. */
static sn_tensor *make(import_call *call) {
  sn_tensor *like = optional_tensor(call, 0);
  filling how = (filling)aten_variant(call);
  sn_dims shape = has_input(call, 1) || !like ? input_dims(call, 1) : sn_shape(like);
  sn_dtype dtype = input_dtype(call, 2,
                               like          ? sn_dtype_of(like)
                               : how == FULL ? natural_dtype(call, 3)
                                             : default_float(call));
  switch (how) {
  case FULL: return sn_expand(input_as(call, 3, dtype), shape);
  case UNIFORM: return sn_uniform(call->device, shape, 0, 1, dtype, NULL);
  case NORMAL: return sn_normal(call->device, shape, 0, 1, dtype, NULL);
  default: return sn_full(call->device, shape, how == ONES, dtype);
  }
}

static sn_tensor *scalar_tensor(import_call *call) {
  return input_as(call, 0, input_dtype(call, 1, default_float(call)));
}

static sn_tensor *arange(import_call *call) {
  bool real = false;
  for (size_t i = 0; i < 3; i++) real |= has_input(call, i) && sn_dtype_is_float(value_dtype(call_input(call, i)));
  return sn_arange(call->device, input_real(call, 0, 0), input_real(call, 1, 0), input_real(call, 2, 1),
                   input_dtype(call, 3, real ? default_float(call) : SN_I64));
}

static sn_tensor *linspace(import_call *call) {
  return sn_linspace(call->device, input_real(call, 0, 0), input_real(call, 1, 0), input_integer(call, 2, 0),
                     input_dtype(call, 3, default_float(call)));
}

static sn_tensor *eye(import_call *call) {
  int64_t rows = input_integer(call, 0, 0);
  return sn_eye(call->device, rows, input_integer(call, 1, rows), input_dtype(call, 2, default_float(call)));
}

static sn_tensor *one_hot(import_call *call) {
  sn_tensor *x = input_self(call);
  int64_t classes = input_integer(call, 1, -1);
  import_value largest = value_of_tensor(classes < 0 ? sn_max(x, SN_ALL_AXES, false) : NULL);
  return sn_one_hot(x, classes < 0 ? (int64_t)fmin(as_real(call, &largest, 0) + 1, 0x1p62) : classes, SN_I64);
}

static sn_tensor *uniform(import_call *call) {
  sn_tensor *x = input_self(call);
  return sn_uniform(call->device, sn_shape(x), input_real(call, 1, 0), input_real(call, 2, 1), sn_dtype_of(x), NULL);
}

static sn_tensor *normal(import_call *call) {
  sn_tensor *x = input_self(call);
  return sn_normal(call->device, sn_shape(x), input_real(call, 1, 0), input_real(call, 2, 1), sn_dtype_of(x), NULL);
}

static sn_tensor *bernoulli(import_call *call) {
  sn_tensor *x = input_self(call);
  return sn_bernoulli(call->device, sn_shape(x), input_real(call, 1, 0.5), sn_dtype_of(x), NULL);
}

static sn_tensor *bernoulli_of(sn_tensor *x) { return sn_bernoulli_tensor(x, NULL); }

static sn_tensor *randint(import_call *call) {
  return sn_randint(call->device, input_dims(call, 2), input_integer(call, 0, 0), input_integer(call, 1, 0),
                    input_dtype(call, 3, SN_I64), NULL);
}

static sn_tensor *randperm(import_call *call) {
  return sn_cast(sn_permutation(call->device, input_integer(call, 0, 0), NULL), input_dtype(call, 1, SN_I64));
}

#define MAKE(NAME, HOW)                                                                                                \
  {                                                                                                                    \
    .op = {NAME, .record = make, .variant = (HOW), .flags = (HOW) >= UNIFORM ? OP_VARIES : 0},                         \
    "default memory_format Scalar Tensor", "self size dtype fill_value|value"                                          \
  }

/* clang-format off */
const aten_op ATEN_CREATION[] = {
    MAKE("zeros", ZEROS), MAKE("zeros_like", ZEROS), MAKE("new_zeros", ZEROS), MAKE("zero", ZEROS),
    MAKE("empty", ZEROS), MAKE("empty_like", ZEROS), MAKE("new_empty", ZEROS),
    MAKE("ones", ONES), MAKE("ones_like", ONES), MAKE("new_ones", ONES),
    MAKE("full", FULL), MAKE("full_like", FULL), MAKE("new_full", FULL), MAKE("fill", FULL),
    MAKE("rand", UNIFORM), MAKE("rand_like", UNIFORM), MAKE("randn", NORMAL), MAKE("randn_like", NORMAL),
    {.op = {"scalar_tensor", .record = scalar_tensor}, NULL, "s dtype"},
    {.op = {"arange", .record = arange}, "default start start_step", "start end step dtype"},
    {.op = {"linspace", .record = linspace}, NULL, "start end steps dtype"},
    {.op = {"eye", .record = eye}, "default m", "n m dtype"},
    {.op = {"one_hot", .record = one_hot}, NULL, "self num_classes"},
    {.op = {"uniform", .record = uniform, .flags = OP_VARIES}, NULL, "self from to"},
    {.op = {"normal", .record = normal, .flags = OP_VARIES}, NULL, "self mean std"},
    {.op = {"bernoulli", .record = bernoulli, .flags = OP_VARIES}, "float p", "self p"},
    {.op = {"bernoulli", .unary = bernoulli_of, .flags = OP_VARIES}},
    {.op = {"randint", .record = randint, .flags = OP_VARIES}, "default low", "low high size dtype"},
    {.op = {"randperm", .record = randperm, .flags = OP_VARIES}, NULL, "n dtype"},
    {.op = {NULL}}};
/* clang-format on */
