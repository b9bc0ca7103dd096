/* Cameras store pixels as the sensor saw them, and note which way is up in EXIF. Some editors note it only in XMP.
 * Viewers show a picture whose note is damaged as it is stored, so damage here is no error. */
#include "io/image/picture.h"

#include <string.h>

enum { ORIENTATION_TAG = 0x112, SHORT_TYPE = 3, LONG_TYPE = 4, ENTRY_SIZE = 12, NOT_NOTED = -1 };

byte_span span_after(byte_span span, const char *prefix, size_t length) {
  if (span.size < length || memcmp(span.at, prefix, length) != 0) return (byte_span){0};
  return (byte_span){span.at + length, span.size - length};
}

/* EXIF is a TIFF file: the byte order, 42, and the offset of a directory. That is a count and then entries, each of a
 * tag, a type, a number of values, and four bytes that hold the values if they fit. */
static int64_t exif_orientation(byte_span tiff) {
  for (byte_span rest; (rest = SPAN_AFTER(tiff, "Exif\0\0")).at;) tiff = rest;
  bool big = SPAN_AFTER(tiff, "MM").at != NULL;
  if (tiff.size < 8 || !(big || SPAN_AFTER(tiff, "II").at)) return NOT_NOTED;
  size_t directory = number_at(tiff.at + 4, 4, big);
  if (directory > tiff.size - 2) return NOT_NOTED;
  size_t count = number_at(tiff.at + directory, 2, big), room = (tiff.size - directory - 2) / ENTRY_SIZE;
  for (size_t i = 0; i < count && i < room; i++) {
    const uint8_t *entry = tiff.at + directory + 2 + i * ENTRY_SIZE;
    uint32_t type = number_at(entry + 2, 2, big);
    if (number_at(entry, 2, big) == ORIENTATION_TAG && (type == SHORT_TYPE || type == LONG_TYPE))
      return number_at(entry + 8, type == SHORT_TYPE ? 2 : 4, big);
  }
  return NOT_NOTED;
}

/* It is an attribute, tiff:Orientation="6", or an element, <tiff:Orientation>6</tiff:Orientation>. */
static int64_t xmp_orientation(byte_span xmp) {
  static const char name[] = "tiff:Orientation";
  const uint8_t *found = xmp.size ? memmem(xmp.at, xmp.size, name, strlen(name)) : NULL;
  if (!found) return NOT_NOTED;
  byte_span rest = SPAN_AFTER(((byte_span){found, xmp.size - (size_t)(found - xmp.at)}), name);
  byte_span value = SPAN_AFTER(rest, ">").at ? SPAN_AFTER(rest, ">") : SPAN_AFTER(rest, "=\"");
  return value.size ? value.at[0] - '0' : NOT_NOTED;
}

int image_orientation(const image_file *file) {
  int64_t code = exif_orientation(file->exif);
  if (code == NOT_NOTED) code = xmp_orientation(file->xmp);
  return code >= 1 && code <= 8 ? (int)code : 1;
}
