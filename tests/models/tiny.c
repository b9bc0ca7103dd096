#include "models/tiny.h"

const char *const tiny_names[TINY_MODELS] = {"gpt2", "llama", "qwen2"};

void require_text_libraries(void) {
  require_library("Jansson");
#if !defined(SINTER_HAS_ONIGURUMA) || !defined(SINTER_HAS_UTF8PROC)
  print_message("skipped: this build lacks Oniguruma or utf8proc\n");
  skip();
#endif
}

const char *tiny_path(const char *name, const char *file) {
  require_library("Jansson");
  char path[128];
  (void)snprintf(path, sizeof path, "reference/models/%s/%s", name, file);
  return test_file(path);
}

sn_module *tiny_load(const char *name, const sn_language_model_options *options) {
  sn_module *model = sn_language_model_load(test_device(), tiny_path(name, ""), options);
  if (!model) fail_test("%s", sn_last_error());
  return model;
}

sn_tensor *tiny_expected(const char *name, const char *what) {
  sn_dict *file = sn_load_safetensors(test_device(), tiny_path(name, "expected.safetensors"));
  sn_tensor *x = sn_dict_get(file, what);
  sn_dict_release(file);
  assert_ok(sn_check(x));
  return x;
}

sn_tensor *continuation(sn_module *model, sn_tensor *prompt, const sn_generate_options *options, size_t most) {
  int32_t ids[MOST_TOKENS], tokens[MOST_TOKENS];
  size_t length = (size_t)sn_element_count(prompt), count;
  assert_ok(sn_read(prompt, ids, length, SN_I32));
  assert_ok(sn_generate(model, ids, length, options, tokens, most, &count));
  return sn_cast(sn_from_data(test_device(), tokens, SN_DIMS((int64_t)count), SN_I32), SN_I64);
}
