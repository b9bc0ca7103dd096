/* The public calls for images. A file's first bytes, not its name, say which format it has. */
#include "io/image/picture.h"
#include "io/input.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_SIGNATURE = 12, MAX_PIXELS = 1 << 28, MAX_FILE = 1 << 30 };

static const image_format *format_of(byte_span bytes) {
  if (bytes.size < LONGEST_SIGNATURE) {
    sn_fail(SN_ERROR_FILE, "cut off: it has only %zu bytes", bytes.size);
    return NULL;
  }
  if (SPAN_AFTER(bytes, "\x89PNG\r\n\x1a\n").at) return &png_format;
  if (SPAN_AFTER(bytes, "\xff\xd8\xff").at) return &jpeg_format;
  if (SPAN_AFTER(bytes, "RIFF").at && memcmp(bytes.at + 8, "WEBP", 4) == 0) return &webp_format;
  sn_fail(SN_ERROR_FILE, "it is not a PNG, JPEG or WebP image");
  return NULL;
}

static sn_status check_size(int64_t height, int64_t width) {
  if (height <= MAX_PIXELS && width <= MAX_PIXELS && height * width <= MAX_PIXELS) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "%" PRId64 " x %" PRId64 " pixels are more than the limit of %d", width, height,
                 MAX_PIXELS);
}

/* Whatever the outcome, close_image must follow. */
static sn_status open_image(image_file *file, const char *path) {
  *file = (image_file){0};
  file->bytes.at = (uint8_t *)input_read_all(path, MAX_FILE, &file->bytes.size);
  const picture *stored = &file->stored;
  if (!file->bytes.at || !(file->format = format_of(file->bytes)) || file->format->survey(file) != SN_OK ||
      check_size(stored->height, stored->width) != SN_OK)
    return sn_last_status();
  int64_t pixels = stored->height * stored->width, densest = file->format->most_pixels_per_byte;
  if (!pixels) return sn_fail(SN_ERROR_FILE, "damaged: it has no height or no width");
  if (!densest || pixels / densest <= (int64_t)file->bytes.size) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "cut off: %zu bytes cannot hold %" PRId64 " x %" PRId64 " pixels", file->bytes.size,
                 stored->width, stored->height);
}

static void close_image(image_file *file) {
  free((void *)file->bytes.at);
  free(file->unpacked);
}

sn_status sn_image_shape(const char *path, sn_dims *shape) {
  if (!path || !shape) return io_null_argument("image_shape", path ? "shape" : "path");
  image_file file;
  sn_status status = open_image(&file, path);
  picture p = status == SN_OK ? file.stored : (picture){0};
  bool turned = lies_on_its_side(image_orientation(&file));
  *shape = SN_DIMS(p.channels, turned ? p.width : p.height, turned ? p.height : p.width);
  close_image(&file);
  return status == SN_OK ? SN_OK : io_blame(path);
}

/* Only PNG has more than 8 bits, and its header always comes first. */
sn_status sn_image_dtype(const char *path, sn_dtype *dtype) {
  enum { PNG_DEPTH_AT = 24 };
  if (!path || !dtype) return io_null_argument("image_dtype", path ? "dtype" : "path");
  uint8_t start[PNG_DEPTH_AT + 1] = {0};
  input_file file;
  sn_status status = input_open(&file, path);
  byte_span bytes = {start, file.size < sizeof start ? file.size : sizeof start};
  const image_format *format = NULL;
  if (status == SN_OK && input_read(&file, 0, start, bytes.size) == SN_OK) format = format_of(bytes);
  input_close(&file);
  *dtype = format == &png_format && start[PNG_DEPTH_AT] == 16 ? SN_U16 : SN_U8;
  return format ? SN_OK : io_blame(path);
}

static void make_opaque(picture *p) {
  for (int64_t i = 1; has_alpha(p->channels) && i <= p->height * p->width; i++)
    set_sample(p->samples, p->deep, i * p->channels - 1, brightest(p->deep));
}

static sn_status decode(const image_file *file, const sn_image_options *options, picture *out) {
  *out = file->stored;
  int channels = options->channels ? options->channels : out->channels;
  bool deep = options->dtype ? options->dtype == SN_U16 : out->deep;
  sn_status status = file->format->decode(file, out);
  if (status == SN_OK && options->ignore_alpha) make_opaque(out);
  if (status == SN_OK) status = picture_arrange(out, image_orientation(file), channels, deep);
  int64_t height = options->height ? options->height : out->height;
  int64_t width = options->width ? options->width : out->width;
  if (status == SN_OK) status = check_size(height, width);
  return status == SN_OK ? picture_resize(out, height, width, options->filter) : status;
}

static sn_status check_options(const sn_image_options *options) {
  if (options->channels < 0 || options->channels > 4)
    return sn_fail(SN_ERROR_ARGUMENT, "load_image: channels must be 0 to 4, not %d", options->channels);
  if (options->height < 0 || options->width < 0)
    return sn_fail(SN_ERROR_ARGUMENT, "load_image: the size %" PRId64 " x %" PRId64 " is negative", options->width,
                   options->height);
  if (options->filter != SN_IMAGE_BILINEAR && options->filter != SN_IMAGE_BICUBIC)
    return sn_fail(SN_ERROR_ARGUMENT, "load_image: %d is not a filter", (int)options->filter);
  if (options->dtype && options->dtype != SN_U8 && options->dtype != SN_U16)
    return sn_fail(SN_ERROR_DTYPE, "load_image: dtype must be u8 or u16, not %s", sn_dtype_name(options->dtype));
  return io_check_reserved("load_image", options->reserved, sizeof options->reserved);
}

sn_tensor *sn_load_image(sn_device *device, const char *path, const sn_image_options *options) {
  sn_image_options chosen = options ? *options : (sn_image_options){0};
  if (io_check_load("load_image", device, path) != SN_OK || check_options(&chosen) != SN_OK)
    return io_tensor_result(NULL, NULL);
  image_file file;
  picture p = {0};
  sn_status status = open_image(&file, path);
  if (status == SN_OK) status = decode(&file, &chosen, &p);
  close_image(&file);
  if (status == SN_OK)
    return io_tensor_result(
        io_tensor_from_buffer(device, p.samples, SN_DIMS(p.channels, p.height, p.width), p.deep ? SN_U16 : SN_U8),
        path);
  free(p.samples);
  return io_tensor_result(NULL, path);
}
