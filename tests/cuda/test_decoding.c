/* One vector times a matrix, with the kernels that join it, and attention to a cache, against the CPU. */
#include "cuda/emulation.h"
#include "support/blocks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 4, MOST_RESULTS = 3, HEAD = 8 };

typedef struct {
  sn_tensor *weight, *bias, *gain, *x, *y, *keys, *values, *state;
  sn_quantized packed;
  int64_t step;
} layer;

static sn_tensor *project(const layer *l, sn_tensor *x) {
  return l->packed.bits ? sn_quantized_linear(x, l->packed, l->bias, NULL) : sn_linear(x, l->weight, l->bias);
}

static void alone(const layer *l, sn_tensor **results) { results[0] = project(l, l->x); }

static void as_column(const layer *l, sn_tensor **results) {
  results[0] = sn_tanh(sn_matmul(l->weight, sn_transpose(l->x, 0, 1)));
}

static void normed_and_activated(const layer *l, sn_tensor **results) {
  results[1] = sn_add(l->x, l->y);
  results[0] = sn_gelu_tanh(project(l, sn_layer_norm(results[1], l->gain, l->gain, 1e-5)));
}

static void all_kept(const layer *l, sn_tensor **results) {
  results[0] = sn_rms_norm(l->x, l->gain, 1e-5);
  results[1] = project(l, results[0]);
  results[2] = sn_mul_scalar(sn_add(results[1], l->bias), (double)l->step / 4);
}

static void gated(const layer *l, sn_tensor **results) { results[0] = project(l, sn_mul(sn_silu(l->x), l->y)); }

static void after_a_softmax(const layer *l, sn_tensor **results) {
  results[1] = sn_max(l->x, SN_DIMS(1), true);
  results[0] = project(l, sn_mul_scalar(sn_softmax(l->x, 1), 10));
}

static void embedded(const layer *l, sn_tensor **results) {
  sn_tensor *token = sn_full(sn_device_of(l->x), SN_DIMS(1), (double)l->step, SN_I64);
  results[0] = project(l, sn_rms_norm(sn_quantized_embedding(token, l->packed), l->gain, 1e-5));
}

static sn_tensor *appended(const layer *l, sn_tensor *cache, sn_tensor *all, int64_t first) {
  int64_t heads = sn_size(cache, 0);
  sn_tensor *part = sn_reshape(sn_slice(all, 1, first, first + heads * HEAD, 1), SN_DIMS(heads, 1, HEAD));
  assert_ok(sn_assign(cache, sn_slice_assign(cache, 1, l->step, l->step + 1, 1, part)));
  return cache;
}

static void cached(const layer *l, sn_tensor **results) {
  results[0] = project(l, sn_rms_norm(l->x, NULL, 1e-5));
  results[1] = appended(l, l->keys, results[0], 3 * HEAD);
  results[2] = appended(l, l->values, results[0], 6 * HEAD);
}

/* The kernel before the product overwrites what it reads, so not every block can repeat it. */
static void after_an_assign(const layer *l, sn_tensor **results) {
  assert_ok(sn_assign(l->state, sn_add(l->state, l->y)));
  results[0] = project(l, l->state);
}

/* The kernel after the product reads what the one before it stores. */
static void with_a_residual(const layer *l, sn_tensor **results) {
  sn_tensor *normal = sn_rms_norm(l->x, NULL, 1e-5);
  results[0] = sn_add(normal, project(l, normal));
}

static void reversed(const layer *l, sn_tensor **results) {
  sn_tensor *product = project(l, l->x);
  results[0] = sn_sub(product, sn_flip(product, SN_DIMS(1)));
}

typedef struct {
  void (*record)(const layer *l, sn_tensor **results);
  sn_dtype dtype;
  int bits;
  int64_t rows, depth;
  int launches;
  const char *how; /* in the profile */
} matvec_case;

static const matvec_case cases[] = {
    {alone, SN_BF16, 0, 67, 200, 1, "on tensor cores: 9 blocks"},
    {alone, SN_F32, 0, 69001, 4, 1, "in a loop"},
    {alone, SN_F16, 4, 65, 320, 1, "on tensor cores"},
    {alone, SN_BF16, 4, 64, 8256, 1, "in a loop"},
    {alone, SN_F32, 3, 70, 192, 1, "matvec:"},
    {alone, SN_BF16, SN_Q5_0, 67, 160, 1, "on tensor cores"},
    {alone, SN_F16, SN_Q8_0, 64, 4256, 1, "in a loop"},
    {alone, SN_F32, SN_Q6_K, 70, 768, 1, "matvec:"},
    {normed_and_activated, SN_BF16, SN_Q4_K, 72, 768, 1, "on tensor cores"},
    {as_column, SN_F16, 0, 64, 3208, 1, "in a loop"},
    {normed_and_activated, SN_BF16, 0, 72, 768, 1, "on tensor cores"},
    {normed_and_activated, SN_BF16, 4, 72, 768, 1, "on tensor cores"},
    {all_kept, SN_F32, 0, 1101, 1100, 1, "matvec:"},
    {gated, SN_BF16, 8, 8500, 64, 1, "in a loop"},
    {after_a_softmax, SN_F32, 0, 77, 12, 1, "matvec:"},
    {embedded, SN_F32, 4, 77, 128, 1, "matvec:"},
    {cached, SN_F32, 0, 77, 40, 1, "matvec:"},
    {after_an_assign, SN_F32, 0, 77, 40, 2, "matvec:"},
    {with_a_residual, SN_F32, 0, 80, 80, 2, "matvec:"},
    {reversed, SN_F32, 0, 77, 40, 2, "matvec:"},
};

static layer layer_on(sn_device *device, sn_device *cpu, const matvec_case *row) {
  sn_manual_seed(1);
  sn_dims vector = SN_DIMS(1, row->depth);
  layer l = {.weight =
                 sn_normal(cpu, SN_DIMS(row->rows, row->depth), 0, 1 / sqrt((double)row->depth), row->dtype, NULL)};
  l.bias = sn_normal(cpu, SN_DIMS(row->rows), 0, 1, row->dtype, NULL);
  l.gain = sn_normal(cpu, SN_DIMS(row->depth), 0, 0.5, row->dtype, NULL);
  l.x = sn_normal(cpu, vector, 0.5, 1, row->dtype, NULL);
  l.y = sn_normal(cpu, vector, 0, 1, row->dtype, NULL);
  l.state = sn_normal(cpu, vector, 0, 1, row->dtype, NULL);
  l.keys = sn_normal(cpu, SN_DIMS(3, STEPS + 1, HEAD), 0, 1, row->dtype, NULL);
  l.values = sn_normal(cpu, SN_DIMS(2, STEPS + 1, HEAD), 0, 1, row->dtype, NULL);
  if (row->bits >= SN_GGML_TYPE)
    l.packed = random_blocks(cpu, row->bits, sn_shape(l.weight), 2 / sqrt((double)row->depth), 1);
  else if (row->bits)
    l.packed = sn_quantize(l.weight, row->bits, 64);
  sn_tensor **all[] = {&l.weight,       &l.bias,          &l.gain,         &l.x, &l.y, &l.state, &l.keys, &l.values,
                       &l.packed.codes, &l.packed.scales, &l.packed.biases};
  for (size_t i = 0; i < sizeof all / sizeof *all && *all[i]; i++) {
    sn_scope *scope = sn_scope_begin();
    *all[i] = sn_scope_return(scope, sn_state(sn_to_device(*all[i], device)));
    assert_ok(sn_eval(all[i], 1));
  }
  return l;
}

static size_t run_step(const matvec_case *row, const layer *l, sn_tensor **results) {
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_eager(scope, false);
  row->record(l, results);
  size_t count = 0;
  for (; count < MOST_RESULTS && results[count]; count++) results[count] = sn_keep(sn_detach(results[count]));
  sn_scope_end(scope);
  assert_ok(sn_eval(results, count));
  return count;
}

static void compare_steps(sn_device *device, const matvec_case *row, int steps) {
  sn_device *cpu = sn_device_open("cpu");
  sn_scope *scope = sn_scope_begin();
  layer ours = layer_on(device, cpu, row), plain = layer_on(cpu, cpu, row);
  /* Two roundings of a half: the vector's, where the norm's sums differ, and the result's. */
  double tolerance = row->dtype == SN_BF16 ? 0x1p-6 : row->dtype == SN_F16 ? 0x1p-9 : 1e-5;
  for (int step = 0; step < steps; step++) {
    sn_tensor *results[MOST_RESULTS] = {0}, *expected[MOST_RESULTS] = {0};
    ours.step = plain.step = step + 1;
    size_t count = run_step(row, &ours, results);
    run_step(row, &plain, expected);
    for (size_t i = 0; i < count; i++) {
      assert_close(results[i], expected[i], tolerance);
      sn_release(results[i]);
      sn_release(expected[i]);
    }
  }
  sn_scope_end(scope);
  sn_device_close(cpu);
}

static sn_device *open_gpu(void) {
  sn_device *device = sn_device_open("cuda");
  if (!device) fail_test("%s", sn_last_error());
  return device;
}

TEST(each_case_takes_the_launches_that_it_should) {
  sn_device *cpu = sn_device_open("cpu"); /* now, so that its kernels stay out of the profiles */
  for (const matvec_case *row = cases; row < cases + sizeof cases / sizeof *cases; row++) {
    char path[] = P_tmpdir "/sinter-profile-XXXXXX", line[512];
    FILE *profile = fdopen(mkstemp(path), "r");
    assert_non_null(profile);
    setenv("SINTER_PROFILE", path, 1);
    sn_device *device = open_gpu();
    compare_steps(device, row, 1);
    sn_device_close(device);
    unsetenv("SINTER_PROFILE");
    remove(path);
    int launches = 0, found = 0;
    while (fgets(line, sizeof line, profile)) {
      launches += line[0] == '{';
      found += strstr(line, "matvec") && strstr(line, row->how);
    }
    fclose(profile);
    if (launches != row->launches || found != 1)
      fail_test("case %td took %d launches, %d of them \"%s\"", row - cases, launches, found, row->how);
  }
  sn_device_close(cpu);
}

/* Graphs are captured in later steps, and only there do the kernels start early. */
TEST(later_steps_agree_too) {
  sn_device *device = open_gpu();
  for (const matvec_case *row = cases; row < cases + sizeof cases / sizeof *cases; row++)
    if (row->record != alone && row->record != as_column) compare_steps(device, row, STEPS);
  sn_counters counters;
  assert_ok(sn_device_counters(device, &counters));
  assert_true(counters.graph_launches > 0);
  sn_device_close(device);
}

/* The kernel guesses the length before it is written. This one comes from a long reduction, so on a GPU the guess is
 * the length of the step before. */
static sn_tensor *attention_by_late_length(sn_device *device, sn_tensor *q, sn_tensor *cache, int64_t length) {
  enum { TERMS = 1 << 15 };
  sn_tensor *below = sn_less_scalar(sn_arange(device, 0, TERMS, 1, SN_F32), (double)length);
  sn_attention_options options = {.key_lengths = sn_sum(below, SN_DIMS(0), true)};
  return sn_neg(sn_attention(q, cache, cache, &options));
}

TEST(attention_follows_a_length_that_changes) {
  sn_device *devices[] = {open_gpu(), sn_device_open("cpu")};
  sn_scope *outer = sn_scope_begin();
  sn_tensor *q = sn_normal(devices[1], SN_DIMS(1, 2, 1, 64), 0, 1, SN_F32, NULL);
  sn_tensor *cache = sn_normal(devices[1], SN_DIMS(1, 2, 300, 64), 0, 1, SN_F32, NULL);
  sn_tensor *moved[] = {sn_to_device(q, devices[0]), sn_to_device(cache, devices[0])};
  const int64_t lengths[] = {5, 300, 1, 129, 128, 0, 257, 3};
  for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
    sn_scope *scope = sn_scope_begin();
    assert_close(attention_by_late_length(devices[0], moved[0], moved[1], lengths[i]),
                 attention_by_late_length(devices[1], q, cache, lengths[i]), 1e-5);
    sn_scope_end(scope);
  }
  sn_scope_end(outer);
  for (int i = 0; i < 2; i++) sn_device_close(devices[i]);
}

int main(void) {
  emulate_unless_real();
  unsetenv("SINTER_CUDA_DECLINE");
  const struct CMUnitTest tests[] = {cmocka_unit_test(each_case_takes_the_launches_that_it_should),
                                     cmocka_unit_test(later_steps_agree_too),
                                     cmocka_unit_test(attention_follows_a_length_that_changes)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
