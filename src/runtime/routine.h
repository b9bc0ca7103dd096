/* A routine: the plans for a traced graph, made once and run on other values without a graph.
 *
 * The first stage is a forward pass. Each later one is a backward pass, which may use what the first has made. Plans
 * name their values by places in one table, which begins with those of the stand-ins. */
#ifndef SINTER_RUNTIME_ROUTINE_H
#define SINTER_RUNTIME_ROUTINE_H

#include "graph/tracing.h"
#include "runtime/device.h"

typedef struct routine routine;

typedef struct {
  const node
      *layout;   /* optional: an evaluated node that lies in memory as the values will; otherwise they are made to */
  bool replaced; /* the first stage may overwrite it */
} stand_in_facts;

typedef struct {
  node *const *roots; /* pending, and not empty */
  size_t count;
} stage_roots;

/* There are facts for each of the tracing's stand-ins. NULL with the error set. */
routine *routine_new(sn_device *device, const tracing *open, const stand_in_facts *facts, const stage_roots *stages,
                     size_t stage_count);
void routine_free(routine *code);

/* The length of a table. Its entries are NULL or held. */
size_t routine_table_size(const routine *code);
/* Whether the routine can take this value, pending or not, for a stand-in. */
bool routine_accepts(const routine *code, size_t place, const node *value);
/* Runs a stage on a table that has its stand-ins' values, evaluated, and adds what the stage makes. It
 * may take the storage of a replaced value that has just one holder besides the table. `keys` serve the first stage.
 */
sn_status routine_run(const routine *code, size_t stage, node **table, const uint64_t *keys);
/* The place of a root's value. */
size_t routine_result(const routine *code, size_t stage, size_t root);
/* Whether a later stage reads this place. */
bool routine_saves(const routine *code, size_t place);

#endif
