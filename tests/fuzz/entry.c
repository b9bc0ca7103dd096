/* libFuzzer's way in. SINTER_FUZZ_READER names the harness. */
#include "readers.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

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
