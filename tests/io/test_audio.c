/* Audio files. The samples in fuzz/corpus are tone() at 8 kHz, as SoX, flac, oggenc, opusenc and LAME wrote it; the
 * variants of them that are made here are those that taggers, pipes and broken downloads leave. */
#include "io/formats.h"

#include <stdlib.h>
#include <string.h>

enum { FRAMES = 1000, RATE = 8000, WAV_HEADER = 44 };

static sn_tensor *tone(void) {
  static double values[2 * FRAMES];
  for (int i = 0; i < FRAMES; i++) {
    values[i] = round(16384 * sin(0.3 * i)) / 32768;
    values[FRAMES + i] = round(8192 * sin(0.7 * i)) / 32768;
  }
  return tensor_of(SN_DIMS(2, FRAMES), SN_F32, values, sizeof values / sizeof *values);
}

static const char *sample(const char *name) {
  char path[64];
  (void)snprintf(path, sizeof path, "fuzz/corpus/%s", name);
  return test_file(path);
}

static sn_tensor *load(const char *path) { return sn_load_audio(test_device(), path, NULL, NULL); }

static sn_status load_silently(const char *path) {
  silence_begin();
  sn_tensor *x = load(path);
  silence_end();
  return sn_check(x);
}

/* A shift by one frame would give an error of 0.11. */
static void check_sample(const char *path, double allowed) {
  int rate = 0, stated_rate = 0;
  sn_dims shape;
  sn_tensor *x = sn_load_audio(test_device(), path, &rate, NULL);
  assert_dtype(x, SN_F32);
  assert_shape(x, 2, FRAMES);
  assert_true(sqrt(item_of(sn_mean(sn_square(sn_sub(x, tone())), SN_ALL_AXES, false))) <= allowed);
  assert_ok(sn_audio_shape(path, &shape, &stated_rate));
  assert_true(shape.count == 2 && shape.at[0] == 2 && shape.at[1] == FRAMES && rate == RATE && stated_rate == RATE);
  sn_tensor *part =
      sn_load_audio(test_device(), path, NULL, &(sn_audio_options){.start = 601, .frames = 300, .mono = true});
  assert_close(part, sn_mean(sn_slice(x, 1, 601, 901, 1), SN_DIMS(0), true), 1e-5);
}

/* Writes "variant": the sample between two other runs of bytes. */
static void wrap(const char *name, const void *before, size_t before_size, const void *after, size_t after_size) {
  size_t size;
  char *bytes = read_bytes(sample(name), &size), *all = malloc(before_size + size + after_size);
  assert_non_null(all);
  memcpy(all, before, before_size);
  memcpy(all + before_size, bytes, size);
  memcpy(all + before_size + size, after, after_size);
  write_bytes("variant", all, before_size + size + after_size);
  free(all);
  free(bytes);
}

/* Writes "variant": the sample with `count` bytes from `at` on set to `value`, and without its last `cut`. */
static void change(const char *name, size_t at, size_t count, int value, size_t cut) {
  size_t size;
  char *bytes = read_bytes(sample(name), &size);
  memset(bytes + at, value, count);
  write_bytes("variant", bytes, size - cut);
  free(bytes);
}

static void check_plain_and_tagged(const char *name, double allowed) {
  static const char padded_id3v2[40] = "ID3\3\0\0\0\0\0\24", id3v1[128] = "TAG";
  check_sample(sample(name), allowed);
  wrap(name, padded_id3v2, sizeof padded_id3v2, id3v1, strstr(name, "unknown") ? 0 : sizeof id3v1);
  check_sample("variant", allowed);
}

TEST(every_format_gives_the_tone) {
  require_library("libsndfile");
  static const char *const exact[] = {"audio/good-wav",
                                      "audio/good-rf64",
                                      "audio/good-aiff",
                                      "audio/good-flac",
                                      "audio/good-flac-of-unknown-length",
                                      NULL};
  for (const char *const *name = exact; *name; name++) check_plain_and_tagged(*name, 0);
  check_plain_and_tagged("audio/good-vorbis", 0.02);
  check_plain_and_tagged("audio/good-opus", 0.02);
  change("audio/good-wav", WAV_HEADER - 4, 4, 0xff, 0);
  check_sample("variant", 0);
}

TEST(a_part_may_reach_the_end_and_no_further) {
  require_library("libsndfile");
  const char *path = sample("audio/good-flac");
  sn_device *device = test_device();
  assert_shape(sn_load_audio(device, path, NULL, &(sn_audio_options){.start = 990, .frames = INT64_MAX}), 2, 10);
  assert_shape(sn_load_audio(device, path, NULL, &(sn_audio_options){.start = FRAMES}), 2, 0);
  int rate = 1;
  assert_error(sn_check(sn_load_audio(device, path, &rate, &(sn_audio_options){.start = FRAMES + 1})),
               SN_ERROR_ARGUMENT, "start is 1001, but it has 1000 frames");
  assert_int_equal(rate, 0);
  assert_error(sn_check(sn_load_audio(device, path, NULL, &(sn_audio_options){.frames = -1})), SN_ERROR_ARGUMENT,
               "negative");
  assert_error(sn_check(load(NULL)), SN_ERROR_ARGUMENT, "path");
}

TEST(saved_audio_loads_as_it_was) {
  require_library("libsndfile");
  sn_tensor *loud = sn_mul_scalar(tone(), 3.3), *long_tone = sn_tile(tone(), SN_DIMS(150));
  assert_ok(sn_save_audio("a.wav", loud, RATE));
  assert_close(load("a.wav"), loud, 0);
  assert_ok(sn_save_audio("a.flac", long_tone, RATE)); /* more than the reader's first buffer holds */
  assert_close(load("a.flac"), long_tone, 0);
  assert_ok(sn_save_audio("a.flac", vector_of(SN_F16, -1, 1, 0.5), 44100));
  assert_error(sn_save_audio("a.flac", loud, RATE), SN_ERROR_ARGUMENT, "FLAC holds -1 to 1");
  assert_error(sn_save_audio("a.flac", floats(NAN), RATE), SN_ERROR_ARGUMENT, "FLAC holds -1 to 1");
  assert_error(sn_save_audio("a.flac", sn_transpose(tone(), 0, 1), RATE), SN_ERROR_SHAPE, "channels, not 1000");
  assert_error(sn_save_audio("a.flac", integers(1), RATE), SN_ERROR_DTYPE, "i64");
  assert_error(sn_save_audio("a.flac", tone(), 0), SN_ERROR_ARGUMENT, "rate");
  assert_error(sn_save_audio("a.mp3", tone(), RATE), SN_ERROR_ARGUMENT, "a.mp3: save_audio: the name must end in");
  assert_error(sn_save_audio("absent/a.wav", tone(), RATE), SN_ERROR_FILE, "absent/a.wav: ");
  assert_values(load("a.flac"), 0, -1, 1 - 0x1p-23, 0.5);
  for (int flac = 0; flac < 2; flac++) {
    assert_ok(sn_save_audio(flac ? "a.flac" : "a.wav", sn_slice(tone(), 1, 0, 0, 1), RATE));
    assert_shape(load(flac ? "a.flac" : "a.wav"), 2, 0);
  }
  assert_int_equal(count_files("."), 2);
}

TEST(every_cut_is_refused_and_nothing_prints) {
  require_library("libsndfile");
  for (int flac = 0; flac < 2; flac++) {
    assert_ok(sn_save_audio(flac ? "a.flac" : "a.wav", sn_slice(tone(), 1, 0, 20, 1), RATE));
    check_damage(flac ? "a.flac" : "a.wav", load_silently);
  }
}

TEST(damage_is_named) {
  require_library("libsndfile");
  static const struct {
    const char *name, *cause;
    size_t at, count;
    int value;
    size_t cut;
  } variants[] = {{"audio/good-aiff", "cut off: the header declares 4008 bytes", .cut = 1},
                  {"audio/good-rf64", "cut off: the header declares 4000 bytes", .cut = 1},
                  {"audio/good-vorbis", "cut off in an Ogg page", .cut = 1},
                  {"audio/good-opus", "damaged", 2000, 10, 0x55, 0},
                  {"audio/good-flac", "damaged", 700, 10, 0x55, 0},
                  {"audio/good-flac", "more than the limit of 2^31 samples", 22, 4, 0xff, 0},
                  {"audio/good-flac", "only 1000 of its 269485032 frames", 22, 2, 0x10, 0},
                  {"audio/good-wav", "unfinished", WAV_HEADER - 4, 4, 0, 2},
                  {"audio/good-wav", "it is not a WAV, AIFF, FLAC, Ogg or MP3 file", 0, 4, '<', 0},
                  {"audio/chained", "several Ogg streams", .cut = 0}};
  for (size_t i = 0; i < sizeof variants / sizeof *variants; i++) {
    change(variants[i].name, variants[i].at, variants[i].count, variants[i].value, variants[i].cut);
    assert_error(load_silently("variant"), SN_ERROR_FILE, variants[i].cause);
  }
}

TEST(mp3_has_its_true_length_and_damage_is_silent_and_refused) {
  require_library("libmpg123");
  check_plain_and_tagged("mp3/good-constant-rate", 0.02);
  /* The tone and a second of silence, in 18 frames of 576. A guess from the size of the first would give 2,952. */
  static const char junk[2000] = "LYRICSBEGIN";
  wrap("mp3/good-no-length", "", 0, junk, sizeof junk);
  assert_ok(load_silently("variant"));
  assert_shape(load("variant"), 2, 10368);
  change("mp3/good-no-length", 1200, 600, 0x55, 0);
  assert_error(load_silently("variant"), SN_ERROR_FILE, "damaged");
  change("mp3/good-constant-rate", 0, 0, 0, 1);
  assert_error(load_silently("variant"), SN_ERROR_FILE, "cut off");
  change("mp3/good-constant-rate", 0, 0, 0, 600);
  assert_error(load_silently("variant"), SN_ERROR_FILE, "cut off");
}

TEST(an_absent_library_is_named) {
  assert_int_equal(sn_check(load(sample("audio/good-wav"))), has_library("libsndfile") ? SN_OK : SN_ERROR_UNSUPPORTED);
  assert_int_equal(sn_save_audio("a.wav", tone(), RATE), has_library("libsndfile") ? SN_OK : SN_ERROR_UNSUPPORTED);
  assert_int_equal(sn_check(load(sample("mp3/good-no-length"))),
                   has_library("libmpg123") ? SN_OK : SN_ERROR_UNSUPPORTED);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(every_format_gives_the_tone),
      scratch_test(a_part_may_reach_the_end_and_no_further),
      scratch_test(saved_audio_loads_as_it_was),
      scratch_test(every_cut_is_refused_and_nothing_prints),
      scratch_test(damage_is_named),
      scratch_test(mp3_has_its_true_length_and_damage_is_silent_and_refused),
      scratch_test(an_absent_library_is_named),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
