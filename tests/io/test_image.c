#include "io/formats.h"

#include <stdlib.h>
#include <string.h>

static sn_tensor *load_as(const char *path, int channels) {
  return sn_load_image(test_device(), path, &(sn_image_options){.channels = channels});
}

static sn_status load(const char *path) { return sn_check(load_as(path, 0)); }

TEST(reads_every_kind_of_png) {
  require_library("libspng");
  const uint8_t values[] = {10, 20, 30, 40, 50, 60, 70, 80};
  write_png("grey", PNG_GREY, 1, 2, values);
  assert_shape(load_as("grey", 0), 1, 1, 2);
  assert_values(load_as("grey", 3), 0, 10, 20, 10, 20, 10, 20);
  write_png("grey-alpha", PNG_GREY_ALPHA, 2, 1, values);
  assert_values(load_as("grey-alpha", 0), 0, 10, 30, 20, 40);
  assert_values(load_as("grey-alpha", 1), 0, 236, 220); /* on white */
  write_png("palette", PNG_PALETTE, 1, 2, values);
  assert_values(load_as("palette", 0), 0, 10, 20, 20, 40, 245, 235);
  write_png("rgba", PNG_RGBA, 1, 2, (uint8_t[]){0, 0, 0, 255, 0, 0, 0, 0});
  assert_values(load_as("rgba", 3), 0, 0, 255, 0, 255, 0, 255);
  write_png("rgb", PNG_RGB, 1, 2, values);
  assert_values(load_as("rgb", 1), 0, 18, 48); /* 0.299 R + 0.587 G + 0.114 B */
  sn_dims shape;
  assert_ok(sn_image_shape("rgba", &shape));
  assert_true(shape.count == 3 && shape.at[0] == 4 && shape.at[1] == 1 && shape.at[2] == 2);
  check_damage("rgb", load);
}

TEST(resizing_averages_rather_than_samples) {
  require_library("libspng");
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

/* tests/reference/images.py says what the file holds. */
static sn_dict *open_reference(const char *library) {
  require_library("Jansson");
  require_library(library);
  sn_dict *reference = sn_load_safetensors(test_device(), test_file("reference/images.safetensors"));
  assert_non_null(reference);
  return reference;
}

static void write_case(const sn_dict *reference, const char *name, const char *path) {
  char key[128];
  (void)snprintf(key, sizeof key, "%.*s/file", (int)strcspn(name, "/"), name);
  uint8_t bytes[4096];
  size_t size = (size_t)sn_element_count(sn_dict_get(reference, key));
  assert_true(size <= sizeof bytes);
  assert_ok(sn_read(sn_dict_get(reference, key), bytes, size, SN_U8));
  write_bytes(path, bytes, size);
}

static void check_case(const char *name, char *words, sn_tensor *expected) {
  sn_image_options options = {.channels = (int)strtol(words, &words, 10)};
  options.height = strtol(words, &words, 10);
  options.width = strtol(words, &words, 10);
  options.filter = (sn_image_filter)strtol(words, &words, 10);
  sn_tensor *x = sn_load_image(test_device(), "image", &options);
  sn_dims shape = sn_shape(x);
  sn_dtype dtype = sn_dtype_of(x);
  if (strstr(name, "/0 0 0 0")) assert_ok(sn_image_shape("image", &shape) | sn_image_dtype("image", &dtype));
  if (sn_check(x) != SN_OK) fail_test("%s: %s", name, sn_last_error());
  assert_shape(expected, shape.at[0], shape.at[1], shape.at[2]);
  assert_true(dtype == sn_dtype_of(expected) && dtype == sn_dtype_of(x));
  static int32_t ours[8192], pillows[8192];
  size_t count = (size_t)sn_element_count(x);
  assert_true(count <= sizeof ours / sizeof *ours);
  assert_ok(sn_read(x, ours, count, SN_I32) | sn_read(expected, pillows, count, SN_I32));
  /* Pillow resizes 16 bits in floating point, where a mean that lies halfway may fall on either side. */
  int slack = dtype == SN_U16 && options.width;
  for (size_t i = 0; i < count; i++)
    if (abs(ours[i] - pillows[i]) > slack)
      fail_test("%s: sample %zu is %d, and Pillow has %d", name, i, ours[i], pillows[i]);
}

static void check_format(const char *format, const char *library, const char *to_damage) {
  sn_dict *reference = open_reference(library);
  int checked = 0;
  for (size_t i = 0; i < sn_dict_count(reference); i++) {
    const char *name = sn_dict_name(reference, i);
    if (strncmp(name, format, strlen(format)) != 0 || strstr(name, "/file")) continue;
    write_case(reference, name, "image");
    check_case(name, strchr(name, '/') + 1, sn_dict_get(reference, name));
    checked++;
  }
  assert_true(checked > 10);
  write_case(reference, to_damage, "image");
  sn_dict_release(reference);
  check_damage("image", load);
}

TEST(png_is_as_in_pillow) { check_format("png", "libspng", "png orientation 6"); }
TEST(jpeg_is_as_in_pillow) { check_format("jpeg", "libjpeg-turbo", "jpeg orientation 6"); }
TEST(webp_is_as_in_pillow) { check_format("webp", "libwebp", "webp orientation 6"); }

/* Pillow itself reads colours at 8 bits. */
TEST(colours_keep_16_bits) {
  require_library("libspng");
  write_deep_png("deep", PNG_RGBA, 1, 2, (uint16_t[]){1, 2, 300, 65535, 0, 0, 65535, 1000});
  assert_values(load_as("deep", 0), 0, 1, 0, 2, 0, 300, 65535, 65535, 1000);
  assert_values(load_as("deep", 3), 0, 1, 64535, 2, 64535, 300, 65535);
  assert_values(sn_load_image(test_device(), "deep", &(sn_image_options){.dtype = SN_U8}), 0, 0, 0, 0, 0, 1, 255, 255,
                3);
  write_png("plain", PNG_GREY, 1, 2, (uint8_t[]){1, 255});
  assert_values(sn_load_image(test_device(), "plain", &(sn_image_options){.dtype = SN_U16}), 0, 257, 65535);
  assert_error(sn_check(sn_load_image(test_device(), "plain", &(sn_image_options){.dtype = SN_F32})), SN_ERROR_DTYPE,
               "must be u8 or u16");
}

TEST(refuses_a_jpeg_that_has_lost_pixels) {
  sn_dict *reference = open_reference("libjpeg-turbo");
  write_case(reference, "jpeg orientation 1", "photo");
  sn_dict_release(reference);
  size_t size;
  char *bytes = read_bytes("photo", &size);
  char *frame = memmem(bytes, size, "\xff\xc0", 2);
  static const struct {
    char high_byte; /* of the height and the width */
    const char *cause;
  } cases[] = {{1, "premature end of data"}, {0x20, "cannot hold 8197 x 8195 pixels"}, {0x60, "more than the limit"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    frame[5] = frame[7] = cases[i].high_byte;
    write_bytes("photo", bytes, size);
    assert_error(load("photo"), SN_ERROR_FILE, cases[i].cause);
  }
  free(bytes);
}

TEST(refuses_what_is_no_whole_image) {
  require_library("libspng");
  write_text("file", "GIF89a and more");
  assert_error(load("file"), SN_ERROR_FILE, "file: it is not a PNG, JPEG or WebP");
  write_png("file", PNG_GREY, 1, 1, (uint8_t[]){1});
  assert_error(sn_check(load_as("file", 5)), SN_ERROR_ARGUMENT, "channels must be 0 to 4");
  size_t size;
  char *bytes = read_bytes("file", &size);
  bytes[size - 14] ^= 1;
  write_bytes("file", bytes, size);
  assert_error(load("file"), SN_ERROR_FILE, "invalid chunk checksum");
  free(bytes);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(reads_every_kind_of_png),
      scratch_test(resizing_averages_rather_than_samples),
      scratch_test(png_is_as_in_pillow),
      scratch_test(jpeg_is_as_in_pillow),
      scratch_test(webp_is_as_in_pillow),
      scratch_test(colours_keep_16_bits),
      scratch_test(refuses_a_jpeg_that_has_lost_pixels),
      scratch_test(refuses_what_is_no_whole_image),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
