/* Devices: where tensors live and ops run. There is no global device. */
#ifndef SINTER_DEVICE_H
#define SINTER_DEVICE_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* Opens "cpu", "cuda", "cuda:1", "webgpu", "mlx", ..., or with "auto" the first GPU among CUDA's, MLX's and WebGPU's,
 * else the CPU. NULL on failure, and the error says why. Opening one device twice gives the same device; close it once
 * for each open. */
sn_device *sn_device_open(const char *name);
/* Its tensors keep it alive. NULL is fine. A close that no open matches only sets the last error. */
void sn_device_close(sn_device *device);

/* "cpu" or "cuda:0"; valid while the device is. */
const char *sn_device_name(const sn_device *device);
/* The hardware and the libraries in use, in one line for people. */
const char *sn_device_description(const sn_device *device);

/* Whether work runs apart from the thread that submits it, as on a GPU, so that it pays to submit ahead of a read. */
bool sn_device_queues_work(const sn_device *device);
/* Whether tensors of that dtype can be on the device. Some GPUs have no f64, and ops refuse it there. */
bool sn_device_has_dtype(const sn_device *device, sn_dtype dtype);

/* The names of the back ends that this version knows, usable here or not; NULL past the last. */
const char *sn_backend_name(size_t index);
/* Loads the plug-in libsinter-NAME.so for good and returns the address of a symbol, or NULL. It looks in the absolute
 * folders of SINTER_PLUGIN_PATH, beside the library and in the folder `sinter` there, but never in the working one. */
void *sn_plugin_symbol(const char *name, const char *symbol_name);

/* Submits this thread's pending assigns and waits for all the device's streams. Returns an error of this thread's that
 * depends on data and that no read has reported. */
sn_status sn_synchronize(sn_device *device);

typedef enum {
  SN_OPTION_TF32_MATMUL,  /* f32 matmul may round its inputs to 10 bits of mantissa; off by default */
  SN_OPTION_TF32_CONV,    /* the same for convolution; off by default */
  SN_OPTION_DETERMINISTIC /* no atomics, no choice by timing, and each shape is planned on its own */
} sn_device_option;

/* Holds for what is evaluated from now on, by any thread. */
sn_status sn_device_set_option(sn_device *device, sn_device_option option, bool on);

/* Counts since the device was opened. */
typedef struct {
  uint64_t plans_built;      /* misses of the plan cache: a new graph, or new sizes */
  uint64_t plans_run;        /* evaluations */
  uint64_t kernels_run;      /* the kernels in those plans */
  uint64_t kernels_compiled; /* misses of the kernel cache, in memory and on disk */
  uint64_t kernels_loaded;   /* misses in memory that the disk served */
  uint64_t library_setups;   /* misses of the cache of oneDNN, cuBLASLt and cuDNN descriptors */
  uint64_t graph_captures;   /* misses of the cache of CUDA graphs */
  uint64_t graph_launches;
  uint64_t allocations;  /* requests for memory that reached the device */
  uint64_t bytes_copied; /* by slice assigns and scatters that could not reuse their input's storage */
  uint64_t bytes_in_use; /* by tensors and by the working memory of plans */
  uint64_t bytes_cached; /* free, and kept for reuse */
  uint64_t peak_bytes;   /* the most in use since sn_device_trim */
  uint64_t bytes_kept;   /* by plans, libraries' descriptors, kernels, graphs and packed weights, to save time later */
  uint64_t structures_built; /* plans that needed planning, since no earlier one had their graph in other sizes */
  uint64_t reserved[9];
} sn_counters;

sn_status sn_device_counters(sn_device *device, sn_counters *counters);
/* Gives back cached memory, idle working memory and `bytes_kept`, and starts `peak_bytes` anew. The next call of each
 * graph is planned again. */
sn_status sn_device_trim(sn_device *device);
/* Caps the memory of tensors, working memory, the cache and `bytes_kept` together; 0 lifts the cap. Work that would
 * pass it fails with SN_ERROR_MEMORY, as if the device were full. */
sn_status sn_device_set_memory_limit(sn_device *device, uint64_t bytes);
/* How much memory the system must keep resident for MLX's GPU. SN_ERROR_UNSUPPORTED on any other device. */
sn_status sn_device_set_wired_limit(sn_device *device, uint64_t bytes);

SN_END_DECLARATIONS

#endif
