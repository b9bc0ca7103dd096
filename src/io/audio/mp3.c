/* MP3, by libmpg123. libsndfile decodes it with the same library, but lets that print about a damaged file, and stops
 * at a guessed length if the file does not state one.
 *
 * A scan that skips whatever is no frame gives the true length. Decoding then skips nothing, so it falls short if there
 * is damage between frames, while junk after the last one does no harm. */
#include "io/audio/audio.h"

#ifdef SINTER_HAS_MPG123
#include "text/symbols.h"

#include <inttypes.h>
#include <mpg123.h>
#include <pthread.h>

#ifdef __APPLE__
#define LIBRARY_NAME "libmpg123.0.dylib"
#else
#define LIBRARY_NAME "libmpg123.so.0"
#endif

#define FUNCTIONS(X)                                                                                                   \
  X(init) X(new) X(delete) X(param) X(open_fd) X(getformat) X(getstate) X(length) X(scan) X(seek) X(read) X(strerror)

static struct {
#define X(name) __typeof__(mpg123_##name) *(name);
  FUNCTIONS(X)
#undef X
  bool usable;
} mp3;

static void open_library(void) {
  void *library = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_LOCAL);
  mp3.usable = library != NULL;
#define X(name) mp3.usable = mp3.usable && find_function(library, "mpg123_" #name, (void *)&mp3.name);
  FUNCTIONS(X)
#undef X
  mp3.usable = mp3.usable && mp3.init() == MPG123_OK;
}

static sn_status damaged(const audio_file *file, int code) {
  if (code == MPG123_DONE) return sn_fail(SN_ERROR_FILE, "damaged or cut off: it has no whole MP3 frame");
  return sn_fail(SN_ERROR_FILE, "damaged: %s", mp3.strerror(file->handle));
}

/* With the encoder's delay and padding, which the library stops taking off once it finds a file short. */
static int64_t untrimmed_length(const audio_file *file) {
  mp3.param(file->handle, MPG123_REMOVE_FLAGS, MPG123_GAPLESS, 0);
  const int64_t length = mp3.length(file->handle);
  mp3.param(file->handle, MPG123_ADD_FLAGS, MPG123_GAPLESS, 0);
  return length;
}

static sn_status measure(audio_file *file) {
  long rate = 0, delay = -1;
  int encoding = 0, code = mp3.getformat(file->handle, &rate, &file->channels, &encoding);
  if (code != MPG123_OK) return damaged(file, code);
  if (encoding != MPG123_ENC_FLOAT_32) return sn_fail(SN_ERROR_UNSUPPORTED, "this build of libmpg123 gives no f32");
  file->rate = (int)rate;
  /* The encoder's delay comes with the header that states the length. */
  const bool stated = mp3.getstate(file->handle, MPG123_ENC_DELAY, &delay, NULL) == MPG123_OK && delay >= 0;
  const int64_t declared = stated ? untrimmed_length(file) : 0;
  if ((code = mp3.scan(file->handle)) != MPG123_OK || (file->frames = mp3.length(file->handle)) < 0)
    return damaged(file, code);
  if (untrimmed_length(file) >= declared) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "damaged or cut off: the header declares %" PRId64 " frames, but there are %" PRId64,
                 declared, untrimmed_length(file));
}

static sn_status open_file(audio_file *file) {
  static pthread_once_t opening = PTHREAD_ONCE_INIT;
  pthread_once(&opening, open_library);
  if (!mp3.usable) return sn_fail(SN_ERROR_UNSUPPORTED, "MP3 is off: " LIBRARY_NAME " is not installed");
  if (!(file->handle = mp3.new(NULL, NULL))) return sn_fail(SN_ERROR_MEMORY, "out of memory for the MP3 decoder");
  const long flags = MPG123_QUIET | MPG123_GAPLESS | MPG123_FORCE_FLOAT | MPG123_SKIP_ID3V2;
  if (mp3.param(file->handle, MPG123_FLAGS, flags, 0) || mp3.param(file->handle, MPG123_RESYNC_LIMIT, -1, 0) ||
      mp3.open_fd(file->handle, file->input.descriptor))
    return damaged(file, MPG123_ERR);
  if (measure(file) != SN_OK) return sn_last_status();
  return mp3.param(file->handle, MPG123_ADD_FLAGS, MPG123_NO_RESYNC, 0) ? damaged(file, MPG123_ERR) : SN_OK;
}

static sn_status seek_frame(audio_file *file, int64_t frame) {
  return mp3.seek(file->handle, (off_t)frame, SEEK_SET) == frame ? SN_OK : damaged(file, MPG123_ERR);
}

static sn_status read_samples(audio_file *file, float *out, int64_t frames, int64_t *got) {
  const size_t frame_bytes = (size_t)file->channels * sizeof *out;
  size_t bytes = 0;
  const int code = mp3.read(file->handle, (unsigned char *)out, (size_t)frames * frame_bytes, &bytes);
  *got = (int64_t)(bytes / frame_bytes);
  if (*got == frames || code == MPG123_OK || code == MPG123_DONE) return SN_OK;
  if (code == MPG123_NEW_FORMAT) return sn_fail(SN_ERROR_FILE, "its rate or its number of channels changes on the way");
  return damaged(file, code);
}

static void close_file(audio_file *file) { mp3.delete(file->handle); }

const audio_decoder mp3_decoder = {open_file, seek_frame, read_samples, close_file};

#else

static sn_status open_file(audio_file *file) {
  (void)file;
  return io_library_missing("MP3", "libmpg123");
}

const audio_decoder mp3_decoder = {.open = open_file};

#endif
