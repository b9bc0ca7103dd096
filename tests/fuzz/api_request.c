/* The harness for the server's requests, and for the calls of tools in its replies. */
#include "readers.h"

#ifdef SINTER_HAS_JANSSON
#include "serve/request.h"

#include <stdlib.h>
#include <string.h>

enum { VOCABULARY = 3, MAX_LENGTH = 64, NOTATIONS = 4 };

/* The text must split into the same calls and the same rest, whether it comes at once or byte by byte. */
static void read_reply(const tool_format *format, sn_text reply, const json_t *names) {
  size_t known = 0, sizes[2];
  for (size_t size = 0; size <= reply.size; size++)
    known = size_before_calls(format, (sn_text){reply.bytes, size}, known);
  char *rests[2];
  json_t *calls[2];
  for (size_t i = 0; i < 2; i++) {
    FILE *rest = open_memstream(&rests[i], &sizes[i]);
    assert_int_equal(fwrite(reply.bytes, 1, i * known, rest), i * known);
    calls[i] = find_tool_calls(format, reply, i * known, names, rest);
    assert_int_equal(fclose(rest), 0);
  }
  assert_true(json_equal(calls[0], calls[1]) && sizes[0] == sizes[1] && memcmp(rests[0], rests[1], sizes[0]) == 0);
  for (size_t i = 0; i < 2; i++) {
    json_decref(calls[i]);
    free(rests[i]);
  }
}

static sn_chat_template *template_with(size_t notation) {
  static const char *const calls[] = {"<tool_call>{{ c | tojson }}</tool_call>", "[TOOL_CALLS]{{ [c] | tojson }}",
                                      "[TOOL_CALLS]{{ c.name }}[ARGS]{{ c.arguments | tojson }}", "{{ c | tojson }}"};
  char source[256];
  (void)snprintf(source, sizeof source,
                 "{{ (tools | tojson)[:64] }}{%% for m in messages %%}<s>{{ m.content }}"
                 "{%% for c in m.tool_calls | map(attribute='function') %%}%s{%% endfor %%}{%% endfor %%}<s>",
                 calls[notation]);
  return sn_chat_template_new(source, NULL);
}

/* Making one takes far longer than the rest of a run, so they are kept. */
static served_model kept[NOTATIONS];

static void release_kept(void) {
  for (served_model *model = kept; model < kept + NOTATIONS; model++) {
    sn_tokenizer_release((sn_tokenizer *)model->tokenizer);
    sn_chat_template_release((sn_chat_template *)model->chat);
    *model = (served_model){0};
  }
}

static const served_model *model_with(size_t notation) {
  served_model *model = &kept[notation];
  if (model->name) return model;
  assert_int_equal(atexit(release_kept), 0);
  write_text("tokenizer.json", "{\"added_tokens\": [{\"id\": 2, \"content\": \"<s>\", \"special\": true}],"
                               " \"model\": {\"type\": \"BPE\", \"vocab\": {\"a\": 0, \"b\": 1}, \"merges\": []}}");
  *model = (served_model){"m", sn_tokenizer_load("tokenizer.json"), MAX_LENGTH, VOCABULARY,
                          4,   .chat = template_with(notation)};
  model->tools = tool_format_of(model->chat);
  assert_true(model->tokenizer && model->tools);
  return model;
}

/* A digit for the endpoint, the body, and after a zero byte what the model writes. */
sn_status read_api_request(const uint8_t *data, size_t size) {
  if (size == 0) return sn_fail(SN_ERROR_ARGUMENT, "there is no endpoint");
  const served_model *model = model_with(size % NOTATIONS);
  api_request request = {(api_endpoint)(data[0] % 3), model, .prompt_count = 0};
  api_error error = {0};
  const char *body = (const char *)data + 1;
  size_t length = strnlen(body, --size), reply = length + (length < size);
  bool sound = read_request(&request, body, length, &error);
  assert_true(sound ? request.prompt_count * request.copies <= MOST_CHOICES : error.status == 400 && error.message[0]);
  for (const prompt_ids *prompt = request.prompts; sound && prompt < request.prompts + request.prompt_count; prompt++) {
    assert_in_range(prompt->count, 1, MAX_LENGTH - 1);
    for (size_t i = 0; i < prompt->count; i++) assert_in_range(prompt->ids[i], 0, VOCABULARY - 1);
  }
  if (sound && request.tool_names) read_reply(model->tools, (sn_text){body + reply, size - reply}, request.tool_names);
  free_request(&request);
  return sound ? SN_OK : sn_fail(SN_ERROR_ARGUMENT, "%s", error.message);
}

#else

sn_status read_api_request(const uint8_t *data, size_t size) {
  (void)data, (void)size;
  return sn_fail(SN_ERROR_UNSUPPORTED, "this build has no Jansson");
}

#endif
