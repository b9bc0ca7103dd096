#include "webgpu/pipeline.h"

#include "base/hash.h"
#include "webgpu/library.h"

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

typedef struct {
  pipeline compiled;
  char *source; /* before linking */
} cached_pipeline;

static sn_status make(void *context, const void *key, void *setup) {
  (void)key;
  const request *asked = context;
  cached_pipeline *made = setup;
  if (!(made->source = duplicate(asked->source->at, asked->source->count + 1, 1))) return SN_ERROR_MEMORY;
  if (asked->link) library_link(asked->source);
  if (asked->source->failed) return SN_ERROR_MEMORY;
  TRY(device_enter(asked->device));
  return device_leave(asked->device, compile(asked, &made->compiled));
}

static void clear(void *setup) {
  cached_pipeline *made = setup;
  if (made->compiled.native) wgpuComputePipelineRelease(made->compiled.native);
  free(made->source);
}

/* The key is the source's hash, and a number that tells apart the sources that share one. */
sn_status pipeline_acquire(backend_device *device, text *source, bool link, int binding_count, pipeline **compiled) {
  uint64_t key[] = {hash_bytes(0, source->at, source->count), 0};
  static const setup_kind kind = {sizeof key, sizeof(cached_pipeline), make, clear};
  for (size_t length = source->count;; key[1]++) {
    void *found = NULL;
    TRY(setup_acquire(&device->pipelines, &kind, key, &(request){device, source, link, binding_count}, &found));
    const char *known = ((cached_pipeline *)found)->source;
    if (strlen(known) == length && memcmp(known, source->at, length) == 0) {
      *compiled = found;
      return SN_OK;
    }
    setup_release(found);
  }
}
