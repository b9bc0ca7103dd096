/* sinter serve: OpenAI's HTTP API for a language model, a text encoder, or one of each. */
#include "commands.h"
#include "language.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

#ifdef SINTER_CAN_SERVE
#include "serve/server.h"

typedef struct {
  server server;
  weight_flags weights;
  const char *template_file;
  int64_t max_batch, cache_mib;
  bool no_defaults, json;

  loaded_model models[2];
  sn_chat_template *chat;
  char why_no_chat[512];
} service;

/* The library has a loader for each kind of model, and each refuses the other's types. */
static sn_module *load_either(sn_device *device, const char *model, const sn_language_model_options *options) {
  sn_module *loaded = sn_language_model_load(device, model, options);
  if (loaded || sn_last_status() != SN_ERROR_UNSUPPORTED) return loaded;
  char first[512];
  (void)snprintf(first, sizeof first, "%s", sn_last_error());
  if (!(loaded = sn_text_encoder_load(device, model, options)))
    sn_fail(sn_last_status(), "as a language model: %s; as a text encoder: %s", first, sn_last_error());
  return loaded;
}

static sn_status serve_writer(service *v, const loaded_model *loaded) {
  server *s = &v->server;
  sn_generate_options usual;
  if (usual_options(loaded->model, v->no_defaults, &usual) != SN_OK) return sn_last_status();
  if (usual.beams > 1)
    return sn_fail(SN_ERROR_UNSUPPORTED,
                   "the model's files ask for beam search, which the server lacks; --no-defaults leaves them aside");
  sn_engine_options options = {
      .cache_bytes = (size_t)v->cache_mib << 20, .max_batch = v->max_batch, .tokenizer = loaded->tokenizer};
  sn_engine_stats stats;
  if (!(s->worker.engine = sn_engine_new(loaded->model, &options)) ||
      sn_engine_get_stats(s->worker.engine, &stats) != SN_OK)
    return sn_last_status();
  if (!(v->chat = open_chat_template(loaded, v->template_file))) {
    if (v->template_file) return sn_last_status();
    (void)snprintf(v->why_no_chat, sizeof v->why_no_chat, "%s", sn_last_error());
  }
  s->writer = (served_model){loaded->name,
                             loaded->tokenizer,
                             stats.max_length,
                             (size_t)sn_language_model_info_of(loaded->model)->vocabulary,
                             .usual = sampling_of(&usual),
                             .chat = v->chat,
                             .why_no_chat = v->why_no_chat,
                             .tools = v->chat ? tool_format_of(v->chat) : NULL};
  return SN_OK;
}

static sn_status load(service *v, command_line line) {
  server *s = &v->server;
  for (int i = 0; i < line.operand_count; i++, line.operands++) {
    loaded_model *loaded = &v->models[i];
    weight_flags weights = i == 0 ? v->weights : (weight_flags){0};
    if (open_model(loaded, &line, &weights, i == 0 ? load_either : sn_text_encoder_load) != SN_OK)
      return sn_last_status();
    const sn_text_encoder_info *info = sn_text_encoder_info_of(loaded->model);
    if (!info) {
      if (serve_writer(v, loaded) != SN_OK) return sn_last_status();
      continue;
    }
    if (s->worker.encoder) return sn_fail(SN_ERROR_ARGUMENT, "of two models, the first must be a language model");
    s->worker.encoder = loaded->model;
    s->embedder = (served_model){loaded->name, loaded->tokenizer, (size_t)info->max_length,
                                 .embedding_width = (size_t)info->embedding_width};
  }
  return sn_device_trim(v->models[0].device);
}

static void announce(const server *s) {
  const service *v = (const service *)s;
  if (s->writer.name && !v->chat) {
    fputs("there will be no chat completions: ", stderr);
    put_plain(stderr, v->why_no_chat);
    fputc('\n', stderr);
  }
  const char *device = sn_device_name(v->models[0].device);
  if (v->json) printf("{\"url\": \"%s\", \"device\": \"%s\"}\n", s->url, device);
  (void)fflush(stdout);
  fprintf(stderr, "serving at %s on %s\n", s->url, device);
}

static sn_status check_flags(service *v, const command_line *line) {
  server_settings *settings = &v->server.settings;
  const char *key = getenv("SINTER_API_KEY");
  if (!settings->api_key && key && *key) settings->api_key = key;
  if (line->operand_count > (int)COUNT(v->models))
    return sn_fail(SN_ERROR_ARGUMENT, "unexpected argument \"%s\"; usage: %s", line->operands[2], line->usage);
  return check_address(settings, NULL, NULL) == SN_OK ? check_weight_flags(&v->weights) : sn_last_status();
}

int command_serve(int argc, char **argv) {
  service v = {
      .server.settings = {"127.0.0.1", .port = 8080, .max_requests = 256, .max_connections = 512, .timeout = 30},
      .max_batch = 128};
  server_settings *s = &v.server.settings;
  flag flags[] = {
      {"--port", "N", "0 takes any free one", .whole = &s->port, .high = 65535},
      {"--host", "ADDRESS", "to listen on; one that is not loopback needs an API key", .text = &s->host},
      {"--api-key", "KEY", "that clients must send; other users can see a flag, so prefer SINTER_API_KEY",
       .text = &s->api_key},
      {"--allow-origin", "URL", "let the web pages of this origin use the server, such as http://localhost:3000",
       .text = &s->allowed_origin},
      {"--cache", "MIB", "the most memory for keys and values (default: 1024, or more for a large model)",
       .whole = &v.cache_mib, .low = 1, .high = 1e9},
      {"--max-batch", "N", "the most requests that run at once", .whole = &v.max_batch, .low = 1, .high = 4096},
      {"--max-requests", "N", "the most that run or wait; more get a 429", .whole = &s->max_requests, .low = 1,
       .high = 65536},
      {"--max-connections", "N", "more wait to be accepted", .whole = &s->max_connections, .low = 1, .high = 65536},
      {"--timeout", "SECONDS", "for a client to send a request, to take a reply, or to stay idle", .real = &s->timeout,
       .low = 0.01, .high = 1e6},
      CHAT_TEMPLATE_FLAG(&v.template_file),
      NO_DEFAULTS_FLAG(&v.no_defaults),
      WEIGHT_FLAGS(&v.weights),
      ADAPTER_FLAG(&v.weights),
  };
  command_line line = {
      .usage = "sinter serve MODEL [ENCODER] [flags]",
      .summary =
          "Serves OpenAI's HTTP API: chat and completions from a language model, and embeddings from a text encoder.",
      .flags = flags,
      .flag_count = COUNT(flags),
      .operand = "MODEL",
      .many_operands = true};
  int exit_status;
  if (!parse_flags(&line, argc, argv, &exit_status)) return exit_status;
  if (check_flags(&v, &line) != SN_OK) return report_failure(EXIT_USAGE);
  v.json = line.json;
  uint64_t seed; /* for the requests that bring none */
  evutil_secure_rng_get_bytes(&seed, sizeof seed);
  sn_manual_seed(seed);
  if (open_server(&v.server) != SN_OK || load(&v, line) != SN_OK || run_server(&v.server, announce) != SN_OK)
    exit_status = report_failure(EXIT_FAILURE);
  close_server(&v.server);
  sn_engine_release(v.server.worker.engine);
  sn_chat_template_release(v.chat);
  for (size_t i = 0; i < COUNT(v.models); i++) close_model(&v.models[i]);
  return exit_status;
}

#else

int command_serve(int argc, char **argv) {
  (void)argc, (void)argv;
  sn_fail(SN_ERROR_UNSUPPORTED, "this build cannot serve: that needs libevent and Jansson");
  return report_failure(EXIT_FAILURE);
}

#endif
