/* One harness for each reader of outside input. libFuzzer drives them through scripts/fuzz.sh, and test_corpus.c
 * replays the inputs in corpus/. */
#ifndef SINTER_TESTS_FUZZ_READERS_H
#define SINTER_TESTS_FUZZ_READERS_H

#include "support/scratch.h"

typedef struct {
  const char *name;    /* of its folder in corpus/ */
  const char *library; /* that it needs, as for require_library; may be NULL */
  /* Writes to the working directory. Also uses what it has read, so that a wrong size or offset shows. */
  sn_status (*read)(const uint8_t *data, size_t size);
} fuzzed_reader;

/* Each of these has a file of its own. */
sn_status read_chat_template(const uint8_t *data, size_t size);
sn_status read_api_request(const uint8_t *data, size_t size);

/* Ends with one that has no name. */
extern const fuzzed_reader fuzzed_readers[];

#endif
