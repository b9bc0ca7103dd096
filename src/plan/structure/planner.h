/* The state of the planner that builds a structure, and its passes in the order in which they run. */
#ifndef SINTER_PLAN_STRUCTURE_PLANNER_H
#define SINTER_PLAN_STRUCTURE_PLANNER_H

#include "plan/structure/access.h"
#include "plan/structure/structure.h"

/* The planner's own graph. Unlike nodes, every value is row-major in its own shape, every broadcast is a view, and
 * arithmetic is in the dtypes that kernels have. */
typedef enum {
  VALUE_INPUT,    /* the evaluated node number `bits` */
  VALUE_CONSTANT, /* `bits` */
  VALUE_SCALAR,   /* the run-time scalar number `bits` */
  VALUE_IOTA,
  VALUE_COMPUTE,  /* the operation `op` */
  VALUE_VIEW,     /* `window` on inputs[0] */
  VALUE_COPY,     /* inputs[0], in memory of its own; with `op` set, a barrier */
  VALUE_GATHER,   /* `window` on the memory of inputs[0], moved by inputs[1] times `index_stride` */
  VALUE_REDUCE,   /* the reduction `op` of inputs[0] over the axes `bits` */
  VALUE_WRITE,    /* inputs[0], stored or with `op` added through `window` and inputs[1] into an assembly */
  VALUE_ASSEMBLY, /* the memory that a list of writes fills: a concatenation, an update or a scatter */
  VALUE_NAMED,    /* the named node number `bits`, on a list of inputs */
  VALUE_PART      /* the bytes of inputs[0] from `bits` on */
} value_kind;

/* What makes two values the same. It has no padding, and what is unused is zero. */
typedef struct {
  value_kind kind;
  sn_dtype dtype;
  int op;
  int inputs[3]; /* NONE past the last */
  int64_t index_stride;
  uint64_t bits;
  view window; /* its shape is the value's */
} formula;

enum { RECENT_READERS = 4 };

/* What a value has one element for, in its kernel. A sum over the rows has one for each place in a row. */
typedef enum { PER_POINT, PER_ROW, PER_COLUMN } extent;

typedef struct {
  formula is;
  int64_t elements;
  int list, list_count; /* in planner.lists */
  int assembly, after;  /* of a write: where it goes, and the write that it must follow */
  int replaces;         /* the input whose storage an assign would like it to have */

  bool live;
  bool homed;      /* computed in one kernel, or given; otherwise each kernel that needs it computes it */
  bool recomputed; /* it is homed for named kernels alone, and other fused kernels compute it again */
  bool stored;     /* and has memory */
  bool output;     /* that outlives the run */
  bool updated;    /* an update starts from it */
  bool early;      /* it has a kernel to itself, so that nothing can put it off */
  bool ordered;    /* a user's kernel with side effects: it keeps its place, and is never computed again */
  bool diverted;   /* a part that its kernel writes straight into an assembly, or the write that this saves */

  int group, next_member; /* a named value heads the list of its diverted writes */
  extent per;
  int readers[RECENT_READERS];
  int storage;

  uint32_t memo_round; /* for lowering */
  int memo;
} value;

/* A node's value, which has the node's axes in `order`. */
typedef struct {
  int value;
  axis_order order;
  int64_t weight; /* the elements in memory that speak for this order */
  int result;     /* the dense value that the node will be attached to, or NONE */
  axis_order result_order;
  int first_replaced; /* the node that a chain of assigns began with; for any other node, itself */
} placed;

/* The values that share a kernel. */
typedef struct {
  space box;
  double time; /* above that of each group it needs */
  int first_member, last_member, member_count;
  int first_need;
  bool open;     /* others may join */
  bool pinned;   /* may not move to an earlier time */
  bool in_place; /* it may overwrite what it reads, so it can have no reduction */
  uint32_t visit;
} group;

typedef struct {
  int group, next;
} need;

/* Where one of the planner's nodes came from. */
typedef struct {
  int origin;                    /* its number in the trace, or NONE inside a subgraph, where it can get no storage */
  uint64_t serial, inner_serial; /* together, its place in the user's program */
  int64_t value;                 /* as in node_facts */
} node_source;

typedef struct {
  structure *result;
  const plan_request *request;
  size_log *log;
  int node_count;
  traced *nodes;
  node_source *sources;
  int64_t *inputs; /* what the nodes' inputs point into */
  placed *places;

  ARRAY(value) values;
  ARRAY(int) lists;
  struct table_entry {
    int value;
    uint32_t hash;
  } * table; /* by formula */
  size_t table_size;

  ARRAY(group) groups;
  ARRAY(need) needs;
  struct lowering *lowering;
} planner;

/* expand.c: the trace to nodes, with subgraphs in the place of their calls. */
sn_status expand_calls(planner *p);
/* import.c: nodes to values. Chooses layouts, folds views and merges equal values. */
sn_status import_trace(planner *p);
/* homes.c: decides which values are recomputed wherever they are used. */
sn_status choose_homes(planner *p);
/* fuse.c: puts the others into groups. */
sn_status fuse(planner *p);
/* outputs.c: decides which nodes are worth keeping evaluated, beyond those that must be. */
sn_status choose_outputs(planner *p);
/* emit.c: groups to kernels, and stored values to storages. */
sn_status emit_kernels(planner *p);

/* values.c: building values. Nothing fails after a reserve for that many values and list entries. */

/* A view together with what it is a view of. */
typedef struct {
  int base;
  view window;
} strided;

sn_status values_reserve(planner *p, size_t count);
formula formula_of(value_kind kind, sn_dtype dtype, const sn_dims *shape);
/* A value that no other is merged with. */
int value_append(planner *p, const formula *is);
int value_find_or_append(planner *p, const formula *is);
int value_constant(planner *p, scalar constant, sn_dtype dtype, const sn_dims *shape);
int value_cast(planner *p, int source, sn_dtype dtype);
/* The inputs have one shape. */
int value_compute(planner *p, operation op, sn_dtype dtype, int a, int b, int c);
int value_view(planner *p, strided source);
int value_copy(planner *p, int source);
strided value_as_strided(const planner *p, int id);
/* The value under a reshape, or the value itself. */
int value_under_reshape(const planner *p, int id);
/* Where the elements of the part that a write copies go, with the part's own axes. False if strides cannot say. */
bool write_destination(const planner *p, int write, view *window);
/* What the back end asks of one input of a named node. */
operand_layout input_layout(const planner *p, const traced *entry, int place);
/* Puts the strides in the form that the layout promises. False if it does not comply. */
bool view_comply(const planner *p, view *window, operand_layout layout);

static inline const sn_dims *value_shape(const planner *p, int id) { return &p->values.at[id].is.window.shape; }
static inline int64_t value_elements(const planner *p, int id) { return p->values.at[id].elements; }

/* Not logged, so only for choosing between plans. */
static inline int64_t value_bytes(const planner *p, int id) {
  return value_elements(p, id) * (int64_t)dtype_size(p->values.at[id].is.dtype);
}

/* Made of nothing in memory. */
static inline bool kind_is_generated(value_kind kind) { return kind >= VALUE_CONSTANT && kind <= VALUE_IOTA; }

/* Computed by a fused kernel, if it is homed. */
static inline bool kind_is_fused(value_kind kind) { return kind >= VALUE_CONSTANT && kind <= VALUE_WRITE; }

#endif
