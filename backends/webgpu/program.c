#include "webgpu/program.h"

#include <inttypes.h>

enum { BIND_GROUP_BYTES = 1024 }; /* a guess at what wgpu and the driver hold for one */

void dispatch_free(dispatch *step) {
  if (step->group) wgpuBindGroupRelease(step->group);
  cache_release(step->compiled);
  free(step->ports);
  free(step->bindings.at);
  free(step->staged.at);
}

void program_truncate(backend_program *prepared, size_t count) {
  prepared->truncations++;
  while (prepared->dispatches.count > count) dispatch_free(&prepared->dispatches.at[--prepared->dispatches.count]);
}

void program_discard(backend_device *device, backend_program *prepared) {
  program_truncate(prepared, 0);
  memory_free(device, prepared->arguments);
  if (prepared->uses_staging) {
    pthread_mutex_lock(&device->lock);
    device->staging_users--;
    pthread_mutex_unlock(&device->lock);
  }
  free(prepared->dispatches.at);
  free(prepared->words.at);
  free(prepared->scalars.at);
  free(prepared);
}

/* For a kernel from one dense operand to another, whose first axis counts independent rows: as many of those at a time
 * as the limits allow. */
static sn_status add_by_rows(backend_program *prepared, const kernel *whole,
                             sn_status (*add)(backend_program *, const kernel *)) {
  const int64_t rows = whole->operands[0].shape.at[0];
  for (int64_t done = 0, most = rows; done < rows;) {
    operand operands[] = {whole->operands[0], whole->operands[1]};
    kernel part = *whole;
    part.operands = operands;
    for (operand *view = operands; view < operands + COUNT_OF(operands); view++) {
      view->offset += shape_elements(&view->shape) / rows * done * (int64_t)dtype_size(view->dtype);
      view->shape.at[0] = min_i64(most, rows - done);
    }
    size_t before = prepared->dispatches.count;
    sn_status status = add(prepared, &part);
    if (status == SN_OK) {
      done += most;
      continue;
    }
    if (status != SN_ERROR_UNSUPPORTED || most == 1) return status;
    program_truncate(prepared, before);
    most = divide_up(most, 2);
  }
  return SN_OK;
}

static sn_status add_kernel(backend_program *prepared, const kernel *work) {
  switch (work->kind) {
  case KERNEL_FUSED: return add_fused(prepared, work);
  case KERNEL_MATMUL: return add_matmul(prepared, work);
  case KERNEL_SCAN: return add_by_rows(prepared, work, add_scan);
  case KERNEL_ARGSORT: return add_by_rows(prepared, work, add_argsort);
  case KERNEL_CUSTOM: return add_custom(prepared, work);
  default: return fail(SN_ERROR_UNSUPPORTED, "webgpu: there is no %s kernel", kernel_kinds[work->kind].name);
  }
}

/* `models` gets the dispatches of each kernel that was written whole, for its twins. */
static sn_status add_kernels(backend_program *prepared, dispatch_range *models) {
  const program *code = prepared->code;
  for (size_t i = 0; i < code->kernel_count; i += kernel_span(&code->kernels[i])) {
    const kernel *work = &code->kernels[i];
    const size_t begin = prepared->dispatches.count, truncations = prepared->truncations;
    bool added = false;
    if (work->twin) TRY(add_twin(prepared, work, models[i - work->twin], &added));
    if (!added) TRY(add_kernel(prepared, work));
    if (prepared->truncations == truncations) models[i] = (dispatch_range){begin, prepared->dispatches.count};
  }
  for (size_t i = 0; i < prepared->dispatches.count; i++) {
    free(prepared->dispatches.at[i].ports);
    prepared->dispatches.at[i].ports = NULL;
  }
  return SN_OK;
}

static void write_arguments(const backend_program *prepared) {
  memory_write(prepared->device, prepared->arguments, prepared->words.at,
               (int64_t)(prepared->words.count * sizeof(uint32_t)));
}

static sn_status make_memory(backend_program *prepared) {
  backend_device *device = prepared->device;
  TRY(memory_new(device, (int64_t)(prepared->words.count * sizeof(uint32_t)),
                 WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst, &prepared->arguments));
  if (!prepared->scalars.count) write_arguments(prepared);
  prepared->uses_staging = prepared->staging_bytes > 0;
  device->staging_users += prepared->uses_staging;
  if (prepared->staging_bytes <= (device->staging ? device->staging->bytes : 0)) return SN_OK;
  device_memory *old = device->staging;
  TRY(memory_new(device, prepared->staging_bytes, STORAGE_USAGE, &device->staging));
  device->buffer_bytes += device->staging->bytes - (old ? old->bytes : 0);
  memory_free(device, old);
  return SN_OK;
}

/* What could never be allocated would be cut into countless pieces first. */
static sn_status check_sizes(const backend_device *device, const program *code) {
  const int64_t beyond_any_gpu = (int64_t)1 << 38;
  for (size_t i = 0; i < code->slot_count; i++)
    if (code->slots[i].bytes > min_i64(MOST_CHUNKS * device->limits.chunk_bytes, beyond_any_gpu))
      return fail(SN_ERROR_MEMORY, "webgpu: out of memory: %" PRId64 " bytes are more than the device's buffers hold",
                  code->slots[i].bytes);
  return SN_OK;
}

static int64_t count_bytes(const backend_program *prepared) {
  size_t bytes = sizeof *prepared + prepared->dispatches.capacity * sizeof(dispatch) +
                 prepared->words.capacity * sizeof(uint32_t) + prepared->scalars.capacity * sizeof(scalar_use);
  for (size_t i = 0; i < prepared->dispatches.count; i++) {
    const dispatch *step = &prepared->dispatches.at[i];
    bytes +=
        BIND_GROUP_BYTES + step->bindings.capacity * sizeof(slot_range) + step->staged.capacity * sizeof(staged_range);
  }
  return (int64_t)bytes + prepared->arguments->bytes;
}

sn_status program_prepare(backend_device *device, const program *code, backend_program **prepared,
                          int64_t *scratch_bytes) {
  TRY(check_sizes(device, code));
  backend_program *made = duplicate(&(backend_program){.device = device, .code = code}, 1, sizeof *made);
  if (!made) return SN_ERROR_MEMORY;
  dispatch_range *models = allocate_zeroed(code->kernel_count, sizeof *models);
  sn_status status = models ? add_kernels(made, models) : SN_ERROR_MEMORY;
  free(models);
  if (status == SN_OK) status = device_enter(device);
  if (status == SN_OK) status = device_leave(device, make_memory(made));
  if (status != SN_OK) {
    program_discard(device, made);
    return status;
  }
  made->bytes = count_bytes(made);
  *scratch_bytes = made->scratch_bytes;
  *prepared = made;
  return SN_OK;
}

static const device_memory *memory_of(const backend_program *prepared, const bindings *bound, int slot) {
  return slot == STAGING_SLOT ? prepared->device->staging : bound->slots[slot];
}

static WGPUBindGroupEntry entry_for(size_t binding, const device_memory *memory, int64_t begin, int64_t bytes) {
  buffer_place place = memory_place(memory, begin);
  return (WGPUBindGroupEntry){.binding = (uint32_t)binding,
                              .buffer = place.buffer,
                              .offset = place.offset,
                              .size = (uint64_t)min_i64(bytes, place.room)};
}

static void refresh_group(const backend_program *prepared, dispatch *step, const bindings *bound) {
  bool current = step->group;
  for (size_t i = 0; i < step->bindings.count; i++) {
    uint64_t serial = memory_of(prepared, bound, step->bindings.at[i].slot)->serial;
    current &= step->serials[i] == serial;
    step->serials[i] = serial;
  }
  if (current) return;
  WGPUBindGroupEntry entries[MOST_BINDINGS + 1];
  entries[0] = entry_for(0, prepared->arguments, (int64_t)(step->first_word * sizeof(uint32_t)),
                         (int64_t)(step->word_count * sizeof(uint32_t)));
  for (size_t i = 0; i < step->bindings.count; i++) {
    const slot_range *range = &step->bindings.at[i];
    entries[i + 1] = entry_for(i + 1, memory_of(prepared, bound, range->slot), range->begin, range->end - range->begin);
  }
  if (step->group) wgpuBindGroupRelease(step->group);
  step->group = wgpuDeviceCreateBindGroup(
      prepared->device->native,
      &(WGPUBindGroupDescriptor){.layout = prepared->device->group_layouts[step->bindings.count],
                                 .entryCount = step->bindings.count + 1,
                                 .entries = entries});
}

typedef struct {
  WGPUCommandEncoder encoder;
  WGPUComputePassEncoder pass; /* NULL between passes */
} recording;

static void end_pass(recording *out) {
  if (!out->pass) return;
  wgpuComputePassEncoderEnd(out->pass);
  wgpuComputePassEncoderRelease(out->pass);
  out->pass = NULL;
}

static void copy_staged(recording *out, const device_memory *staging, const dispatch *step, const bindings *bound,
                        bool back) {
  for (size_t i = 0; i < step->staged.count; i++) {
    const staged_range *range = &step->staged.at[i];
    const device_memory *home = bound->slots[range->from.slot];
    int64_t bytes = range->from.end - range->from.begin;
    if (back && !range->written) continue;
    end_pass(out);
    if (back)
      memory_copy(out->encoder, home, range->from.begin, staging, range->place, bytes);
    else
      memory_copy(out->encoder, staging, range->place, home, range->from.begin, bytes);
  }
}

static sn_status submit(backend_program *prepared, const bindings *bound) {
  backend_device *device = prepared->device;
  for (size_t i = WORKSPACE_SLOT + 1; i < prepared->code->slot_count; i++) TRY(memory_check(device, bound->slots[i]));
  for (size_t i = 0; i < prepared->scalars.count; i++) {
    const scalar_use *use = &prepared->scalars.at[i];
    memcpy(&prepared->words.at[use->word], &bound->scalars[use->source], use->word_count * sizeof(uint32_t));
  }
  if (prepared->scalars.count) write_arguments(prepared);
  recording out = {wgpuDeviceCreateCommandEncoder(device->native, NULL), NULL};
  for (size_t i = 0; i < prepared->dispatches.count; i++) {
    dispatch *step = &prepared->dispatches.at[i];
    refresh_group(prepared, step, bound);
    copy_staged(&out, device->staging, step, bound, false);
    if (!out.pass) out.pass = wgpuCommandEncoderBeginComputePass(out.encoder, NULL);
    wgpuComputePassEncoderSetPipeline(out.pass, step->compiled->native);
    wgpuComputePassEncoderSetBindGroup(out.pass, 0, step->group, 0, NULL);
    wgpuComputePassEncoderDispatchWorkgroups(out.pass, step->grid[0], step->grid[1], step->grid[2]);
    copy_staged(&out, device->staging, step, bound, true);
  }
  end_pass(&out);
  sn_status status = device_submit(device, out.encoder, NULL);
  /* Whichever group failed must be made again. */
  for (size_t i = 0; status != SN_OK && i < prepared->dispatches.count; i++) prepared->dispatches.at[i].serials[0] = 0;
  return status;
}

sn_status program_run(backend_device *device, backend_program *prepared, const bindings *bound) {
  if (prepared->scratch_bytes && bound->scratch_offset != prepared->code->slots[WORKSPACE_SLOT].bytes)
    return fail(SN_ERROR_BACKEND, "webgpu: the scratch does not follow the workspace's values");
  TRY(device_enter(device));
  return device_leave(device, submit(prepared, bound));
}
