/* Datasets whose examples differ in size. */
#include "support/ops.h"
#include "support/training.h"

/* Example i has i tokens; a picture [2, 1 + i % 2, 3 - i % 3, 1] that counts up from 10 i; and the number i. */
enum { TOKENS, PICTURE, LENGTH_FIELD, FIELDS };

static sn_status measure(int64_t index, sn_dims *shapes, void *context) {
  const char *mistake = context;
  if (index == 3 && *mistake == 'f') return sn_fail(SN_ERROR_FILE, "clip.wav: unreadable");
  if (index != 3 || *mistake != 'u') shapes[TOKENS].at[0] = index;
  if (index == 3 && *mistake == 'o') shapes[PICTURE].at[0] = 3;
  shapes[PICTURE].at[1] = 1 + index % 2;
  shapes[PICTURE].at[2] = index == 3 && *mistake == 'h' ? INT64_MAX / 4 : 3 - index % 3;
  return SN_OK;
}

static sn_status read_uneven(int64_t index, void *const *fields, void *context) {
  (void)context;
  for (int64_t i = 0; i < index; i++) ((int16_t *)fields[TOKENS])[i] = (int16_t)index;
  for (int64_t i = 0; i < 2 * (1 + index % 2) * (3 - index % 3); i++)
    ((float *)fields[PICTURE])[i] = (float)(10 * index + i);
  *(int64_t *)fields[LENGTH_FIELD] = index;
  return SN_OK;
}

static sn_dataset *uneven(const sn_padding *padding, const char *mistake) {
  return sn_dataset_new(&(sn_dataset_source){
      .count = 5,
      .field_count = FIELDS,
      .fields = {{SN_DIMS(SN_UNEVEN), SN_I16}, {SN_DIMS(2, SN_UNEVEN, SN_UNEVEN, 1), SN_F32}, {SN_SCALAR, SN_I64}},
      .read = read_uneven,
      .context = (void *)mistake,
      .padding = padding});
}

TEST(each_batch_is_as_long_as_its_longest_example) {
  sn_dataset *dataset = uneven(&(sn_padding){measure, .values = {-100, 0.5}}, "");
  sn_loader *loader = sn_loader_new(test_device(), dataset, 2, NULL);
  sn_tensor *batch[FIELDS];
  assert_ok(sn_loader_next(loader, batch, FIELDS));
  assert_values(batch[TOKENS], 0, -100, 1);
  assert_shape(batch[PICTURE], 2, 2, 2, 3, 1);
  assert_values(batch[PICTURE], 0, 0, 1, 2, .5, .5, .5, 3, 4, 5, .5, .5, .5, 10, 11, .5, 12, 13, .5, 14, 15, .5, 16, 17,
                .5);
  assert_ok(sn_loader_next(loader, batch, FIELDS));
  assert_values(batch[TOKENS], 0, 2, 2, -100, 3, 3, 3);
  assert_values(batch[LENGTH_FIELD], 0, 2, 3);
  assert_ok(sn_loader_next(loader, batch, FIELDS));
  assert_values(batch[TOKENS], 0, 4, 4, 4, 4);
  assert_values(batch[PICTURE], 0, 40, 41, 42, 43);
  assert_ok(sn_dataset_batch(test_device(), dataset, NULL, 0, batch, FIELDS));
  assert_shape(batch[PICTURE], 0, 2, 0, 0, 1);
  sn_loader_release(loader);
  sn_dataset_release(dataset);
}

TEST(subsets_are_padded_and_sizes_are_rounded_up) {
  sn_dataset *whole = uneven(&(sn_padding){measure, .multiple = 4}, "");
  sn_dataset *some = sn_dataset_subset(whole, (int64_t[]){4, 1, 3}, 3),
             *fewer = sn_dataset_subset(some, (int64_t[]){2, 1}, 2);
  sn_dataset_release(whole);
  sn_dataset_release(some);
  sn_tensor *batch[FIELDS];
  assert_ok(sn_dataset_batch(test_device(), fewer, NULL, 2, batch, FIELDS));
  assert_values(batch[TOKENS], 0, 3, 3, 3, 0, 1, 0, 0, 0);
  assert_shape(batch[PICTURE], 2, 2, 4, 4, 1);
  sn_dataset_release(fewer);
}

static sn_status measure_spectrum(int64_t index, sn_dims *shapes, void *context) {
  (void)context;
  shapes[0].at[0] = 1 + index;
  return SN_OK;
}

static sn_status read_spectrum(int64_t index, void *const *fields, void *context) {
  (void)context;
  for (int64_t i = 0; i < 2 * (1 + index); i++) ((double *)fields[0])[i] = (double)(1 + i);
  return SN_OK;
}

TEST(a_complex_field_is_padded_with_a_real_number) {
  sn_dataset *dataset =
      sn_dataset_new(&(sn_dataset_source){.count = 2,
                                          .field_count = 1,
                                          .fields = {{SN_DIMS(SN_UNEVEN), SN_C128}},
                                          .read = read_spectrum,
                                          .padding = &(sn_padding){measure_spectrum, .values = {0.1, 7}}});
  sn_device *cpu = sn_device_open("cpu");
  sn_tensor *batch = NULL;
  assert_ok(sn_dataset_batch(cpu, dataset, NULL, 2, &batch, 1));
  assert_values(sn_view_as_real(batch), 0, 1, 2, 0.1, 0, 1, 2, 3, 4);
  sn_device_close(cpu);
  sn_dataset_release(dataset);
}

static sn_status read_all(const char *mistake) {
  sn_dataset *dataset = uneven(&(sn_padding){.measure = measure}, mistake);
  sn_tensor *batch[FIELDS];
  sn_status status = sn_dataset_batch(test_device(), dataset, NULL, 5, batch, FIELDS);
  sn_dataset_release(dataset);
  return status;
}

TEST(mistakes_are_named) {
  assert_refused(uneven(NULL, ""), SN_ERROR_ARGUMENT, "SN_UNEVEN needs `padding`");
  assert_refused(uneven(&(sn_padding){0}, ""), SN_ERROR_ARGUMENT, "measure is NULL");
  assert_refused(uneven(&(sn_padding){measure, .multiple = -1}, ""), SN_ERROR_ARGUMENT, "multiple is -1");
  assert_refused(uneven(&(sn_padding){measure, .values = {1e5}}, ""), SN_ERROR_ARGUMENT,
                 "i16, which cannot be padded with 100000");
  assert_error(read_all("fails"), SN_ERROR_FILE, "clip.wav: unreadable (example 3)");
  assert_error(read_all("unset"), SN_ERROR_SHAPE, "each uneven size of field 0, and no other (example 3)");
  assert_error(read_all("other"), SN_ERROR_SHAPE, "each uneven size of field 1");
  assert_error(read_all("huge"), SN_ERROR_SHAPE, "field 1 is too large");
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(each_batch_is_as_long_as_its_longest_example),
                                     scoped_test(subsets_are_padded_and_sizes_are_rounded_up),
                                     scoped_test(a_complex_field_is_padded_with_a_real_number),
                                     scoped_test(mistakes_are_named)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
