/* What the MODEL of a command stands for. */
#ifndef SINTER_CLI_HUB_RESOLVE_H
#define SINTER_CLI_HUB_RESOLVE_H

/* As sn_model_folder, but a name that is not in the cache is fetched, with a note on stderr. A text that may be a
 * mistyped path is never sent to the hub. */
char *resolve_model(const char *model);

#endif
