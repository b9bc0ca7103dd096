/* What the plug-ins in transports/ implement. One that fails sets the error, and its channel is then only closed. */
#ifndef SINTER_DISTRIBUTED_TRANSPORT_H
#define SINTER_DISTRIBUTED_TRANSPORT_H

#include <sinter/types.h>

/* Raised by any change to this file. A plug-in of another version is refused. */
enum { TRANSPORT_INTERFACE_VERSION = 1, TRANSPORT_TICKET_BYTES = 128 };

typedef enum { ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER, BROADCAST } transfer_kind;

/* Sums are of i32, i64, f32 or f64, and maxima of i32 or i64. It has no padding. */
typedef struct {
  transfer_kind kind;
  int maximum; /* rather than the sum */
  int root;
  sn_dtype dtype;
  int64_t count; /* of one rank's part: the input of a gather, the output of a scatter, or else both */
  int64_t element_bytes;
} transfer;

static inline size_t transfer_input_bytes(const transfer *what, int ranks) {
  return (size_t)(what->count * what->element_bytes * (what->kind == REDUCE_SCATTER ? ranks : 1));
}

static inline size_t transfer_output_bytes(const transfer *what, int ranks) {
  return (size_t)(what->count * what->element_bytes * (what->kind == ALL_GATHER ? ranks : 1));
}

typedef struct {
  int rank, size, local_rank, local_size;
} membership;

typedef struct {
  membership place; /* which MPI finds out, and NCCL is told */
  double timeout;
  const void *mpi_communicator;
  int gpu;
  char ticket[TRANSPORT_TICKET_BYTES];
  char description[96]; /* set by open: the library and its version */
} channel_settings;

typedef struct channel channel;

typedef struct {
  int version;
  /* Optional. Says whether open can work here, and if `ticket` is given makes one for all ranks to open with. */
  sn_status (*prepare)(char *ticket);
  /* SN_ERROR_UNSUPPORTED means that every rank got it, and another transport may serve. */
  sn_status (*open)(channel_settings *settings, channel **opened);
  /* Unless `orderly`, the other ranks may not be closing too, and it must not wait for them. */
  void (*close)(channel *line, bool orderly);

  /* Transfers finish in the order in which they start. `queue` is the device's, and has the work that makes `input`.
   * Until the finish the transport may use `room`, which has the output's size and may be `input`, and the input of a
   * scatter. */
  sn_status (*start)(channel *line, const transfer *what, const void *input, void *room, void *queue);
  /* Later work in `queue` finds the result in `output`, which may be `room`. */
  sn_status (*finish)(channel *line, const transfer *what, const void *room, void *output, void *queue);
} transport;

/* The one symbol that such a plug-in exports. */
#define TRANSPORT_ENTRY_NAME "sn_transport_entry"
typedef const transport *transport_entry(void (*errors)(sn_status status, const char *text));

#endif
