/* Compiled shaders, shared between programs by their source. */
#ifndef SINTER_WEBGPU_PIPELINE_H
#define SINTER_WEBGPU_PIPELINE_H

#include "emitter/text.h"
#include "webgpu/device.h"

typedef struct {
  WGPUComputePipeline native;
} pipeline;

/* The source has the entry point `sinter_main`, its arguments at binding 0, and `binding_count` storage buffers after
 * that. With `link`, what it needs of the library is added. Give the result to cache_release. */
sn_status pipeline_acquire(backend_device *device, text *source, bool link, int binding_count, pipeline **compiled);

#endif
