/* The zip file: its JSON members, and its tensors. */
#include "torch/reader.h"

#include "text/json.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <zip.h>

/* PyTorch compresses nothing, but an archive may have been packed again, and tensors may be views of one storage. So
 * what is made of a file may be larger than the file, by these factors. */
enum { JSON_LIMIT = 256 << 20, JSON_FACTOR = 100, TENSOR_FACTOR = 16, TENSOR_ALLOWANCE = 16 << 20, PATH_SIZE = 1024 };

struct stored_tensor {
  value_id value;
  uint64_t member, member_size;
  sn_dtype dtype;
  sn_dims shape, strides;
  int64_t offset; /* in elements, as the strides are */
  size_t bytes;
  bool changes; /* it is trained or written to */
};

/* libzip reports some failed allocations as damage, so errno is cleared before it is used and consulted here. */
static bool zip_failure(torch_reader *reader, zip_error_t *error) {
  if (zip_error_code_zip(error) == ZIP_ER_MEMORY || errno == ENOMEM)
    return model_fail(reader->model, SN_ERROR_MEMORY, "out of host memory in libzip");
  if (zip_error_code_zip(error) == ZIP_ER_NOZIP)
    return model_fail(reader->model, SN_ERROR_FILE, "the archive is cut off: it has no zip directory");
  return model_fail(reader->model, SN_ERROR_FILE, "the zip archive is damaged: %s", zip_error_strerror(error));
}

static bool find_member(torch_reader *reader, const char *folder, const char *name, zip_stat_t *about) {
  char path[PATH_SIZE];
  return snprintf(path, sizeof path, "%s%s%s", reader->root, folder, name) < PATH_SIZE &&
         zip_stat(reader->zip, path, ZIP_FL_ENC_RAW, about) == 0;
}

/* For free(). Reading past the end makes libzip compare the checksum. */
static char *read_member(torch_reader *reader, uint64_t index, uint64_t size) {
  char *bytes = model_tensor_memory(reader->model, size), extra;
  errno = 0;
  zip_file_t *member = bytes ? zip_fopen_index(reader->zip, index, 0) : NULL;
  if (bytes && !member) zip_failure(reader, zip_get_error(reader->zip));
  uint64_t got = 0;
  zip_int64_t count = 0;
  while (member && got < size && (count = zip_fread(member, bytes + got, size - got)) > 0) got += (uint64_t)count;
  if (member && count >= 0) count = zip_fread(member, &extra, 1);
  if (count < 0) zip_failure(reader, zip_file_get_error(member));
  if (count > 0 || got < size) model_fail(reader->model, SN_ERROR_FILE, "a member of the archive has the wrong size");
  if (member) zip_fclose(member);
  if (model_is_sound(reader->model)) return bytes;
  free(bytes);
  return NULL;
}

static bool member_says(torch_reader *reader, const char *name, const char *text) {
  zip_stat_t about;
  if (!find_member(reader, "", name, &about) || about.size != strlen(text)) return false;
  char *bytes = read_member(reader, about.index, about.size);
  bool same = bytes && memcmp(bytes, text, about.size) == 0;
  free(bytes);
  return same;
}

static bool check_format(torch_reader *reader) {
  import_model *model = reader->model;
  zip_stat_t about;
  if (member_says(reader, "archive_format", "pt2")) {
    if (find_member(reader, "", "byteorder", &about) && !member_says(reader, "byteorder", "little"))
      return model_fail(model, SN_ERROR_UNSUPPORTED, "the archive was written on a big-endian machine");
    if (!find_member(reader, "", "models/model.json", &about))
      return model_fail(model, SN_ERROR_UNSUPPORTED,
                        "the archive has no exported program named \"model\", as torch.export.save writes; a package "
                        "of AOTInductor's holds only compiled code");
    return model_is_sound(model);
  }
  const char *what = find_member(reader, "", "constants.pkl", &about) ? "a TorchScript file"
                     : find_member(reader, "", "data.pkl", &about)    ? "a file of torch.save's, which holds no graph"
                     : find_member(reader, "", "serialized_exported_program.json", &about)
                         ? "an archive of an old version of torch.export"
                         : "a zip file, but no torch.export archive";
  return model_fail(model, SN_ERROR_FILE,
                    "it is %s: write one with torch.export.save(torch.export.export(model, inputs), path)", what);
}

/* The folder that holds "archive_format", or else the first member's. */
static char *find_root(torch_reader *reader) {
  zip_int64_t mark = zip_name_locate(reader->zip, "archive_format", ZIP_FL_NODIR | ZIP_FL_ENC_RAW);
  const char *name = zip_get_name(reader->zip, mark < 0 ? 0 : (zip_uint64_t)mark, ZIP_FL_ENC_RAW);
  const char *slash = !name ? NULL : mark < 0 ? strchr(name, '/') : strrchr(name, '/');
  return model_copy_text(reader->model, name, slash ? (size_t)(slash + 1 - name) : 0);
}

bool archive_open(torch_reader *reader, const char *path) {
  struct stat facts;
  reader->file_size = stat(path, &facts) == 0 ? (uint64_t)facts.st_size : 0;
  int code = ZIP_ER_OK;
  errno = 0;
  if ((reader->zip = zip_open(path, ZIP_RDONLY, &code)))
    return (reader->root = find_root(reader)) && check_format(reader);
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  zip_failure(reader, &error);
  zip_error_fini(&error);
  return false;
}

void archive_close(torch_reader *reader) {
  if (reader->zip) zip_discard(reader->zip);
  names_free(&reader->stored_places);
}

json_t *archive_json(torch_reader *reader, const char *name) {
  import_model *model = reader->model;
  zip_stat_t about = {0};
  if (!find_member(reader, "", name, &about))
    model_fail(model, SN_ERROR_FILE, "the archive has no %s; it may be from a PyTorch before 2.9", name);
  else if (about.size > JSON_LIMIT || about.size / JSON_FACTOR > reader->file_size)
    model_fail(model, SN_ERROR_FILE, "%s is larger than 256 MiB, or than %d times the archive", name, JSON_FACTOR);
  char *text = read_member(reader, about.index, about.size);
  json_t *json = text ? parse_json_object(text, about.size, 0, name) : NULL;
  if (text && !json) model_check(model, sn_last_status());
  free(text);
  return json;
}

sn_dtype torch_dtype(torch_reader *reader, const json_t *scalar_type) {
  static const struct {
    int number;
    sn_dtype dtype;
  } KNOWN[] = {{1, SN_U8},   {2, SN_I8},   {3, SN_I16},   {4, SN_I32},      {5, SN_I64},     {6, SN_F16},
               {7, SN_F32},  {8, SN_F64},  {12, SN_BOOL}, {13, SN_BF16},    {28, SN_U16},    {34, SN_U32},
               {35, SN_U64}, {10, SN_C64}, {11, SN_C128}, {29, SN_F8_E4M3}, {30, SN_F8_E5M2}};
  json_int_t number = json_integer_value(scalar_type);
  for (size_t i = 0; i < sizeof KNOWN / sizeof *KNOWN; i++)
    if (KNOWN[i].number == number) return KNOWN[i].dtype;
  model_refuse(reader->model, "tensors of ScalarType %lld", (long long)number);
  return SN_F32;
}

/* False unless they are at most SN_MAX_RANK plain integers, none of them negative. */
static bool read_sizes(const json_t *list, sn_dims *sizes) {
  *sizes = SN_SCALAR;
  if (!json_is_array(list) || json_array_size(list) > SN_MAX_RANK) return false;
  for (size_t i = 0; i < json_array_size(list); i++) {
    const json_t *size = json_at(json_array_get(list, i), "as_int");
    if (!json_is_integer(size) || json_integer_value(size) < 0) return false;
    sizes->at[sizes->count++] = json_integer_value(size);
  }
  return true;
}

static bool describe_tensor(torch_reader *reader, const char *folder, const json_t *entry, stored_tensor *stored) {
  import_model *model = reader->model;
  const json_t *meta = json_at(entry, "tensor_meta");
  const char *member = json_text(json_at(entry, "path_name"));
  zip_stat_t about;
  stored->offset = json_integer_value(json_at(json_at(meta, "storage_offset"), "as_int"));
  if (!read_sizes(json_at(meta, "sizes"), &stored->shape) || !read_sizes(json_at(meta, "strides"), &stored->strides) ||
      stored->shape.count != stored->strides.count || stored->offset < 0)
    return model_fail(model, SN_ERROR_FILE, "%s%s has no valid shape of at most %d axes", folder, member, SN_MAX_RANK);
  if (!find_member(reader, folder, member, &about))
    return model_fail(model, SN_ERROR_FILE, "the archive has no %s%s", folder, member);
  stored->dtype = torch_dtype(reader, json_at(meta, "dtype"));
  if (model_is_refused(model)) return true; /* it is never read, and may have another dtype than this */
  double size = (double)sn_dtype_size(stored->dtype), bytes = size, last = (double)stored->offset;
  for (int i = 0; i < stored->shape.count; i++) {
    bytes *= (double)stored->shape.at[i];
    last += (double)(stored->shape.at[i] - 1) * (double)stored->strides.at[i];
  }
  if (bytes > 0 && (last + 1) * size > (double)about.size)
    return model_fail(model, SN_ERROR_FILE, "%s%s has %" PRIu64 " bytes, too few for its tensor%s", folder, member,
                      (uint64_t)about.size, about.size ? "" : "; the model was exported without its weights");
  double allowed = (double)reader->file_size * TENSOR_FACTOR + TENSOR_ALLOWANCE;
  if (bytes + (double)reader->tensor_bytes > allowed || (double)about.size > allowed)
    return model_fail(model, SN_ERROR_FILE, "its tensors are more than %d times as large as the file", TENSOR_FACTOR);
  stored->member = about.index;
  stored->member_size = about.size;
  stored->bytes = (size_t)bytes;
  return true;
}

value_id archive_add_tensor(torch_reader *reader, const char *folder, const json_t *entry, const char *name,
                            weight_role role) {
  import_model *model = reader->model;
  const json_t *meta = json_at(entry, "tensor_meta");
  if (json_is_true(json_at(entry, "use_pickle")) || json_integer_value(json_at(meta, "layout")) != 7) {
    model_refuse(model, "pickled or sparse tensors, such as those of a tensor subclass");
    return model_add_value(model);
  }
  stored_tensor *all = model_grow(model, reader->stored, reader->stored_count, sizeof *all);
  stored_tensor *place = model_allocate(model, 1, sizeof *place); /* its bytes are the key that finds tied weights */
  if (!all || !place || !describe_tensor(reader, folder, entry, place)) return NO_VALUE;
  if (name && role == WEIGHT_PARAMETER && sn_dtype_is_complex(place->dtype)) model_refuse(model, "complex parameters");
  if (model_is_refused(model)) return model_add_value(model);
  reader->stored = all;
  value_id tied = name && place->bytes ? names_find(&reader->stored_places, (char *)place, sizeof *place) : NO_VALUE,
           id;
  if (tied && (model_weight_of(model, tied)->role == WEIGHT_PARAMETER) == (role == WEIGHT_PARAMETER)) {
    id = model_tie_weight(model, name, tied, role);
  } else {
    sn_tensor *zeros = sn_zeros(model->device, place->shape, place->dtype);
    id = name ? model_add_weight(model, name, zeros, role) : model_add_constant(model, value_of_tensor(zeros));
    if (name && !names_set(&reader->stored_places, (char *)place, sizeof *place, id))
      model_check(model, SN_ERROR_MEMORY);
    all[reader->stored_count] = *place;
    all[reader->stored_count].changes = name && role == WEIGHT_PARAMETER;
    all[reader->stored_count++].value = id;
    reader->tensor_bytes += place->bytes;
  }
  return id;
}

static int by_value(const void *a, const void *b) {
  value_id first = ((const stored_tensor *)a)->value, second = ((const stored_tensor *)b)->value;
  return (first > second) - (first < second);
}

void archive_note_write(torch_reader *reader, value_id weight) {
  const model_weight *named = model_weight_of(reader->model, weight);
  if (!named || !reader->stored_count) return;
  stored_tensor key = {.value = reader->model->weights[named->first].value};
  stored_tensor *found = bsearch(&key, reader->stored, reader->stored_count, sizeof key, by_value);
  if (found) found->changes = true;
}

static bool is_whole_member(const stored_tensor *stored) {
  int64_t stride = 1;
  if (!stored->bytes) return false;
  for (int i = stored->shape.count; i-- > 0; stride *= stored->shape.at[i])
    if (stored->shape.at[i] > 1 && stored->strides.at[i] != stride) return false;
  return stored->bytes == stored->member_size;
}

/* From the place of the element at `index` to that of the next in row-major order. */
static int64_t next_place(const stored_tensor *stored, int64_t *index, int64_t place) {
  for (int axis = stored->shape.count - 1; axis >= 0; index[axis--] = 0) {
    if (++index[axis] < stored->shape.at[axis]) return place + stored->strides.at[axis];
    place -= (index[axis] - 1) * stored->strides.at[axis];
  }
  return place;
}

/* Its elements in row-major order. */
static char *gather_elements(import_model *model, const stored_tensor *stored, const char *member) {
  char *out = model_tensor_memory(model, stored->bytes);
  size_t size = sn_dtype_size(stored->dtype);
  int64_t index[SN_MAX_RANK] = {0}, from = stored->offset;
  for (size_t at = 0; out && at < stored->bytes; at += size, from = next_place(stored, index, from))
    memcpy(out + at, member + (size_t)from * size, size);
  return out;
}

/* Whether it has one of the bytes that `taken` has a bit for. If it changes, it then takes its own. */
static bool meets_taken(const stored_tensor *stored, uint8_t *taken) {
  size_t size = sn_dtype_size(stored->dtype);
  int64_t index[SN_MAX_RANK] = {0}, from = stored->offset;
  for (size_t at = 0; at < stored->bytes; at += size, from = next_place(stored, index, from)) {
    size_t byte = (size_t)from * size;
    uint8_t bits = (uint8_t)(size >= 8 ? 0xff : ((1U << size) - 1) << byte % 8);
    for (size_t i = byte / 8; i <= (byte + size - 1) / 8; i++) {
      if (taken[i] & bits) return true;
      if (stored->changes) taken[i] |= bits;
    }
  }
  return false;
}

/* Each tensor gets memory of its own, so one that changes must not have been part of another, as a weight is of its
 * transpose. Parts of one storage that do not meet, as a recurrent layer's weights are on a GPU, lose nothing. */
static void check_apart(torch_reader *reader, const stored_tensor *first) {
  import_model *model = reader->model;
  const stored_tensor *end = first;
  while (end < reader->stored + reader->stored_count && end->member == first->member) end++;
  if (end - first == 1) return;
  uint8_t *taken = calloc(first->member_size / 8 + 1, 1);
  if (!taken) model_check(model, SN_ERROR_MEMORY);
  for (int changing = 1; changing >= 0; changing--)
    for (const stored_tensor *at = first; taken && at < end && model_is_sound(model); at++) {
      if (at->changes != changing || !meets_taken(at, taken)) continue;
      const model_weight *weight = model_weight_of(model, at->value);
      model_fail(model, SN_ERROR_UNSUPPORTED,
                 "%s shares memory with a parameter, or with a buffer that changes, and is not the same tensor; keep "
                 "one of them, and take the view in forward",
                 weight ? weight->name : "a constant");
    }
  free(taken);
}

static void fill_value(import_model *model, value_id id, sn_tensor *x) {
  if (!model_check(model, sn_check(x))) return;
  value_release(&model->values[id].value);
  model->values[id].value = value_retain(value_of_tensor(x));
}

static int by_member(const void *a, const void *b) {
  uint64_t first = ((const stored_tensor *)a)->member, second = ((const stored_tensor *)b)->member;
  return first != second ? (first > second) - (first < second) : by_value(a, b);
}

void archive_read_tensors(torch_reader *reader) {
  import_model *model = reader->model;
  if (model_is_refused(model) || !reader->stored_count) return;
  qsort(reader->stored, reader->stored_count, sizeof *reader->stored, by_member);
  char *member = NULL;
  double unpacked = 0;
  for (size_t i = 0; i < reader->stored_count && model_is_sound(model); i++) {
    const stored_tensor *stored = &reader->stored[i];
    bool last = i + 1 == reader->stored_count || stored[1].member != stored->member;
    if (!member &&
        (unpacked += (double)stored->member_size) > (double)reader->file_size * TENSOR_FACTOR + TENSOR_ALLOWANCE)
      model_fail(model, SN_ERROR_FILE, "its tensors are more than %d times as large as the file", TENSOR_FACTOR);
    if (!member && model_is_sound(model)) check_apart(reader, stored);
    if (!member && !(member = read_member(reader, stored->member, stored->member_size))) break;
    char *elements = last && is_whole_member(stored) ? member : gather_elements(model, stored, member);
    if (last && elements != member) free(member);
    if (last) member = NULL;
    for (size_t k = 0; elements && stored->dtype == SN_BOOL && k < stored->bytes; k++) elements[k] = elements[k] != 0;
    if (elements) fill_value(model, stored->value, model_take_tensor(model, elements, stored->shape, stored->dtype));
  }
  free(member);
  for (size_t i = 0; i < model->weight_count && model_is_sound(model); i++)
    if (model->weights[i].first != i)
      fill_value(model, model->weights[i].value,
                 model->values[model->weights[model->weights[i].first].value].value.tensor);
}
