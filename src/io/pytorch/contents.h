/* What the pickle of a PyTorch file means: tensors, each a strided view of a storage that lies elsewhere in the file,
 * and plain values. Both are named by their place among the containers, as in "optimizer.state.0.exp_avg". */
#ifndef SINTER_IO_PYTORCH_CONTENTS_H
#define SINTER_IO_PYTORCH_CONTENTS_H

#include "io/pytorch/view.h"

typedef struct {
  char *name;
  storage_view view;
  size_t first;    /* the first tensor with the same view */
  uint64_t source; /* for the container: where it finds the storage */
} pytorch_tensor;

typedef struct {
  pytorch_tensor *at;
  size_t count, capacity;
} pytorch_tensors;

/* For a pickle_reader. */
bool pytorch_allows(const char *name);
/* Lists the tensors in the order of the file, and sets the plain values in `metadata`. The list needs freeing whatever
 * the outcome. */
sn_status pytorch_list(const pickle_value *root, pytorch_tensors *tensors, sn_dict *metadata);
void pytorch_free_list(pytorch_tensors *tensors);

#endif
