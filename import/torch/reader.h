/* What the parts of the reader of torch.export archives share.
 *
 * An archive is a zip file. models/model.json holds the graph, in ATen's names, and two more JSON files say where in
 * data/ each weight and constant lies, as raw bytes. The graph is translated first, with stand-ins for the tensors. So
 * a model that is refused reads none of them, and the JSON is gone before they take their memory. */
#ifndef SINTER_IMPORT_TORCH_READER_H
#define SINTER_IMPORT_TORCH_READER_H

#include "torch/table.h"

#include <jansson.h>

/* What a name in the graph stands for. PyTorch's ops may write in place, to a tensor or through a view of it, while
 * Sinter's values never change. So a write makes a new value of the base, and a view of it is made anew when next used.
 */
typedef struct torch_tensor {
  value_id value, first;              /* now, and when it was made */
  struct torch_tensor *base, *parent; /* `base` is itself and `parent` NULL unless it is a view */
  size_t version;                     /* of the base, when `value` was made; on a base, the count of writes */
  const import_node *view;            /* the node that made it from its parent, */
  size_t output, depth;               /* as this output */
  const import_node *list;            /* if the parent is that item of a list: the node that made the list */
  value_id weight;                    /* if it is one of the model's */
  bool overlaps;                      /* it is a view in which several elements may lie in one place */
  bool attribute;                     /* it is a constant that the PyTorch module kept between calls */
} torch_tensor;

/* A graph of the file while it is translated. */
typedef struct {
  const json_t *source;
  import_graph *graph; /* a region with its own grad mode or autocast goes into the graph around it */
  name_table names;    /* to positions in the reader's tensors, plus one */
  int depth;
  bool no_grad, sets_autocast;
  sn_dtype autocast;
} torch_scope;

typedef struct stored_tensor stored_tensor;
typedef struct known_target known_target;

typedef struct {
  import_model *model;
  struct zip *zip;
  char *root; /* the folder that holds everything, with its slash */
  uint64_t file_size, tensor_bytes;
  stored_tensor *stored;
  size_t stored_count;
  name_table stored_places; /* to the first weight that lies there */
  torch_tensor **tensors;
  size_t tensor_count, view_work;
  known_target *targets;
  size_t target_count;
  name_table target_names;
} torch_reader;

static inline json_t *json_at(const json_t *object, const char *key) { return json_object_get(object, key); }
/* "" if there is none. */
static inline const char *json_text(const json_t *json) { return json_is_string(json) ? json_string_value(json) : ""; }
/* The file's unions are objects of one key. Returns its value, or NULL with "" for the key. */
static inline json_t *json_union(const json_t *json, const char **key) {
  void *entry = json_object_size(json) == 1 ? json_object_iter((json_t *)json) : NULL;
  *key = entry ? json_object_iter_key(entry) : "";
  return entry ? json_object_iter_value(entry) : NULL;
}

/* archive.c */

bool archive_open(torch_reader *reader, const char *path);
void archive_close(torch_reader *reader);
/* The caller releases it. NULL on failure. */
json_t *archive_json(torch_reader *reader, const char *name);
/* One of PyTorch's ScalarTypes. One that Sinter lacks is refused, and gives SN_F32. */
sn_dtype torch_dtype(torch_reader *reader, const json_t *scalar_type);
/* Adds the tensor that `entry` of a config file describes, which lies in `folder`. With a NULL name it is a constant.
 */
value_id archive_add_tensor(torch_reader *reader, const char *folder, const json_t *entry, const char *name,
                            weight_role role);
/* Notes that a call may write to the value, if it is a weight. */
void archive_note_write(torch_reader *reader, value_id weight);
/* Puts the contents in the place of all their stand-ins. */
void archive_read_tensors(torch_reader *reader);

/* aliases.c */

/* A tensor, or any other value, that shares memory with no other. NULL on failure. */
torch_tensor *alias_new(torch_reader *reader, value_id value);
void alias_make_view(torch_tensor *self, torch_tensor *parent, const import_node *view, size_t output,
                     const json_t *description);
void alias_set_name(torch_reader *reader, torch_scope *scope, const char *name, torch_tensor *self);
/* NULL, and the model fails, if there is none. */
torch_tensor *alias_named(torch_reader *reader, const torch_scope *scope, const char *name);
/* Its value after all writes so far. NO_VALUE of NULL. */
value_id alias_value(torch_reader *reader, const torch_scope *scope, torch_tensor *self);
void alias_write(torch_reader *reader, const torch_scope *scope, torch_tensor *self, value_id value);
/* Whether the result of a node shares memory with its first argument, going by their descriptions in the file. */
bool alias_is_shared(aten_sharing sharing, const json_t *argument, const json_t *result);
/* The same for einsum, given its equation and its one operand. */
bool alias_is_unsummed(const char *equation, const json_t *argument, const json_t *result);
/* Whether the tensor's elements are the first of its memory, in row-major order. */
bool alias_is_row_major(const json_t *description);

/* nodes.c */

/* The name in an argument that is a tensor or a symbolic number, or NULL. */
const char *argument_name(const json_t *argument);
value_id argument_value(torch_reader *reader, const torch_scope *scope, const json_t *argument);
void translate_nodes(torch_reader *reader, torch_scope *scope);

/* sizes.c */

/* Adds nodes that hold the main graph's inputs to what the export assumed of their free sizes. `descriptions` has each
 * input's entry in tensor_values, or NULL. */
void add_size_checks(torch_reader *reader, const json_t *program, const json_t *const *descriptions);

#endif
