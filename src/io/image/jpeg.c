/* JPEG, through libjpeg-turbo's TurboJPEG calls. Its plain calls would exit the process on an error. */
#include "io/image/picture.h"

#include <string.h>

#ifdef SINTER_HAS_TURBOJPEG
#include <turbojpeg.h>

enum { FIRST_FRAME = 0xc0, FIRST_RESTART = 0xd0, START = 0xd8, END = 0xd9, SCAN = 0xda, METADATA = 0xe1, MARK = 0xff };

/* Three of the sixteen codes from FIRST_FRAME on mean something else. */
static bool starts_frame(int marker) {
  return (marker & 0xf0) == FIRST_FRAME && (marker == FIRST_FRAME || marker % 4 != 0);
}

/* The frame's sizes are read here because TurboJPEG's call for them refuses unusual subsampling that it can decode. */
static void note_segment(image_file *file, int marker, byte_span data) {
  if (starts_frame(marker) && !file->stored.channels && data.size >= 6) {
    file->stored = (picture){.height = number_at(data.at + 1, 2, true),
                             .width = number_at(data.at + 3, 2, true),
                             .channels = data.at[5] == 1 ? 1 : 3};
    file->cmyk = data.at[5] == 4;
  }
  if (marker == METADATA && !file->exif.at) file->exif = SPAN_AFTER(data, "Exif\0\0");
  if (marker == METADATA && !file->xmp.at) file->xmp = SPAN_AFTER(data, "http://ns.adobe.com/xap/1.0/\0");
}

/* A segment with a length is skipped whole, since a thumbnail inside it has markers of its own. */
static sn_status survey(image_file *file) {
  const uint8_t *end = file->bytes.at + file->bytes.size;
  bool has_scan = false;
  for (const uint8_t *at = file->bytes.at + 2; (at = memchr(at, MARK, (size_t)(end - at))) && end - at >= 2;) {
    int marker = *++at;
    if (marker == END) return has_scan ? SN_OK : sn_fail(SN_ERROR_FILE, "damaged: the JPEG has no pixel data");
    if (marker < FIRST_FRAME || marker == MARK || (marker >= FIRST_RESTART && marker <= START)) continue;
    ptrdiff_t length = end - at > 2 ? (ptrdiff_t)number_at(at + 1, 2, true) : PTRDIFF_MAX;
    if (length >= end - at) break;
    if (!has_scan && length >= 2) note_segment(file, marker, (byte_span){at + 3, (size_t)length - 2});
    has_scan |= marker == SCAN;
    at += 1 + length;
  }
  return sn_fail(SN_ERROR_FILE, "cut off: the JPEG has no end");
}

/* TurboJPEG fails on every warning. These are what devices write into sound files; the others mean lost pixels. Only
 * the text tells them apart, since an error that follows a warning is still classed as a warning. */
static sn_status judge_failure(const char *reason) {
  static const char *const harmless[] = {"extraneous bytes before marker", "unknown JFIF revision",
                                         "Unknown Adobe color transform", "Invalid SOS parameters for sequential"};
  for (size_t i = 0; i < sizeof harmless / sizeof *harmless; i++)
    if (strstr(reason, harmless[i])) return SN_OK;
  if (strstr(reason, "Insufficient memory") || strstr(reason, "allocation failure"))
    return sn_fail(SN_ERROR_MEMORY, "out of host memory while decoding");
  return sn_fail(SN_ERROR_FILE, "the JPEG is damaged or of a kind that is not supported: %s", reason);
}

/* JPEG stores the inks inverted, so each sample is the share of light that its ink lets through. */
static void inks_to_rgb(picture *p) {
  uint8_t *samples = p->samples;
  for (int64_t i = 0; i < p->height * p->width; i++) {
    uint32_t light = samples[4 * i + 3];
    for (int c = 0; c < 3; c++) samples[3 * i + c] = (uint8_t)scaled_by(samples[4 * i + c], light, false);
  }
  p->channels = 3;
}

static sn_status decode(const image_file *file, picture *out) {
  if (file->cmyk) out->channels = 4;
  if (picture_allocate(out) != SN_OK) return SN_ERROR_MEMORY;
  tjhandle decoder = tjInitDecompress();
  if (!decoder) return sn_fail(SN_ERROR_MEMORY, "out of host memory while decoding");
  int layout = file->cmyk ? TJPF_CMYK : out->channels == 1 ? TJPF_GRAY : TJPF_RGB;
  int failed = tjDecompress2(decoder, file->bytes.at, file->bytes.size, out->samples, (int)out->width, 0,
                             (int)out->height, layout, TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS);
  sn_status status = failed ? judge_failure(tjGetErrorStr2(decoder)) : SN_OK;
  tjDestroy(decoder);
  if (status == SN_OK && file->cmyk) inks_to_rgb(out);
  return status;
}

/* A block of 8 x 8 pixels takes at least a bit; the rest is room for arithmetic coding, which can do better. */
const image_format jpeg_format = {survey, decode, 16 * 8 * 64};

#else

static sn_status survey(image_file *file) {
  (void)file;
  return io_library_missing("reading JPEG", "libjpeg-turbo");
}

const image_format jpeg_format = {.survey = survey};

#endif
