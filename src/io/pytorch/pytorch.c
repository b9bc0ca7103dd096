/* Since PyTorch 1.6 a file is a zip archive, with the pickle in "data.pkl" and each storage in "data/KEY".
 *
 * Before that it was five pickles in a row: a magic number, a version, facts about the machine, the object, and the
 * list of the storages' keys. The storages follow in that order, each as a 64-bit count of elements and their bytes. */
#include "io/pytorch/pytorch.h"

#include "io/pytorch/archive.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Views may overlap and records may be compressed, so the bytes to read could be far more than the file has. */
enum { MOST_GROWTH = 64, FREE_BYTES = 64 << 20 };

struct pytorch_file {
  pickle_reader pickle;
  pytorch_tensors
      tensors;  /* the source of each is its record's index, or in the old format the offset of its storage */
  archive *zip; /* NULL for the old format */
  bool big_endian;
  uint64_t allowance; /* the bytes that the tensors may still take */
};

bool pytorch_may_be(const unsigned char start[4]) {
  return memcmp(start, "PK\3\4", 4) == 0 || (start[0] == 0x80 && start[1] >= 2 && start[1] <= 5);
}

static sn_status blame_tensor(const pytorch_tensor *t) {
  return sn_fail(sn_last_status(), "tensor \"%.200s\": %s", t->name, sn_last_error());
}

static sn_status afford(pytorch_file *p, const pytorch_tensor *t, bool compressed) {
  if (t != &p->tensors.at[t->first]) return SN_OK;
  const storage_view *view = &t->view;
  uint64_t made, read = (uint64_t)(view->span + (compressed ? view->offset : 0)) * sn_dtype_size(view->dtype);
  if (io_byte_size(view_distinct_shape(view), view->dtype, &made) != SN_OK) return SN_ERROR_FILE;
  uint64_t cost = made > read ? made : read;
  if (cost > p->allowance)
    return sn_fail(SN_ERROR_FILE, "its tensors would take more than the limit of %d times its size", MOST_GROWTH);
  p->allowance -= cost;
  return SN_OK;
}

/* The zip format. */

static sn_status refuse_other_archive(archive *zip) {
  archive_record record;
  if (records_find(zip, "", "archive_format", &record) ||
      records_find(zip, "", "serialized_exported_program.json", &record))
    return sn_fail(SN_ERROR_FILE, "it is a torch.export program, not a file of weights: load it with sn_import, from "
                                  "<sinter/import.h>");
  if (records_find(zip, "", "constants.pkl", &record))
    return sn_fail(SN_ERROR_UNSUPPORTED, "it is a TorchScript archive: save the model's state_dict(), or export the "
                                         "model with torch.export or to ONNX");
  if (records_find(zip, "", "data.pkl", &record)) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "it is a zip archive without PyTorch's data.pkl; if it is NumPy's, call sn_load_npz");
}

/* Sets `*bytes` to NULL if there is no such record. */
static sn_status read_record(const pytorch_file *p, const input_file *file, const char *name, char **bytes,
                             size_t *size) {
  archive_record record;
  *bytes = NULL;
  if (!records_find(p->zip, "", name, &record)) return SN_OK;
  if (record.size > PICKLE_MAX_BYTES)
    return sn_fail(SN_ERROR_FILE, "%s has %" PRIu64 " bytes, and the limit is 64 MiB", name, record.size);
  *size = record.size;
  return (*bytes = records_read(p->zip, file, record.index, 0, record.size)) ? SN_OK : sn_last_status();
}

static sn_status find_record(pytorch_file *p, const input_file *file, pytorch_tensor *t) {
  archive_record record;
  if (!records_find(p->zip, "data/", t->view.key, &record)) {
    sn_fail(SN_ERROR_FILE, "damaged: its storage is missing");
    return blame_tensor(t);
  }
  if (record.size != (uint64_t)t->view.storage_size || (!record.compressed && record.size > file->size)) {
    sn_fail(SN_ERROR_FILE, "damaged: its storage does not have the %" PRId64 " bytes that it should",
            t->view.storage_size);
    return blame_tensor(t);
  }
  t->source = record.index;
  return afford(p, t, record.compressed);
}

static sn_status open_zip(pytorch_file *p, const input_file *file, sn_dict *metadata) {
  char *bytes;
  size_t size = 0, position = 0;
  if (!(p->zip = records_open(file)) || refuse_other_archive(p->zip) != SN_OK ||
      read_record(p, file, "byteorder", &bytes, &size) != SN_OK)
    return sn_last_status();
  p->big_endian = bytes && strcmp(bytes, "big") == 0;
  free(bytes);
  if (read_record(p, file, "data.pkl", &bytes, &size) != SN_OK) return sn_last_status();
  const pickle_value *root = pickle_read(&p->pickle, bytes, size, &position);
  free(bytes);
  if (!root || pytorch_list(root, &p->tensors, metadata) != SN_OK) return sn_last_status();
  for (size_t i = 0; i < p->tensors.count; i++)
    if (find_record(p, file, &p->tensors.at[i]) != SN_OK) return sn_last_status();
  return SN_OK;
}

/* The old format. */

enum { MAGIC, VERSION, MACHINE, OBJECT, KEYS, PICKLE_COUNT };

static sn_status parse_pickles(pytorch_file *p, const char *bytes, size_t size, const pickle_value **pickles,
                               size_t *end) {
  enum { OLD_VERSION = 1001 };
  pickle_clear(&p->pickle);
  *end = 0;
  for (int i = MAGIC; i < PICKLE_COUNT; i++) {
    if (!(pickles[i] = pickle_read(&p->pickle, bytes, size, end))) return sn_last_status();
    if ((i == MAGIC && pickles[i]->kind != PICKLE_BYTES) ||
        (i == VERSION && (pickles[i]->kind != PICKLE_INTEGER || pickles[i]->integer != OLD_VERSION)))
      return sn_fail(SN_ERROR_FILE, "it is a Python pickle, but not one that torch.save wrote");
  }
  return pickles[KEYS]->kind == PICKLE_LIST ? SN_OK : sn_fail(SN_ERROR_FILE, "damaged: it has no list of storages");
}

/* Nothing says where the pickles end, so this tries ever longer beginnings of the file. */
static sn_status read_pickles(pytorch_file *p, const input_file *file, const pickle_value **pickles, size_t *end) {
  for (size_t tried = 1 << 16;; tried *= 4) {
    size_t size = tried < file->size ? tried : file->size;
    char *bytes = input_copy(file, 0, size);
    if (!bytes) return sn_last_status();
    sn_status status = parse_pickles(p, bytes, size, pickles, end);
    free(bytes);
    if (status == SN_OK || !p->pickle.ran_out || size == file->size) return status;
    if (tried >= PICKLE_MAX_BYTES) return sn_fail(SN_ERROR_FILE, "its pickle is larger than the limit of 64 MiB");
  }
}

static int by_key(const void *left, const void *right) {
  return strcmp((*(const pytorch_tensor *const *)left)->view.key, (*(const pytorch_tensor *const *)right)->view.key);
}

/* Gives the storage at `*position` to the tensors that have this key, and moves past it. */
static sn_status place_storage(const input_file *file, pytorch_tensor **sorted, size_t count, const char *key,
                               uint64_t *position) {
  const pytorch_tensor *wanted = &(pytorch_tensor){.view.key = key};
  pytorch_tensor **user =
      (pytorch_tensor **)bsearch((const void *)&wanted, (void *)sorted, count, sizeof(pytorch_tensor *), by_key);
  if (!user) return sn_fail(SN_ERROR_UNSUPPORTED, "no tensor that can be read uses the storage \"%.40s\"", key);
  if ((*user)->source) return sn_fail(SN_ERROR_FILE, "damaged: the storage \"%.40s\" is there twice", key);
  uint64_t elements, size = (uint64_t)(*user)->view.storage_size;
  if (input_read(file, *position, &elements, sizeof elements) != SN_OK) return sn_last_status();
  *position += sizeof elements;
  if (size > file->size - *position) return sn_fail(SN_ERROR_FILE, "cut off in the storage \"%.40s\"", key);
  while (user > sorted && strcmp(user[-1]->view.key, key) == 0) user--;
  for (; user < sorted + count && strcmp((*user)->view.key, key) == 0; user++) {
    const storage_view *view = &(*user)->view;
    if ((uint64_t)view->storage_size != size || elements != size / view->storage_unit)
      return sn_fail(SN_ERROR_FILE, "damaged: the storage \"%.40s\" does not have the size that it should", key);
    (*user)->source = *position;
  }
  *position += size;
  return SN_OK;
}

static sn_status place_storages(pytorch_file *p, const input_file *file, const pickle_list *keys, uint64_t position) {
  size_t count = p->tensors.count;
  pytorch_tensor **sorted = (pytorch_tensor **)io_allocate(count, sizeof(pytorch_tensor *));
  if (!sorted) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < count; i++) sorted[i] = &p->tensors.at[i];
  qsort((void *)sorted, count, sizeof(pytorch_tensor *), by_key);
  sn_status status = SN_OK;
  for (size_t i = 0; i < keys->count && status == SN_OK; i++)
    status = place_storage(file, sorted, count, keys->at[i]->text, &position);
  free((void *)sorted);
  return status;
}

static sn_status open_old(pytorch_file *p, const input_file *file, sn_dict *metadata) {
  const pickle_value *pickles[PICKLE_COUNT] = {0};
  size_t end = 0;
  if (read_pickles(p, file, pickles, &end) != SN_OK || !pickles[KEYS] ||
      pytorch_list(pickles[OBJECT], &p->tensors, metadata) != SN_OK ||
      place_storages(p, file, &pickles[KEYS]->items, end) != SN_OK)
    return sn_last_status();
  for (const pytorch_tensor *t = p->tensors.at; t && t < p->tensors.at + p->tensors.count; t++) {
    if (!t->source) {
      sn_fail(SN_ERROR_FILE, "damaged: its storage is missing");
      return blame_tensor(t);
    }
    if (afford(p, t, false) != SN_OK) return SN_ERROR_FILE;
  }
  return SN_OK;
}

pytorch_file *pytorch_open(const input_file *file, sn_dict *metadata) {
  char first;
  pytorch_file *p = input_read(file, 0, &first, 1) == SN_OK ? io_allocate(1, sizeof *p) : NULL;
  if (!p) return NULL;
  p->pickle.allows = pytorch_allows;
  p->allowance = MOST_GROWTH * file->size + FREE_BYTES;
  if ((first == 'P' ? open_zip : open_old)(p, file, metadata) == SN_OK) return p;
  pytorch_close(p);
  return NULL;
}

void pytorch_close(pytorch_file *p) {
  if (!p) return;
  records_close(p->zip);
  pytorch_free_list(&p->tensors);
  pickle_clear(&p->pickle);
  free(p);
}

const pytorch_tensors *pytorch_tensors_of(const pytorch_file *p) { return &p->tensors; }

sn_tensor *pytorch_read(const pytorch_file *p, const input_file *file, sn_device *device, const pytorch_tensor *t) {
  const storage_view *view = &t->view;
  size_t size = sn_dtype_size(view->dtype);
  uint64_t offset = (uint64_t)view->offset * size, bytes = (uint64_t)view->span * size;
  char *values =
      p->zip ? records_read(p->zip, file, t->source, offset, bytes) : input_copy(file, t->source + offset, bytes);
  if (values && p->big_endian)
    io_swap_bytes(values, bytes, view->dtype == SN_C64 || view->dtype == SN_C128 ? size / 2 : size);
  if (values && !view_is_contiguous(view)) {
    char *span = values;
    values = view_gather(view, span);
    free(span);
  }
  sn_dims distinct = view_distinct_shape(view);
  sn_tensor *x = values ? io_tensor_from_buffer(device, values, distinct, view->dtype) : NULL;
  if (x && memcmp(distinct.at, view->shape.at, sizeof distinct.at) != 0) {
    sn_tensor *stored = x;
    x = io_checked(sn_expand(stored, view->shape));
    sn_release(stored);
  }
  if (!x) blame_tensor(t);
  return x;
}
