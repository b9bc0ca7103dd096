/* Tensors in files. An error names the file and the cause. Every save is written beside its target, synced and renamed,
 * so the target is always either the old file or the whole new one. A format whose library was absent when Sinter was
 * built gives SN_ERROR_UNSUPPORTED. Calls that return a dict give NULL on failure. */
#ifndef SINTER_FILE_H
#define SINTER_FILE_H

#include <sinter/dict.h>

typedef enum { SN_IMAGE_BILINEAR, SN_IMAGE_BICUBIC } sn_image_filter;

typedef struct {
  int channels; /* 1 grey, 2 grey and alpha, 3 RGB, 4 RGBA; 0 is as in the file. Alpha is dropped, not blended */
  sn_image_filter filter; /* for resizing, which is antialiased */
  int64_t height, width;  /* to resize to; 0 is as in the file */
  uint64_t reserved[4];
} sn_image_options;

typedef enum { SN_CSV_HEADER_AUTO, SN_CSV_HEADER_YES, SN_CSV_HEADER_NO } sn_csv_header;

typedef struct {
  char separator;       /* 0 finds it: comma, semicolon, tab, bar or spaces */
  char decimal;         /* '.' or ','; 0 finds it */
  bool allow_missing;   /* an empty or NA cell among numbers is NaN rather than an error */
  sn_csv_header header; /* whether a line of column names comes first */
  const char *ignore;   /* the names of columns to leave out, with commas between */
  const char *text;     /* columns to read as text even where they hold numbers, listed in the same way */
  uint64_t reserved[4];
} sn_csv_options;

SN_BEGIN_DECLARATIONS

/* Loads a safetensors file, the shards that a `.json` index lists, or a folder's `model.safetensors[.index.json]`.
 * On the CPU a large file is mapped. It may then be deleted or replaced by a rename, as Sinter's saves do, but must not
 * be rewritten in place while its tensors live. */
sn_dict *sn_load_safetensors(sn_device *device, const char *path);
/* The same, but never mapped: for a file that another program may overwrite. */
sn_dict *sn_load_safetensors_unmapped(sn_device *device, const char *path);
/* Saves the tensors and the metadata. Names and metadata must be UTF-8. */
sn_status sn_save_safetensors(const char *path, const sn_dict *dict);
/* Saves an index, named `NAME.safetensors.index.json`, and beside it shards of at most `shard_bytes` of data each. A
 * larger tensor gets a shard of its own. */
sn_status sn_save_safetensors_sharded(const char *index_path, const sn_dict *dict, uint64_t shard_bytes);

/* NumPy's format: versions 1 to 3, either byte order, C or Fortran order. NumPy has no bf16, so saving one fails. */
sn_tensor *sn_load_npy(sn_device *device, const char *path);
sn_status sn_save_npy(const char *path, sn_tensor *x);
/* NumPy's archive of arrays, compressed or not. It has no place for metadata. */
sn_dict *sn_load_npz(sn_device *device, const char *path);
sn_status sn_save_npz(const char *path, const sn_dict *dict, bool compress);

/* The format of MNIST, plain or gzipped. */
sn_tensor *sn_load_idx(sn_device *device, const char *path);

/* A file with no header as a vector of little-endian values, mapped as by sn_load_safetensors. */
sn_tensor *sn_load_raw(sn_device *device, const char *path, sn_dtype dtype);
/* Saves `size` bytes of host memory. */
sn_status sn_save_bytes(const char *path, const void *bytes, size_t size);

/* A PNG or JPEG file as u8 [channels, height, width]. */
sn_tensor *sn_load_image(sn_device *device, const char *path, const sn_image_options *options);
/* Its [channels, height, width], without decoding it. */
sn_status sn_image_shape(const char *path, sn_dims *shape);

/* One vector for each column, under the column's name, or its number from 1 if it has none. Numbers are f64. A column
 * of text is i64 indices into its sorted distinct values, which the metadata holds under the same name, one a line. */
sn_dict *sn_load_csv(sn_device *device, const char *path, const sn_csv_options *options);

SN_END_DECLARATIONS

#endif
