#include "wire.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

sn_status wire_open(wire_file *file, const char *path) {
  file->window_start = file->window_size = 0;
  /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
  file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat about;
  if (file->descriptor < 0 || fstat(file->descriptor, &about) != 0)
    return file->status = sn_fail(SN_ERROR_FILE, "%s", strerror(errno));
  file->stamp = stamp_of(&about);
  return file->status = S_ISREG(about.st_mode) ? SN_OK : sn_fail(SN_ERROR_FILE, "it is not a regular file");
}

void wire_close(wire_file *file) {
  if (file->descriptor >= 0) close(file->descriptor);
  file->descriptor = -1;
}

static bool changed(wire_file *file) {
  file->status = sn_fail(SN_ERROR_FILE, "the file changed while it was being read");
  return false;
}

sn_status wire_check_unchanged(wire_file *file) {
  if (file->status == SN_OK && !same_stamp(file->stamp, stamp_of_open(file->descriptor))) changed(file);
  return file->status;
}

bool wire_damaged(wire_file *file, uint64_t at, const char *why) {
  if (file->status == SN_OK)
    file->status =
        sn_fail(SN_ERROR_FILE, "not a .pt2 file or an ONNX model, or a damaged one: %s (at byte %" PRIu64 ")", why, at);
  return false;
}

static bool read_exactly(wire_file *file, wire_span bytes, uint8_t *out) {
  while (bytes.at < bytes.end) {
    uint64_t left = bytes.end - bytes.at;
    ssize_t got = pread(file->descriptor, out, left < 1U << 30 ? left : 1U << 30, (off_t)bytes.at);
    if (got == 0) return changed(file);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) {
      file->status = sn_fail(SN_ERROR_FILE, "%s", strerror(errno));
      return false;
    }
    out += got;
    bytes.at += (uint64_t)got;
  }
  return true;
}

/* The address of `size` bytes of the file, which fit in the window, or NULL. */
static const uint8_t *peek(wire_file *file, uint64_t at, uint64_t size) {
  if (file->status != SN_OK) return NULL;
  if (at < file->window_start || at + size > file->window_start + file->window_size) {
    uint64_t left = file->stamp.size - at;
    file->window_start = at;
    file->window_size = left < sizeof file->window ? left : sizeof file->window;
    if (!read_exactly(file, (wire_span){at, at + file->window_size}, file->window)) return NULL;
  }
  return file->window + (at - file->window_start);
}

bool wire_copy(wire_file *file, wire_span bytes, void *out) {
  uint64_t size = bytes.end - bytes.at;
  if (size > sizeof file->window) return file->status == SN_OK && read_exactly(file, bytes, out);
  const uint8_t *from = peek(file, bytes.at, size);
  if (from) memcpy(out, from, size);
  return from != NULL;
}

static bool take_number(wire_file *file, wire_span *span, wire_type type, uint64_t *value) {
  uint64_t most = type == WIRE_VARINT ? 10 : type == WIRE_FIXED64 ? 8 : 4;
  uint64_t size = span->end - span->at < most ? span->end - span->at : most;
  const uint8_t *bytes = peek(file, span->at, size);
  if (!bytes) return false;
  *value = 0;
  for (uint64_t i = 0; i < size; i++) {
    *value |= type == WIRE_VARINT ? (uint64_t)(bytes[i] & 127) << 7 * i : (uint64_t)bytes[i] << 8 * i;
    if (type == WIRE_VARINT ? bytes[i] < 128 : i + 1 == most) {
      span->at += i + 1;
      return true;
    }
  }
  return wire_damaged(file, span->at, size < most ? "a number is cut off" : "a number is too long");
}

bool wire_next_number(wire_file *file, wire_span *numbers, wire_type type, uint64_t *value) {
  return numbers->at < numbers->end && take_number(file, numbers, type, value);
}

bool wire_next_field(wire_file *file, wire_span *message, wire_field *field) {
  uint64_t start = message->at, tag, length;
  if (!wire_next_number(file, message, WIRE_VARINT, &tag)) return false;
  uint64_t type = tag & 7;
  if (tag < 8 || (type > WIRE_BYTES && type != WIRE_FIXED32))
    return wire_damaged(file, start, "a field has no valid tag");
  *field = (wire_field){.number = tag >> 3, .type = (wire_type)type, .bytes.at = message->at};
  if (type != WIRE_BYTES) {
    if (!take_number(file, message, field->type, &field->value)) return false;
  } else {
    if (!take_number(file, message, WIRE_VARINT, &length)) return false;
    if (length > message->end - message->at) return wire_damaged(file, start, "a field is cut off");
    field->bytes.at = message->at;
    message->at += length;
  }
  field->bytes.end = message->at;
  return true;
}
