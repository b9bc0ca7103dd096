/* Whisper's log-mel spectrogram. It is computed on the CPU, where the samples come from, and then moved. */
#include "speech/whisper.h"

#include <math.h>

enum { FRAMES_AT_ONCE = 1 << 13 }; /* bounds the working memory */

/* The logarithms [mels, count] of the frames that begin at frame `first` of the padded samples. */
static sn_tensor *log_mels(const whisper *model, sn_tensor *padded, int64_t first, int64_t count) {
  sn_device *cpu = sn_device_of(padded);
  int64_t size = model->transform_size;
  sn_scope *scope = sn_scope_begin();
  sn_stft_options options = {
      .hop = model->hop, .window = sn_hann_window(cpu, size, true, SN_F32), .edges = SN_EDGES_NONE};
  sn_tensor *samples = sn_slice(padded, 0, first * model->hop, (first + count - 1) * model->hop + size, 1);
  sn_tensor *power = sn_sum(sn_square(sn_view_as_real(sn_stft(samples, size, &options))), SN_DIMS(-1), false);
  sn_tensor *filters = sn_mel_filters(cpu, size / 2 + 1, model->mels, (double)model->rate, SN_F32,
                                      &(sn_mel_options){.slaney = true, .equal_area = true});
  sn_tensor *logs =
      sn_scope_return(scope, sn_log10(sn_clamp(sn_matmul(sn_transpose(filters, 0, 1), power), 1e-10, INFINITY)));
  return sn_eval(&logs, 1) == SN_OK ? logs : sn_last_error_tensor();
}

static sn_tensor *spectrogram(const whisper *model, sn_tensor *samples, int64_t rate) {
  sn_device *cpu = sn_device_of(samples);
  if (rate != model->rate) samples = sn_resample(samples, rate, model->rate, NULL);
  int64_t missing = model->frames * model->hop - sn_size(samples, 0), half = model->transform_size / 2;
  if (missing > 0) samples = sn_cat((sn_tensor *[]){samples, sn_zeros(cpu, SN_DIMS(missing), SN_F32)}, 2, 0);
  int64_t frames = sn_size(samples, 0) / model->hop;
  sn_tensor *before = sn_flip(sn_slice(samples, 0, 1, half + 1, 1), SN_DIMS(0));
  sn_tensor *after = sn_flip(sn_slice(samples, 0, -half - 1, -1, 1), SN_DIMS(0));
  sn_tensor *padded = sn_cat((sn_tensor *[]){before, samples, after}, 3, 0);
  sn_tensor *all = sn_state(sn_zeros(cpu, SN_DIMS(model->mels, frames), SN_F32));
  if (sn_eval(&padded, 1) != SN_OK) return sn_last_error_tensor();
  for (int64_t first = 0; first < frames; first += FRAMES_AT_ONCE) {
    int64_t count = frames - first < FRAMES_AT_ONCE ? frames - first : FRAMES_AT_ONCE;
    sn_scope *scope = sn_scope_begin();
    sn_status status =
        sn_assign(all, sn_slice_assign(all, 1, first, first + count, 1, log_mels(model, padded, first, count)));
    sn_scope_end(scope);
    if (status != SN_OK) return sn_last_error_tensor();
  }
  /* Keeps 80 decibels below the loudest, and brings those near to -1 to 1. */
  return sn_div_scalar(sn_add_scalar(sn_maximum(all, sn_sub_scalar(sn_max(all, SN_ALL_AXES, false), 8)), 4), 4);
}

sn_tensor *sn_speech_features(const sn_module *model, sn_tensor *samples, int64_t rate) {
  const whisper *self = whisper_of(model, "speech_features");
  if (!self || sn_check(samples) != SN_OK) return sn_last_error_tensor();
  if (sn_rank(samples) != 1 || !sn_dtype_is_float(sn_dtype_of(samples)))
    return sn_error(SN_ERROR_SHAPE, "speech_features: the samples are %s %s, expected floats [time]",
                    sn_dtype_name(sn_dtype_of(samples)), spell_dims(sn_shape(samples)).text);
  sn_device *cpu = sn_device_open("cpu");
  if (!cpu) return sn_last_error_tensor();
  sn_scope *scope = plain_scope();
  sn_tensor *features = spectrogram(self, sn_cast(sn_to_device(samples, cpu), SN_F32), rate);
  features = sn_scope_return(scope, sn_to_device(features, sn_device_of(self->like)));
  sn_device_close(cpu);
  return features;
}
