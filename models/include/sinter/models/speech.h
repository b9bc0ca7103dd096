/* Whisper, in the files that transformers writes: from speech to text.
 *
 * The model is a module of the ordinary layers that starts in evaluation mode. sn_forward_many takes the features of
 * one window, [batch, mels, frames], and the ids [batch, length] so far, to logits [batch, length, vocabulary]. */
#ifndef SINTER_MODELS_SPEECH_H
#define SINTER_MODELS_SPEECH_H

#include <sinter/models/language.h>

typedef struct {
  const char *language; /* a code such as "de"; default: what the model's files say, or else what it hears at first */
  bool translate;       /* writes English, whatever is spoken */
  uint64_t reserved[8];
} sn_transcribe_options;

SN_BEGIN_DECLARATIONS

/* Loads `model` as sn_language_model_load does, and with the same options. NULL on failure. */
sn_module *sn_speech_model_load(sn_device *device, const char *model, const sn_language_model_options *options);

/* The log-mel spectrogram, f32 [mels, frames] on the model's device, of floats [time] with `rate` samples a second.
 * Sound that is shorter than the model's window is padded with silence to fill it. */
sn_tensor *sn_speech_features(const sn_module *model, sn_tensor *samples, int64_t rate);

/* The ids of what is said in such samples, without special tokens, for sn_tokenizer_decode. Decoding is greedy. Sound
 * that is longer than the window is followed by the model's timestamps, as in transformers. The caller frees `*ids`
 * with free(). On failure it is NULL and `*count` is 0. */
sn_status sn_transcribe(sn_module *model, sn_tensor *samples, int64_t rate, const sn_transcribe_options *options,
                        int32_t **ids, size_t *count);

SN_END_DECLARATIONS

#endif
