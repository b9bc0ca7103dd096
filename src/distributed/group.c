/* A group's life, and each rank's place in it. */
#include "distributed/group.h"

#include "distributed/launcher.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { USUAL_TIMEOUT = 1800 };

static const char GROUP[] = "group";

/* A child of fork shares the parent's connections but has none of its threads, so it must not touch them. */
group_object *group_of(const sn_group *handle, const char *call) {
  group_object *group = sn_handle_object(GROUP, handle, call);
  if (group && group->mpi.table && group->process != getpid()) {
    group->failure = (saved_error){SN_ERROR_UNSUPPORTED, "a group cannot be used in a child of fork"};
    group->mpi.table = group->nccl.table = NULL;
  }
  return group;
}

void *group_allocate(size_t count, size_t size) {
  void *memory = calloc(count + (count == 0), size);
  if (!memory) sn_fail(SN_ERROR_MEMORY, "out of host memory for a collective");
  return memory;
}

static void take_error(sn_status status, const char *text) { sn_fail(status, "%s", text); }

const transport *load_transport(const char *name) {
  void *symbol = sn_plugin_symbol(name, TRANSPORT_ENTRY_NAME);
  if (!symbol) return NULL;
  transport_entry *entry;
  memcpy(&entry, &symbol, sizeof entry);
  const transport *table = entry(take_error);
  if (table->version == TRANSPORT_INTERFACE_VERSION) return table;
  sn_fail(SN_ERROR_DEVICE, "the plug-in libsinter-%s.so has interface version %d, but this library needs %d", name,
          table->version, TRANSPORT_INTERFACE_VERSION);
  return NULL;
}

static sn_status check_options(sn_group_options *options) {
  for (size_t i = 0; i < sizeof options->reserved / sizeof *options->reserved; i++)
    if (options->reserved[i]) return sn_fail(SN_ERROR_ARGUMENT, "the reserved fields must be zero");
  if (!(options->timeout >= 0)) return sn_fail(SN_ERROR_ARGUMENT, "timeout is %g, not positive", options->timeout);
  if (options->bucket_bytes < 0)
    return sn_fail(SN_ERROR_ARGUMENT, "bucket_bytes is %" PRId64 ", not positive", options->bucket_bytes);
  long seconds = options->timeout ? 0 : number_in_environment("SINTER_GROUP_TIMEOUT");
  if (seconds < 0) return sn_fail(SN_ERROR_ARGUMENT, "SINTER_GROUP_TIMEOUT must be a positive whole number of seconds");
  if (!options->timeout) options->timeout = seconds ? (double)seconds : USUAL_TIMEOUT;
  return SN_OK;
}

static sn_status join(group_object *group, sn_group_options options) {
  launch started = {true, 0, 1};
  TRY(check_options(&options));
  if (!options.mpi_communicator) TRY(examine_launch(&started));
  if (!(group->cpu = sn_device_open("cpu"))) return sn_last_status();
  group->bucket_bytes = options.bucket_bytes;
  if (!started.needs_mpi) return SN_OK;

  const transport *table = load_transport("mpi");
  if (!table) return sn_fail(sn_last_status(), "several processes need MPI, but %s", sn_last_error());
  channel_settings settings = {.timeout = options.timeout, .mpi_communicator = options.mpi_communicator};
  TRY(make_round_kernels(group));
  TRY(table->open(&settings, &group->mpi.line));
  group->mpi.table = table;
  group->process = getpid();
  group->place = settings.place;
  (void)snprintf(group->description, sizeof group->description, "%d rank%s over %s", group->place.size,
                 group->place.size == 1 ? "" : "s", settings.description);
  if (started.size ? started.size == group->place.size : started.least_size <= group->place.size) return SN_OK;
  return sn_fail(SN_ERROR_BACKEND, "the launcher started %s%ld processes, but %s sees %d: it belongs to another MPI",
                 started.size ? "" : "at least ", started.least_size, settings.description, group->place.size);
}

static void disconnect(group_object *group) {
  if (group->nccl.table) group->nccl.table->close(group->nccl.line, !group->stranded);
  if (group->mpi.table) group->mpi.table->close(group->mpi.line, !group->stranded);
  for (int i = 0; i < ROUND_KERNEL_COUNT; i++) sn_kernel_release(group->kernels[i]);
  sn_device_close(group->gpu);
  sn_device_close(group->cpu);
  sn_handle_end(GROUP, group->handle, "group_close");
  group->failure = (saved_error){SN_ERROR_ARGUMENT, "the group is closed"};
  group_release(group);
}

sn_group *sn_group_open(const sn_group_options *options) {
  group_object *group = group_allocate(1, sizeof *group);
  if (!group) return NULL;
  *group = (group_object){.references = 1, .place = {0, 1, 0, 1}, .description = "1 rank, without MPI"};
  group->handle = sn_handle_new(GROUP, group);
  sn_status status = group->handle ? join(group, options ? *options : (sn_group_options){0}) : SN_ERROR_MEMORY;
  if (status == SN_OK) return group->handle;
  sn_fail(status, "group_open: %s", sn_last_error());
  disconnect(group);
  return NULL;
}

void group_release(group_object *group) {
  if (atomic_fetch_sub(&group->references, 1) == 1) free(group);
}

void sn_group_close(sn_group *group_handle) {
  group_object *group = group_handle ? group_of(group_handle, "group_close") : NULL;
  if (!group) return;
  saved_error last = save_error(sn_last_status());
  char detail[MESSAGE_SIZE + 64];
  (void)snprintf(detail, sizeof detail, "group_close%s%s", last.status ? ", and its last error was: " : "", last.text);
  intent closing = intent_of("group_close");
  if (group_catch_up(group) == SN_OK) group_concur(group, &closing, detail);
  if (group->kernels_waiting) sn_eval(NULL, 0); /* they fail now, rather than with later work */
  disconnect(group);
  restore_error(&last);
}

int sn_group_rank(const sn_group *group_handle) {
  const group_object *group = group_handle ? group_of(group_handle, "group_rank") : NULL;
  return group ? group->place.rank : 0;
}
int sn_group_size(const sn_group *group_handle) {
  const group_object *group = group_handle ? group_of(group_handle, "group_size") : NULL;
  return group ? group->place.size : 1;
}
int sn_group_local_rank(const sn_group *group_handle) {
  const group_object *group = group_handle ? group_of(group_handle, "group_local_rank") : NULL;
  return group ? group->place.local_rank : 0;
}
int sn_group_local_size(const sn_group *group_handle) {
  const group_object *group = group_handle ? group_of(group_handle, "group_local_size") : NULL;
  return group ? group->place.local_size : 1;
}
const char *sn_group_description(const sn_group *group_handle) {
  const group_object *group = group_handle ? group_of(group_handle, "group_description") : NULL;
  return group ? group->description : "";
}

static sn_device *open_gpu(int index) {
  char name[24];
  (void)snprintf(name, sizeof name, "cuda:%d", index);
  return sn_device_open(name);
}

sn_device *sn_group_open_device(const sn_group *group_handle, const char *name) {
  const group_object *group = group_of(group_handle, "group_open_device");
  if (!group) return NULL;
  int turn = group->place.local_rank;
  bool takes_turns = name && (strcmp(name, "auto") == 0 || strcmp(name, "cuda") == 0);
  /* With fewer GPUs than ranks, the last that opens tells how many there are. */
  for (int last = takes_turns ? turn : 0; last > 0; last--) {
    sn_device *device = open_gpu(last);
    if (!device) continue;
    if (turn % (last + 1) == last) return device;
    sn_device_close(device);
    return open_gpu(turn % (last + 1));
  }
  return sn_device_open(name);
}
