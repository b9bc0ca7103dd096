/* What `sinter inspect` shows of an imported model besides its tensors. */
#ifndef SINTER_CLI_INSPECT_GRAPH_H
#define SINTER_CLI_INSPECT_GRAPH_H

#include <sinter/import.h>

void show_graph_table(const sn_module *model);
/* The first members of an object, with a comma after them. */
void show_graph_json(const sn_module *model);

#endif
