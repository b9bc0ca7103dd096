/* Memory for nodes, scopes and histories. A step makes and frees hundreds of them, more than malloc keeps at hand, so
 * each thread keeps a bounded stock of its own. A block may be given back on any thread. */
#ifndef SINTER_GRAPH_BLOCKS_H
#define SINTER_GRAPH_BLOCKS_H

#include <stddef.h>

/* NULL if memory runs out. Sets no error. */
void *block_take(size_t bytes);
/* `bytes` is what it was taken with. */
void block_give_back(void *block, size_t bytes);

#endif
