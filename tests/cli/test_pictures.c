/* sinter train and sinter predict on images. */
#include "cli/tool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TESTED = 30, PIXELS = SIDE * SIDE };

static void require_images(void) {
  require_library("Jansson");
  require_library("zlib");
  require_library("libspng");
}

/* The run is too short to learn all, so equal results are no accident. */
TEST(pngs_get_the_classes_of_the_runs_own_test) {
  require_images();
  write_idx_folder("data", 30);
  const char *json =
      tool_succeed("train cnn --data data --epochs 1 --batch 10 --learning-rate 1e-3 --out run --json")->out;
  double accuracy = json_number(json, "test_accuracy"), loss = json_number(json, "test_loss");
  uint8_t pixels[TESTED][PIXELS];
  assert_ok(sn_read(sn_load_idx(test_device(), "data/t10k-images-idx3-ubyte"), pixels, sizeof pixels, SN_U8));
  char command[512] = "predict run --json";
  for (int i = 0; i < TESTED; i++) {
    char *name = strchr(command, '\0');
    (void)sprintf(name, " %d.png", i);
    write_png(name + 1, PNG_GREY, SIDE, SIDE, pixels[i]);
  }
  json = tool_succeed(command)->out;
  char *answer = strstr(json, "\"predictions\": ["), *at = strstr(json, "\"probabilities\": ");
  double right = 0, total = 0;
  for (int i = 0; i < TESTED; i++) {
    right += strtol(strpbrk(answer, "012"), &answer, 10) == i % CLASSES;
    for (int class = 0; class < CLASSES; class ++) {
      double probability = strtod(strpbrk(at, "0123456789"), &at);
      if (class == i % CLASSES) total -= log(probability);
    }
  }
  assert_true(loss > 0.1 && fabs(total / TESTED - loss) < 1e-4);
  assert_true(fabs(right / TESTED - accuracy) < 1e-6);
  tool_refuse("predict run 0.png absent.png", 1, "absent.png: cannot open");
  tool_refuse("predict run rows.csv", 1, "rows.csv: the model was trained on images");
}

static void draw_in_alpha(const char *path, const uint8_t *pixels) {
  uint8_t black[PIXELS][4] = {{0}};
  for (int i = 0; i < PIXELS; i++) black[i][3] = pixels[i];
  write_png(path, PNG_RGBA, SIDE, SIDE, black[0]);
}

static void draw_opaque(const char *path, const uint8_t *pixels) {
  uint8_t grey[PIXELS][2];
  for (int i = 0; i < PIXELS; i++) memcpy(grey[i], (uint8_t[]){pixels[i], 255}, 2);
  write_png(path, PNG_GREY_ALPHA, SIDE, SIDE, grey[0]);
}

static void draw_faintly(const char *path, const uint8_t *pixels) {
  uint16_t deep[PIXELS];
  for (int i = 0; i < PIXELS; i++) deep[i] = pixels[i] / 2;
  write_deep_png(path, PNG_GREY, SIDE, SIDE, deep);
}

TEST(alpha_and_depth_reach_the_network) {
  require_images();
  static const struct {
    void (*draw)(const char *path, const uint8_t *pixels);
    const char *flags, *shape;
  } cases[] = {
      {draw_in_alpha, "", "[4, 8, 8]"}, {draw_opaque, "--size 6", "[1, 6, 6]"}, {draw_faintly, "", "[1, 8, 8]"}};
  for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
    unsigned seed = 1;
    char text[128];
    for (int i = 0; i < 63; i++) {
      uint8_t pixels[PIXELS];
      draw_example(pixels, i % CLASSES, &seed);
      (void)snprintf(text, sizeof text, i < 60 ? "own/%c/%d.png" : "%c%d.png", 'a' + i % CLASSES, i);
      cases[c].draw(text, pixels);
    }
    (void)snprintf(text, sizeof text, "train mlp --data own --epochs 4 --json --out run --overwrite %s",
                   cases[c].flags);
    const tool_result *result = tool_succeed(text);
    assert_holds(result->errors, cases[c].shape);
    assert_true(json_number(result->out, "test_accuracy") > 0.9);
    assert_holds(tool_succeed("predict run c62.png a60.png b61.png --json")->out, "[\"c\", \"a\", \"b\"]");
    write_png("flat.png", PNG_GREY, SIDE, SIDE, (uint8_t[PIXELS]){255});
    if (cases[c].draw == draw_in_alpha)
      tool_refuse("predict run a60.png flat.png", 1, "flat.png: it has no transparent ground");
    else
      tool_succeed("predict run flat.png");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {scratch_test(pngs_get_the_classes_of_the_runs_own_test),
                                     scratch_test(alpha_and_depth_reach_the_network)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
