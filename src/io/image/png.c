/* PNG, through libspng. */
#include "io/image/picture.h"

#if defined(SINTER_HAS_SPNG) && defined(SINTER_HAS_ZLIB)
#include <spng.h>
#include <string.h>
#include <zlib.h>

enum { SIGNATURE_SIZE = 8, CHUNK_FRAME = 12, MOST_METADATA = 256 << 20 };

/* Before PNG had a chunk for EXIF, ImageMagick and exiv2 wrote it as text: three lines of heading and then hexadecimal
 * digits. The orientation is near the start, so the rest of a long text is left out. */
static sn_status unpack_exif(image_file *file, byte_span text, bool compressed) {
  enum { ROOM = 1 << 18, HEADING_LINES = 3 };
  static const char digits[] = "0123456789abcdef";
  if (!(file->unpacked = io_allocate(ROOM, 1))) return SN_ERROR_MEMORY;
  uLongf size = ROOM;
  if (compressed && uncompress(file->unpacked, &size, text.at, text.size) == Z_MEM_ERROR) return io_out_of_memory(ROOM);
  if (compressed) text = (byte_span){file->unpacked, size};
  size_t count = 0;
  for (size_t i = 0, lines = 0; i < text.size && i < ROOM; i++) {
    const char *digit = lines >= HEADING_LINES && text.at[i] ? strchr(digits, text.at[i]) : NULL;
    lines += text.at[i] == '\n';
    if (!digit) continue;
    file->unpacked[count / 2] = (uint8_t)(file->unpacked[count / 2] << 4 | (digit - digits));
    count++;
  }
  file->exif = (byte_span){file->unpacked, count / 2};
  return SN_OK;
}

/* A chunk is a length, a type, the data and a checksum. Metadata may follow the pixels, where libspng gets only by
 * decoding them. */
static sn_status walk_chunks(image_file *file) {
  byte_span all = file->bytes, plain = {0}, packed = {0};
  for (size_t at = SIGNATURE_SIZE; all.size - at >= CHUNK_FRAME;) {
    size_t length = number_at(all.at + at, 4, true);
    if (length > all.size - at - CHUNK_FRAME) break;
    byte_span chunk = {all.at + at + 4, length + 4};
    if (SPAN_AFTER(chunk, "IEND").at)
      return file->exif.at || !(plain.at || packed.at) ? SN_OK
                                                       : unpack_exif(file, plain.at ? plain : packed, !plain.at);
    if (!plain.at) plain = SPAN_AFTER(chunk, "tEXtRaw profile type exif\0");
    if (!packed.at) packed = SPAN_AFTER(chunk, "zTXtRaw profile type exif\0\0");
    if (!file->exif.at) file->exif = SPAN_AFTER(chunk, "eXIf");
    if (!file->xmp.at) file->xmp = SPAN_AFTER(chunk, "iTXtXML:com.adobe.xmp\0");
    at += length + CHUNK_FRAME;
  }
  return sn_fail(SN_ERROR_FILE, "cut off: the PNG has no end");
}

/* Frees the decoder. */
static sn_status finish(spng_ctx *decoder, int code) {
  spng_ctx_free(decoder);
  if (!code) return SN_OK;
  if (code == SPNG_EMEM || code == SPNG_EZLIB_INIT)
    return sn_fail(SN_ERROR_MEMORY, "out of host memory while decoding");
  return sn_fail(SN_ERROR_FILE, "the PNG is damaged: %s", spng_strerror(code));
}

typedef struct {
  spng_ctx *decoder;
  struct spng_ihdr header;
  bool has_transparent_colours;
} png_reader;

/* Gives libspng's code. Whatever it is, `finish` must follow. */
static int start(png_reader *png, byte_span bytes) {
  *png = (png_reader){.decoder = spng_ctx_new(0)};
  struct spng_trns transparent;
  int code = png->decoder ? spng_set_png_buffer(png->decoder, bytes.at, bytes.size) : SPNG_EMEM;
  if (!code) code = spng_set_chunk_limits(png->decoder, MOST_METADATA, MOST_METADATA);
  if (!code) code = spng_get_ihdr(png->decoder, &png->header);
  if (!code) code = spng_get_trns(png->decoder, &transparent);
  png->has_transparent_colours = !code;
  return code == SPNG_ECHUNKAVAIL ? 0 : code;
}

static sn_status survey(image_file *file) {
  enum { COLOUR_BIT = 2, ALPHA_BIT = 4 };
  if (walk_chunks(file) != SN_OK) return sn_last_status();
  png_reader png;
  int code = start(&png, file->bytes);
  bool alpha = png.has_transparent_colours || (png.header.color_type & ALPHA_BIT);
  file->stored = (picture){.height = png.header.height,
                           .width = png.header.width,
                           .channels = (png.header.color_type & COLOUR_BIT ? 3 : 1) + alpha,
                           .deep = png.header.bit_depth == 16};
  return finish(png.decoder, code);
}

/* Palettes, packed samples and transparent colours are expanded, which libspng does for every kind only to RGB(A). */
static sn_status decode(const image_file *file, picture *out) {
  png_reader png;
  int code = start(&png, file->bytes), layout = SPNG_FMT_PNG;
  if (png.has_transparent_colours) {
    layout = out->deep ? SPNG_FMT_RGBA16 : SPNG_FMT_RGBA8;
    out->channels = 4;
  } else if (png.header.bit_depth < 8 || png.header.color_type == SPNG_COLOR_TYPE_INDEXED) {
    layout = SPNG_FMT_RGB8;
    out->channels = 3;
  }
  if (!code && picture_allocate(out) != SN_OK) code = SPNG_EMEM;
  size_t size = (size_t)(out->height * out->width * out->channels) << out->deep;
  if (!code) code = spng_decode_image(png.decoder, out->samples, size, layout, SPNG_DECODE_TRNS);
  if (!code) code = spng_decode_chunks(png.decoder); /* which verifies the checksum of the last pixels */
  return finish(png.decoder, code);
}

/* Deflate shrinks at most 1032 times, and a pixel takes at least a bit. */
const image_format png_format = {survey, decode, 8 * 1032};

#else

static sn_status survey(image_file *file) {
  (void)file;
  return io_library_missing("reading PNG", "libspng and zlib");
}

const image_format png_format = {.survey = survey};

#endif
