/* Collectives on a GPU's memory. NCCL runs on a stream of its own, so that the device's stream computes meanwhile: an
 * event makes it wait for the input, and another makes the device's stream wait for the result. */
#include "base/memory.h"
#include "cuda/device/library.h"
#include "distributed/transport.h"

#include <cuda.h>
#include <nccl.h>
#include <stdio.h>
#include <string.h>

/* clang-format off */
#define DRIVER_FUNCTIONS(X) \
  X(cuGetErrorString) X(cuDeviceGet) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuCtxPushCurrent) \
  X(cuCtxPopCurrent) X(cuCtxGetStreamPriorityRange) X(cuStreamCreateWithPriority) X(cuStreamDestroy) \
  X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuMemcpyDtoDAsync)
#define NCCL_FUNCTIONS(X) \
  X(ncclGetVersion) X(ncclGetErrorString) X(ncclGetLastError) X(ncclGetUniqueId) X(ncclCommInitRank) \
  X(ncclCommDestroy) X(ncclCommAbort) X(ncclCommGetAsyncError) X(ncclAllReduce) X(ncclAllGather) \
  X(ncclReduceScatter) X(ncclBroadcast)
/* clang-format on */

typedef struct {
  DRIVER_FUNCTIONS(LIBRARY_FIELD)
  NCCL_FUNCTIONS(LIBRARY_FIELD)
} functions;

static functions calls;

#define SYMBOL(name) LIBRARY_SYMBOL(functions, name)
static const library_symbol driver_symbols[] = {DRIVER_FUNCTIONS(SYMBOL)}, nccl_symbols[] = {NCCL_FUNCTIONS(SYMBOL)};
static shared_library driver_library = {"libcuda.so.1", driver_symbols, COUNT_OF(driver_symbols), &calls, NULL};
static shared_library nccl_library = {"libnccl.so.2", nccl_symbols, COUNT_OF(nccl_symbols), &calls, NULL};

_Static_assert(sizeof(ncclUniqueId) == TRANSPORT_TICKET_BYTES, "a ticket is NCCL's id");

struct channel {
  membership place;
  CUdevice gpu;
  CUcontext context;
  CUstream stream;
  ncclComm_t communicator;
  CUevent input_ready;
  ARRAY(CUevent) done; /* those from `finished` to `started` are awaited */
  size_t started, finished;
};

static sn_status check_driver(CUresult result, const char *call) {
  const char *text = "unknown error";
  if (result == CUDA_SUCCESS) return SN_OK;
  calls.cuGetErrorString(result, &text);
  return fail(SN_ERROR_BACKEND, "%s: %s", call, text ? text : "unknown error");
}

static sn_status check_nccl(ncclResult_t result, const char *call) {
  if (result == ncclSuccess) return SN_OK;
  const char *detail = calls.ncclGetLastError(NULL);
  return fail(SN_ERROR_BACKEND, "%s: %s", call, detail && *detail ? detail : calls.ncclGetErrorString(result));
}

#define DRIVER(name, ...) check_driver(calls.name(__VA_ARGS__), #name)
#define NCCL(name, ...) check_nccl(calls.name(__VA_ARGS__), #name)

static sn_status prepare(char *ticket) {
  TRY(library_load(&driver_library));
  TRY(library_load(&nccl_library));
  ncclUniqueId id;
  if (!ticket) return SN_OK;
  TRY(NCCL(ncclGetUniqueId, &id));
  memcpy(ticket, &id, sizeof id);
  return SN_OK;
}

/* NCCL takes the GPU of the current context. */
static sn_status enter(const channel *line) { return DRIVER(cuCtxPushCurrent, line->context); }

static sn_status leave(sn_status status) {
  CUcontext ours;
  calls.cuCtxPopCurrent(&ours);
  return status;
}

static void close_channel(channel *line, bool orderly) {
  if (line->context && calls.cuCtxPushCurrent(line->context) == CUDA_SUCCESS) {
    if (orderly) calls.cuStreamSynchronize(line->stream);
    if (line->communicator) (orderly ? calls.ncclCommDestroy : calls.ncclCommAbort)(line->communicator);
    for (size_t i = 0; i < line->done.count; i++) calls.cuEventDestroy(line->done.at[i]);
    if (line->input_ready) calls.cuEventDestroy(line->input_ready);
    if (line->stream) calls.cuStreamDestroy(line->stream);
    leave(SN_OK);
  }
  if (line->context) calls.cuDevicePrimaryCtxRelease(line->gpu);
  free(line->done.at);
  free(line);
}

/* The stream is urgent, or NCCL's few blocks would queue behind every wave of a large kernel. */
static sn_status join(channel *line, channel_settings *settings) {
  ncclUniqueId id;
  memcpy(&id, settings->ticket, sizeof id);
  ncclResult_t result = calls.ncclCommInitRank(&line->communicator, line->place.size, id, line->place.rank);
  if (check_nccl(result, "ncclCommInitRank") != SN_OK) {
    line->communicator = NULL;
    /* That is its answer to two ranks on one GPU. */
    return fail(result == ncclInvalidUsage ? SN_ERROR_UNSUPPORTED : SN_ERROR_BACKEND, "%s", error_text());
  }
  int least, urgent, version;
  TRY(DRIVER(cuCtxGetStreamPriorityRange, &least, &urgent));
  TRY(DRIVER(cuStreamCreateWithPriority, &line->stream, CU_STREAM_NON_BLOCKING, urgent));
  TRY(DRIVER(cuEventCreate, &line->input_ready, CU_EVENT_DISABLE_TIMING));
  TRY(NCCL(ncclGetVersion, &version));
  (void)snprintf(settings->description, sizeof settings->description, "NCCL %d.%d.%d", version / 10000,
                 version / 100 % 100, version % 100);
  return SN_OK;
}

static sn_status open_channel(channel_settings *settings, channel **opened) {
  channel *line = allocate_zeroed(1, sizeof *line);
  if (!line) return SN_ERROR_MEMORY;
  line->place = settings->place;
  sn_status status = DRIVER(cuDeviceGet, &line->gpu, settings->gpu);
  if (status == SN_OK) status = DRIVER(cuDevicePrimaryCtxRetain, &line->context, line->gpu);
  if (status == SN_OK && (status = enter(line)) == SN_OK) status = leave(join(line, settings));
  if (status == SN_OK)
    *opened = line;
  else
    close_channel(line, false);
  return status;
}

static sn_status copy(void *to, const void *from, size_t bytes, CUstream queue) {
  if (to == from) return SN_OK;
  return DRIVER(cuMemcpyDtoDAsync, (CUdeviceptr)(uintptr_t)to, (CUdeviceptr)(uintptr_t)from, bytes, queue);
}

static sn_status post(const channel *line, const transfer *what, const void *input, void *output) {
  ncclDataType_t type = what->dtype == SN_F32   ? ncclFloat32
                        : what->dtype == SN_F64 ? ncclFloat64
                        : what->dtype == SN_I32 ? ncclInt32
                                                : ncclInt64;
  ncclRedOp_t op = what->maximum ? ncclMax : ncclSum;
  size_t count = (size_t)what->count, bytes = count * (size_t)what->element_bytes;
  ncclComm_t all = line->communicator;
  switch (what->kind) {
  case ALL_REDUCE: return NCCL(ncclAllReduce, input, output, count, type, op, all, line->stream);
  case ALL_GATHER: return NCCL(ncclAllGather, input, output, bytes, ncclUint8, all, line->stream);
  case REDUCE_SCATTER: return NCCL(ncclReduceScatter, input, output, count, type, op, all, line->stream);
  default: return NCCL(ncclBroadcast, input, output, bytes, ncclUint8, what->root, all, line->stream);
  }
}

static sn_status launch(channel *line, const transfer *what, const void *input, char *room, CUstream queue) {
  ncclResult_t earlier;
  TRY(NCCL(ncclCommGetAsyncError, line->communicator, &earlier));
  TRY(check_nccl(earlier, "an earlier collective"));
  if (line->started == line->done.count) {
    if (!array_reserve(&line->done, line->started + 1)) return SN_ERROR_MEMORY;
    TRY(DRIVER(cuEventCreate, &line->done.at[line->started], CU_EVENT_DISABLE_TIMING));
    line->done.count++;
  }
  if (what->kind != REDUCE_SCATTER) {
    /* The device's stream may reuse the input's memory from here on, so NCCL works in place in the room. */
    size_t bytes = transfer_input_bytes(what, line->place.size);
    char *own_part = room + (what->kind == ALL_GATHER ? (size_t)line->place.rank * bytes : 0);
    TRY(copy(own_part, input, bytes, queue));
    input = own_part;
  }
  TRY(DRIVER(cuEventRecord, line->input_ready, queue));
  TRY(DRIVER(cuStreamWaitEvent, line->stream, line->input_ready, 0));
  TRY(post(line, what, input, room));
  return DRIVER(cuEventRecord, line->done.at[line->started++], line->stream);
}

static sn_status start(channel *line, const transfer *what, const void *input, void *room, void *queue) {
  TRY(enter(line));
  return leave(launch(line, what, input, room, queue));
}

static sn_status finish(channel *line, const transfer *what, const void *room, void *output, void *queue) {
  TRY(enter(line));
  sn_status status = DRIVER(cuStreamWaitEvent, queue, line->done.at[line->finished], 0);
  if (++line->finished == line->started) line->finished = line->started = 0;
  return leave(status == SN_OK ? copy(output, room, transfer_output_bytes(what, line->place.size), queue) : status);
}

__attribute__((visibility("default"))) transport_entry sn_transport_entry;

const transport *sn_transport_entry(error_sink *errors) {
  static const transport table = {TRANSPORT_INTERFACE_VERSION, prepare, open_channel, close_channel, start, finish};
  error_forward_to(errors);
  return &table;
}
