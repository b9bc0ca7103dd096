/* Seeds are fixed, and each bound is five standard errors or more. */
#include "support/ops.h"

#include <pthread.h>

enum { COUNT = 100000 };

static const sn_dtype float_dtypes[] = {SN_F16, SN_BF16, SN_F32, SN_F64};

static double mean(sn_tensor *x) { return item_of(sn_mean(sn_cast(x, SN_F64), SN_ALL_AXES, false)); }
static double least(sn_tensor *x) { return item_of(sn_min(x, SN_ALL_AXES, false)); }
static double most(sn_tensor *x) { return item_of(sn_max(x, SN_ALL_AXES, false)); }
static sn_tensor *draw(sn_generator *generator) {
  return sn_uniform(test_device(), SN_DIMS(COUNT), -1, 1, SN_F32, generator);
}

#define assert_near(value, expected, bound) assert_true(fabs((value) - (expected)) <= (bound))

TEST(uniform_fills_its_range_and_no_more) {
  sn_manual_seed(1);
  for (size_t i = 0; i < 4; i++) {
    sn_tensor *x = sn_uniform(test_device(), SN_DIMS(COUNT), -2, 6, float_dtypes[i], NULL);
    assert_dtype(x, float_dtypes[i]);
    assert_true(least(x) >= -2 && least(x) < -1.99 && most(x) < 6 && most(x) > 5.95);
    assert_near(mean(x), 2, 0.04);
    assert_near(mean(sn_less_scalar(x, 0)), 0.25, 0.007);
  }
  assert_true(most(sn_uniform(test_device(), SN_DIMS(100), 0x1p23, 0x1p23 + 1, SN_F32, NULL)) == 0x1p23);
  assert_true(most(sn_uniform(test_device(), SN_DIMS(1000), -0x1p-22, 0, SN_F16, NULL)) < 0);
  assert_values(sn_uniform(test_device(), SN_DIMS(2), 3, 3, SN_F32, NULL), 0, 3, 3);
}

TEST(normal_has_the_right_moments_and_tails) {
  sn_manual_seed(2);
  for (size_t i = 0; i < 4; i++) {
    sn_tensor *x = sn_normal(test_device(), SN_DIMS(COUNT), 1, 2, float_dtypes[i], NULL);
    sn_tensor *z = sn_div_scalar(sn_sub_scalar(sn_cast(x, SN_F64), 1), 2);
    assert_near(mean(z), 0, 0.016);
    assert_near(mean(sn_square(z)), 1, 0.023);
    assert_near(mean(sn_pow_scalar(z, 4)), 3, 0.16);
    assert_near(mean(sn_greater_scalar(sn_abs(z), 3)), 0.0027, 0.0009);
  }
}

TEST(bernoulli_has_its_probability) {
  sn_manual_seed(3);
  assert_near(mean(sn_bernoulli(test_device(), SN_DIMS(COUNT), 0.3, SN_BOOL, NULL)), 0.3, 0.008);
  assert_true(most(sn_bernoulli(test_device(), SN_DIMS(COUNT), 0, SN_F16, NULL)) == 0);
  assert_true(least(sn_bernoulli(test_device(), SN_DIMS(COUNT), 1, SN_U8, NULL)) == 1);
  sn_tensor *flips = sn_bernoulli_tensor(sn_expand(sn_variable(floats(0, 0.8, 1)), SN_DIMS(COUNT, 3)), NULL);
  assert_false(sn_requires_grad(flips));
  assert_values(sn_mean(flips, SN_DIMS(0), false), 0.004, 0, 0.8, 1);
}

static sn_tensor *frequencies(sn_tensor *index, int64_t classes) {
  return sn_mean(sn_one_hot(index, classes, SN_F32), SN_DIMS(0), false);
}

TEST(integers_are_even) {
  sn_manual_seed(4);
  sn_tensor *x = sn_randint(test_device(), SN_DIMS(COUNT), -2, 3, SN_I8, NULL);
  assert_dtype(x, SN_I8);
  assert_values(frequencies(sn_add_scalar(x, 2), 5), 0.006, 0.2, 0.2, 0.2, 0.2, 0.2);
  x = sn_randint(test_device(), SN_DIMS(COUNT), INT64_MIN, INT64_MAX, SN_I64, NULL);
  assert_near(mean(sn_less_scalar(x, 0)), 0.5, 0.008);
  /* One draw of 64 bits modulo this width would fall in the first third half of the time. */
  x = sn_randint(test_device(), SN_DIMS(COUNT), INT64_MIN, (int64_t)1 << 62, SN_I64, NULL);
  assert_near(mean(sn_less_scalar(x, -0x1p62)), 1.0 / 3, 0.008);
}

TEST(a_permutation_holds_each_position_once) {
  sn_manual_seed(5);
  sn_tensor *order = sn_permutation(test_device(), 10000, NULL),
            *positions = sn_arange(test_device(), 0, 10000, 1, SN_I64);
  assert_close(sn_sort(order, 0, false), positions, 0);
  assert_near(mean(sn_less(order, positions)), 0.5, 0.02);
  assert_shape(sn_permutation(test_device(), 0, NULL), 0);
}

TEST(categorical_follows_softmax) {
  sn_manual_seed(6);
  sn_tensor *logits = sn_add_scalar(sn_log(matrix(4, 1, 0.1, 0, 0.6, 0.3)), 20);
  sn_tensor *seen = frequencies(sn_categorical(sn_expand(logits, SN_DIMS(4, COUNT)), 0, NULL), 4);
  assert_values(seen, 0.006, 0.1, 0, 0.6, 0.3);
  assert_values(sn_select(seen, 0, 1), 0, 0);
}

/* Without replacement, the second is i with the sum over j != i of p[j] p[i] / (1 - p[j]). */
TEST(multinomial_follows_its_weights) {
  sn_manual_seed(11);
  sn_tensor *weights = floats(1, 0, 6, 3, 0);
  sn_tensor *seen = frequencies(sn_multinomial(weights, COUNT, true, NULL), 5);
  assert_values(seen, 0.006, 0.1, 0, 0.6, 0.3, 0);
  assert_values(sn_slice(seen, 0, 1, 5, 3), 0, 0, 0);
  sn_tensor *drawn = sn_multinomial(sn_expand(weights, SN_DIMS(COUNT / 4, 5)), 3, false, NULL);
  assert_values(frequencies(sn_select(drawn, 1, 0), 5), 0.012, 0.1, 0, 0.6, 0.3, 0);
  assert_values(frequencies(sn_select(drawn, 1, 1), 5), 0.012, 0.19286, 0, 0.32381, 0.48333, 0);
  assert_close(sn_sort(drawn, 1, false), sn_expand(integers(0, 2, 3), sn_shape(drawn)), 0);
}

TEST(draws_and_seeds_are_independent) {
  sn_generator *a = sn_generator_new(7), *b = sn_generator_new(8);
  sn_tensor *first = draw(a), *second = draw(a), *other = draw(b);
  sn_generator_release(a);
  sn_generator_release(b);
  assert_near(mean(sn_mul(first, second)), 0, 0.006);
  assert_near(mean(sn_mul(first, other)), 0, 0.006);
  assert_near(mean(sn_mul(second, other)), 0, 0.006);
  assert_near(mean(sn_mul(first, sn_roll(first, 0, 1))), 0, 0.006);
}

TEST(the_key_is_fixed_at_the_call) {
  sn_generator *generator = sn_generator_new(9);
  sn_tensor *first = draw(generator);
  sn_generator_state saved = sn_generator_get_state(generator);
  sn_tensor *second = draw(generator);
  sn_generator_release(generator);
  sn_generator_set_state(NULL, saved);
  assert_close(draw(NULL), second, 0);
  sn_manual_seed(9);
  assert_close(first, draw(NULL), 0);
}

/* Threefry-2x32 as its authors define it, with the first key of seed 0. A change here breaks users' saved runs. */
TEST(a_seed_gives_the_same_bits_everywhere) {
  sn_manual_seed(0);
  assert_values(sn_mul_scalar(sn_uniform(test_device(), SN_DIMS(3), 0, 1, SN_F32, NULL), 0x1p24), 0, 12792191, 10387982,
                11826599);
}

static void *draw_many(void *generator) {
  for (int i = 0; i < 1000; i++) sn_release(sn_uniform(test_device(), SN_SCALAR, 0, 1, SN_F32, generator));
  return NULL;
}

TEST(threads_share_a_generator) {
  sn_generator *generator = sn_generator_new(10);
  pthread_t other;
  assert_int_equal(pthread_create(&other, NULL, draw_many, generator), 0);
  draw_many(generator);
  assert_int_equal(pthread_join(other, NULL), 0);
  assert_int_equal(sn_generator_get_state(generator).counter, 2000);
  sn_generator_release(generator);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(uniform_fills_its_range_and_no_more),    scoped_test(normal_has_the_right_moments_and_tails),
      scoped_test(bernoulli_has_its_probability),          scoped_test(integers_are_even),
      scoped_test(a_permutation_holds_each_position_once), scoped_test(categorical_follows_softmax),
      scoped_test(draws_and_seeds_are_independent),        scoped_test(the_key_is_fixed_at_the_call),
      scoped_test(a_seed_gives_the_same_bits_everywhere),  scoped_test(threads_share_a_generator),
      scoped_test(multinomial_follows_its_weights),
  };
  return run_fused_and_eager(tests);
}
