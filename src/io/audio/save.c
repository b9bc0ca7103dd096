/* The public call that saves audio. */
#include "io/audio/audio.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* A WAV file counts its bytes in 32 bits, and FLAC's limits are those of its streamable subset. */
static const struct {
  const char *name;
  int64_t most_channels, highest_rate, most_samples;
} limits[] = {[AUDIO_WAV] = {"WAV", 1024, 1000000, 1000000000}, [AUDIO_FLAC] = {"FLAC", 8, 655350, AUDIO_MAX_SAMPLES}};

static sn_status check_arguments(const sn_tensor *x, int rate, audio_format format) {
  const sn_dtype dtype = sn_dtype_of(x);
  const int64_t channels = sn_rank(x) == 2 ? sn_size(x, 0) : 1;
  const char *name = limits[format].name;
  if (dtype != SN_F16 && dtype != SN_BF16 && dtype != SN_F32 && dtype != SN_F64)
    return sn_fail(SN_ERROR_DTYPE, "save_audio: x must be floats from -1 to 1, not %s", sn_dtype_name(dtype));
  if (sn_rank(x) < 1 || sn_rank(x) > 2)
    return sn_fail(SN_ERROR_SHAPE, "save_audio: x has rank %d, expected [channels, frames] or [frames]", sn_rank(x));
  if (channels < 1 || channels > limits[format].most_channels)
    return sn_fail(SN_ERROR_SHAPE,
                   "save_audio: %s takes 1 to %" PRId64 " channels, not %" PRId64 "; x is [channels, frames]", name,
                   limits[format].most_channels, channels);
  if (sn_element_count(x) > limits[format].most_samples)
    return sn_fail(SN_ERROR_SHAPE, "save_audio: %s takes up to %" PRId64 " samples, not %" PRId64, name,
                   limits[format].most_samples, sn_element_count(x));
  if (rate < 1 || rate > limits[format].highest_rate)
    return sn_fail(SN_ERROR_ARGUMENT, "save_audio: %s takes a rate of 1 to %" PRId64 ", not %d", name,
                   limits[format].highest_rate, rate);
  return SN_OK;
}

static sn_status read_interleaved(sn_tensor *x, float *samples, size_t count, audio_format format) {
  sn_tensor *by_frame = sn_transpose(x, 0, -1);
  sn_status status = sn_read(by_frame, samples, count, SN_F32);
  sn_release(by_frame);
  for (size_t i = 0; status == SN_OK && format == AUDIO_FLAC && i < count; i++)
    if (!(fabsf(samples[i]) <= 1))
      status = sn_fail(SN_ERROR_ARGUMENT, "save_audio: a sample is %g, and FLAC holds -1 to 1: scale or clamp x",
                       samples[i]);
  return status;
}

sn_status sn_save_audio(const char *path, sn_tensor *x, int rate) {
  if (!path || !x) return io_null_argument("save_audio", path ? "x" : "path");
  if (sn_check(x) != SN_OK) return sn_last_status();
  const audio_format format = io_ends_with(path, ".flac") ? AUDIO_FLAC : AUDIO_WAV;
  if (format == AUDIO_WAV && !io_ends_with(path, ".wav")) {
    sn_fail(SN_ERROR_ARGUMENT, "save_audio: the name must end in .wav or .flac");
    return io_blame(path);
  }
  if (check_arguments(x, rate, format) != SN_OK) return sn_last_status();
  const size_t count = (size_t)sn_element_count(x);
  float *samples = io_allocate(count + 1, sizeof *samples);
  sn_status status = samples ? read_interleaved(x, samples, count, format) : sn_last_status();
  if (status == SN_OK)
    status = sndfile_save(path, format, samples, sn_size(x, -1), sn_rank(x) == 2 ? (int)sn_size(x, 0) : 1, rate);
  free(samples);
  return status;
}
