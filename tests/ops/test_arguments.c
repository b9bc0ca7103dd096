/* Bad arguments give an error, at the call, that names the op and the values. */
#include "support/ops.h"

#include <string.h>

#define refused(x, status, text) assert_error(sn_check(x), SN_ERROR_##status, text)

static const int64_t huge = (int64_t)1 << 40;

static sn_tensor *typed(sn_dtype dtype, sn_dims shape) { return sn_zeros(test_device(), shape, dtype); }
#define shaped(...) typed(SN_F32, SN_DIMS(__VA_ARGS__))
#define indices(...) typed(SN_I64, SN_DIMS(__VA_ARGS__))

TEST(missing_tensors) {
  sn_tensor *x = shaped(2);
  refused(sn_exp(NULL), ARGUMENT, "exp: x is NULL");
  refused(sn_add(x, NULL), ARGUMENT, "add: b is NULL");
  refused(sn_mul_scalar(NULL, 2), ARGUMENT, "mul: a is NULL");
  refused(sn_pow_scalar(NULL, 2), ARGUMENT, "pow: a is NULL");
  refused(sn_where(x, NULL, x), ARGUMENT, "where: a is NULL");
  refused(sn_clamp_tensor(x, NULL, NULL), ARGUMENT, "clamp: low and high are both NULL");
  refused(sn_sum(NULL, SN_ALL_AXES, false), ARGUMENT, "sum: x is NULL");
  refused(sn_reshape(NULL, SN_DIMS(1)), ARGUMENT, "reshape: x is NULL");
  refused(sn_scatter(x, 0, NULL, x), ARGUMENT, "scatter: index is NULL");
  refused(sn_cat(LIST(x, NULL), 0), ARGUMENT, "cat: tensor 1 of the list is NULL");
  refused(sn_stack(NULL, 2, 0), ARGUMENT, "stack: the list of tensors is NULL");
  refused(sn_cat(NULL, 0, 0), ARGUMENT, "cat: there are no tensors");
  refused(sn_slice_axes(x, NULL, 1), ARGUMENT, "slice_axes: ranges is NULL");
  refused(sn_zeros(NULL, SN_SCALAR, SN_F32), ARGUMENT, "zeros: device is NULL");
  refused(sn_to_device(x, NULL), ARGUMENT, "to_device: device is NULL");
  refused(sn_einsum(NULL, &x, 1), ARGUMENT, "einsum: equation is NULL");
  assert_error(sn_split(x, 0, NULL, 2, NULL), SN_ERROR_ARGUMENT, "split: parts is NULL");
}

TEST(the_first_cause_comes_through) {
  sn_tensor *x = shaped(2, 3), *bad = sn_matmul(x, shaped(4, 5)), *extra = NULL, *parts[2];
  const char *cause = "matmul: inner sizes differ: [2, 3] and [4, 5]";
  refused(sn_softmax(sn_add(x, sn_reshape(sn_exp(bad), SN_DIMS(7))), 9), SHAPE, cause);
  refused(sn_add(NULL, bad), SHAPE, cause);
  refused(sn_einsum("ij,jk", LIST(x, bad)), SHAPE, cause);
  refused(sn_topk(bad, 0, 1, true, &extra), SHAPE, cause);
  refused(extra, SHAPE, cause);
  refused(sn_max_with_indices(x, 2, false, &extra), SHAPE, "max_with_indices: axis 2");
  refused(extra, SHAPE, "max_with_indices: axis 2");
  assert_error(sn_split(bad, 0, NULL, 2, parts), SN_ERROR_SHAPE, cause);
  refused(parts[1], SHAPE, cause);
  assert_error(sn_print(stdout, bad, NULL), SN_ERROR_SHAPE, cause);
}

TEST(bad_axes) {
  sn_tensor *x = shaped(2, 3);
  refused(sn_sum(x, SN_DIMS(2), false), SHAPE, "sum: axis 2 is out of range for rank 2");
  refused(sn_var(x, SN_DIMS(-3), 1, false), SHAPE, "var: axis -3 is out of range for rank 2");
  refused(sn_mean(x, SN_DIMS((int64_t)1 << 32), false), SHAPE, "mean: axis 4294967296");
  refused(sn_max(x, SN_DIMS(1, -1), false), SHAPE, "max: axis 1 is repeated in [1, -1]");
  refused(sn_flip(x, (sn_dims){9, {0}}), SHAPE, "flip: a list of 9 axes");
  refused(sn_softmax(x, INT32_MIN), SHAPE, "softmax: axis -2147483648");
  refused(sn_cumsum(x, 2, false, true), SHAPE, "cumsum: axis 2");
  refused(sn_argmin(x, 2, false), SHAPE, "argmin: axis 2");
  refused(sn_sort(x, 2, false), SHAPE, "sort: axis 2");
  refused(sn_transpose(x, 0, 2), SHAPE, "transpose: axis 2");
  refused(sn_permute(x, SN_DIMS(0)), SHAPE, "permute: [0] does not list each axis of [2, 3]");
  refused(sn_unsqueeze(x, 3), SHAPE, "unsqueeze: axis 3 is out of range for rank 3");
  refused(sn_flatten(x, 1, 0), SHAPE, "flatten: the first axis, 1, is after the last, 0");
  refused(sn_diagonal(x, 1, -1, 0), SHAPE, "diagonal: both axes are axis 1");
  refused(sn_slice(total(x), 0, 0, 1, 1), SHAPE, "slice: axis 0 is out of range for rank 0");
  refused(sn_slice_axes(x, (sn_range[]){{0, 0, 1, 1}, {-2, 0, 1, 1}}, 2), SHAPE, "slice_axes: axis 0 has two ranges");
  refused(sn_stack(&x, 1, 3), SHAPE, "stack: axis 3");
  refused(sn_categorical(x, 2, NULL), SHAPE, "categorical: axis 2");
}

TEST(bad_shapes) {
  sn_tensor *x = shaped(2, 3), *parts[2];
  refused(sn_add(x, shaped(2)), SHAPE, "add: shapes [2, 3] and [2] do not broadcast");
  refused(sn_lerp(x, x, shaped(4)), SHAPE, "lerp: shapes [2, 3] and [4]");
  refused(sn_masked_fill(shaped(3), typed(SN_BOOL, SN_DIMS(2, 3)), 0), SHAPE,
          "masked_fill: mask of shape [2, 3] cannot broadcast to [3]");
  refused(sn_reshape(x, SN_DIMS(4, -1)), SHAPE, "reshape: cannot make [4, -1] from [2, 3]");
  refused(sn_reshape(x, SN_DIMS(-1, -1)), SHAPE, "reshape: [-1, -1]");
  refused(sn_reshape(shaped(0), SN_DIMS(0, -1)), SHAPE, "reshape: cannot make [0, -1] from [0]");
  refused(sn_reshape(x, SN_DIMS(-2, -3)), SHAPE, "reshape: shape [-2, -3] has a negative size");
  refused(sn_expand(x, SN_DIMS(4, 3)), SHAPE, "expand: x of shape [2, 3] cannot broadcast to [4, 3]");
  refused(sn_expand(x, SN_DIMS(-1, 2, 3)), SHAPE, "expand: shape [-1, 2, 3]");
  refused(sn_cat(LIST(x, shaped(2, 4)), 0), SHAPE,
          "cat: tensor 1 has shape [2, 4], which does not fit the first, [2, 3]");
  refused(sn_stack(LIST(x, shaped(3)), 0), SHAPE, "stack: tensor 1 has shape [3]");
  refused(sn_tril(shaped(3), 0), SHAPE, "tril: needs two axes or more, not [3]");
  refused(sn_pad(x, SN_DIMS(3), SN_DIMS(0), SN_PAD_REFLECT, 0), SHAPE,
          "pad: this mode cannot add 3 and 0 to axis 1 of [2, 3]");
  refused(sn_pad(x, SN_DIMS(0), SN_DIMS(4), SN_PAD_CIRCULAR, 0), SHAPE, "cannot add 0 and 4");
  refused(sn_pad(x, SN_DIMS(-2), SN_DIMS(-2), SN_PAD_CONSTANT, 0), SHAPE, "cannot add -2 and -2");
  refused(sn_pad(x, SN_DIMS(1), SN_DIMS(1, 1), SN_PAD_CONSTANT, 0), SHAPE, "pad: [1] and [1, 1]");
  refused(sn_slice_assign(x, 1, 0, 2, 1, x), SHAPE, "slice_assign: values of shape [2, 3] cannot broadcast to [2, 2]");
  refused(sn_gather(x, 1, indices(3, 1)), SHAPE, "gather: an index of shape [3, 1] does not fit x of shape [2, 3]");
  refused(sn_scatter_add(x, 1, indices(2, 2), shaped(2, 1)), SHAPE,
          "scatter_add: an index of shape [2, 2] does not fit values of shape [2, 1]");
  refused(sn_index_add(x, 0, indices(4), x), SHAPE, "index_add: values of shape [2, 3] cannot broadcast to [4, 3]");
  refused(sn_index_select(shaped(0), 0, indices(1)), INDEX,
          "index_select: every index is out of range for axis 0 of [0]");
  refused(sn_select(x, 1, -4), INDEX, "select: index -4 is out of range for axis 1 of [2, 3]");
  refused(sn_argmax(shaped(2, 0), 1, false), SHAPE, "argmax: axis 1 of [2, 0] is empty");
  refused(sn_matmul(x, total(x)), SHAPE, "matmul: an operand has rank 0: [2, 3] and []");
  refused(sn_matmul(shaped(2, 1, 1), shaped(3, 1, 1)), SHAPE,
          "matmul: batch sizes do not broadcast: [2, 1, 1] and [3, 1, 1]");
  assert_error(sn_split(x, 1, NULL, 2, parts), SN_ERROR_SHAPE,
               "split: axis 1 of [2, 3] does not divide into 2 equal parts");
  assert_error(sn_split(x, 1, (int64_t[]){1, 1}, 2, parts), SN_ERROR_SHAPE, "split: the sizes leave 1 over");
  assert_error(sn_split(x, 1, (int64_t[]){4, -1}, 2, parts), SN_ERROR_SHAPE, "split: part 0, of size 4,");
}

TEST(bad_dtypes) {
  sn_tensor *x = shaped(2), *whole = indices(2), *flags = typed(SN_BOOL, SN_DIMS(2));
  refused(sn_cast(x, (sn_dtype)17), DTYPE, "cast: 17 is not a dtype");
  refused(sn_full(test_device(), SN_SCALAR, 1, (sn_dtype)-1), DTYPE, "full: -1 is not a dtype");
  refused(sn_bitcast(x, SN_F64), DTYPE, "bitcast: cannot take the bits of f32 as f64");
  refused(sn_add(whole, typed(SN_U64, SN_DIMS(2))), DTYPE, "add: no dtype holds both u64 and i64");
  refused(sn_sub(flags, flags), DTYPE, "sub: is not defined for bool");
  refused(sn_neg(flags), DTYPE, "neg: is not defined for bool");
  refused(sn_bitwise_and(x, whole), DTYPE, "bitwise_and: is not defined for f32");
  refused(sn_shift_left_scalar(whole, 0.5), DTYPE, "shift_left: is not defined for f32");
  refused(sn_mean(whole, SN_ALL_AXES, false), DTYPE, "mean: needs a floating-point dtype, not i64");
  refused(sn_log_softmax(whole, 0), DTYPE, "log_softmax: needs a floating-point dtype, not i64");
  refused(sn_where(x, x, x), DTYPE, "where: condition must be bool, not f32");
  refused(sn_masked_select(x, whole), DTYPE, "masked_select: mask must be bool, not i64");
  refused(sn_gather(x, 0, x), DTYPE, "gather: index must have an integer dtype, not f32");
  refused(sn_one_hot(flags, 2, SN_F32), DTYPE, "one_hot: index must have an integer dtype, not bool");
  refused(sn_scatter(x, 0, whole, whole), DTYPE, "scatter: dtypes differ: f32 and i64");
  refused(sn_matmul(x, whole), DTYPE, "matmul: dtypes differ: f32 and i64");
  refused(sn_einsum("i,i", LIST(x, whole)), DTYPE, "einsum: dtypes differ: f32 and i64");
  refused(sn_normal(test_device(), SN_SCALAR, 0, 1, SN_I32, NULL), DTYPE,
          "normal: needs a floating-point dtype, not i32");
  refused(sn_randint(test_device(), SN_SCALAR, 0, 1, SN_F32, NULL), DTYPE, "randint: is not defined for f32");
}

TEST(bad_numbers) {
  sn_device *device = test_device();
  sn_tensor *x = shaped(3);
  refused(sn_arange(device, 0, 1, 0, SN_F32), ARGUMENT, "arange: cannot go from 0 to 1 in steps of 0");
  refused(sn_arange(device, 3, 0, 1, SN_F32), ARGUMENT, "arange: cannot go from 3 to 0");
  refused(sn_arange(device, 0, NAN, 1, SN_F32), ARGUMENT, "arange: cannot go from 0 to");
  refused(sn_arange(device, 0, 3, 0.5, SN_I32), ARGUMENT, "arange: i32 needs a whole start and step");
  refused(sn_arange(device, 0, 300, 1, SN_U8), ARGUMENT, "arange: u8 cannot hold 300 values");
  refused(sn_linspace(device, 0, 1, -1, SN_F32), SHAPE, "linspace: shape [-1]");
  refused(sn_one_hot(indices(1), 0, SN_F32), ARGUMENT, "one_hot: classes is 0");
  refused(sn_uniform(device, SN_SCALAR, 2, 1, SN_F32, NULL), ARGUMENT, "uniform: [2, 1) is not a range of f32");
  refused(sn_uniform(device, SN_SCALAR, 0, 1e6, SN_F16, NULL), ARGUMENT, "is not a range of f16");
  refused(sn_normal(device, SN_SCALAR, 0, -1, SN_F32, NULL), ARGUMENT,
          "normal: no distribution has mean 0 and deviation -1");
  refused(sn_bernoulli(device, SN_SCALAR, 1.5, SN_BOOL, NULL), ARGUMENT, "bernoulli: probability 1.5");
  refused(sn_randint(device, SN_SCALAR, 0, 257, SN_U8, NULL), ARGUMENT, "randint: [0, 257) is not a range of u8");
  refused(sn_randint(device, SN_SCALAR, 4, 4, SN_I64, NULL), ARGUMENT, "randint: [4, 4)");
  refused(sn_pow_scalar(indices(1), -1), ARGUMENT, "pow: i64 cannot be raised to the negative power -1");
  refused(sn_isclose(x, x, -1, 0, false), ARGUMENT, "isclose: the tolerances -1 and 0");
  refused(sn_norm(x, SN_ALL_AXES, NAN, false), ARGUMENT, "norm: the order is NaN");
  refused(sn_slice(x, 0, 0, 1, 0), ARGUMENT, "slice: the step along axis 0 is 0");
  refused(sn_topk(x, 0, 4, true, NULL), ARGUMENT, "topk: k 4 is out of range for axis 0 of [3]");
  refused(sn_argpartition(x, 0, 3), ARGUMENT, "argpartition: kth 3");
  refused(sn_unfold(x, 0, 4, 1), ARGUMENT, "unfold: windows of size 4 and step 1 do not fit axis 0 of [3]");
  refused(sn_repeat(x, 0, -1), SHAPE, "repeat: cannot make -1 copies");
  refused(sn_pad(x, SN_DIMS(1), SN_DIMS(1), (sn_pad_mode)4, 0), ARGUMENT, "pad: 4 is not a mode");
}

TEST(bad_equations) {
  sn_tensor *x = shaped(2, 3), *wide = shaped(1, 1, 1, 1, 1);
  refused(sn_einsum("i1", &x, 1), ARGUMENT, "einsum: \"i1\": unexpected '1'");
  refused(sn_einsum("......", &x, 1), ARGUMENT, "unexpected '.'");
  refused(sn_einsum("ij->i,j", &x, 1), ARGUMENT, "unexpected ','");
  refused(sn_einsum("ijk", &x, 1), SHAPE, "einsum: \"ijk\" names 3 axes of operand 0, [2, 3]");
  refused(sn_einsum("ij,jk", &x, 1), ARGUMENT, "it is not for 1 operands");
  refused(sn_einsum("ij->", LIST(x, x)), ARGUMENT, "it is not for 2 operands");
  refused(sn_einsum("ij->k", &x, 1), ARGUMENT, "letter 0 of the result");
  refused(sn_einsum("ij->ii", &x, 1), ARGUMENT, "letter 1 of the result");
  refused(sn_einsum("ii", &x, 1), SHAPE, "axis 1 of operand 0, [2, 3], should have size 2");
  refused(sn_einsum("ij,jk", LIST(x, x)), SHAPE, "axis 0 of operand 1, [2, 3], should have size 3");
  refused(sn_einsum("abcde,fghij", LIST(wide, wide)), SHAPE, "needs more than 8 axes");
}

TEST(sizes_that_overflow) {
  sn_scope_set_eager(*state, false); /* these tensors are too large to compute */
  sn_device *device = test_device();
  sn_tensor *column = shaped(huge, 1), *row = shaped(huge), *deep = shaped(1, 1, 1, 1, 1, 1, 1, 1),
            *most = shaped(huge << 16);
  refused(sn_ones(device, SN_DIMS(huge, huge), SN_F32), SHAPE,
          "ones: shape [1099511627776, 1099511627776] has too many elements");
  refused(sn_ones(device, (sn_dims){9, {0}}, SN_F32), SHAPE, "ones: rank 9");
  refused(sn_eye(device, huge, huge, SN_F32), SHAPE, "eye: shape");
  refused(sn_arange(device, 0, 1e300, 1, SN_F64), ARGUMENT, "arange: cannot go");
  refused(sn_mul(column, row), SHAPE, "mul: shape [1099511627776, 1099511627776] has too many elements");
  refused(sn_matmul(column, sn_transpose(column, 0, 1)), SHAPE, "matmul: shape");
  refused(sn_einsum("i,j", LIST(row, row)), SHAPE, "einsum: shape");
  refused(sn_expand(column, SN_DIMS(-1, huge)), SHAPE, "expand: shape");
  refused(sn_reshape(row, SN_DIMS(huge, huge, huge)), SHAPE, "reshape: shape");
  refused(sn_tile(row, SN_DIMS(huge)), SHAPE, "tile: cannot make 1099511627776 copies");
  refused(sn_repeat(column, 1, huge), SHAPE, "repeat: shape");
  refused(sn_pad(row, SN_DIMS(INT64_MAX), SN_DIMS(INT64_MAX), SN_PAD_CONSTANT, 0), SHAPE, "pad: ");
  refused(sn_pad(row, SN_DIMS(INT64_MIN), SN_DIMS(INT64_MIN), SN_PAD_CONSTANT, 0), SHAPE, "pad: ");
  refused(sn_unfold(row, 0, huge / 2, 1), SHAPE, "unfold: shape");
  refused(sn_cat(LIST(most, most), 0), SHAPE, "cat: shape");
  refused(sn_stack(LIST(most, most), 0), SHAPE, "stack: shape");
  refused(sn_one_hot(indices(huge), huge, SN_F32), SHAPE, "one_hot: shape");
  refused(sn_index_select(column, 1, indices(huge)), SHAPE, "index_select: shape");
  refused(sn_unsqueeze(deep, 0), SHAPE, "unsqueeze: one more axis on [1, 1, 1, 1, 1, 1, 1, 1] would pass rank 8");
  refused(sn_stack(&deep, 1, 0), SHAPE, "stack: one more axis");
  refused(sn_index_select(deep, 0, indices(1, 1)), SHAPE, "would pass rank 8");
}

TEST(mixed_devices) {
  if (strcmp(sn_device_name(test_device()), "cpu") == 0) {
    print_message("needs a device other than the CPU\n");
    skip();
  }
  sn_device *cpu = sn_device_open("cpu");
  sn_tensor *here = shaped(2), *there = sn_variable(sn_ones(cpu, SN_DIMS(2), SN_F32));
  sn_device_close(cpu);
  refused(sn_add(there, here), DEVICE, "add: the tensors are on different devices: cpu and ");
  refused(sn_cat(LIST(there, here), 0), DEVICE, sn_device_name(test_device()));
  assert_ok(sn_backward(total(sn_mul(sn_to_device(there, test_device()), floats(3, 4)))));
  assert_ptr_equal(sn_device_of(sn_grad(there)), sn_device_of(there));
  assert_values(sn_grad(there), 0, 3, 4);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(missing_tensors), scoped_test(the_first_cause_comes_through),
      scoped_test(bad_axes),        scoped_test(bad_shapes),
      scoped_test(bad_dtypes),      scoped_test(bad_numbers),
      scoped_test(bad_equations),   scoped_test(sizes_that_overflow),
      scoped_test(mixed_devices),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
