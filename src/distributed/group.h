/* The inside of a group, and what the files of this folder share. */
#ifndef SINTER_DISTRIBUTED_GROUP_H
#define SINTER_DISTRIBUTED_GROUP_H

#include "distributed/transport.h"

#include <sinter/sinter.h>
#include <stdatomic.h>

#define TRY(call)                                                                                                      \
  do {                                                                                                                 \
    sn_status tried_ = (call);                                                                                         \
    if (tried_ != SN_OK) return tried_;                                                                                \
  } while (0)

enum { MESSAGE_SIZE = 1024, REMEMBERED_PURPOSES = 61 };

/* An error, kept while other calls may replace the thread's last. */
typedef struct {
  sn_status status;
  char text[MESSAGE_SIZE];
} saved_error;

saved_error save_error(sn_status status);
/* Makes it the thread's last, unless it is SN_OK. */
sn_status restore_error(const saved_error *error);

typedef struct {
  const transport *table; /* NULL if there is no such route */
  channel *line;
} route;

/* What a rank is about to do. Ranks compare the hashes, and show the texts if those differ. */
typedef struct {
  uint64_t hash;
  char text[168];
} intent;

typedef enum { START_KERNEL, RESIZING_START_KERNEL, FINISH_KERNEL, ROUND_KERNEL_COUNT } round_kernel;

typedef struct {
  atomic_int references; /* the opener's, the kernels', and those of ops that may yet be differentiated */
  sn_group *handle;      /* released once it is closed */
  membership place;
  int64_t bucket_bytes;
  sn_device *cpu, *gpu; /* the second is the first GPU that a collective was given */
  route mpi, nccl;

  sn_kernel *kernels[ROUND_KERNEL_COUNT];
  intent purposes[REMEMBERED_PURPOSES]; /* by hash, which is all that a kernel's constants have room for */
  size_t kernels_waiting;               /* at most: those in the trace of a compiled function may never run */
  size_t transfers_under_way;

  saved_error failure; /* once set, every call returns it */
  bool stranded;       /* the other ranks may not know of it */
  long process;        /* the one that joined */
  char description[384];
} group_object;

/* NULL with the error set. */
group_object *group_of(const sn_group *handle, const char *call);
void group_release(group_object *group);
/* Loads libsinter-NAME.so. NULL on failure. */
const transport *load_transport(const char *name);
/* calloc that sets the error. */
void *group_allocate(size_t count, size_t size);

/* agreement.c */

/* Fails if the group has failed, or is the NULL that group_of gave. */
sn_status group_check(const group_object *group);
/* Makes the thread's last error the group's for good, as one that only this rank may know of. */
sn_status group_strand(group_object *group);
/* Submits the collectives that are recorded. A rank must before it waits for the others, which may be waiting in one.
 */
sn_status group_catch_up(group_object *group);

/* Its hash starts as that of the text. */
intent intent_of(const char *format, ...) SN_PRINTF(1, 2);
void intent_mix(intent *what, const void *bytes, size_t size);
/* Waits until every rank has an intent, and fails the group unless they are the same. `detail` (optional) is shown in
 * place of the text. */
sn_status group_concur(group_object *group, const intent *what, const char *detail);
/* For a collective call that fails with the thread's last error before it has told the others anything: tells them.
 * The group stays usable if all fail alike. Returns that error. */
sn_status group_refuse(group_object *group);

/* routes.c */

/* Sets `*direct` to the route for a device's memory, or to NULL if it has to go through the host. Collective. */
sn_status find_route(group_object *group, sn_device *device, const route **direct);

/* buckets.c */

typedef struct {
  const char *call;
  transfer_kind kind;
  sn_combine how;
  int root;
} collective;

/* Records the collective on each tensor, along axis 0 and without history. On failure there are no results. */
sn_status record_collective(group_object *group, const collective *what, sn_tensor *const *tensors, size_t count,
                            sn_tensor **results);

/* A tensor's dtype and shape, as in "f32 [2, 3]". */
typedef struct {
  char text[128];
} type_text;

type_text spell_type(const sn_tensor *x);

/* wire.c */

/* `x` in a dtype and form that transports can combine, and back. Temporaries go to the innermost scope. */
sn_tensor *to_wire(const collective *what, sn_tensor *x);
sn_tensor *from_wire(const collective *what, sn_tensor *x, sn_dtype dtype, int ranks);

/* round.c */

sn_status make_round_kernels(group_object *group);

/* Replaces each bucket by its result. One is [count] or, as the input of a scatter or the output of a gather, [ranks,
 * count]; a scatter has one bucket. The ranks first compare `purpose`. Temporaries go to the innermost scope. */
sn_status record_round(group_object *group, const route *direct, const collective *what, const intent *purpose,
                       sn_tensor **buckets, size_t count);

#endif
