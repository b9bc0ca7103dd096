/* Sinter: tensors, automatic differentiation and deep learning in C. This header brings in the whole API. */
#ifndef SINTER_SINTER_H
#define SINTER_SINTER_H

#include <sinter/activation.h>

#include <sinter/attention.h>

#include <sinter/augment.h>

#include <sinter/autodiff.h>

#include <sinter/capture.h>

#include <sinter/checkpoint.h>

#include <sinter/compile.h>

#include <sinter/complex.h>

#include <sinter/create.h>

#include <sinter/dataset.h>

#include <sinter/device.h>

#include <sinter/dict.h>

#include <sinter/distributed.h>

#include <sinter/distributions.h>

#include <sinter/dlpack.h>

#include <sinter/elementwise.h>

#include <sinter/file.h>

#include <sinter/functional.h>

#include <sinter/gguf.h>

#include <sinter/handle.h>

#include <sinter/hook.h>

#include <sinter/index.h>

#include <sinter/init.h>

#include <sinter/kernel.h>

#include <sinter/layers.h>

#include <sinter/linalg.h>

#include <sinter/loader.h>

#include <sinter/loss.h>

#include <sinter/metrics.h>

#include <sinter/module.h>

#include <sinter/norm.h>

#include <sinter/optim.h>

#include <sinter/print.h>

#include <sinter/quantize.h>

#include <sinter/random.h>

#include <sinter/recurrent.h>

#include <sinter/reduce.h>

#include <sinter/scatter.h>

#include <sinter/schedule.h>

#include <sinter/scope.h>

#include <sinter/shape.h>

#include <sinter/signal.h>

#include <sinter/spatial.h>

#include <sinter/special.h>

#include <sinter/statistics.h>

#include <sinter/stream.h>

#include <sinter/tensor.h>

#include <sinter/transform.h>

#include <sinter/transformer.h>

#include <sinter/types.h>

#include <sinter/variable.h>

#include <sinter/vision.h>

#include <sinter/webgpu.h>

#endif
