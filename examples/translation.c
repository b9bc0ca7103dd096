/* A Transformer learns a toy language with other words in the opposite order, then translates word by word with a KV
 * cache. Usage: translation [DEVICE] */
#include <sinter/sinter.h>
#include <stdio.h>

enum { STEPS = 300, BATCH = 32, TESTS = 200, LENGTH = 5, WORDS = 10, START = WORDS, WIDTH = 32, HEADS = 2 };

static sn_tensor *sentences(sn_device *device, int64_t count) {
  return sn_randint(device, SN_DIMS(count, LENGTH), 0, WORDS, SN_I64, NULL);
}

static sn_tensor *true_translation(sn_tensor *source) {
  return sn_flip(sn_remainder_scalar(sn_add_scalar(sn_mul_scalar(source, 3), 1), WORDS), SN_DIMS(1));
}

typedef struct {
  sn_module *source_words, *target_words, *encoder, *decoder, *head;
} translator;

static sn_module *translator_new(sn_device *device) {
  sn_module *module = sn_module_begin("Translator", NULL);
  sn_nn_transformer_options options = {.feedforward_width = 2 * WIDTH, .norm_first = true, .final_norm = true};
  translator self;
  self.source_words = sn_module_add(module, "source_words", sn_nn_embedding(device, WORDS, WIDTH, NULL));
  self.target_words = sn_module_add(module, "target_words", sn_nn_embedding(device, WORDS + 1, WIDTH, NULL));
  self.encoder = sn_module_add(module, "encoder", sn_nn_encoder(device, WIDTH, HEADS, 1, &options));
  self.decoder = sn_module_add(module, "decoder", sn_nn_decoder(device, WIDTH, HEADS, 1, &options));
  self.head = sn_module_add(module, "head", sn_nn_linear(device, WIDTH, WORDS, NULL));
  return sn_module_end(module, &self, sizeof self);
}

static sn_tensor *embed(sn_module *table, sn_tensor *words, int64_t first_position) {
  sn_tensor *positions = sn_sinusoidal_positions(sn_device_of(words), sn_size(words, 1), WIDTH, first_position, SN_F32);
  return sn_add(sn_forward(table, words), positions);
}

static sn_tensor *encode(const translator *self, sn_tensor *source) {
  return sn_forward(self->encoder, embed(self->source_words, source, 0));
}

/* The logits of the word after each of `words`, which follow those in the optional cache. */
static sn_tensor *next_words(const translator *self, sn_tensor *memory, sn_tensor *words, sn_kv_cache *cache) {
  sn_tensor *x = embed(self->target_words, words, sn_kv_cache_length(cache));
  sn_attend_options attend = {.causal = true, .caches = cache ? &cache : NULL};
  return sn_forward(self->head, sn_forward_decoder(self->decoder, x, memory, &attend, NULL));
}

static sn_status train(sn_device *device, sn_module *model) {
  const translator *self = sn_module_data(model);
  sn_optimizer *adamw = sn_adamw(model, 1e-2, 0.01, NULL);
  sn_status status = sn_optimizer_set_schedule(adamw, sn_schedule_one_cycle(STEPS, NULL));
  for (int i = 0; status == SN_OK && i < STEPS; i++) {
    sn_scope *step = sn_scope_begin();
    sn_tensor *source = sentences(device, BATCH), *target = true_translation(source);
    sn_tensor *shifted = sn_pad(target, SN_DIMS(1), SN_DIMS(-1), SN_PAD_CONSTANT, START);
    sn_tensor *logits = next_words(self, encode(self, source), shifted, NULL);
    sn_backward(sn_cross_entropy(sn_flatten(logits, 0, 1), sn_flatten(target, 0, 1), NULL));
    status = sn_optimizer_step(adamw);
    sn_scope_end(step);
  }
  sn_optimizer_release(adamw);
  return status;
}

/* Gives the share of new sentences that are translated without a fault. */
static sn_status test(sn_device *device, sn_module *model, double *share) {
  const translator *self = sn_module_data(model);
  sn_kv_cache *cache = sn_kv_cache_new(device, SN_DIMS(TESTS, HEADS, LENGTH, WIDTH / HEADS), SN_F32);
  if (!cache) return sn_last_status();
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, false);
  sn_tensor *source = sentences(device, TESTS), *memory = encode(self, source);
  sn_tensor *words[1 + LENGTH] = {sn_full(device, SN_DIMS(TESTS, 1), START, SN_I64)};
  for (int i = 0; i < LENGTH; i++) words[i + 1] = sn_argmax(next_words(self, memory, words[i], cache), -1, false);
  sn_tensor *right = sn_all(sn_equal(sn_cat(words + 1, LENGTH, 1), true_translation(source)), SN_DIMS(1), false);
  sn_status status = sn_item(sn_mean(sn_cast(right, SN_F32), SN_ALL_AXES, false), share);
  sn_scope_end(scope);
  sn_kv_cache_release(cache);
  return status;
}

int main(int argc, char **argv) {
  sn_device *device = sn_device_open(argc > 1 ? argv[1] : "auto");
  sn_module *model = device ? translator_new(device) : NULL;
  double share = 0;
  if (model && train(device, model) == SN_OK && test(device, model, &share) == SN_OK)
    printf("%.1f%% of the sentences are translated without a fault\n", 100 * share);
  else
    fprintf(stderr, "translation: %s\n", sn_last_error());
  sn_module_release(model);
  sn_device_close(device);
  return share > 0.95 ? 0 : 1;
}
