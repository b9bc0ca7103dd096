/* Whisper (Radford et al., 2022): an encoder over a window of sound, and a decoder that attends to its result. */
#ifndef SINTER_MODELS_SPEECH_WHISPER_H
#define SINTER_MODELS_SPEECH_WHISPER_H

#include "encoder/block.h"

#include <sinter/models/speech.h>

enum { FRAMES_PER_POSITION = 2 };

typedef struct {
  projection qkv, heard;
  sn_module *attention_norm, *output, *cross_norm, *cross_query, *cross_output, *feed_norm, *up, *down;
} whisper_block;

/* The module's data points to this, which it owns. */
typedef struct {
  encoder_settings encoder, decoder;
  int64_t vocabulary, context, mels;
  int64_t frames;                    /* of a window */
  int64_t rate, transform_size, hop; /* the last two in samples */
  bool tied;
  config generation;

  sn_module *convolutions[2], *sound_positions, *encoder_blocks[MAX_LAYERS], *encoder_norm;
  sn_module *tokens, *positions, *final_norm, *head;
  whisper_block blocks[MAX_LAYERS];
  sn_tensor *like; /* a scalar that follows the module to another dtype or device */
} whisper;

/* NULL, with an error that names `call`, if the module is no speech model. */
whisper *whisper_of(const sn_module *module, const char *call);
/* Sets `heard` [decoder layers] to the keys and values that each of those makes of the features of a window. */
void whisper_listen(const sn_module *module, sn_tensor *features, sn_tensor **heard);
/* The logits for ids [batch, length]. With `caches`, one for each layer, they are those of the last position. */
sn_tensor *whisper_logits(const sn_module *module, sn_tensor *const *heard, sn_tensor *ids, sn_kv_cache *const *caches);

#endif
