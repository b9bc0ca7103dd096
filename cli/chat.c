/* sinter chat: a conversation with a language model. Each turn renders the whole history, and the engine's cache finds
 * the part that it has read before. */
#include "commands.h"
#include "text.h"
#include "writer.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  writer writer;
  const char *system, *template_file;
  sn_chat_options options;

  sn_chat_template *chat;
  size_t max_length;
  sn_chat_message *messages; /* which own their contents */
  size_t count;
} conversation;

static volatile sig_atomic_t interrupted;

static void interrupt(int number) { interrupted = number; }

/* Takes the content, which may be NULL after a failure to allocate it. */
static sn_status add_message(conversation *c, const char *role, char *content) {
  sn_chat_message *grown = content ? realloc(c->messages, (c->count + 1) * sizeof *grown) : NULL;
  if (!grown) {
    free(content);
    return sn_fail(SN_ERROR_MEMORY, "out of host memory");
  }
  c->messages = grown;
  c->messages[c->count++] = (sn_chat_message){role, content, NULL};
  return SN_OK;
}

static void drop_messages(conversation *c, size_t first, size_t count) {
  for (size_t i = first; i < first + count; i++) free((char *)c->messages[i].content);
  c->count -= count;
  if (count) memmove(c->messages + first, c->messages + first + count, (c->count - first) * sizeof *c->messages);
}

static sn_status open_conversation(conversation *c, const command_line *line) {
  writer *w = &c->writer;
  sn_engine_stats stats;
  if (open_writer(w, line) != SN_OK || !(c->chat = open_chat_template(&w->loaded, c->template_file))) {
    if (!w->loaded.tokenizer || c->template_file || !strstr(sn_last_error(), "has no chat template"))
      return sn_last_status();
    return sn_fail(sn_last_status(), "%s; give one with --chat-template, or use `sinter generate`", sn_last_error());
  }
  /* One user may have the model's whole context, and the cache grows only as it is used. */
  w->engine = sn_engine_new(w->loaded.model, &(sn_engine_options){.cache_bytes = SIZE_MAX / 2, .max_batch = 1});
  if (!w->engine || sn_engine_get_stats(w->engine, &stats) != SN_OK) return sn_last_status();
  c->max_length = stats.max_length;
  return c->system ? add_message(c, "system", strdup(c->system)) : SN_OK;
}

static sn_status encode(const conversation *c, size_t first, int32_t **ids, size_t *count) {
  return sn_chat_encode(c->chat, c->writer.loaded.tokenizer, c->messages + first, c->count - first, &c->options, ids,
                        count);
}

/* If the reply would lack room, the oldest turns go until half the context is free. The model must then read the rest
 * again, so that had better happen seldom. */
static sn_status make_prompt(conversation *c, int32_t **ids, size_t *count) {
  size_t first = c->system != NULL, dropped = 0, room = c->max_length / 4;
  if ((size_t)c->writer.max_tokens < room) room = (size_t)c->writer.max_tokens;
  sn_status status = encode(c, c->count - 1, ids, count);
  if (status == SN_OK && *count >= c->max_length)
    return sn_fail(SN_ERROR_ARGUMENT, "the message has %zu tokens, and the model's context is %zu", *count,
                   c->max_length);
  for (;; dropped++, room = c->max_length / 2) {
    free(*ids);
    if ((status = encode(c, 0, ids, count)) != SN_OK || *count + room <= c->max_length || c->count <= first + 1) break;
    drop_messages(c, first, 2);
  }
  if (dropped)
    fprintf(stderr, "the context is full, so the model no longer sees the oldest %zu turn%s\n", dropped,
            dropped == 1 ? "" : "s");
  return status;
}

/* After a failure the message is not kept. */
static sn_status take_turn(conversation *c, const char *said) {
  if (!is_utf8(said)) return sn_fail(SN_ERROR_ARGUMENT, "the message is not UTF-8");
  if (add_message(c, "user", strdup(said)) != SN_OK) return sn_last_status();
  int32_t *ids = NULL;
  size_t count = 0;
  sn_status status = make_prompt(c, &ids, &count);
  if (status == SN_OK && !count) status = sn_fail(SN_ERROR_ARGUMENT, "the chat template makes an empty prompt");
  if (status == SN_OK) status = continue_prompt(&c->writer, ids, count);
  free(ids);
  if (status == SN_OK) status = add_message(c, "assistant", written_text(&c->writer, NULL));
  if (status != SN_OK) drop_messages(c, c->count - 1, 1);
  return status;
}

/* On a terminal, Ctrl-C ends a reply, and a message that cannot be answered does not end the conversation. */
static sn_status converse(conversation *c) {
  writer *w = &c->writer;
  bool is_terminal = isatty(STDIN_FILENO);
  if (is_terminal)
    fputs("Type a message and press Enter. Ctrl-C cuts a reply short, and Ctrl-D ends the chat.\n", stderr);
  w->interrupted = &interrupted;
  char *line = NULL;
  sn_status status = SN_OK;
  for (size_t capacity = 0, turns = 0; status == SN_OK && fflush(stdout) == 0;) {
    if (is_terminal) fputs("\n> ", stderr);
    ssize_t size = getline(&line, &capacity, stdin);
    if (size < 0) break;
    while (size && (line[size - 1] == '\n' || line[size - 1] == '\r')) line[--size] = 0;
    if (!size) continue;
    const char *said = line + (turns++ == 0 && strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    interrupted = 0;
    if (is_terminal) (void)signal(SIGINT, interrupt);
    status = strlen(line) < (size_t)size
                 ? sn_fail(SN_ERROR_ARGUMENT, "the message has a zero byte, so it is not UTF-8 text")
                 : take_turn(c, said);
    if (is_terminal) (void)signal(SIGINT, SIG_DFL);
    if (status == SN_OK && !interrupted && why_stopped(w) != STOP_END_TOKEN && fflush(stdout) == 0) explain_stop(w);
    if (status == SN_ERROR_ARGUMENT && is_terminal) status = (report_failure(EXIT_FAILURE), SN_OK);
  }
  if (is_terminal) fputc('\n', stderr);
  free(line);
  return status;
}

static sn_status run(conversation *c) {
  if (!c->writer.prompt) return converse(c);
  return take_turn(c, c->writer.prompt) == SN_OK ? report_writing(&c->writer) : sn_last_status();
}

int command_chat(int argc, char **argv) {
  conversation c = {.writer = new_writer(4096)};
  flag flags[] = {
      {"--prompt", "TEXT", "reply to this and end; otherwise each line of the input is a message",
       .text = &c.writer.prompt},
      {"--system", "TEXT", "the system message", .text = &c.system},
      CHAT_TEMPLATE_FLAG(&c.template_file),
      {"--variables", "JSON", "for the template, such as '{\"enable_thinking\": false}'", .text = &c.options.variables},
      WRITER_FLAGS(&c.writer),
  };
  command_line line = {.usage = "sinter chat MODEL [flags]",
                       .summary =
                           "Talks with a model. MODEL is a folder, a GGUF file, or a name on the Hugging Face hub.",
                       .flags = flags,
                       .flag_count = COUNT(flags),
                       .operand = "MODEL"};
  int exit_status;
  if (!parse_flags(&line, argc, argv, &exit_status)) return exit_status;
  bool lacks_prompt = line.json && !c.writer.prompt;
  if ((lacks_prompt ? sn_fail(SN_ERROR_ARGUMENT, "--json writes one reply, so it needs --prompt")
                    : check_writer_flags(&c.writer)) != SN_OK)
    return report_failure(EXIT_USAGE);
  if (open_conversation(&c, &line) != SN_OK || run(&c) != SN_OK) exit_status = report_failure(EXIT_FAILURE);
  drop_messages(&c, 0, c.count);
  free(c.messages);
  sn_chat_template_release(c.chat);
  close_writer(&c.writer);
  return exit_status;
}
