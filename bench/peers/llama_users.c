/* llama.cpp on "model.gguf" for several users at once, in one batch. Arguments: threads, users, the length of
 * their prompts, new tokens a call, and 1 to use a GPU. The file "tokens" holds for each user a prompt and then a
 * continuation, as i32. A call reads the prompts and continues them greedily. The check follows the file's
 * continuations instead, and gives for each step and user how far its token's logit is below the best, in standard
 * deviations. */
#include "serve.h"

#include <llama.h>
#include <math.h>

enum { MOST_USERS = 128, BATCH = 2048 };

static struct llama_context *context;
static struct llama_batch batch;
static llama_token *tokens, next[MOST_USERS];
static int32_t users, stride, prompt_length, new_tokens, vocabulary;

static void log_errors(enum ggml_log_level level, const char *text, void *unused) {
  (void)unused;
  if (level == GGML_LOG_LEVEL_ERROR) (void)fputs(text, stderr);
}

void peer_open(char **arguments) {
  size_t bytes = 0;
  tokens = read_file("tokens", &bytes);
  struct llama_context_params settings = llama_context_default_params();
  settings.n_threads = settings.n_threads_batch = (int32_t)next_number(&arguments);
  users = (int32_t)next_number(&arguments);
  prompt_length = (int32_t)next_number(&arguments);
  new_tokens = (int32_t)next_number(&arguments);
  REQUIRE(users > 0 && users <= MOST_USERS);
  stride = (int32_t)(bytes / sizeof *tokens) / users;
  settings.n_ctx = (uint32_t)(users * stride);
  settings.n_seq_max = (uint32_t)users;
  settings.n_batch = BATCH;

  llama_log_set(log_errors, NULL);
  llama_backend_init();
  struct llama_model_params placement = llama_model_default_params();
  if (!next_number(&arguments)) placement.devices = (ggml_backend_dev_t[]){NULL};
  struct llama_model *model = llama_model_load_from_file("model.gguf", placement);
  REQUIRE(model != NULL);
  context = llama_init_from_model(model, settings);
  REQUIRE(context != NULL);
  vocabulary = llama_vocab_n_tokens(llama_model_get_vocab(model));
  batch = llama_batch_init(BATCH, 0, 1);
  printf("llama.cpp: ggml %s, %s", ggml_version(), llama_print_system_info());
}

static float gap_of(const float *logits, llama_token token, float best) {
  double sum = 0, squares = 0;
  for (int32_t i = 0; i < vocabulary; i++) sum += logits[i], squares += (double)logits[i] * logits[i];
  return (float)((best - logits[token]) / sqrt((squares - sum * sum / vocabulary) / (vocabulary - 1)));
}

/* Chooses the next token of each user who has logits in the batch. `gaps` is NULL unless this is the check. */
static void run_batch(FILE *gaps) {
  if (batch.n_tokens) REQUIRE(llama_decode(context, batch) == 0);
  for (int32_t row = 0; row < batch.n_tokens; row++) {
    if (!batch.logits[row]) continue;
    const float *logits = llama_get_logits_ith(context, row);
    int32_t user = batch.seq_id[row][0], likeliest = 0;
    float best = logits[0];
    for (llama_token i = 1; i < vocabulary; i++)
      if (logits[i] > best) best = logits[likeliest = i];
    next[user] = gaps ? tokens[user * stride + batch.pos[row] + 1] : likeliest;
    if (gaps) REQUIRE(fwrite(&(float){gap_of(logits, next[user], best)}, sizeof(float), 1, gaps) == 1);
  }
  batch.n_tokens = 0;
}

static void add_token(int32_t user, int32_t position, llama_token token, FILE *gaps) {
  int32_t row = batch.n_tokens++;
  batch.token[row] = token, batch.pos[row] = position;
  batch.n_seq_id[row] = 1, batch.seq_id[row][0] = user;
  batch.logits[row] = (int8_t)(position >= prompt_length - 1);
  if (batch.n_tokens == BATCH) run_batch(gaps);
}

static void generate(int32_t count, FILE *gaps) {
  llama_memory_clear(llama_get_memory(context), false);
  for (int32_t user = 0; user < users; user++)
    for (int32_t at = 0; at < prompt_length; at++) add_token(user, at, tokens[user * stride + at], gaps);
  run_batch(gaps);
  for (int32_t made = 1; made < count; made++) {
    for (int32_t user = 0; user < users; user++) add_token(user, prompt_length + made - 1, next[user], gaps);
    run_batch(gaps);
  }
}

void peer_call(void) { generate(new_tokens, NULL); }

void peer_check(FILE *result) { generate(stride - prompt_length, result); }
