/* Finding the calls of tools in what a model writes. Each family of models has its own notation for them. */
#ifndef SINTER_CLI_SERVE_TOOL_CALLS_H
#define SINTER_CLI_SERVE_TOOL_CALLS_H

#include <jansson.h>
#include <sinter/models.h>

typedef struct tool_format tool_format;

/* The notation in which the template writes a call, and so the model too. NULL if it is none of those known. */
const tool_format *tool_format_of(const sn_chat_template *chat);
/* Whether a special token is part of the notation, and so must not be left out of the text. */
bool is_tool_marker(const tool_format *format, sn_text token);
/* How much of an unfinished reply is surely no part of a call. The first `known` bytes were found to be so before. */
size_t size_before_calls(const tool_format *format, sn_text reply, size_t known);
/* The calls in a whole reply, from byte `known` on, as a list of {"name", "arguments"}. Only the keys of `names` count
 * as tools. The text that is no call goes to `rest`. NULL if memory runs out. */
json_t *find_tool_calls(const tool_format *format, sn_text reply, size_t known, const json_t *names, FILE *rest);

#endif
