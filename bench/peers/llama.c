/* llama.cpp with its default settings, on "model.gguf". Arguments: threads, the prompt's length, new tokens a call.
 * The file "tokens" holds the prompt and then a continuation, as i32. A call reads the prompt and continues it
 * greedily. The check follows the file's continuation instead, and gives the logits before each of its tokens. */
#include "serve.h"

#include <llama.h>

static struct llama_context *context;
static llama_token *tokens;
static int32_t token_count, prompt_length, new_tokens, vocabulary;

static void log_errors(enum ggml_log_level level, const char *text, void *unused) {
  (void)unused;
  if (level == GGML_LOG_LEVEL_ERROR) (void)fputs(text, stderr);
}

void peer_open(char **arguments) {
  size_t bytes = 0;
  tokens = read_file("tokens", &bytes);
  token_count = (int32_t)(bytes / sizeof *tokens);
  struct llama_context_params settings = llama_context_default_params();
  settings.n_threads = settings.n_threads_batch = (int32_t)next_number(&arguments);
  settings.n_ctx = (uint32_t)token_count;
  prompt_length = (int32_t)next_number(&arguments);
  new_tokens = (int32_t)next_number(&arguments);

  llama_log_set(log_errors, NULL);
  llama_backend_init();
  struct llama_model_params placement = llama_model_default_params();
  placement.devices = (ggml_backend_dev_t[]){NULL}; /* no GPU */
  struct llama_model *model = llama_model_load_from_file("model.gguf", placement);
  REQUIRE(model != NULL);
  context = llama_init_from_model(model, settings);
  REQUIRE(context != NULL);
  vocabulary = llama_vocab_n_tokens(llama_model_get_vocab(model));
  printf("llama.cpp: ggml %s, %s", ggml_version(), llama_print_system_info());
}

static const float *logits_after(llama_token *ids, int32_t count) {
  REQUIRE(llama_decode(context, llama_batch_get_one(ids, count)) == 0);
  return llama_get_logits_ith(context, -1);
}

static const float *logits_after_prompt(void) {
  llama_memory_clear(llama_get_memory(context), false);
  return logits_after(tokens, prompt_length);
}

void peer_call(void) {
  const float *logits = logits_after_prompt();
  for (int32_t made = 1; made < new_tokens; made++) {
    llama_token likeliest = 0;
    float most = logits[0];
    for (llama_token i = 1; i < vocabulary; i++)
      if (logits[i] > most) most = logits[likeliest = i];
    logits = logits_after(&likeliest, 1);
  }
}

void peer_check(FILE *result) {
  for (int32_t at = prompt_length; at < token_count; at++) {
    const float *logits = at == prompt_length ? logits_after_prompt() : logits_after(&tokens[at - 1], 1);
    REQUIRE(fwrite(logits, (size_t)vocabulary * sizeof *logits, 1, result) == 1);
  }
}
