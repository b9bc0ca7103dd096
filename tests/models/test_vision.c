/* The ResNets against timm, on weights made by the formula that tests/reference/models.py also uses. */
#include "models/tiny.h"

#include <math.h>
#include <string.h>

enum { HEIGHT = 45, WIDTH = 83 };

static sn_tensor *weight_by_formula(const char *name, sn_tensor *like) {
  int64_t count = sn_element_count(like);
  sn_tensor *index = sn_arange(test_device(), 0, (double)count, 1, SN_I64);
  sn_tensor *mixed = sn_remainder_scalar(sn_mul(index, sn_add_scalar(index, (double)strlen(name))), 1009);
  sn_tensor *noise = sn_reshape(sn_div_scalar(sn_sub_scalar(sn_cast(mixed, SN_F32), 504), 504), sn_shape(like));
  if (sn_rank(like) > 1) return sn_mul_scalar(noise, sqrt(4 * (double)sn_size(like, 0) / (double)count));
  return sn_add_scalar(sn_mul_scalar(noise, 0.2), strstr(name, "weight") || strstr(name, "var"));
}

static void write_model(int depth) {
  sn_scope *scope = sn_scope_begin();
  sn_module *network = sn_resnet(test_device(), depth, 3);
  sn_dict *state = sn_module_state_dict(network);
  for (size_t i = 0; i < sn_dict_count(state); i++) {
    char name[64];
    (void)snprintf(name, sizeof name, "%s", sn_dict_name(state, i));
    sn_tensor *old = sn_dict_get(state, name);
    if (sn_rank(old) > 0) assert_ok(sn_dict_set(state, name, weight_by_formula(name, old)));
  }
  assert_ok(sn_save_safetensors("model.safetensors", state));
  sn_dict_release(state);
  sn_module_release(network);
  sn_scope_end(scope);
  char config[512];
  (void)snprintf(config, sizeof config,
                 "{\"architecture\": \"resnet%d\", \"num_classes\": 3, \"label_names\": [\"a\", \"b\", \"c\"], "
                 "\"pretrained_cfg\": {\"input_size\": [3, 36, 36], \"crop_pct\": %s, \"interpolation\": \"%s\", "
                 "\"mean\": [0.5, 0.4, 0.3], \"std\": [0.2, 0.3, 0.4]}}",
                 depth, depth == 18 ? "0.95" : "0.5", depth == 18 ? "bicubic" : "bilinear");
  write_text("config.json", config);
}

TEST(pixels_and_logits_are_those_of_timm) {
  require_library("Jansson");
  require_library("libspng");
  require_library("zlib");
  static uint8_t values[HEIGHT * WIDTH * 3];
  for (size_t i = 0; i < sizeof values; i++) values[i] = (uint8_t)(i * i % 251);
  write_png("image.png", PNG_RGB, HEIGHT, WIDTH, values);
  sn_dict *expected = sn_load_safetensors(test_device(), test_file("reference/models/resnet.safetensors"));
  for (int depth = 18; depth <= 50; depth += 32) {
    write_model(depth);
    sn_classifier *classifier = sn_classifier_load(test_device(), ".");
    if (!classifier) fail_test("%s", sn_last_error());
    sn_tensor *pixels = sn_classifier_load_image(classifier, "image.png");
    assert_close(pixels, sn_dict_get(expected, depth == 18 ? "pixels18" : "pixels50"), 1e-6);
    assert_close(sn_forward(sn_classifier_network(classifier), sn_unsqueeze(pixels, 0)),
                 sn_dict_get(expected, depth == 18 ? "logits18" : "logits50"), 1e-3);
    assert_string_equal(sn_classifier_class_name(classifier, 1), "b");
    assert_null(sn_classifier_class_name(classifier, -1));
    sn_module *network = sn_classifier_network(classifier);
    sn_classifier_release(classifier);
    assert_error(sn_check(sn_classifier_load_image(classifier, "image.png")), SN_ERROR_ARGUMENT, "was released");
    assert_error(sn_check(sn_forward(network, pixels)), SN_ERROR_ARGUMENT, "was released");
    sn_classifier_release(classifier);
  }
  sn_dict_release(expected);
  write_text("config.json", "{\"architecture\": \"vit_tiny\"}");
  assert_null(sn_classifier_load(test_device(), "."));
  assert_error(sn_last_status(), SN_ERROR_UNSUPPORTED, "\"architecture\" is \"vit_tiny\"");
}

int main(void) {
  const struct CMUnitTest tests[] = {scratch_test(pixels_and_logits_are_those_of_timm)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
