#include "inspect_gguf.h"

#include "text.h"

#include <inttypes.h>

enum { LONGEST_SHOWN = 16 };

static void put_element(const sn_gguf_value *v, size_t i, bool json) {
  if (v->texts && (json || v->is_list))
    put_json_bytes(stdout, v->texts[i].bytes, v->texts[i].size);
  else if (v->texts)
    put_plain(stdout, v->texts[i].bytes);
  else if (v->type == SN_GGUF_BOOL)
    fputs(v->numbers[i] != 0 ? "true" : "false", stdout);
  else if (v->type == SN_GGUF_F32 || v->type == SN_GGUF_F64)
    put_json_number(stdout, v->numbers[i]);
  else
    printf("%.0f", v->numbers[i]);
}

static void put_value(const sn_gguf_value *v, bool json, bool whole) {
  if (v->count > LONGEST_SHOWN && !whole) {
    printf(json ? "{\"count\": %zu}" : "a list of %zu", v->count);
    return;
  }
  if (v->is_list) putchar('[');
  for (size_t i = 0; i < v->count; i++) {
    if (i) fputs(", ", stdout);
    put_element(v, i, json);
  }
  if (v->is_list) putchar(']');
}

static sn_status put_values(const sn_gguf *file, sn_device *device, const sn_gguf_tensor *t, bool json) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x = sn_gguf_read(file, device, t->name);
  sn_status status = json ? put_json_values(stdout, x) : sn_print(stdout, x, NULL);
  sn_scope_end(scope);
  return status;
}

static sn_status show_json(const sn_gguf *file, sn_device *device, bool values) {
  sn_status status = SN_OK;
  const sn_gguf_tensor *t;
  printf("{\"tensors\": [");
  for (size_t i = 0; status == SN_OK && (t = sn_gguf_tensor_at(file, i)); i++) {
    printf("%s{\"name\": ", i ? ", " : "");
    put_json_string(stdout, t->name);
    printf(", \"dtype\": \"%s\", \"shape\": %s", t->type, spell_shape(t->shape).text);
    if (values) status = put_values(file, device, t, true);
    putchar('}');
  }
  printf("], \"metadata\": {");
  const sn_gguf_value *v;
  for (size_t i = 0; (v = sn_gguf_value_at(file, i)); i++) {
    if (i) printf(", ");
    put_json_string(stdout, v->key);
    printf(": ");
    put_value(v, true, values);
  }
  printf("}}\n");
  return status;
}

static sn_status show_table(const sn_gguf *file, sn_device *device, bool values) {
  uint64_t elements = 0, bytes = 0;
  size_t count = 0;
  for (const sn_gguf_tensor *t; (t = sn_gguf_tensor_at(file, count)); count++) {
    uint64_t product = 1;
    for (int i = 0; i < t->shape.count; i++) product *= (uint64_t)t->shape.at[i];
    elements += product;
    bytes += t->bytes;
    put_tensor_line(stdout, t->type, spell_shape(t->shape).text, t->name);
    if (values && put_values(file, device, t, false) != SN_OK) return sn_last_status();
  }
  printf("%zu tensor%s, %" PRIu64 " elements, %" PRIu64 " bytes\n", count, count == 1 ? "" : "s", elements, bytes);
  const sn_gguf_value *v;
  for (size_t i = 0; (v = sn_gguf_value_at(file, i)); i++) {
    printf("%s  ", i ? "" : "metadata:\n");
    put_plain(stdout, v->key);
    printf(": ");
    put_value(v, false, values);
    putchar('\n');
  }
  return SN_OK;
}

sn_status show_gguf(sn_device *device, const char *path, bool json, bool values) {
  sn_gguf *file = sn_gguf_open(path);
  sn_status status = file ? (json ? show_json : show_table)(file, device, values) : sn_last_status();
  sn_gguf_close(file);
  return status;
}
