/* The text encoders, transformers' image classifiers and Whisper, against transformers. */
#include "models/tiny.h"

#include <stdlib.h>
#include <string.h>

static const char *place_of(const char *name) {
  static char place[64];
  (void)snprintf(place, sizeof place, "../encoders/%s", name);
  return place;
}

static sn_tensor *expected(const char *name, const char *what) { return tiny_expected(place_of(name), what); }

static sn_module *loaded(sn_module *model) {
  if (!model) fail_test("%s", sn_last_error());
  return model;
}

static sn_tensor *text_logits(sn_module *model, const char *name) {
  sn_tensor *inputs[] = {expected(name, "ids"), expected(name, "mask"), expected(name, "types")}, *logits;
  assert_ok(sn_forward_many(model, inputs, 3, &logits, 1, NULL));
  return logits;
}

TEST(text_encoders_give_the_logits_of_transformers_and_can_be_saved) {
  static const char *const names[] = {"bert", "distilbert", "roberta", "xlm-roberta"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    sn_language_model_options options = {.lora_rank = i % 2 ? 2 : 0};
    sn_module *model = loaded(sn_text_encoder_load(test_device(), tiny_path(place_of(names[i]), ""), &options));
    assert_close(text_logits(model, names[i]), expected(names[i], "logits"), 1e-4);
    assert_string_equal(sn_text_encoder_class_name(model, 2), "c");
    assert_int_equal(sn_text_encoder_info_of(model)->context, i < 2 ? 10 : 8);
    assert_error(sn_check(sn_forward(model, sn_zeros(test_device(), SN_DIMS(1, 11), SN_I32))), SN_ERROR_SHAPE,
                 "context");
    assert_ok(sn_text_encoder_save(model, "."));
    sn_module_release(model);
    model = loaded(sn_text_encoder_load(test_device(), ".", NULL));
    assert_close(text_logits(model, names[i]), expected(names[i], "logits"), 1e-4);
    sn_module_release(model);
  }
  assert_refused(sn_text_encoder_load(test_device(), tiny_path("gpt2", ""), NULL), SN_ERROR_UNSUPPORTED, "is \"gpt2\"");
}

#define STEP(name, path) "{\"path\": \"" path "\", \"type\": \"sentence_transformers.models." name "\"}"
#define STEPS "[" STEP("Transformer", "") ", " STEP("Pooling", "1_Pooling") ", "

static sn_tensor *embeddings(const sn_tokenizer *tokenizer, const sn_text *texts) {
  sn_module *model = loaded(sn_text_encoder_load(test_device(), ".", NULL));
  sn_tensor *result = sn_embed_texts(model, tokenizer, texts, 2);
  sn_module_release(model);
  return result;
}

TEST(texts_are_cut_pooled_and_normalized_as_the_files_say) {
#ifndef SINTER_HAS_ONIGURUMA
  print_message("this build lacks Oniguruma\n");
  skip();
#endif
  sn_module *model = loaded(sn_text_encoder_load(test_device(), tiny_path(place_of("bert"), ""), NULL));
  assert_ok(sn_text_encoder_save(model, "."));
  sn_tokenizer *tokenizer = sn_tokenizer_load(tiny_path(place_of("bert"), "tokenizer.json"));
  const sn_text texts[] = {{"a b c d", 7}, {"e", 1}}, longer[] = {{"a b c d e e", 11}, {"e", 1}};
  assert_close(sn_classify_texts(model, tokenizer, texts, NULL, 2), expected("bert", "plain_logits"), 1e-4);
  sn_module_release(model);

  sn_tensor *states = expected("bert", "plain_states"), *first = sn_select(states, 0, 0);
  sn_tensor *second = sn_slice(sn_select(states, 0, 1), 0, 0, 3, 1);
  sn_tensor *mean =
      sn_stack((sn_tensor *[]){sn_mean(first, SN_DIMS(0), false), sn_mean(second, SN_DIMS(0), false)}, 2, 0);
  sn_tensor *most =
      sn_stack((sn_tensor *[]){sn_max(first, SN_DIMS(0), false), sn_max(second, SN_DIMS(0), false)}, 2, 0);
  sn_tensor *last = sn_stack((sn_tensor *[]){sn_select(first, 0, -1), sn_select(second, 0, -1)}, 2, 0);
  assert_close(embeddings(tokenizer, texts), mean, 1e-4);

  write_text("modules.json", STEPS STEP("Normalize", "2_Normalize") "]");
  write_text("sentence_bert_config.json", "{\"max_seq_length\": 6}");
  write_text("1_Pooling/config.json", "{\"pooling_mode_max_tokens\": true, \"pooling_mode_cls_token\": true}");
  assert_close(embeddings(tokenizer, longer),
               sn_normalize(sn_cat((sn_tensor *[]){sn_select(states, 1, 0), most}, 2, 1), 1, 1e-12), 1e-4);
  write_text("1_Pooling/config.json", "{\"pooling_mode\": \"lasttoken\"}");
  assert_close(embeddings(tokenizer, longer), sn_normalize(last, 1, 1e-12), 1e-4);
  write_text("modules.json", STEPS STEP("Dense", "2_Dense") "]");
  assert_error(sn_check(embeddings(tokenizer, texts)), SN_ERROR_UNSUPPORTED, "models.Dense");
  sn_tokenizer_release(tokenizer);
}

TEST(image_classifiers_give_the_pixels_and_logits_of_transformers) {
  enum { HEIGHT = 45, WIDTH = 83 };
  require_library("libspng");
  require_library("zlib");
  static uint8_t values[HEIGHT * WIDTH * 3];
  for (size_t i = 0; i < sizeof values; i++) values[i] = (uint8_t)(i * i % 251);
  write_png("image.png", PNG_RGB, HEIGHT, WIDTH, values);
  for (int i = 0; i < 2; i++) {
    const char *name = i ? "resnet" : "vit";
    sn_classifier *classifier = sn_classifier_load(test_device(), tiny_path(place_of(name), ""));
    if (!classifier) fail_test("%s", sn_last_error());
    sn_tensor *pixels = sn_classifier_load_image(classifier, "image.png");
    assert_close(pixels, expected(name, "pixels"), 1e-6);
    assert_close(sn_forward(sn_classifier_network(classifier), sn_unsqueeze(pixels, 0)), expected(name, "logits"),
                 1e-4);
    assert_string_equal(sn_classifier_class_name(classifier, 1), "b");
    sn_classifier_release(classifier);
  }
}

TEST(whisper_gives_the_features_logits_and_tokens_of_transformers) {
  enum { RATE = 16000 };
  sn_module *model = loaded(sn_speech_model_load(test_device(), tiny_path(place_of("whisper"), ""), NULL));
  sn_tensor *index = sn_arange(test_device(), 0, 50000, 1, SN_I64);
  sn_tensor *noise =
      sn_div_scalar(sn_sub_scalar(sn_cast(sn_remainder_scalar(sn_mul(index, index), 1009), SN_F32), 504), 504);
  sn_tensor *samples = sn_mul(noise, sn_sin(sn_div_scalar(sn_cast(index, SN_F32), 2000)));
  sn_tensor *start = sn_slice(samples, 0, 0, 10000, 1), *logits;
  sn_tensor *inputs[] = {sn_unsqueeze(sn_speech_features(model, start, RATE), 0), expected("whisper", "ids")};
  assert_close(inputs[0], expected("whisper", "features"), 1e-4);
  assert_ok(sn_forward_many(model, inputs, 2, &logits, 1, NULL));
  assert_close(logits, expected("whisper", "logits"), 1e-4);
  const struct {
    const char *name;
    sn_tensor *samples;
    sn_transcribe_options options;
  } cases[] = {{"short_tokens", start, {NULL}},
               {"translated_tokens", start, {"de", .translate = true}},
               {"long_tokens", samples, {NULL}}};
  int32_t *ids;
  size_t count;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    assert_ok(sn_transcribe(model, cases[i].samples, RATE, &cases[i].options, &ids, &count));
    assert_close(sn_cast(sn_from_data(test_device(), ids, SN_DIMS((int64_t)count), SN_I32), SN_I64),
                 expected("whisper", cases[i].name), 0);
    free(ids);
  }
  assert_int_equal(sn_size(sn_speech_features(model, samples, RATE / 2), 1), 625);
  assert_error(sn_transcribe(model, start, RATE, &(sn_transcribe_options){.language = "xx"}, &ids, &count),
               SN_ERROR_ARGUMENT, "no language \"xx\"");
  assert_error(sn_transcribe(model, inputs[0], RATE, NULL, &ids, &count), SN_ERROR_SHAPE, "expected floats [time]");
  sn_module_release(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {scratch_test(text_encoders_give_the_logits_of_transformers_and_can_be_saved),
                                     scratch_test(texts_are_cut_pooled_and_normalized_as_the_files_say),
                                     scratch_test(image_classifiers_give_the_pixels_and_logits_of_transformers),
                                     scoped_test(whisper_gives_the_features_logits_and_tokens_of_transformers)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
