/* stb decodes what it is given without complaint, so the checks for a whole file and a sane size are made here. */
#include "io/input.h"
#include "io/stb.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#ifdef SINTER_HAS_ZLIB
#include <zlib.h>
#endif

#define PNG_SIGNATURE "\x89PNG\r\n\x1a\n"
#define JPEG_SIGNATURE "\xff\xd8\xff"
enum { SIGNATURE_SIZE = 8, MAX_PIXELS = 1 << 28, MAX_FILE = 1 << 30 };
/* The best that either format can do: deflate shrinks 1032 times, and a PNG pixel takes at least a bit. */
enum { MAX_PIXELS_PER_BYTE = 8 * 1032 };

static uint32_t big_endian(const uint8_t *bytes, int count) {
  uint32_t value = 0;
  while (count--) value = value << 8 | *bytes++;
  return value;
}

/* A chunk is a length, a type, the data and a checksum of type and data. */
static sn_status check_png(const uint8_t *bytes, size_t size) {
  for (size_t at = SIGNATURE_SIZE; size - at >= 12;) {
    size_t length = big_endian(bytes + at, 4);
    if (length > size - at - 12) break;
#ifdef SINTER_HAS_ZLIB
    bool essential = !(bytes[at + 4] & 0x20);
    if (essential && crc32_z(0, bytes + at + 4, length + 4) != big_endian(bytes + at + 8 + length, 4))
      return sn_fail(SN_ERROR_FILE, "damaged: the PNG chunk at byte %zu fails its checksum", at);
#endif
    if (memcmp(bytes + at + 4, "IEND", 4) == 0) return SN_OK;
    at += length + 12;
  }
  return sn_fail(SN_ERROR_FILE, "cut off: the PNG has no end");
}

/* A table is a byte that names it, 16 counts of codes by length, and a value for each code. stb 2.27 believes the
 * counts, and writes past its arrays if they add up to more than 256. */
static bool has_sound_huffman_tables(const uint8_t *at, const uint8_t *end) {
  while (end - at >= 17) {
    ptrdiff_t codes = 0;
    for (int length = 1; length <= 16; length++) codes += at[length];
    if (codes > 256 || codes > end - at - 17) return false;
    at += 17 + codes;
  }
  return at == end;
}

/* Markers begin with 0xff. Those with a length are skipped whole, since a thumbnail inside has an end of its own. */
static sn_status check_jpeg(const uint8_t *bytes, size_t size) {
  bool has_scan = false;
  for (size_t at = 2; at + 1 < size; at++) {
    if (bytes[at] != 0xff) continue;
    uint8_t marker = bytes[at + 1];
    if (marker == 0xd9) return has_scan ? SN_OK : sn_fail(SN_ERROR_FILE, "damaged: the JPEG has no pixel data");
    has_scan |= marker == 0xda;
    bool has_length = marker >= 0xc0 && marker != 0xff && (marker < 0xd0 || marker > 0xd8);
    if (!has_length) continue;
    size_t end = at + 3 < size ? at + 2 + big_endian(bytes + at + 2, 2) : SIZE_MAX;
    if (end > size) break;
    if (marker == 0xc4 && !has_sound_huffman_tables(bytes + at + 4, bytes + end))
      return sn_fail(SN_ERROR_FILE, "damaged: the JPEG has a bad Huffman table at byte %zu", at);
    at = end - 1;
  }
  return sn_fail(SN_ERROR_FILE, "cut off: the JPEG has no end");
}

static sn_status check_size(int64_t height, int64_t width) {
  if (height <= MAX_PIXELS && width <= MAX_PIXELS && height * width <= MAX_PIXELS) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "%" PRId64 " x %" PRId64 " pixels are more than the limit of %d", width, height,
                 MAX_PIXELS);
}

static sn_status measure(const uint8_t *bytes, size_t size, picture *out) {
  if (size < SIGNATURE_SIZE) return sn_fail(SN_ERROR_FILE, "cut off: it has only %zu bytes", size);
  bool is_png = memcmp(bytes, PNG_SIGNATURE, SIGNATURE_SIZE) == 0;
  if (!is_png && memcmp(bytes, JPEG_SIGNATURE, 3) != 0)
    return sn_fail(SN_ERROR_FILE, "it is neither a PNG nor a JPEG image");
  if ((is_png ? check_png : check_jpeg)(bytes, size) != SN_OK || picture_measure(bytes, (int)size, out) != SN_OK ||
      check_size(out->height, out->width) != SN_OK)
    return sn_last_status();
  if ((size_t)out->height * out->width / MAX_PIXELS_PER_BYTE <= size) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "cut off: %zu bytes cannot hold %d x %d pixels", size, out->width, out->height);
}

sn_status sn_image_shape(const char *path, sn_dims *shape) {
  if (!path || !shape) return io_null_argument("image_shape", path ? "shape" : "path");
  size_t size;
  picture image = {0};
  uint8_t *bytes = (uint8_t *)input_read_all(path, MAX_FILE, &size);
  bool ok = bytes && measure(bytes, size, &image) == SN_OK;
  free(bytes);
  *shape = SN_DIMS(image.channels, image.height, image.width);
  return ok ? SN_OK : io_blame(path);
}

static sn_status decode(const char *path, const sn_image_options *options, picture *image) {
  size_t size;
  uint8_t *bytes = (uint8_t *)input_read_all(path, MAX_FILE, &size);
  if (!bytes) return sn_last_status();
  sn_status status = measure(bytes, size, image);
  if (status == SN_OK)
    status = picture_decode(bytes, (int)size, options->channels ? options->channels : image->channels, image);
  free(bytes);
  int64_t height = options->height ? options->height : image->height;
  int64_t width = options->width ? options->width : image->width;
  if (status != SN_OK || (height == image->height && width == image->width)) return status;
  return check_size(height, width) == SN_OK ? picture_resize(image, (int)height, (int)width, options->filter)
                                            : SN_ERROR_FILE;
}

static sn_tensor *planes_of(sn_device *device, const picture *image) {
  size_t area = (size_t)image->height * image->width;
  uint8_t *planes = io_allocate(area, image->channels);
  if (!planes) return NULL;
  for (int channel = 0; channel < image->channels; channel++)
    for (size_t i = 0; i < area; i++) planes[channel * area + i] = image->pixels[i * image->channels + channel];
  return io_tensor_from_buffer(device, planes, SN_DIMS(image->channels, image->height, image->width), SN_U8);
}

static sn_status check_options(const sn_image_options *options) {
  if (options->channels < 0 || options->channels > 4)
    return sn_fail(SN_ERROR_ARGUMENT, "load_image: channels must be 0 to 4, not %d", options->channels);
  if (options->height < 0 || options->width < 0)
    return sn_fail(SN_ERROR_ARGUMENT, "load_image: the size %" PRId64 " x %" PRId64 " is negative", options->width,
                   options->height);
  if (options->filter != SN_IMAGE_BILINEAR && options->filter != SN_IMAGE_BICUBIC)
    return sn_fail(SN_ERROR_ARGUMENT, "load_image: %d is not a filter", (int)options->filter);
  return io_check_reserved("load_image", options->reserved, sizeof options->reserved);
}

sn_tensor *sn_load_image(sn_device *device, const char *path, const sn_image_options *options) {
  sn_image_options chosen = options ? *options : (sn_image_options){0};
  if (io_check_load("load_image", device, path) != SN_OK || check_options(&chosen) != SN_OK)
    return io_tensor_result(NULL, NULL);
  picture image = {0};
  sn_tensor *x = decode(path, &chosen, &image) == SN_OK && image.pixels ? planes_of(device, &image) : NULL;
  free(image.pixels);
  return io_tensor_result(x, path);
}
