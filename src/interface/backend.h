/* What a back end implements. A device has one queue that runs work in the order of the calls; a call may return before
 * its work has run. Any function may be called from any thread, and from several at once. One that fails calls fail().
 */
#ifndef SINTER_INTERFACE_BACKEND_H
#define SINTER_INTERFACE_BACKEND_H

#include "base/error.h"
#include "interface/kernel.h"

#include <sinter/device.h>

/* Raised by any change to the files in this folder. A plug-in of another version is refused. */
enum { BACKEND_INTERFACE_VERSION = 3 };

enum {
  MEMORY_ALIGNMENT = 256,   /* of what allocate returns, of values in the workspace, and of scratch */
  ALLOCATED_ALIGNMENT = 16, /* what a program may count on for a slot that Sinter has allocated */
  WORKSPACE_SLOT = 0        /* holds the values that live only within a run; the planner reuses its ranges */
};

typedef struct {
  int64_t bytes;
  int alignment; /* of its address in every run: ALLOCATED_ALIGNMENT, or for wrapped memory perhaps just the element
                    size */
  bool written;  /* a slot that is written overlaps no other */
} slot_info;

/* The kernels of one plan, in an order in which they may run. It outlives what is prepared from it. */
typedef struct {
  size_t kernel_count, slot_count, scalar_count;
  const kernel *kernels;
  const slot_info *slots;
  unsigned options; /* 1 << sn_device_option, for each that is on */
} program;

static inline bool program_has_option(const program *code, sn_device_option option) {
  return code->options >> option & 1U;
}

/* What differs between runs of a program. The arrays are valid only during the call. In a steady loop the slots'
 * addresses repeat with a short period, though those of inputs that another thread uploads may not. */
typedef struct {
  void *const *slots;
  const scalar *scalars;
  int64_t scratch_offset; /* where in WORKSPACE_SLOT the scratch that prepare asked for begins */
  /* For each slot that the run only reads, a number that no other contents of this device's memory ever had or will
   * have, so that a back end may keep what it has derived from them. NULL if nothing is known. */
  const uint64_t *contents;
} bindings;

typedef struct backend_device backend_device;
typedef struct backend_program backend_program;
typedef struct backend_reading backend_reading;
typedef struct backend_event backend_event;

typedef struct {
  int version;
  bool host_memory;           /* memory is the host's, and work is done when a call returns */
  bool custom_in_place;       /* the output of a user's kernel may lie where an input does */
  int64_t longest_summed_row; /* the longest row of a kernel with INSTRUCTION_STORE_SUM; 0 if it takes none */

  /* The error says why the device is not usable. */
  sn_status (*open)(int index, backend_device **device);
  void (*close)(backend_device *device);
  const char *(*describe)(backend_device *device);
  /* Sets the counters of compiles, loads, library set-ups and graphs. */
  void (*count)(backend_device *device, sn_counters *counters);

  /* The runtime caches memory, so these may be slow. Work in any queue may still use what is released. */
  sn_status (*allocate)(backend_device *device, int64_t bytes, void **memory);
  void (*release)(backend_device *device, void *memory);

  /* With `host_memory` the entries from here to `wait` are NULL, and the runtime copies for itself. */
  /* Returns once `data` may be changed. */
  sn_status (*upload)(backend_device *device, void *memory, const void *data, int64_t bytes);
  /* Waits for the queue up to here. */
  sn_status (*download)(backend_device *device, void *data, void *memory, int64_t offset, int64_t bytes);
  /* A download that does not wait. read_end frees the reading, and copies unless `data` is NULL. */
  sn_status (*read_begin)(backend_device *device, void *memory, int64_t offset, int64_t bytes,
                          backend_reading **reading);
  bool (*read_ready)(backend_device *device, backend_reading *reading);
  sn_status (*read_end)(backend_device *device, backend_reading *reading, void *data);
  sn_status (*wait)(backend_device *device);

  /* Whether it can run a named kernel, given the kind, the attributes and the operands' shapes and dtypes, with any
   * strides and alignment that the kind allows. Asked at every call of the op, so it must be quick. */
  bool (*supports)(backend_device *device, const kernel *named);
  /* Optional. Whether it packs that input of a named kernel for itself, and so takes it in LAYOUT_STRIDED. */
  bool (*packs_input)(kernel_kind kind, const named_attributes *attributes, sn_dtype dtype, int place);
  /* Optional. How many of these kernels, from the first on, it would like to run as one; see kernel.joined. They have
   * no place in memory yet: slots and offsets only tell values apart, and nothing is marked transient. */
  size_t (*joins)(const kernel *kernels, size_t count, unsigned options);
  /* Does all that can fail for want of memory or support, and says how much scratch a run needs. It is called for each
   * new shape while the user waits, and many programs run only once. So it must cost about what a run costs the host:
   * see kernel.twin, and leave timing, capturing and slow set-up for programs that come back. */
  sn_status (*prepare)(backend_device *device, const program *code, backend_program **prepared, int64_t *scratch_bytes);
  /* Several threads may run one program at once, each with its own workspace. A failure here loses the outputs. */
  sn_status (*run)(backend_device *device, backend_program *prepared, const bindings *bound);
  void (*discard)(backend_device *device, backend_program *prepared);

  /* The rest is optional. */

  /* All the memory that a prepared program holds apart from shared cache entries, on the host and the device, with an
   * estimate for what a library hides. Asked after `prepare` and after each run, so it must be quick. */
  int64_t (*program_bytes)(backend_program *prepared);
  /* The same for what the back end keeps beside its programs: descriptors, kernels, packed weights. The runtime counts
   * both against the memory limit. */
  int64_t (*kept_bytes)(backend_device *device);
  /* Gives back what the back end, or a library under it, caches for itself. It may overlap with runs. */
  void (*trim)(backend_device *device);
  /* How much of its memory the system must keep resident. */
  sn_status (*set_wired_limit)(backend_device *device, int64_t bytes);

  /* The library's own name for the queue of a device or stream, such as a CUstream. */
  void *(*native_queue)(backend_device *stream);

  /* Events come all together or not at all, but for event_seconds. Recording one marks the present end of a queue, and
   * replaces its earlier mark for later calls only. */
  sn_status (*event_new)(backend_device *device, bool timed, backend_event **event);
  void (*event_free)(backend_device *device, backend_event *event);
  sn_status (*event_record)(backend_device *stream, backend_event *event);
  /* Work that is queued from now on runs after the event. The host does not wait. */
  sn_status (*event_follow)(backend_device *stream, backend_event *event);
  /* Also true if the device has failed. */
  bool (*event_ready)(backend_device *device, backend_event *event);
  sn_status (*event_wait)(backend_device *device, backend_event *event);
  /* Of two timed events that are ready. */
  sn_status (*event_seconds)(backend_device *device, backend_event *start, backend_event *end, double *seconds);

  /* A stream is a second handle on the device's memory and programs, with a queue of its own: a new one, or `*adopted`.
   * It is given to upload, download, read_begin, wait, run and the entries above that name a `stream`; all others get
   * the device. The runtime orders the uses of slots across queues with events, so streams need those. What a program
   * or a library keeps on the device for itself is the back end's to order. Without these two, every stream runs on the
   * device's one queue. */
  sn_status (*open_stream)(backend_device *device, void *const *adopted, backend_device **stream);
  /* Its queue is idle. */
  void (*close_stream)(backend_device *stream);

  /* False for a device that only emulates an accelerator on the host's processor. "auto" passes over such a one. */
  bool (*is_accelerator)(backend_device *device);
  /* Ops refuse a dtype that the device lacks, so that no kernel has it. Asked at every creation and cast. */
  bool (*has_dtype)(backend_device *device, sn_dtype dtype);

  /* These four come together, in a back end whose memory is no address but a handle of its own. `adopt` opens a device
   * on the library's objects that the host has made: a device and its queue. */
  sn_status (*adopt)(void *const *natives, backend_device **device);
  void *(*native_device)(backend_device *device);
  /* Memory that stands for a range of the library's buffer, until `release`. It is only read. */
  sn_status (*import_memory)(backend_device *device, void *native, int64_t offset, int64_t bytes, void **memory);
  /* The library's buffer, and in place of an offset in `memory` the one in that. */
  sn_status (*export_memory)(backend_device *device, void *memory, void **native, int64_t *offset);
} backend;

/* `upload` and `wait`, for any back end. */
static inline sn_status backend_upload(const backend *table, backend_device *stream, void *memory, const void *data,
                                       int64_t bytes) {
  if (!table->host_memory) return table->upload(stream, memory, data, bytes);
  if (bytes > 0) memcpy(memory, data, (size_t)bytes);
  return SN_OK;
}

static inline sn_status backend_wait(const backend *table, backend_device *stream) {
  return table->host_memory ? SN_OK : table->wait(stream);
}

/* The one symbol that the plug-in libsinter-NAME.so exports. It passes `errors` to error_forward_to. */
#define BACKEND_ENTRY_NAME "sn_backend_entry"
typedef const backend *backend_entry(error_sink *errors);

/* The back end that is built into the library. */
const backend *cpu_backend(void);

#endif
