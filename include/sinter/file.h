/* Tensors in files. An error names the file and the cause. A load copies the values, so that they stay whatever becomes
 * of the file, and fails if the file changes while it is being read. Every save is written beside its target, synced
 * and renamed, so the target is always either the old file or the whole new one. It keeps the old file's permissions,
 * and is refused if that is read-only. A format whose library was absent when Sinter was built gives
 * SN_ERROR_UNSUPPORTED. Calls that return a dict give NULL on failure. */
#ifndef SINTER_FILE_H
#define SINTER_FILE_H

#include <sinter/dict.h>

typedef struct sn_safetensors sn_safetensors;

typedef enum { SN_IMAGE_BILINEAR, SN_IMAGE_BICUBIC } sn_image_filter;

typedef struct {
  /* 1 grey, 2 grey and alpha, 3 RGB, 4 RGBA; 0 is as in the file. Where alpha is dropped the picture is laid on white.
   */
  int channels;
  sn_image_filter filter; /* for resizing, which is antialiased as in Pillow */
  int64_t height, width;  /* to resize to; 0 is as in the file */
  /* SN_U8 or SN_U16, with white at the largest value of either; 0 is as in the file, which keeps every level. */
  sn_dtype dtype;
  bool keep_alpha; /* for sn_image_dataset with `channels` 0: alpha is a channel if any image is transparent anywhere */
  bool ignore_alpha; /* every pixel is opaque in its stored colour, as after Pillow's convert("RGB") */
  uint64_t reserved[3];
} sn_image_options;

typedef struct {
  int64_t start;  /* the first frame; a frame is one sample of each channel */
  int64_t frames; /* the most to read; 0 is all the rest */
  bool mono;      /* gives one channel, the mean of the file's */
  uint64_t reserved[4];
} sn_audio_options;

typedef enum { SN_CSV_HEADER_AUTO, SN_CSV_HEADER_YES, SN_CSV_HEADER_NO } sn_csv_header;

typedef enum { SN_CSV_DATES_AUTO, SN_CSV_DAY_FIRST, SN_CSV_MONTH_FIRST } sn_csv_date_order;

typedef struct {
  char separator;               /* 0 finds it: comma, semicolon, tab, bar or spaces */
  char decimal;                 /* '.' or ','; 0 finds it */
  bool allow_missing;           /* an empty or NA cell among numbers is NaN rather than an error */
  sn_csv_header header;         /* whether a line of column names comes first */
  const char *ignore;           /* the names of columns to leave out, with commas between */
  const char *text;             /* columns to read as text even where they hold numbers, listed in the same way */
  const char *encoding;         /* as for sn_load_text */
  const char *missing;          /* more texts that stand for an empty cell, with commas between */
  sn_csv_date_order date_order; /* how to read 01/02/2024 */
  bool keep_totals;             /* a row that looks like the totals of those above it is data */
  uint64_t reserved[1];
} sn_csv_options;

SN_BEGIN_DECLARATIONS

/* Loads a safetensors file, the shards that a `.json` index lists, or a folder's `model.safetensors[.index.json]`, or
 * failing that its `pytorch_model.bin[.index.json]`. Any of these files may be one that torch.save wrote; nothing in it
 * is ever run. Its nested containers give dotted names, as in "model.fc.weight", and its numbers and texts metadata. */
sn_dict *sn_load_safetensors(sn_device *device, const char *path);
/* On the CPU this maps each aligned tensor of 1 MiB or more rather than copying it, for weights that are larger than
 * memory or that processes share. The file may then be deleted or renamed over, as Sinter's saves do. The caller must
 * see to it that nothing rewrites it in place, as `cp` does: that changes the tensors or raises SIGBUS. */
sn_dict *sn_load_safetensors_mapped(sn_device *device, const char *path);

/* For loading one tensor at a time, so that not all are in memory at once. Opening takes what sn_load_safetensors does,
 * reads only the headers, and gives NULL on failure. Threads may share the file. Closing NULL is fine. */
sn_safetensors *sn_safetensors_open(const char *path);
void sn_safetensors_close(sn_safetensors *file);
/* The metadata, and under each tensor's name a stand-in on the CPU: zeros of its shape and dtype that take no memory.
 */
sn_dict *sn_safetensors_outline(const sn_safetensors *file);
/* The tensor as it was when the file was opened, or an error if that version can no longer be read. */
sn_tensor *sn_safetensors_read(const sn_safetensors *file, sn_device *device, const char *name);

/* Saves the tensors and the metadata. Names and metadata must be UTF-8. A folder has one model, so a file named
 * `model.safetensors` also replaces `model.safetensors.index.json` and its shards, and the other way round. */
sn_status sn_save_safetensors(const char *path, const sn_dict *dict);
/* Saves an index, named `NAME.safetensors.index.json`, and beside it shards of at most `shard_bytes` of data each. A
 * larger tensor gets a shard of its own. They replace the old index and all its shards, as by sn_save_folder. */
sn_status sn_save_safetensors_sharded(const char *index_path, const sn_dict *dict, uint64_t shard_bytes);

/* NumPy's format: versions 1 to 3, either byte order, C or Fortran order. NumPy has no bf16, so saving one fails. */
sn_tensor *sn_load_npy(sn_device *device, const char *path);
sn_status sn_save_npy(const char *path, sn_tensor *x);
/* NumPy's archive of arrays, compressed or not. It has no place for metadata. */
sn_dict *sn_load_npz(sn_device *device, const char *path);
sn_status sn_save_npz(const char *path, const sn_dict *dict, bool compress);

/* The format of MNIST, plain or gzipped. */
sn_tensor *sn_load_idx(sn_device *device, const char *path);

/* A file with no header as a vector of little-endian values. */
sn_tensor *sn_load_raw(sn_device *device, const char *path, sn_dtype dtype);
/* The same, mapped as by sn_load_safetensors_mapped and on the same terms. */
sn_tensor *sn_load_raw_mapped(sn_device *device, const char *path, sn_dtype dtype);
/* Saves `size` bytes of host memory. */
sn_status sn_save_bytes(const char *path, const void *bytes, size_t size);

/* Saves several files in an existing folder, all or none: after a failure, a crash or a kill, every program finds all
 * the old files or all the new ones. `write` gets an empty folder, and saves the new files there by any means; on
 * failure it returns sn_fail(...). They replace the files of the same names, and in the same step these go: the files
 * named in `obsolete`, which is NULL or ends with NULL, and the safetensors that the new ones supersede, such as old
 * shards. Other files stay. Nothing changes if a file to replace or remove is read-only. Each call first clears what a
 * killed save left in the folder; to do only that, pass NULL for the last three arguments. */
sn_status sn_save_folder(const char *folder, sn_status (*write)(const char *staging, void *context), void *context,
                         const char *const *obsolete);

/* A PNG, JPEG or WebP file as [channels, height, width], turned upright as its EXIF orientation says. It is u8, or u16
 * for a PNG of 16 bits. */
sn_tensor *sn_load_image(sn_device *device, const char *path, const sn_image_options *options);
/* The shape and the dtype that it has with no options, without decoding it. The second reads only the first bytes. */
sn_status sn_image_shape(const char *path, sn_dims *shape);
sn_status sn_image_dtype(const char *path, sn_dtype *dtype);

/* A WAV, AIFF, FLAC, Ogg (Vorbis or Opus) or MP3 file as f32 [channels, frames], in which full scale is -1 to 1. Sets
 * `*rate`, if that is not NULL, to its frames a second, or to 0 on failure. A file that is cut off is an error. */
sn_tensor *sn_load_audio(sn_device *device, const char *path, int *rate, const sn_audio_options *options);
/* The shape and the rate that it has with no options, from its header. Either pointer may be NULL. */
sn_status sn_audio_shape(const char *path, sn_dims *shape, int *rate);
/* Saves floats [channels, frames] or [frames]. The name's ending chooses the format: `.wav` holds f32 exactly, and
 * `.flac` 24 bits, for which a sample outside -1 to 1 is an error. */
sn_status sn_save_audio(const char *path, sn_tensor *x, int rate);

/* A text file as UTF-8, without a byte-order mark and with a zero byte after its `*size` bytes, for free(). `encoding`
 * is the file's, as iconv names it, such as "windows-1252" or "UTF-16"; NULL is UTF-8. It is never guessed: bytes that
 * do not fit it are an error that names the line. `size` may be NULL. NULL on failure. */
char *sn_load_text(const char *path, const char *encoding, size_t *size);

/* One vector for each column, under the column's name, or its number from 1 if it has none. Numbers are f64, and so are
 * dates, as seconds since 1970 in UTC. A column of text is i64 indices into its sorted distinct values, which the
 * metadata holds under the same name, one a line. */
sn_dict *sn_load_csv(sn_device *device, const char *path, const sn_csv_options *options);

SN_END_DECLARATIONS

#endif
