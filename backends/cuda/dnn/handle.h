/* cuDNN, which is opened on first use, and its handle for each device. */
#ifndef SINTER_CUDA_DNN_HANDLE_H
#define SINTER_CUDA_DNN_HANDLE_H

#include "base/setups.h"
#include "cuda/program/runner.h"

#include <cudnn.h>

/* clang-format off */
#define DNN_FUNCTIONS(X) \
  X(cudnnCreate) X(cudnnDestroy) X(cudnnSetStream) X(cudnnGetErrorString) X(cudnnBackendCreateDescriptor) \
  X(cudnnBackendDestroyDescriptor) X(cudnnBackendSetAttribute) X(cudnnBackendGetAttribute) X(cudnnBackendFinalize) \
  X(cudnnBackendExecute)
/* clang-format on */

typedef struct {
  DNN_FUNCTIONS(LIBRARY_FIELD)
} dnn_functions;

/* Filled by the first dnn_find_setup. */
extern dnn_functions dnn;

typedef struct {
  backend_device *device;
  void *library;
  cudnnHandle_t handle;
  pthread_mutex_t lock; /* held for each use of the handle */
  setup_cache setups;
} dnn_part;

/* Quick, and loads nothing. */
bool dnn_is_installed(void);

/* As setup_acquire. `make` gets the device's dnn_part as its context. */
sn_status dnn_find_setup(backend_device *device, const setup_kind *kind, const void *key, void **setup);

sn_status dnn_check(cudnnStatus_t status, const char *call);
#define DNN(name, ...) dnn_check(dnn.name(__VA_ARGS__), #name)

#endif
