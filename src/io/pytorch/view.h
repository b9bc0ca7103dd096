/* The calls by which PyTorch's pickles rebuild a tensor, read as a view of a storage. */
#ifndef SINTER_IO_PYTORCH_VIEW_H
#define SINTER_IO_PYTORCH_VIEW_H

#include "io/pytorch/pickle.h"

typedef struct {
  const char *key;      /* of the storage; it belongs to the pickle */
  int64_t storage_size; /* in bytes */
  size_t storage_unit;  /* the bytes in one of the storage's own elements */
  sn_dtype dtype;
  sn_dims shape, strides; /* an axis of size 1 has the stride 0 */
  int64_t offset, span;   /* in elements: the first that it uses, and from there to the last; inside the storage */
} storage_view;

/* Whether it is the name of such a call, or of a dtype or a class that one takes. */
bool view_uses_name(const char *name);
bool view_is_tensor(const pickle_value *value);
/* Checks the view against its storage's size. */
sn_status view_parse(const pickle_value *tensor, storage_view *view);
/* A total order, in which equal views are the same values. */
int view_compare(const storage_view *a, const storage_view *b);

/* The shape with 1 for each axis that only repeats its elements. */
sn_dims view_distinct_shape(const storage_view *view);
/* Whether the span is those elements in row-major order. */
bool view_is_contiguous(const storage_view *view);
/* Those elements, from the bytes of the span, in memory from malloc. NULL on failure. */
char *view_gather(const storage_view *view, const char *span);

#endif
