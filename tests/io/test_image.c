#include "io/formats.h"

#include <stdlib.h>
#include <string.h>

#ifdef SINTER_HAS_STB
#ifndef __clang_analyzer__
#define STB_IMAGE_WRITE_IMPLEMENTATION
#endif
#include <stb/stb_image_write.h>
#endif

static sn_tensor *load_as(const char *path, int channels) {
  return sn_load_image(test_device(), path, &(sn_image_options){.channels = channels});
}

static sn_status load(const char *path) { return sn_check(load_as(path, 0)); }

TEST(reads_every_kind_of_png) {
  require_library("stb");
  const uint8_t values[] = {10, 20, 30, 40, 50, 60, 70, 80};
  write_png("grey", PNG_GREY, 1, 2, values);
  assert_shape(load_as("grey", 0), 1, 1, 2);
  assert_values(load_as("grey", 3), 0, 10, 20, 10, 20, 10, 20);
  write_png("grey-alpha", PNG_GREY_ALPHA, 2, 1, values);
  assert_values(load_as("grey-alpha", 0), 0, 10, 30, 20, 40);
  assert_values(load_as("grey-alpha", 1), 0, 10, 30);
  write_png("palette", PNG_PALETTE, 1, 2, values);
  assert_values(load_as("palette", 0), 0, 10, 20, 20, 40, 245, 235);
  write_png("rgba", PNG_RGBA, 1, 2, values);
  assert_values(load_as("rgba", 3), 0, 10, 50, 20, 60, 30, 70);
  write_png("rgb", PNG_RGB, 1, 2, values);
  assert_values(load_as("rgb", 1), 0, 18, 48); /* 0.299 R + 0.587 G + 0.114 B */
  sn_dims shape;
  assert_ok(sn_image_shape("rgba", &shape));
  assert_true(shape.count == 3 && shape.at[0] == 4 && shape.at[1] == 1 && shape.at[2] == 2);
  check_damage("rgb", load);
}

TEST(resizing_averages_rather_than_samples) {
  require_library("stb");
  uint8_t stripes[4 * 32];
  for (size_t i = 0; i < sizeof stripes; i++) stripes[i] = i % 2 ? 200 : 0;
  write_png("stripes", PNG_GREY, 4, 32, stripes);
  for (sn_image_filter filter = SN_IMAGE_BILINEAR; filter <= SN_IMAGE_BICUBIC; filter++) {
    sn_tensor *x =
        sn_load_image(test_device(), "stripes", &(sn_image_options){.filter = filter, .height = 1, .width = 8});
    assert_shape(x, 1, 1, 8);
    assert_values(sn_slice(x, 2, 2, 6, 1), 0, 100, 100, 100, 100);
  }
}

TEST(reads_jpeg) {
  require_library("stb");
  uint8_t pixels[9 * 12][3];
  for (size_t i = 0; i < 9 * 12; i++) memcpy(pixels[i], (uint8_t[]){200, 100, 50}, 3);
#ifdef SINTER_HAS_STB
  assert_true(stbi_write_jpg("photo", 12, 9, 3, pixels, 95));
#endif
  sn_tensor *x = load_as("photo", 0);
  assert_shape(x, 3, 9, 12);
  assert_values(sn_mean(sn_cast(x, SN_F32), SN_DIMS(1, 2), false), 0.02, 200, 100, 50);
  check_damage("photo", load);
  size_t size;
  char *bytes = read_bytes("photo", &size);
  char *frame = memmem(bytes, size, "\xff\xc0", 2);
  frame[5] = frame[7] = 0x20; /* the high bytes of the height and the width */
  write_bytes("photo", bytes, size);
  assert_error(load("photo"), SN_ERROR_FILE, "cannot hold 8204 x 8201 pixels");
  frame[5] = frame[7] = 0x60;
  write_bytes("photo", bytes, size);
  assert_error(load("photo"), SN_ERROR_FILE, "more than the limit");
  ((char *)memmem(bytes, size, "\xff\xc4", 2))[20] = (char)255; /* the count of the longest codes */
  write_bytes("photo", bytes, size);
  assert_error(load("photo"), SN_ERROR_FILE, "bad Huffman table");
  free(bytes);
}

TEST(refuses_what_is_no_whole_image) {
  require_library("stb");
  write_text("file", "GIF89a and more");
  assert_error(load("file"), SN_ERROR_FILE, "file: it is neither a PNG nor a JPEG");
  write_png("file", PNG_GREY, 1, 1, (uint8_t[]){1});
  assert_error(sn_check(load_as("file", 5)), SN_ERROR_ARGUMENT, "channels must be 0 to 4");
  size_t size;
  char *bytes = read_bytes("file", &size);
  bytes[size - 18] ^= 1;
  write_bytes("file", bytes, size);
  assert_error(load("file"), SN_ERROR_FILE, "fails its checksum");
  free(bytes);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(reads_every_kind_of_png),
      scratch_test(resizing_averages_rather_than_samples),
      scratch_test(reads_jpeg),
      scratch_test(refuses_what_is_no_whole_image),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
