#include "support/scratch.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>

/* Example i is the number i. */
typedef struct {
  _Atomic int64_t broken, reads;
  int releases;
} numbers;

static sn_status read_number(int64_t index, void *const *fields, void *context) {
  numbers *n = context;
  n->reads++;
  *(int64_t *)fields[0] = index;
  return index == n->broken ? sn_fail(SN_ERROR_FILE, "photo.png: unreadable") : SN_OK;
}

static void count_release(void *context) { ((numbers *)context)->releases++; }

static sn_loader *load_numbers(numbers *n, int64_t count, int64_t batch_size, sn_loader_options options) {
  *n = (numbers){.broken = -1};
  sn_dataset *dataset = sn_dataset_new(&(sn_dataset_source){.count = count,
                                                            .field_count = 1,
                                                            .fields = {{SN_SCALAR, SN_I64}},
                                                            .read = read_number,
                                                            .release = count_release,
                                                            .context = n});
  sn_loader *loader = sn_loader_new(test_device(), dataset, batch_size, &options);
  sn_dataset_release(dataset);
  return loader;
}

static sn_tensor *next(sn_loader *loader) {
  sn_tensor *x;
  sn_loader_next(loader, &x, 1);
  return x;
}

TEST(goes_through_the_epochs_in_order) {
  for (int prefetch = SN_NO_PREFETCH; prefetch <= 2; prefetch++) {
    numbers n;
    sn_loader *loader = load_numbers(&n, 5, 2, (sn_loader_options){.prefetch = prefetch});
    assert_int_equal(sn_loader_batch_count(loader), 3);
    for (int epoch = 0; epoch < 5; epoch++) {
      assert_values(next(loader), 0, 0, 1);
      assert_values(next(loader), 0, 2, 3);
      assert_values(next(loader), 0, 4);
    }
    assert_int_equal(sn_loader_position(loader), 15);
    assert_ptr_equal(sn_device_of(next(loader)), test_device());
    assert_int_equal(n.releases, 0);
    sn_loader_release(loader);
    assert_int_equal(n.releases, 1);
  }
}

TEST(drops_a_short_batch) {
  numbers n;
  sn_loader *loader = load_numbers(&n, 3, 2, (sn_loader_options){.drop_last = true});
  assert_values(next(loader), 0, 0, 1);
  assert_values(next(loader), 0, 0, 1);
  sn_loader_release(loader);
  assert_refused(load_numbers(&n, 3, 4, (sn_loader_options){.drop_last = true}), SN_ERROR_ARGUMENT,
                 "3 examples make no batch of 4");
  assert_refused(load_numbers(&n, 3, 0, (sn_loader_options){0}), SN_ERROR_ARGUMENT, "batch_size must be positive");
}

TEST(shuffles_evenly) {
  enum { EPOCHS = 1200 };
  numbers n;
  sn_loader *loader = load_numbers(&n, 3, 3, (sn_loader_options){.shuffle = true, .seed = 5});
  int seen[3][3] = {{0}};
  for (int epoch = 0; epoch < EPOCHS; epoch++) {
    int64_t order[3];
    assert_ok(sn_read(next(loader), order, 3, SN_I64));
    assert_int_equal((1 << order[0]) | (1 << order[1]) | (1 << order[2]), 7);
    seen[order[0]][order[1]]++;
  }
  for (int i = 0; i < 9; i++)
    if (i / 3 != i % 3) assert_in_range(seen[i / 3][i % 3], 150, 250); /* four standard deviations round 200 */
  sn_loader_release(loader);
}

TEST(a_batch_depends_only_on_seed_and_position) {
  numbers n[3];
  sn_loader *steady =
      load_numbers(&n[0], 100, 30, (sn_loader_options){.shuffle = true, .seed = 1, .prefetch = SN_NO_PREFETCH});
  sn_loader *jumping = load_numbers(&n[1], 100, 30, (sn_loader_options){.shuffle = true, .seed = 1});
  sn_loader *other = load_numbers(&n[2], 100, 30, (sn_loader_options){.shuffle = true, .seed = 2});
  sn_tensor *batches[10];
  for (int i = 0; i < 10; i++) batches[i] = next(steady);
  for (int i = 0; i < 10; i++) {
    assert_ok(sn_loader_seek(jumping, i * 7 % 10));
    assert_close(next(jumping), batches[i * 7 % 10], 0);
  }
  assert_values(sn_all(sn_equal(next(other), batches[0]), SN_ALL_AXES, false), 0, 0);
  sn_dict *saved = sn_loader_state_dict(steady);
  assert_ok(sn_loader_load_state_dict(jumping, saved));
  assert_close(next(jumping), next(steady), 0);
  assert_error(sn_loader_load_state_dict(other, saved), SN_ERROR_ARGUMENT, "saved with seed 1, but now that is 2");
  assert_error(sn_loader_seek(other, -1), SN_ERROR_ARGUMENT, "out of range");
  sn_dict_release(saved);
  sn_loader_release(other);
  sn_loader_release(jumping);
  sn_loader_release(steady);
}

TEST(an_error_reaches_the_caller_in_its_turn) {
  for (int prefetch = SN_NO_PREFETCH; prefetch <= 1; prefetch++) {
    numbers n;
    sn_loader *loader = load_numbers(&n, 6, 2, (sn_loader_options){.prefetch = prefetch});
    n.broken = 3;
    assert_values(next(loader), 0, 0, 1);
    sn_tensor *x[2];
    assert_error(sn_loader_next(loader, x, 1), SN_ERROR_FILE, "photo.png: unreadable (example 3)");
    assert_error(sn_check(sn_neg(next(loader))), SN_ERROR_FILE, "photo.png");
    assert_int_equal(sn_loader_position(loader), 1);
    n.broken = -1;
    assert_values(next(loader), 0, 2, 3);
    assert_error(sn_loader_next(loader, x, 2), SN_ERROR_ARGUMENT, "field_count is 2, but the dataset has 1");
    assert_error(sn_check(x[1]), SN_ERROR_ARGUMENT, "field_count");
    sn_loader_release(loader);
  }
}

TEST(reads_ahead_but_no_further_than_asked) {
  numbers n;
  sn_loader *loader = load_numbers(&n, 1000, 1, (sn_loader_options){.prefetch = 4});
  assert_values(next(loader), 0, 0);
  while (n.reads < 4) sched_yield();
  for (int i = 0; i < 100; i++) sched_yield();
  sn_loader_release(loader);
  assert_in_range(n.reads, 4, 5);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(goes_through_the_epochs_in_order),
      scratch_test(drops_a_short_batch),
      scratch_test(shuffles_evenly),
      scratch_test(a_batch_depends_only_on_seed_and_position),
      scratch_test(an_error_reaches_the_caller_in_its_turn),
      scratch_test(reads_ahead_but_no_further_than_asked),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
