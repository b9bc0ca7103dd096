/* The public calls that read audio. */
#include "io/audio/audio.h"

#include <inttypes.h>
#include <stdlib.h>

/* Whatever the outcome, close_audio must follow. */
static sn_status open_audio(audio_file *file, const char *path) {
  *file = (audio_file){0};
  if (input_open(&file->input, path) != SN_OK || audio_check_container(file) != SN_OK) return sn_last_status();
  return file->decoder->open(file);
}

/* A change of the file is the cause of whatever a decoder made of it. */
static sn_status close_audio(audio_file *file, sn_status status) {
  if (file->handle) file->decoder->close(file);
  if (file->decoder && !same_stamp(file->input.stamp, stamp_of_open(file->input.descriptor))) status = input_changed();
  input_close(&file->input);
  return status;
}

sn_status sn_audio_shape(const char *path, sn_dims *shape, int *rate) {
  if (!path) return io_null_argument("audio_shape", "path");
  audio_file file;
  sn_status status = close_audio(&file, open_audio(&file, path));
  if (shape) *shape = status == SN_OK ? SN_DIMS(file.channels, file.frames) : SN_DIMS(0, 0);
  if (rate) *rate = status == SN_OK ? file.rate : 0;
  return status == SN_OK ? SN_OK : io_blame(path);
}

/* A header can claim any length, so the buffer grows only as samples arrive. */
static sn_status read_frames(audio_file *file, int64_t start, int64_t frames, float **samples) {
  enum { FIRST_SAMPLES = 1 << 18 };
  if (start && frames && file->decoder->seek(file, start) != SN_OK) return sn_last_status();
  int64_t done = 0, room = 0;
  do {
    if (done == room) {
      room = room ? 4 * room : FIRST_SAMPLES / file->channels + 1;
      if (room > frames) room = frames;
      const size_t bytes = (size_t)(room * file->channels + 1) * sizeof(float);
      float *grown = realloc(*samples, bytes);
      if (!grown) return io_out_of_memory(bytes);
      *samples = grown;
    }
    int64_t got = 0;
    if (done < room && file->decoder->read(file, *samples + done * file->channels, room - done, &got) != SN_OK)
      return sn_last_status();
    if (done < room && !got)
      return sn_fail(SN_ERROR_FILE, "damaged or cut off: only %" PRId64 " of its %" PRId64 " frames can be read",
                     start + done, file->frames);
    done += got;
  } while (done < frames);
  return SN_OK;
}

static sn_status read_part(audio_file *file, const sn_audio_options *options, int64_t *frames, float **samples) {
  if (options->start > file->frames)
    return sn_fail(SN_ERROR_ARGUMENT, "start is %" PRId64 ", but it has %" PRId64 " frames", options->start,
                   file->frames);
  *frames = file->frames - options->start;
  if (options->frames && options->frames < *frames) *frames = options->frames;
  if (audio_check_size(*frames, file->channels) != SN_OK) return sn_last_status();
  return read_frames(file, options->start, *frames, samples);
}

/* Takes over `interleaved`, which may be NULL. */
static sn_tensor *by_channel(sn_tensor *interleaved, bool mono) {
  if (!interleaved) return NULL;
  sn_tensor *all = sn_transpose(interleaved, 0, 1), *x = mono ? sn_mean(all, SN_DIMS(0), true) : all;
  sn_release(interleaved);
  if (mono) sn_release(all);
  return io_checked(x);
}

static sn_status check_options(const sn_audio_options *options) {
  if (options->start < 0 || options->frames < 0)
    return sn_fail(SN_ERROR_ARGUMENT, "load_audio: start %" PRId64 " and frames %" PRId64 " must not be negative",
                   options->start, options->frames);
  return io_check_reserved("load_audio", options->reserved, sizeof options->reserved);
}

sn_tensor *sn_load_audio(sn_device *device, const char *path, int *rate, const sn_audio_options *options) {
  const sn_audio_options chosen = options ? *options : (sn_audio_options){0};
  if (rate) *rate = 0;
  if (io_check_load("load_audio", device, path) != SN_OK || check_options(&chosen) != SN_OK)
    return io_tensor_result(NULL, NULL);
  audio_file file;
  float *samples = NULL;
  int64_t frames = 0;
  sn_status status = open_audio(&file, path);
  if (status == SN_OK) status = read_part(&file, &chosen, &frames, &samples);
  if (close_audio(&file, status) != SN_OK) {
    free(samples);
    return io_tensor_result(NULL, path);
  }
  sn_tensor *x =
      by_channel(io_tensor_from_buffer(device, samples, SN_DIMS(frames, file.channels), SN_F32), chosen.mono);
  if (x && rate) *rate = file.rate;
  return io_tensor_result(x, path);
}
