/* The cache of packed weights. */
#include "support/test.h"

#include "cpu/packed.h"

#include <stdlib.h>

enum { LARGE = PACKED_MOST_BYTES / 5 * 2, MANY = SIGHTINGS_MOST_BYTES / sizeof(packed_key) };

static packed_cache cache = PACKED_CACHE;
static char slots[MANY];
static int packings;

static void write_contents(void *context, void *to) {
  packings++;
  *(uint64_t *)to = *(const uint64_t *)context;
}

/* Only the first word of a copy is touched. Returns whether it had to be packed. */
static bool use(int slot, uint64_t contents, int64_t bytes) {
  packed_request request = {{&slots[slot], {0}}, contents, bytes, write_contents, &contents, 0, 0};
  packed_copy *held = NULL;
  uint64_t scratch = 0;
  int before = packings;
  assert_int_equal(*(const uint64_t *)packed_acquire(&cache, &request, &scratch, &held), contents);
  cache_release(held);
  assert_in_range(cache.copies.bytes, 0, PACKED_MOST_BYTES);
  return packings > before;
}

TEST(contents_that_come_twice_are_kept_until_they_change) {
  assert_true(use(0, 1, 8) && use(0, 1, 8));
  assert_false(use(0, 1, 8));
  for (uint64_t contents = 2; contents < 5; contents++) assert_true(use(0, contents, 8));
  assert_int_equal(cache.copies.count, 0);
  for (int round = 0; round < 3; round++) assert_true(use(0, 0, 8));
  packed_clear(&cache);
}

TEST(a_patient_request_waits_for_repeats_on_one_occasion) {
  uint64_t contents = 1;
  for (uint64_t round = 0; round < 10; round++) {
    packed_request request = {{slots, {0}}, contents, 8, write_contents, &contents, 2, round < 5 ? round : 5};
    packed_copy *held = NULL;
    assert_int_equal(packed_find(&cache, &request, &held) != NULL, round >= 8);
    cache_release(held);
  }
  packed_clear(&cache);
}

TEST(a_model_that_outgrows_it_keeps_its_first_layers) {
  for (int round = 0; round < 4; round++)
    for (int layer = 0; layer < 3; layer++) assert_int_equal(use(layer, 1, LARGE), round < 2 || layer == 2);
  use(2, 1, LARGE); /* the others have now lain idle */
  assert_false(use(2, 1, LARGE));
  packed_forget(&cache, &slots[2]);
  assert_in_range(cache.copies.bytes, LARGE, LARGE + 4096);
  packed_clear(&cache);
}

TEST(the_oldest_sighting_gives_way) {
  for (int slot = 0; slot < MANY; slot++) assert_true(use(slot, 1, 8));
  assert_in_range(packed_bytes(&cache), SIGHTINGS_MOST_BYTES / 2, 2 * SIGHTINGS_MOST_BYTES);
  assert_true(use(MANY - 1, 1, 8) && use(0, 1, 8));
  assert_false(use(MANY - 1, 1, 8));
  assert_true(use(0, 1, 8));
  packed_clear(&cache);
  assert_int_equal(packed_bytes(&cache), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(contents_that_come_twice_are_kept_until_they_change),
                                     scoped_test(a_model_that_outgrows_it_keeps_its_first_layers),
                                     scoped_test(a_patient_request_waits_for_repeats_on_one_occasion),
                                     scoped_test(the_oldest_sighting_gives_way)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
