/* WebP, through libwebp. */
#include "io/image/picture.h"

#ifdef SINTER_HAS_WEBP
#include <webp/decode.h>

enum { FILE_HEADER = 12, CHUNK_HEADER = 8 };

static sn_status status_of(VP8StatusCode code) {
  if (code == VP8_STATUS_OK) return SN_OK;
  if (code == VP8_STATUS_OUT_OF_MEMORY) return sn_fail(SN_ERROR_MEMORY, "out of host memory while decoding");
  return sn_fail(SN_ERROR_FILE, "the WebP is damaged: %s",
                 code == VP8_STATUS_NOT_ENOUGH_DATA ? "its pixels end too early" : "its data is invalid");
}

/* The file is a RIFF chunk that holds others. Each is a type, a length and the data, padded to an even length. */
static sn_status walk_chunks(image_file *file) {
  const uint8_t *bytes = file->bytes.at;
  uint64_t end = CHUNK_HEADER + (uint64_t)number_at(bytes + 4, 4, false);
  if (end > file->bytes.size) return sn_fail(SN_ERROR_FILE, "cut off: the WebP is shorter than its header declares");
  for (uint64_t at = FILE_HEADER; at + CHUNK_HEADER <= end;) {
    byte_span type = {bytes + at, 4}, data = {bytes + at + CHUNK_HEADER, number_at(bytes + at + 4, 4, false)};
    if (data.size > end - at - CHUNK_HEADER) break;
    if (!file->exif.at && SPAN_AFTER(type, "EXIF").at) file->exif = data;
    if (!file->xmp.at && SPAN_AFTER(type, "XMP ").at) file->xmp = data;
    at += CHUNK_HEADER + data.size + data.size % 2;
  }
  return SN_OK;
}

static sn_status survey(image_file *file) {
  WebPBitstreamFeatures features;
  if (walk_chunks(file) != SN_OK || status_of(WebPGetFeatures(file->bytes.at, file->bytes.size, &features)) != SN_OK)
    return sn_last_status();
  if (features.has_animation) return sn_fail(SN_ERROR_FILE, "the WebP is an animation, not one picture");
  file->stored = (picture){.height = features.height, .width = features.width, .channels = features.has_alpha ? 4 : 3};
  return SN_OK;
}

static sn_status decode(const image_file *file, picture *out) {
  WebPDecoderConfig config;
  if (!WebPInitDecoderConfig(&config))
    return sn_fail(SN_ERROR_UNSUPPORTED, "this libwebp does not fit the one that Sinter was built with");
  if (picture_allocate(out) != SN_OK) return SN_ERROR_MEMORY;
  int stride = (int)out->width * out->channels;
  config.output.colorspace = has_alpha(out->channels) ? MODE_RGBA : MODE_RGB;
  config.output.is_external_memory = 1;
  config.output.u.RGBA = (WebPRGBABuffer){out->samples, stride, (size_t)(stride * out->height)};
  return status_of(WebPDecode(file->bytes.at, file->bytes.size, &config));
}

const image_format webp_format = {survey, decode, 0};

#else

static sn_status survey(image_file *file) {
  (void)file;
  return io_library_missing("reading WebP", "libwebp");
}

const image_format webp_format = {.survey = survey};

#endif
