/* A file's first bytes, not its name, say which container it has. Only the usual ones reach libsndfile, whose readers
 * of some rare ones print. It takes a WAV, AIFF or Ogg file that is cut off for a shorter one, so their framing is
 * checked here. */
#include "io/audio/audio.h"

#include <inttypes.h>
#include <string.h>

enum { SIGNATURE = 12, MOST_CHUNKS = 1 << 12 };

static uint64_t little_endian(const uint8_t *bytes, int count) {
  uint64_t value = 0;
  while (count--) value = value << 8 | bytes[count];
  return value;
}

static uint64_t big_endian(const uint8_t *bytes, int count, int bits) {
  uint64_t value = 0;
  for (int i = 0; i < count; i++) value = value << bits | bytes[i];
  return value;
}

static bool begins(const uint8_t *bytes, const char *text) { return memcmp(bytes, text, strlen(text)) == 0; }

/* A program that writes to a pipe cannot go back to fill in the size. These are what ffmpeg, arecord and SoX leave. */
static bool stands_for_unknown(uint64_t size) {
  return size == UINT32_MAX || (size > 0x7f000000 - 1024 && size <= 0x7f000008) ||
         (size > 0x7ffff000 - 1024 && size <= 0x80000000);
}

static sn_status check_samples_chunk(uint64_t declared, uint64_t left, bool finished) {
  if (!declared && left && !finished)
    return sn_fail(SN_ERROR_FILE, "unfinished: the header declares no samples, but %" PRIu64 " bytes follow", left);
  if (declared < left && stands_for_unknown(declared) && !finished)
    return sn_fail(SN_ERROR_FILE, "unfinished: it goes on after the %" PRIu64 " bytes that its header has room for",
                   declared);
  if (declared <= left || stands_for_unknown(declared)) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "cut off: the header declares %" PRIu64 " bytes of samples, but there are %" PRIu64,
                 declared, left);
}

/* WAV, RF64 and AIFF. What is wrong before the samples is left to libsndfile, which mends some of it. */
static sn_status check_chunks(audio_file *file, const uint8_t *signature) {
  enum { MPEG_LAYER_3 = 0x55 };
  const bool is_aiff = begins(signature, "FORM");
  const uint64_t end = file->input.size;
  const bool finished =
      file->start + 8 + (is_aiff ? big_endian(signature + 4, 4, 8) : little_endian(signature + 4, 4)) == end ||
      begins(signature, "RF64");
  uint64_t at = file->start + SIGNATURE, long_size = 0;
  for (int count = 0; at + 8 <= end; count++) {
    if (count == MOST_CHUNKS) return sn_fail(SN_ERROR_FILE, "it has more than the limit of %d chunks", MOST_CHUNKS);
    uint8_t head[24] = {0};
    if (input_read(&file->input, at, head, end - at < sizeof head ? end - at : sizeof head) != SN_OK)
      return sn_last_status();
    const uint64_t size = is_aiff ? big_endian(head + 4, 4, 8) : little_endian(head + 4, 4);
    at += 8;
    if (begins(head, is_aiff ? "SSND" : "data"))
      return check_samples_chunk(long_size ? long_size : size, end - at, finished);
    if (begins(signature, "RF64") && begins(head, "ds64")) long_size = little_endian(head + 16, 8);
    if (begins(head, "fmt ") && little_endian(head + 8, 2) == MPEG_LAYER_3) file->decoder = &mp3_decoder;
    at += size + size % 2;
  }
  return at == end || at > end + 1 ? SN_OK : sn_fail(SN_ERROR_FILE, "cut off in the header, at byte %" PRIu64, end);
}

/* Some recorders never mark the last page, so a file may end after any whole one. */
static sn_status check_pages(const audio_file *file) {
  enum { HEADER = 27, FLAGS = 5, FIRST = 2, LAST = 4 };
  const uint64_t end = file->input.size;
  bool under_way = false, ended = false;
  uint64_t at = file->start;
  while (at < end) {
    uint8_t page[HEADER + UINT8_MAX] = {0};
    if (input_read(&file->input, at, page, end - at < sizeof page ? end - at : sizeof page) != SN_OK)
      return sn_last_status();
    if (!begins(page, "OggS"))
      return ended ? SN_OK : sn_fail(SN_ERROR_FILE, "damaged or cut off: there is no Ogg page at byte %" PRIu64, at);
    if (page[FLAGS] & FIRST && under_way)
      return sn_fail(SN_ERROR_FILE, "it holds several Ogg streams in a row: split it at byte %" PRIu64, at);
    under_way = !(page[FLAGS] & FIRST);
    ended = page[FLAGS] & LAST;
    at += HEADER + (uint64_t)page[HEADER - 1];
    for (int i = 0; i < page[HEADER - 1]; i++) at += page[HEADER + i];
  }
  return at == end ? SN_OK : sn_fail(SN_ERROR_FILE, "cut off in an Ogg page, at byte %" PRIu64, end);
}

/* Reads what comes after any ID3 tags, and after the zeros that some taggers leave behind them. */
static sn_status read_signature(audio_file *file, uint8_t *signature) {
  enum { TAG_HEADER = 10, HAS_FOOTER = 16, MOST_STEPS = 1 << 16 };
  for (int steps = 0; steps < MOST_STEPS; steps++) {
    if (file->start + SIGNATURE > file->input.size)
      return sn_fail(SN_ERROR_FILE, "cut off: it has only %" PRIu64 " bytes", file->input.size);
    if (input_read(&file->input, file->start, signature, SIGNATURE) != SN_OK) return sn_last_status();
    if (begins(signature, "ID3"))
      file->start += big_endian(signature + 6, 4, 7) + (signature[5] & HAS_FOOTER ? 2 * TAG_HEADER : TAG_HEADER);
    else if (file->start && !signature[0])
      file->start++;
    else
      break;
  }
  return SN_OK;
}

sn_status audio_check_container(audio_file *file) {
  uint8_t signature[SIGNATURE] = {0};
  if (read_signature(file, signature) != SN_OK) return sn_last_status();
  /* AAC's frames begin with the same eleven bits, and have 0 for the layer. */
  const bool is_mpeg = signature[0] == 0xff && signature[1] >= 0xe0 && signature[1] & 6;
  file->decoder = is_mpeg ? &mp3_decoder : &sndfile_decoder;
  if (is_mpeg || begins(signature, "fLaC")) return SN_OK;
  if (begins(signature, "OggS")) return check_pages(file);
  if (((begins(signature, "RIFF") || begins(signature, "RF64")) && begins(signature + 8, "WAVE")) ||
      (begins(signature, "FORM") && (begins(signature + 8, "AIFF") || begins(signature + 8, "AIFC"))))
    return check_chunks(file, signature);
  return sn_fail(SN_ERROR_FILE, "it is not a WAV, AIFF, FLAC, Ogg or MP3 file");
}

sn_status audio_check_size(int64_t frames, int channels) {
  if (frames <= AUDIO_MAX_SAMPLES / channels) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "%" PRId64 " frames of %d channels are more than the limit of 2^31 samples at once",
                 frames, channels);
}
