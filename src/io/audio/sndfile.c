/* libsndfile, for all that is read but MP3, and for saving. It reaches files through our own input and output. */
#include "io/audio/audio.h"

#ifdef SINTER_HAS_SNDFILE
#include "io/output.h"
#include "text/symbols.h"

#include <inttypes.h>
#include <pthread.h>
#include <sndfile.h>

#ifdef __APPLE__
#define LIBRARY_NAME "libsndfile.1.dylib"
#else
#define LIBRARY_NAME "libsndfile.so.1"
#endif

#define FUNCTIONS(X) X(open_virtual) X(close) X(seek) X(readf_float) X(writef_float) X(command) X(error) X(strerror)

static struct {
#define X(name) __typeof__(sf_##name) *(name);
  FUNCTIONS(X)
#undef X
  bool usable;
} sf;

static void open_library(void) {
  void *library = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_LOCAL);
  sf.usable = library != NULL;
#define X(name) sf.usable = sf.usable && find_function(library, "sf_" #name, (void *)&sf.name);
  FUNCTIONS(X)
#undef X
}

static sn_status need_library(void) {
  static pthread_once_t opening = PTHREAD_ONCE_INIT;
  pthread_once(&opening, open_library);
  return sf.usable ? SN_OK : sn_fail(SN_ERROR_UNSUPPORTED, "audio is off: " LIBRARY_NAME " is not installed");
}

/* The place that a seek leads to, or -1. */
static int64_t sought(int64_t offset, int whence, int64_t position, int64_t size) {
  int64_t place;
  const bool overflows = __builtin_add_overflow(whence == SEEK_CUR   ? position
                                                : whence == SEEK_END ? size
                                                                     : 0,
                                                offset, &place);
  return overflows || place < 0 ? -1 : place;
}

static sf_count_t input_size(void *context) {
  const audio_file *file = context;
  return (sf_count_t)(file->input.size - file->start);
}

static sf_count_t input_place(void *context) { return ((const audio_file *)context)->position; }

static sf_count_t input_move(sf_count_t offset, int whence, void *context) {
  audio_file *file = context;
  const int64_t place = sought(offset, whence, file->position, input_size(file));
  if (place >= 0) file->position = place;
  return place;
}

static sf_count_t input_take(void *out, sf_count_t count, void *context) {
  audio_file *file = context;
  if (count > input_size(file) - file->position) count = input_size(file) - file->position;
  if (count <= 0 || file->trouble != SN_OK) return 0;
  file->trouble = input_read(&file->input, file->start + (uint64_t)file->position, out, (uint64_t)count);
  file->position += count;
  return file->trouble == SN_OK ? count : 0;
}

static sn_status report(const audio_file *file) {
  if (file->trouble != SN_OK) return file->trouble;
  if (file->handle && !sf.error(file->handle)) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "damaged, or in a form that libsndfile cannot read: %s", sf.strerror(file->handle));
}

static sn_status read_samples(audio_file *file, float *out, int64_t frames, int64_t *got) {
  *got = sf.readf_float(file->handle, out, frames);
  return report(file);
}

static void close_file(audio_file *file) { sf.close(file->handle); }

static sn_status open_header(audio_file *file) {
  SF_VIRTUAL_IO io = {.get_filelen = input_size, .seek = input_move, .read = input_take, .tell = input_place};
  SF_INFO info = {0};
  file->position = 0;
  file->handle = sf.open_virtual(&io, SFM_READ, &info, file);
  file->rate = info.samplerate;
  file->channels = info.channels;
  file->frames = info.frames;
  return report(file);
}

/* A FLAC file that was written to a pipe does not say how long it is. */
static sn_status count_frames(audio_file *file) {
  enum { SAMPLES = 4096 }; /* more than the most channels */
  float samples[SAMPLES];
  int64_t frames = 0;
  for (int64_t got = 1; got > 0; frames += got)
    if (audio_check_size(frames, file->channels) != SN_OK ||
        read_samples(file, samples, SAMPLES / file->channels, &got) != SN_OK)
      return sn_last_status();
  close_file(file);
  sn_status status = open_header(file);
  file->frames = frames;
  return status;
}

static sn_status open_file(audio_file *file) {
  if (need_library() != SN_OK || open_header(file) != SN_OK) return sn_last_status();
  return file->frames == SF_COUNT_MAX ? count_frames(file) : SN_OK;
}

static sn_status seek_frame(audio_file *file, int64_t frame) {
  if (sf.seek(file->handle, frame, SEEK_SET) == frame || file->trouble != SN_OK) return file->trouble;
  return sn_fail(SN_ERROR_FILE, "cannot go to frame %" PRId64 ": %s", frame, sf.strerror(file->handle));
}

const audio_decoder sndfile_decoder = {open_file, seek_frame, read_samples, close_file};

typedef struct {
  output_file file;
  int64_t size;
  sn_status status;
} audio_output;

static sf_count_t output_size(void *context) { return ((const audio_output *)context)->size; }
static sf_count_t output_place(void *context) { return (sf_count_t)((const audio_output *)context)->file.position; }

static sf_count_t output_move(sf_count_t offset, int whence, void *context) {
  audio_output *out = context;
  const int64_t place = sought(offset, whence, output_place(out), out->size);
  if (place >= 0) out->file.position = (uint64_t)place;
  return place;
}

static sf_count_t output_put(const void *bytes, sf_count_t count, void *context) {
  audio_output *out = context;
  if (out->status == SN_OK) out->status = output_write(&out->file, bytes, (size_t)count);
  if (output_place(out) > out->size) out->size = output_place(out);
  return out->status == SN_OK ? count : 0;
}

static void encode(audio_output *out, SF_INFO info, const float *samples, int64_t frames) {
  SF_VIRTUAL_IO io = {.get_filelen = output_size, .seek = output_move, .write = output_put, .tell = output_place};
  SNDFILE *handle = sf.open_virtual(&io, SFM_WRITE, &info, out);
  if (handle) {
    sf.command(handle, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE); /* it would hold the time of day */
    sf.command(handle, SFC_SET_CLIPPING, NULL, SF_TRUE);        /* scales by a power of two, as reading does */
    if (!frames) sf.command(handle, SFC_UPDATE_HEADER_NOW, NULL, 0);
  }
  if ((!handle || sf.error(handle) || sf.writef_float(handle, samples, frames) != frames) && out->status == SN_OK)
    out->status = sn_fail(SN_ERROR_FILE, "libsndfile cannot write it: %s", sf.strerror(handle));
  if (handle && sf.close(handle) && out->status == SN_OK)
    out->status = sn_fail(SN_ERROR_FILE, "libsndfile cannot finish it");
}

sn_status sndfile_save(const char *path, audio_format format, const float *samples, int64_t frames, int channels,
                       int rate) {
  if (need_library() != SN_OK) return io_blame(path);
  const int form = format == AUDIO_FLAC ? SF_FORMAT_FLAC | SF_FORMAT_PCM_24 : SF_FORMAT_WAV | SF_FORMAT_FLOAT;
  audio_output out = {0};
  out.status = output_open(&out.file, path);
  if (out.status == SN_OK)
    encode(&out, (SF_INFO){.samplerate = rate, .channels = channels, .format = form}, samples, frames);
  return output_finish(&out.file, out.status);
}

#else

static sn_status open_file(audio_file *file) {
  (void)file;
  return io_library_missing("audio", "libsndfile");
}

const audio_decoder sndfile_decoder = {.open = open_file};

sn_status sndfile_save(const char *path, audio_format format, const float *samples, int64_t frames, int channels,
                       int rate) {
  (void)format, (void)samples, (void)frames, (void)channels, (void)rate;
  open_file(NULL);
  return io_blame(path);
}

#endif
