#include "support/test.h"

#include "base/cache.h"

enum { BYTES_EACH = 10000 };

static int alive;

static sn_status make_number(void *context, const void *key, void *entry, int64_t *bytes) {
  alive++;
  *(int *)entry = *(const int *)key;
  *bytes += BYTES_EACH;
  return context ? fail(SN_ERROR_UNSUPPORTED, "refused") : SN_OK;
}

static void clear_number(void *entry) {
  (void)entry;
  alive--;
}

static const cache_kind numbers = {sizeof(int), clear_number, make_number};

static int *acquire(bounded_cache *cache, int key) {
  void *entry = NULL;
  assert_ok(cache_acquire(cache, &numbers, &key, sizeof key, NULL, &entry));
  assert_int_equal(*(int *)entry, key);
  return entry;
}

static bool has(bounded_cache *cache, int key) {
  void *entry = cache_find(cache, &numbers, &key, sizeof key);
  cache_release(entry);
  return entry != NULL;
}

static void assert_empties(bounded_cache *cache) {
  cache_clear(cache);
  assert_int_equal(alive, 0);
  assert_int_equal(cache->bytes, 0);
}

TEST(the_entry_used_longest_ago_goes_first) {
  bounded_cache cache = BOUNDED_CACHE(3 * BYTES_EACH + BYTES_EACH / 2, 0);
  static const int keys[] = {1, 2, 3, 1, 4};
  for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) cache_release(acquire(&cache, keys[i]));
  assert_int_equal(cache.misses, 4);
  assert_true(has(&cache, 1) && !has(&cache, 2) && has(&cache, 3) && has(&cache, 4));
  assert_empties(&cache);
}

TEST(an_evicted_entry_lives_and_counts_while_it_is_held) {
  bounded_cache cache = BOUNDED_CACHE(0, 1);
  int *held = acquire(&cache, 1);
  cache_release(acquire(&cache, 2));
  assert_true(!has(&cache, 1) && has(&cache, 2) && *held == 1);
  assert_true(cache.bytes > 2 * (int64_t)BYTES_EACH);
  cache_release(held);
  assert_true(cache.bytes < 2 * (int64_t)BYTES_EACH);
  assert_empties(&cache);
}

TEST(an_entry_that_grows_evicts_others) {
  bounded_cache cache = BOUNDED_CACHE(3 * BYTES_EACH, 0);
  cache_release(acquire(&cache, 1));
  int *growing = acquire(&cache, 2);
  cache_set_bytes(growing, 2 * (int64_t)BYTES_EACH);
  cache_release(growing);
  assert_true(!has(&cache, 1) && has(&cache, 2));
  assert_empties(&cache);
}

static bool is_odd(const void *entry, const void *context) {
  (void)context;
  return *(const int *)entry % 2;
}

TEST(many_entries_are_found_and_some_evicted) {
  bounded_cache cache = BOUNDED_CACHE(INT64_MAX, 0);
  for (int key = 0; key < 1000; key++) cache_release(acquire(&cache, key));
  cache_evict_if(&cache, &numbers, is_odd, NULL);
  for (int key = 0; key < 1000; key++) assert_int_equal(has(&cache, key), key % 2 == 0);
  assert_empties(&cache);
}

TEST(a_failure_is_not_kept) {
  bounded_cache cache = BOUNDED_CACHE(INT64_MAX, 0);
  void *entry = NULL;
  int key = 1;
  assert_error(cache_acquire(&cache, &numbers, &key, sizeof key, &key, &entry), SN_ERROR_UNSUPPORTED, "refused");
  assert_false(has(&cache, key));
  assert_empties(&cache);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_entry_used_longest_ago_goes_first),
      cmocka_unit_test(an_evicted_entry_lives_and_counts_while_it_is_held),
      cmocka_unit_test(an_entry_that_grows_evicts_others),
      cmocka_unit_test(many_entries_are_found_and_some_evicted),
      cmocka_unit_test(a_failure_is_not_kept),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
