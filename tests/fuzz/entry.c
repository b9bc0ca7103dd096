/* libFuzzer's way in. SINTER_FUZZ_READER names the harness. */
#include "readers.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

static bool is_in_number(uint8_t byte) { return byte && strchr("0123456789.", byte); }

/* Most changes of bytes break a header's syntax. So half of the time, a number in the text becomes a telling one. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
  static const char *const values[] = {"0",
                                       "1",
                                       "2",
                                       "3",
                                       "7",
                                       "8",
                                       "64",
                                       "-1",
                                       "255",
                                       "65536",
                                       "2147483647",
                                       "2147483648",
                                       "4294967296",
                                       "4611686018427387904",
                                       "9223372036854775807",
                                       "18446744073709551615",
                                       "0.5",
                                       "1e300",
                                       "1e-300",
                                       "null",
                                       "true",
                                       "\"\"",
                                       "[]",
                                       "[1,1,1,1,1,1,1,1,1]",
                                       "{}"};
  size_t first = size && rand_r(&seed) % 2 ? (size_t)rand_r(&seed) % size : size;
  while (first < size && !is_in_number(data[first])) first++;
  size_t end = first;
  while (end < size && is_in_number(data[end])) end++;
  while (first < end && first && is_in_number(data[first - 1])) first--;
  const char *value = values[(size_t)rand_r(&seed) % (sizeof values / sizeof *values)];
  size_t length = strlen(value), total = size - (end - first) + length;
  if (first == end || total > capacity) return LLVMFuzzerMutate(data, size, capacity);
  memmove(data + first + length, data + end, size - end);
  for (size_t i = 0; i < length; i++) data[first + i] = (uint8_t)value[i];
  return total;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const fuzzed_reader *reader;
  if (!reader) {
    const char *name = getenv("SINTER_FUZZ_READER");
    for (reader = fuzzed_readers; reader->name && (!name || strcmp(reader->name, name) != 0);) reader++;
    if (!reader->name) fail_test("SINTER_FUZZ_READER names no harness");
    assert_ok(sn_device_set_memory_limit(test_device(), 256 << 20));
  }
  sn_scope *scope = sn_scope_begin();
  if (reader->read(data, size) != SN_OK && !sn_last_error()[0]) abort();
  sn_scope_end(scope);
  (void)sn_synchronize(test_device());
  return 0;
}
