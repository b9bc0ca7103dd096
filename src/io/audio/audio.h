/* What the files of this folder share. load.c finds the container, has container.c check it, and reads it with one of
 * two decoders. Both libraries are opened on first use. */
#ifndef SINTER_IO_AUDIO_H
#define SINTER_IO_AUDIO_H

#include "io/input.h"

#define AUDIO_MAX_SAMPLES ((int64_t)1 << 31)

typedef struct audio_file audio_file;

typedef struct {
  /* Sets the rate, the channels, and the number of frames that the file must give. */
  sn_status (*open)(audio_file *file);
  sn_status (*seek)(audio_file *file, int64_t frame);
  /* Up to `frames` interleaved frames. `*got` is 0 at the end. */
  sn_status (*read)(audio_file *file, float *out, int64_t frames, int64_t *got);
  /* Follows `open` if that set `handle`, whatever its outcome. */
  void (*close)(audio_file *file);
} audio_decoder;

struct audio_file {
  input_file input;
  uint64_t start; /* of the container, after any ID3 tags */
  const audio_decoder *decoder;
  int rate, channels;
  int64_t frames;
  /* The decoder's own. */
  void *handle;
  int64_t position;
  sn_status trouble;
};

extern const audio_decoder sndfile_decoder, mp3_decoder;

/* Sets `start` and `decoder`, and refuses a file that is cut off where its decoder would not notice. */
sn_status audio_check_container(audio_file *file);
/* Fails if so many frames are past the limit. */
sn_status audio_check_size(int64_t frames, int channels);

typedef enum { AUDIO_WAV, AUDIO_FLAC } audio_format;
/* Saves interleaved samples. A failure has the path in front. */
sn_status sndfile_save(const char *path, audio_format format, const float *samples, int64_t frames, int channels,
                       int rate);

#endif
