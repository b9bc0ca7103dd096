/* Writes a GGUF file. */
#include "io/gguf/format.h"
#include "io/output.h"

#include <stdlib.h>
#include <string.h>

/* A vocabulary is a great many small pieces, which are gathered. The first failure stays in `status`. */
typedef struct {
  output_file file;
  char waiting[4096];
  size_t size;
  sn_status status;
} writer;

static void flush(writer *w) {
  if (w->status == SN_OK) w->status = output_write(&w->file, w->waiting, w->size);
  w->size = 0;
}

static void put_bytes(writer *w, const void *bytes, size_t size) {
  if (size > sizeof w->waiting - w->size) flush(w);
  if (w->status != SN_OK || size == 0) return;
  if (size > sizeof w->waiting) {
    w->status = output_write(&w->file, bytes, size);
    return;
  }
  memcpy(w->waiting + w->size, bytes, size);
  w->size += size;
}

static void put_whole(writer *w, uint64_t whole, size_t size) { put_bytes(w, &whole, size); }

static void put_text(writer *w, const char *bytes, size_t size) {
  put_whole(w, size, 8);
  put_bytes(w, bytes, size);
}

static void pad(writer *w) {
  static const char zeros[GGUF_USUAL_ALIGNMENT];
  uint64_t position = w->file.position + w->size;
  put_bytes(w, zeros, gguf_padded(position, GGUF_USUAL_ALIGNMENT) - position);
}

static void put_value(writer *w, const sn_gguf_value *v) {
  put_text(w, v->key, strlen(v->key));
  if (v->is_list) put_whole(w, GGUF_LIST, 4);
  put_whole(w, v->type, 4);
  if (v->is_list) put_whole(w, v->count, 8);
  for (size_t i = 0; w->status == SN_OK && i < v->count; i++) {
    char bytes[8];
    if (v->type == SN_GGUF_TEXT)
      put_text(w, v->texts[i].bytes, v->texts[i].size);
    else if (gguf_store_number(v->type, v->numbers[i], bytes))
      put_bytes(w, bytes, gguf_number_size(v->type));
    else
      w->status =
          sn_fail(SN_ERROR_ARGUMENT, "\"%s\" has the number %g, which its type cannot hold", v->key, v->numbers[i]);
  }
}

static void describe_tensor(writer *w, const char *name, sn_tensor *x, uint64_t *offset) {
  const gguf_tensor_type *type = gguf_type_for(sn_dtype_of(x));
  if (w->status == SN_OK && (!type || sn_rank(x) > GGUF_MAX_RANK))
    w->status = sn_fail(SN_ERROR_UNSUPPORTED, "the tensor \"%s\" is %s of %d axes, which GGUF cannot hold", name,
                        sn_dtype_name(sn_dtype_of(x)), sn_rank(x));
  if (!type) return;
  put_text(w, name, strlen(name));
  put_whole(w, (uint64_t)sn_rank(x), 4);
  for (int axis = sn_rank(x); axis-- > 0;) put_whole(w, (uint64_t)sn_size(x, axis), 8);
  put_whole(w, type->number, 4);
  put_whole(w, *offset, 8);
  *offset += gguf_padded((uint64_t)sn_element_count(x) * type->bytes, GGUF_USUAL_ALIGNMENT);
}

static void put_tensor(writer *w, sn_tensor *x) {
  size_t size = 0;
  char *bytes = io_tensor_bytes(x, 0, &size);
  if (bytes)
    put_bytes(w, bytes, size);
  else
    w->status = sn_last_status();
  free(bytes);
  pad(w);
}

static sn_status check_values(const sn_gguf_value *values, size_t count) {
  if (count > GGUF_MAX_ENTRIES) return sn_fail(SN_ERROR_ARGUMENT, "save_gguf: the limit is %d keys", GGUF_MAX_ENTRIES);
  for (size_t i = 0; i < count; i++) {
    const sn_gguf_value *v = &values[i];
    bool is_text = v->type == SN_GGUF_TEXT, has_elements = is_text ? v->texts != NULL : v->numbers != NULL;
    if (!v->key || !*v->key || (!is_text && !gguf_number_size(v->type)) || (v->count && !has_elements) ||
        (!v->is_list && v->count != 1))
      return sn_fail(SN_ERROR_ARGUMENT, "save_gguf: value %zu lacks a key, a type or the right number of elements", i);
    if (strcmp(v->key, GGUF_ALIGNMENT_KEY) == 0)
      return sn_fail(SN_ERROR_ARGUMENT, "save_gguf: \"" GGUF_ALIGNMENT_KEY "\" cannot be set");
    for (size_t j = 0; j < i; j++)
      if (strcmp(v->key, values[j].key) == 0)
        return sn_fail(SN_ERROR_ARGUMENT, "save_gguf: the key \"%s\" is given twice", v->key);
  }
  return SN_OK;
}

sn_status sn_save_gguf(const char *path, const sn_gguf_value *values, size_t count, const sn_dict *tensors) {
  if (!path || (count && !values)) return io_null_argument("save_gguf", path ? "values" : "path");
  if (check_values(values, count) != SN_OK || (tensors && sn_handle_check("dict", tensors, "save_gguf") != SN_OK))
    return sn_last_status();
  writer w = {0};
  w.status = output_open(&w.file, path);
  put_bytes(&w, GGUF_MAGIC, 4);
  put_whole(&w, GGUF_VERSION, 4);
  put_whole(&w, sn_dict_count(tensors), 8);
  put_whole(&w, count, 8);
  for (size_t i = 0; i < count; i++) put_value(&w, &values[i]);
  uint64_t offset = 0;
  for (int round = 0; round < 2; round++) {
    for (size_t i = 0; w.status == SN_OK && i < sn_dict_count(tensors); i++) {
      sn_tensor *x = sn_dict_get(tensors, sn_dict_name(tensors, i));
      if ((w.status = sn_check(x)) == SN_OK && round == 0) describe_tensor(&w, sn_dict_name(tensors, i), x, &offset);
      if (w.status == SN_OK && round == 1) put_tensor(&w, x);
      sn_release(x);
    }
    pad(&w);
  }
  flush(&w);
  return output_finish(&w.file, w.status);
}
