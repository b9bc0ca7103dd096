/* Generating tokens with a language model. Threads may generate with one model at once. */
#ifndef SINTER_MODELS_GENERATE_H
#define SINTER_MODELS_GENERATE_H

#include <sinter/models/language.h>
#include <sinter/random.h>

/* The settings mean what those of transformers do, and apply in this order. */
typedef struct {
  double repetition_penalty; /* divides the positive logits of tokens seen so far, and multiplies the negative ones */
  double temperature;        /* 0 takes the likeliest token */
  int64_t top_k;             /* draws from the k likeliest; default all */
  double top_p;              /* draws from the fewest likeliest whose probabilities reach this; default all */
  sn_generator *generator;   /* NULL is the default one */
  int64_t beams;             /* above 1: beam search for the best mean log-probability; takes no temperature */
  bool ignore_end;           /* goes on after the model's end tokens */
  /* Called with each new token, and returns whether to go on. Beam search calls it once the search is over. */
  bool (*on_token)(int32_t token, void *context);
  void *context;
  double min_p; /* after top_p: draws from the tokens with at least this share of the top probability */
  uint64_t reserved[7];
} sn_generate_options;

SN_BEGIN_DECLARATIONS

/* Sets the penalty, the temperature, top-k, top-p, min-p and the beams as the model's generation_config.json says, or
 * without one its config.json. Fails and changes nothing if the file has another setting that would change the text. */
sn_status sn_generate_defaults(const sn_module *model, sn_generate_options *options);

/* Continues the prompt by up to `max_tokens` ids, which go to `tokens`, and sets `*count`, also on failure. It stops
 * early after an end token, which is included, or when the model's context is full. A longer prompt is refused. */
sn_status sn_generate(sn_module *model, const int32_t *prompt, size_t prompt_length, const sn_generate_options *options,
                      int32_t *tokens, size_t max_tokens, size_t *count);

SN_END_DECLARATIONS

#endif
