/* cuDNN, which is opened on first use, and its handle for each device. */
#ifndef SINTER_CUDA_DNN_HANDLE_H
#define SINTER_CUDA_DNN_HANDLE_H

#include "cuda/program/runner.h"

#include <cudnn.h>

/* clang-format off */
#define DNN_FUNCTIONS(X) \
  X(cudnnCreate) X(cudnnDestroy) X(cudnnSetStream) X(cudnnGetErrorString) X(cudnnBackendCreateDescriptor) \
  X(cudnnBackendDestroyDescriptor) X(cudnnBackendSetAttribute) X(cudnnBackendGetAttribute) X(cudnnBackendFinalize) \
  X(cudnnBackendExecute) X(cudnnGetVersion)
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
} dnn_part;

/* Quick, and loads nothing. */
bool dnn_is_installed(void);

/* As cache_acquire on the device's `setups`. `make` gets the device's dnn_part as its context, and holds its lock. */
sn_status dnn_find_setup(backend_device *device, const cache_kind *kind, const void *key, size_t key_size,
                         void **setup);

sn_status dnn_check(cudnnStatus_t status, const char *call);
#define DNN(name, ...) dnn_check(dnn.name(__VA_ARGS__), #name)

#endif
