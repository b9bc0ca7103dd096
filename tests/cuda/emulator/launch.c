/* Modules, launches, capture and graphs. A real cubin loads too, but launching it does nothing. */
#include "grid.h"
#include "queue.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_SHARED_BYTES = 48 << 10, MOST_ROWS_OF_BLOCKS = 65535 };

struct CUfunc_st {
  const emulated_kernel *kernel;
  int shared_limit;
};

struct CUmod_st {
  void *library;
  struct CUfunc_st function;
};

struct CUgraphNode_st {
  grid_launch launch; /* owns its arguments */
  node_list before;
  bool done;
};

/* An instantiated graph is one more holder of the same nodes. */
struct CUgraph_st {
  node_list nodes;
  atomic_int holders;
};

/* The loader knows a library by its path, so no path may come twice. The section headers end the file. */
static void *open_image(const Elf64_Ehdr *image) {
  static atomic_uint opened;
  char path[96];
  snprintf(path, sizeof path, P_tmpdir "/sinter-module-%u-XXXXXX", opened++);
  int file = mkstemp(path);
  if (file < 0) return NULL;
  size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
  void *library = write(file, image, size) == (ssize_t)size ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
  close(file);
  unlink(path);
  return library;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  NEEDS_CONTEXT();
  if (memcmp(image, ELFMAG, SELFMAG) != 0) return CUDA_ERROR_INVALID_IMAGE;
  bool real = ((const Elf64_Ehdr *)image)->e_machine == EM_CUDA;
  void *library = real ? NULL : open_image(image);
  if (!real && !library) return CUDA_ERROR_INVALID_IMAGE;
  *module = malloc(sizeof **module);
  if (!*module) return CUDA_ERROR_OUT_OF_MEMORY;
  **module = (struct CUmod_st){library, {real ? NULL : dlsym(library, "emulated_entry"), DEFAULT_SHARED_BYTES}};
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  NEEDS_CONTEXT();
  if (module->library) dlclose(module->library);
  free(module);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  *function = &module->function;
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  NEEDS_CONTEXT();
  if (value > current_context()->shared_bytes) return CUDA_ERROR_INVALID_VALUE;
  function->shared_limit = value;
  return CUDA_SUCCESS;
}

static size_t count_parameters(const emulated_kernel *kernel) {
  size_t count = 0;
  while (kernel && kernel->parameter_sizes[count]) count++;
  return count;
}

static CUgraphNode new_node(const grid_launch *launch) {
  CUgraphNode node = malloc(sizeof *node);
  if (!node) abort();
  *node = (struct CUgraphNode_st){.launch = *launch};
  for (size_t i = 0; i < count_parameters(launch->kernel); i++)
    node->launch.arguments[i] = duplicate(launch->arguments[i], 1, launch->kernel->parameter_sizes[i]);
  return node;
}

static void free_node(CUgraphNode node) {
  for (size_t i = 0; i < EMULATED_PARAMETERS; i++) free(node->launch.arguments[i]);
  free((void *)node->before.at);
  free(node);
}

static void run_node(CUgraphNode node) {
  if (node->launch.kernel) grid_run(&node->launch);
  node->done = true;
}

static void run_once(void *node) {
  run_node(node);
  free_node(node);
}

static void record(CUstream stream, CUgraphNode node) {
  node->before = stream->last;
  stream->last = (node_list){0};
  if (!array_push(&stream->capture->nodes, node) || !array_push(&stream->last, node)) abort();
}

static bool is_within_limits(const grid_launch *launch, CUfunction function) {
  return launch->grid.x <= INT32_MAX && launch->grid.y <= MOST_ROWS_OF_BLOCKS &&
         launch->grid.z <= MOST_ROWS_OF_BLOCKS && launch->block.x * launch->block.y * launch->block.z <= MOST_THREADS &&
         launch->shared_bytes <= (unsigned)function->shared_limit && launch->grid.x % launch->cluster == 0 &&
         launch->cluster <= (current_context()->architecture >= 90 ? MOST_CLUSTER : 1);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra) {
  NEEDS_CONTEXT();
  grid_launch launch = {.kernel = function->kernel,
                        .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                        .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                        .cluster = 1,
                        .shared_bytes = config->sharedMemBytes};
  for (unsigned i = 0; i < config->numAttrs; i++)
    if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      launch.cluster = config->attrs[i].value.clusterDim.x;
  for (size_t i = 0; i < count_parameters(launch.kernel); i++) launch.arguments[i] = arguments[i];
  if (!is_within_limits(&launch, function)) return CUDA_ERROR_INVALID_VALUE;
  CUstream stream = stream_named(config->hStream);
  if (!stream->capture) return enqueue(stream, run_once, new_node(&launch));
  record(stream, new_node(&launch));
  return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  static _Thread_local CUstreamCaptureMode current = CU_STREAM_CAPTURE_MODE_GLOBAL;
  CUstreamCaptureMode before = current;
  current = *mode, *mode = before;
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  if (stream->capture) return CUDA_ERROR_ILLEGAL_STATE;
  stream->last.count = 0;
  stream->capture = calloc(1, sizeof *stream->capture);
  return stream->capture ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  *graph = stream->capture;
  (*graph)->holders = 1;
  stream->capture = NULL;
  return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                                const CUgraphNode **nodes, const CUgraphEdgeData **edges, size_t *count) {
  *status = stream->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  *nodes = stream->last.at;
  *count = stream->last.count;
  return CUDA_SUCCESS;
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *nodes, const CUgraphEdgeData *edges,
                                           size_t count, unsigned flags) {
  if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) stream->last.count = 0;
  for (size_t i = 0; i < count; i++)
    if (!array_push(&stream->last, nodes[i])) return CUDA_ERROR_OUT_OF_MEMORY;
  return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) {
  *type = CU_GRAPH_NODE_TYPE_KERNEL;
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiate(CUgraphExec *instance, CUgraph graph, unsigned long long flags) {
  graph->holders++;
  *instance = (CUgraphExec)graph;
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  if (--graph->holders) return CUDA_SUCCESS;
  for (size_t i = 0; i < graph->nodes.count; i++) free_node(graph->nodes.at[i]);
  free((void *)graph->nodes.at);
  free(graph);
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec instance) { return cuGraphDestroy((CUgraph)instance); }

static bool is_ready(CUgraphNode node) {
  for (size_t i = 0; i < node->before.count; i++)
    if (!node->before.at[i]->done) return false;
  return !node->done;
}

/* The latest node that is ready goes first, so that a missing edge gives a wrong result. */
static void run_graph(void *graph) {
  const node_list *nodes = &((CUgraph)graph)->nodes;
  for (size_t i = 0; i < nodes->count; i++) nodes->at[i]->done = false;
  for (size_t left = nodes->count; left; left--) {
    size_t next = nodes->count - 1;
    while (!is_ready(nodes->at[next])) next--;
    run_node(nodes->at[next]);
  }
  cuGraphDestroy(graph);
}

CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
  NEEDS_CONTEXT();
  ((CUgraph)instance)->holders++;
  return enqueue(stream, run_graph, instance);
}
