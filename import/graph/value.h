/* What flows along the edges of an imported graph. Shapes, and arithmetic on them, are host numbers and arrays, which
 * never touch the device unless an op wants one as a tensor.
 *
 * A value is a small struct that is copied freely. One that an op makes belongs to its call, as a tensor belongs to a
 * scope, so an op releases nothing. Only code that holds a value for longer retains and releases it. */
#ifndef SINTER_IMPORT_VALUE_H
#define SINTER_IMPORT_VALUE_H

#include <sinter/sinter.h>

/* A constant of at most this many elements is also kept on the host. */
enum { HOST_ARRAY_LIMIT = 64 };

typedef enum {
  VALUE_NONE, /* an absent optional input or output */
  VALUE_TENSOR,
  VALUE_NUMBER, /* on the host, of rank 0 */
  VALUE_ARRAY,  /* on the host, of rank 1 or more */
  VALUE_LIST,   /* of values that are not lists */
  VALUE_TEXT,
  VALUE_GRAPH
} value_kind;

/* `real` if the value's dtype is floating point, and otherwise `integer`. */
typedef union {
  int64_t integer;
  double real;
} host_number;

typedef struct import_graph import_graph;
typedef struct import_value import_value;

/* The elements of an array, in row-major order, or the items of a list. Its maker fills it, and then it never changes.
 */
typedef struct {
  size_t owners; /* 0 if it is a model's constant, which threads share without counting */
  size_t count;
  sn_dims shape;
  union {
    host_number *numbers;
    import_value *items;
  };
} value_block;

struct import_value {
  value_kind kind;
  sn_dtype dtype;    /* of a number or an array */
  sn_tensor *tensor; /* a constant array may have this too, so that it is not sent to the device at each call */
  union {
    host_number number;
    value_block *block;
    const char *text; /* lives as long as the model */
    import_graph *graph;
  };
};

static inline import_value value_none(void) { return (import_value){.kind = VALUE_NONE}; }
static inline import_value value_of_tensor(sn_tensor *x) {
  return (import_value){.kind = x ? VALUE_TENSOR : VALUE_NONE, .tensor = x};
}
static inline import_value value_of_number(host_number number, sn_dtype dtype) {
  return (import_value){.kind = VALUE_NUMBER, .dtype = dtype, .number = number};
}
static inline import_value value_of_integer(int64_t n) { return value_of_number((host_number){.integer = n}, SN_I64); }
static inline import_value value_of_bool(bool b) { return value_of_number((host_number){.integer = b}, SN_BOOL); }
static inline import_value value_of_real(double x, sn_dtype dtype) {
  return value_of_number((host_number){.real = x}, dtype);
}

static inline bool value_is_host(const import_value *v) { return v->kind == VALUE_NUMBER || v->kind == VALUE_ARRAY; }
/* The elements of a number or an array. */
static inline const host_number *value_numbers(const import_value *v) {
  return v->kind == VALUE_ARRAY ? v->block->numbers : &v->number;
}

/* Of a tensor, a number or an array. None of these touches the device. */
sn_dims value_shape(const import_value *v);
sn_dtype value_dtype(const import_value *v);
/* Their elements, or the items of a list; 0 for anything else. */
size_t value_count(const import_value *v);
/* Element `index` of a number or an array, converted. A real is truncated and saturates, and NaN gives 0. */
int64_t value_integer_at(const import_value *v, size_t index);
double value_real_at(const import_value *v, size_t index);
/* "a tensor", "a list", ... for errors. */
const char *value_kind_name(value_kind kind);

/* A new array of zeros, or list of `count` nones, which the caller fills and releases. A list releases its items, so
 * they must be retained. On failure these give none and set the last error. */
import_value value_new_array(sn_dims shape, sn_dtype dtype);
import_value value_new_list(size_t count);
/* Evaluates `x` and gives it as a number or a new array, on the same terms. */
import_value value_read(sn_tensor *x);
/* A tensor, number or array as a tensor on `device`, where a host value gets `dtype`. It is borrowed from the value or
 * belongs to the scope. An error tensor for any other kind. */
sn_tensor *value_to_tensor(const import_value *v, sn_device *device, sn_dtype dtype);

/* Returns `v`, which stays valid until value_release. */
import_value value_retain(import_value v);
/* Leaves none in its place. */
void value_release(import_value *v);

#endif
