/* A hub with one model, owner/model, on the loopback address. As on the real one, a large file is a redirect to another
 * server, the store. Both run in a thread of the test, and answer one request at a time. */
#ifndef SINTER_TESTS_CLI_MOCK_HUB_H
#define SINTER_TESTS_CLI_MOCK_HUB_H

#include "cli/tool.h"

#include <stdatomic.h>

#define MOCK_COMMIT "0123456789abcdef0123456789abcdef01234567"
#define MOCK_FOLDER "cache/models--owner--model"
#define MOCK_SNAPSHOT MOCK_FOLDER "/snapshots/" MOCK_COMMIT

typedef struct {
  char path[128], checksum[65];
  char *bytes; /* those that are sent; a test may change them */
  size_t size, listed_size;
  bool large;
  int requests; /* that got to the bytes */
  size_t sent;
} mock_file;

/* A test changes it while the tool does not run. */
typedef struct {
  mock_file files[24];
  int file_count;
  const char *commit;
  const char *token;     /* if set, the hub refuses a request without it */
  const char *listing;   /* if set, it replaces the list of files */
  const char *redirect;  /* if set, large files lead there and not to the store */
  bool renamed;          /* the hub first redirects each request to itself */
  bool ignores_ranges;   /* of the store, like the next three */
  size_t per_connection; /* if not 0, it hangs up after so many bytes */
  size_t reach;          /* if not 0, it hangs up at this place in the file */
  atomic_bool holds;     /* it waits in the middle of a file until this is false */

  atomic_bool holding;
  int requests, store_requests, tokens_at_hub, tokens_at_store;
  int port;
} mock_hub;

extern mock_hub hub;

/* In a scratch test. Starts the servers, points the tool at them and at the folder "cache", and lets it go online. */
void mock_hub_start(void);
/* Moves the store to 127.0.0.2, with the hub's port. False where the system has no such address. */
bool mock_hub_move_store(void);
/* Moves the hub to a port that it holds but does not listen on. */
void mock_hub_refuse_connections(void);
/* The file is a large one if its name ends in .safetensors or .bin. */
mock_file *mock_hub_add(const char *path, const void *bytes, size_t size);
int mock_hub_end(void **state);
#define hub_test(function) cmocka_unit_test_setup_teardown(function, scratch_begin, mock_hub_end)

#endif
