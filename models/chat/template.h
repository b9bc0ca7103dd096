/* A chat template: the parsed Jinja of a model, and the constants that its files give it. */
#ifndef SINTER_MODELS_CHAT_TEMPLATE_H
#define SINTER_MODELS_CHAT_TEMPLATE_H

#include "chat/jinja/syntax.h"

#include <sinter/models/chat.h>

enum { USUAL_VARIANT, TOOL_VARIANT, VARIANTS };

typedef struct {
  machine memory; /* of all the rest */
  struct {
    bool exists;
    const node *statements;
    sn_text source; /* with the constants after it */
  } variants[VARIANTS];
  list constants;
} chat_template;

/* template.c. A source whose bytes are NULL is absent. `constants` is JSON or NULL. NULL on failure. */
sn_chat_template *chat_template_build(const sn_text sources[VARIANTS], const char *constants);

/* variables.c */

/* The members of a JSON object, which errors call `what`. */
list chat_read_object(machine *m, const char *json, text_origin origin, const char *what);
/* All that a template sees. */
list chat_variables(machine *m, list constants, const sn_chat_message *messages, size_t count,
                    const sn_chat_options *options);

#endif
