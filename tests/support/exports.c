#include "support/exports.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static void add_all(sn_dict *dict, const char *kind, sn_tensor *const *tensors, size_t count) {
  char name[32];
  for (size_t i = 0, used = 0; i < count; i++) {
    if (!tensors[i]) continue;
    (void)snprintf(name, sizeof name, "%s.%zu", kind, used++);
    assert_ok(sn_dict_set(dict, name, tensors[i]));
  }
}

void keep_export(const char *model, const char *title, sn_tensor *const *inputs, size_t input_count,
                 sn_tensor *const *outputs, size_t output_count) {
  static int number;
  const char *folder = getenv("SINTER_TEST_EXPORTS");
  if (!folder) return;
  char path[PATH_MAX];
  size_t size;
  char *bytes = read_bytes(model, &size);
  (void)snprintf(path, sizeof path, "%s/%d-%d.onnx", folder, (int)getpid(), ++number);
  write_bytes(path, bytes, size);
  free(bytes);
  sn_dict *dict = sn_dict_new();
  add_all(dict, "input", inputs, input_count);
  add_all(dict, "output", outputs, output_count);
  assert_ok(sn_dict_set_metadata(dict, "title", title));
  (void)snprintf(path, sizeof path, "%s/%d-%d.safetensors", folder, (int)getpid(), number);
  assert_ok(sn_save_safetensors(path, dict));
  sn_dict_release(dict);
}
