/* The calls of llama.cpp that llama_peer.py needs, without the structs that they pass by value. That script compiles
 * this into a shared library. */
#include <llama.h>
#include <stdio.h>
#include <string.h>

const struct llama_vocab *probe_vocabulary(const char *path);
bool probe_quantize(const char *from, const char *to, int file_type);
bool probe_run(const char *path, const char *adapter, llama_token *ids, int rows, int length, bool embeds, float *out);

static void say_errors(enum ggml_log_level level, const char *text, void *context) {
  (void)context;
  if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
}

static struct llama_model *load(const char *path, bool only_vocabulary) {
  llama_log_set(say_errors, NULL);
  struct llama_model_params settings = llama_model_default_params();
  settings.vocab_only = only_vocabulary;
  return llama_model_load_from_file(path, settings);
}

const struct llama_vocab *probe_vocabulary(const char *path) {
  struct llama_model *model = load(path, true);
  return model ? llama_model_get_vocab(model) : NULL;
}

bool probe_quantize(const char *from, const char *to, int file_type) {
  llama_log_set(say_errors, NULL);
  struct llama_model_quantize_params settings = llama_model_quantize_default_params();
  settings.ftype = (enum llama_ftype)file_type;
  settings.nthread = 1;
  settings.allow_requantize = true;
  return llama_model_quantize(from, to, &settings) == 0;
}

/* Writes the logits of each position of ids [rows, length], or each row's pooled embedding. The cache is f32. */
bool probe_run(const char *path, const char *adapter, llama_token *ids, int rows, int length, bool embeds, float *out) {
  struct llama_model *model = load(path, false);
  if (!model) return false;
  struct llama_context_params settings = llama_context_default_params();
  settings.n_ctx = settings.n_batch = settings.n_ubatch = (uint32_t)length;
  settings.n_threads = settings.n_threads_batch = 1;
  settings.type_k = settings.type_v = GGML_TYPE_F32;
  settings.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;
  settings.embeddings = embeds;
  struct llama_context *context = llama_init_from_model(model, settings);
  struct llama_adapter_lora *lora = adapter ? llama_adapter_lora_init(model, adapter) : NULL;
  bool ok = context && (!adapter || (lora && llama_set_adapters_lora(context, &lora, 1, &(float){1}) == 0));
  struct llama_batch batch = llama_batch_init(length, 0, 1);
  size_t size = embeds ? (size_t)llama_model_n_embd(model)
                       : (size_t)length * (size_t)llama_vocab_n_tokens(llama_model_get_vocab(model));
  for (int row = 0; ok && row < rows; row++, out += size) {
    for (int i = batch.n_tokens = 0; i < length; batch.n_tokens = ++i) {
      batch.token[i] = *ids++;
      batch.pos[i] = i;
      batch.seq_id[i][0] = 0;
      batch.n_seq_id[i] = 1;
      batch.logits[i] = 1;
    }
    llama_memory_clear(llama_get_memory(context), true);
    if ((ok = llama_decode(context, batch) == 0))
      memcpy(out, embeds ? llama_get_embeddings_seq(context, 0) : llama_get_logits(context), size * sizeof *out);
  }
  llama_batch_free(batch);
  llama_free(context);
  llama_model_free(model);
  return ok;
}
