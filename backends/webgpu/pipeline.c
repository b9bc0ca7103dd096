#include "webgpu/pipeline.h"

#include "webgpu/library.h"

/* No driver tells what a pipeline holds, so this is a guess: a fixed part, and code that grows with the source. */
enum { PIPELINE_BYTES = 32 << 10, BYTES_A_CHARACTER = 8 };

typedef struct {
  backend_device *device;
  text *source;
  bool link;
  int binding_count;
} request;

static sn_status compile(const request *asked, pipeline *made) {
  backend_device *device = asked->device;
  WGPUBindGroupLayout group = device_group_layout(device, (size_t)asked->binding_count);
  if (!group) return error_status();
  WGPUShaderSourceWGSL source = {.chain.sType = WGPUSType_ShaderSourceWGSL,
                                 .code = {asked->source->at, asked->source->count}};
  WGPUShaderModule module =
      wgpuDeviceCreateShaderModule(device->native, &(WGPUShaderModuleDescriptor){.nextInChain = &source.chain});
  WGPUPipelineLayout layout = wgpuDeviceCreatePipelineLayout(
      device->native, &(WGPUPipelineLayoutDescriptor){.bindGroupLayoutCount = 1, .bindGroupLayouts = &group});
  made->native = wgpuDeviceCreateComputePipeline(
      device->native, &(WGPUComputePipelineDescriptor){
                          .layout = layout, .compute = {.module = module, .entryPoint = {"sinter_main", WGPU_STRLEN}}});
  wgpuPipelineLayoutRelease(layout);
  wgpuShaderModuleRelease(module);
  return SN_OK;
}

static sn_status make(void *context, const void *key, void *entry, int64_t *bytes) {
  (void)key;
  const request *asked = context;
  if (asked->link) library_link(asked->source);
  if (asked->source->failed) return SN_ERROR_MEMORY;
  *bytes += PIPELINE_BYTES + BYTES_A_CHARACTER * (int64_t)asked->source->count;
  TRY(device_enter(asked->device));
  return device_leave(asked->device, compile(asked, entry));
}

static void clear(void *entry) {
  const pipeline *made = entry;
  if (made->native) wgpuComputePipelineRelease(made->native);
}

/* The key is the source before linking. */
sn_status pipeline_acquire(backend_device *device, text *source, bool link, int binding_count, pipeline **compiled) {
  static const cache_kind kind = {sizeof(pipeline), clear, make};
  void *found = NULL;
  TRY(cache_acquire(&device->pipelines, &kind, source->at, source->count,
                    &(request){device, source, link, binding_count}, &found));
  *compiled = found;
  return SN_OK;
}
