/* A pickle is a program for a machine with a stack, a second stack of marks into the first, and a table of values to
 * use again, called the memo. It has no jumps, so reading is linear. */
#include "io/pytorch/pickle.h"

#include <stdlib.h>
#include <string.h>

enum {
  MARK = '(',
  EMPTY_TUPLE = ')',
  STOP = '.',
  POP = '0',
  POP_MARK = '1',
  BINBYTES = 'B',
  SHORT_BINBYTES = 'C',
  BINFLOAT = 'G',
  BININT = 'J',
  BININT1 = 'K',
  BININT2 = 'M',
  NONE = 'N',
  BINPERSID = 'Q',
  REDUCE = 'R',
  BINSTRING = 'T',
  SHORT_BINSTRING = 'U',
  BINUNICODE = 'X',
  EMPTY_LIST = ']',
  APPEND = 'a',
  BUILD = 'b',
  GLOBAL = 'c',
  APPENDS = 'e',
  BINGET = 'h',
  LONG_BINGET = 'j',
  BINPUT = 'q',
  LONG_BINPUT = 'r',
  SETITEM = 's',
  TUPLE = 't',
  SETITEMS = 'u',
  EMPTY_DICT = '}',
  PROTO = 0x80,
  NEWOBJ = 0x81,
  TUPLE1 = 0x85,
  TUPLE2 = 0x86,
  TUPLE3 = 0x87,
  NEWTRUE = 0x88,
  NEWFALSE = 0x89,
  LONG1 = 0x8a,
  SHORT_BINUNICODE = 0x8c,
  EMPTY_SET = 0x8f,
  ADDITEMS = 0x90,
  FROZENSET = 0x91,
  STACK_GLOBAL = 0x93,
  MEMOIZE = 0x94,
  FRAME = 0x95,
  BYTEARRAY8 = 0x96
};

enum { MOST_MARKS = 1024, LONGEST_NAME = 200 };

/* Each function below returns false or NULL, with the error set, on failure. */
typedef struct {
  pickle_reader *reader;
  const char *bytes;
  size_t size, position;
  pickle_list stack, memo;
  size_t marks[MOST_MARKS], mark_count;
} machine;

static bool damaged(const machine *m, const char *cause) {
  sn_fail(SN_ERROR_FILE, "the pickle is damaged before byte %zu: %s", m->position, cause);
  return false;
}

static const char *take(machine *m, uint64_t count) {
  m->reader->ran_out = count > m->size - m->position;
  if (m->reader->ran_out) {
    sn_fail(SN_ERROR_FILE, "cut off in the pickle, at byte %zu", m->size);
    return NULL;
  }
  m->position += count;
  return m->bytes + m->position - count;
}

static bool take_number(machine *m, size_t width, uint64_t *number) {
  const char *bytes = take(m, width);
  *number = 0;
  if (bytes) memcpy(number, bytes, width);
  return bytes;
}

static bool append(pickle_list *list, pickle_value *value) {
  if (list->count >= PICKLE_MAX_VALUES) {
    sn_fail(SN_ERROR_FILE, "the pickle has a list of more than the limit of %d values", PICKLE_MAX_VALUES);
    return false;
  }
  if (list->count == list->capacity) {
    size_t capacity = list->capacity ? 2 * list->capacity : 4;
    pickle_value **grown = (pickle_value **)realloc((void *)list->at, capacity * sizeof(pickle_value *));
    if (!grown) {
      io_out_of_memory(capacity * sizeof(pickle_value *));
      return false;
    }
    *list = (pickle_list){grown, list->count, capacity};
  }
  list->at[list->count++] = value;
  return true;
}

static pickle_value *new_value(machine *m, pickle_kind kind, size_t text_length) {
  if (m->reader->value_count++ >= PICKLE_MAX_VALUES) {
    sn_fail(SN_ERROR_FILE, "the pickle has more than the limit of %d values", PICKLE_MAX_VALUES);
    return NULL;
  }
  pickle_value *value = io_allocate(1, sizeof *value + text_length + 1);
  if (!value) return NULL;
  value->kind = kind;
  value->older = m->reader->newest;
  return m->reader->newest = value;
}

static pickle_value *push(machine *m, pickle_kind kind, size_t text_length) {
  pickle_value *value = new_value(m, kind, text_length);
  return value && append(&m->stack, value) ? value : NULL;
}

static bool push_integer(machine *m, pickle_kind kind, int64_t integer) {
  pickle_value *value = push(m, kind, 0);
  if (value) value->integer = integer;
  return value;
}

/* The top `count` values, which must all lie above the last mark. */
static pickle_value **top(machine *m, size_t count) {
  size_t floor = m->mark_count ? m->marks[m->mark_count - 1] : 0;
  if (m->stack.count - floor >= count) return m->stack.at + m->stack.count - count;
  damaged(m, "an instruction lacks its operands");
  return NULL;
}

/* Removes the last mark, and counts the values above it. */
static bool pop_mark(machine *m, size_t *count) {
  if (!m->mark_count) return damaged(m, "an instruction lacks its mark");
  *count = m->stack.count - m->marks[--m->mark_count];
  return true;
}

static bool move_top(machine *m, size_t count, pickle_value *into) {
  for (size_t i = m->stack.count - count; i < m->stack.count; i++)
    if (!append(&into->items, m->stack.at[i])) return false;
  m->stack.count -= count;
  return true;
}

static bool make_tuple(machine *m, size_t count) {
  pickle_value *tuple = !count || top(m, count) ? new_value(m, PICKLE_LIST, 0) : NULL;
  return tuple && move_top(m, count, tuple) && append(&m->stack, tuple);
}

/* Moves the top `count` values into the container below them. */
static bool fill(machine *m, size_t count, bool pairs) {
  pickle_value **target = top(m, count + 1);
  if (!target) return false;
  pickle_kind kind = (*target)->kind;
  if (pairs ? count % 2 || (kind != PICKLE_DICT && kind != PICKLE_CALL) : kind != PICKLE_LIST)
    return damaged(m, "items are added to what cannot hold them");
  return move_top(m, count, *target);
}

/* Its length comes first, in `width` bytes. A text with a zero byte could pass for a shorter one, so it counts as
 * bytes.
 */
static bool push_string(machine *m, size_t width, bool is_text) {
  uint64_t length;
  const char *bytes = take_number(m, width, &length) ? take(m, length) : NULL;
  if (!bytes) return false;
  if (!is_text || memchr(bytes, 0, length)) return push(m, PICKLE_BYTES, 0);
  pickle_value *value = push(m, PICKLE_TEXT, length);
  if (value) memcpy(value->text, bytes, length);
  return value;
}

static bool push_signed(machine *m, size_t width) {
  uint64_t bits;
  if (width > sizeof bits) return take(m, width) && push(m, PICKLE_BYTES, 0);
  if (!take_number(m, width, &bits)) return false;
  if (width && width < sizeof bits && bits >> (8 * width - 1)) bits |= UINT64_MAX << 8 * width;
  return push_integer(m, PICKLE_INTEGER, (int64_t)bits);
}

static bool push_real(machine *m) {
  uint64_t bits;
  pickle_value *value = take_number(m, sizeof bits, &bits) ? push(m, PICKLE_REAL, 0) : NULL;
  io_swap_bytes(&bits, sizeof bits, sizeof bits);
  if (value) memcpy(&value->real, &bits, sizeof bits);
  return value;
}

static bool push_name(machine *m, const char *module, size_t module_length, const char *name, size_t name_length) {
  if (module_length + name_length > LONGEST_NAME) return damaged(m, "a name is too long");
  size_t length = module_length + 1 + name_length;
  pickle_value *value = push(m, PICKLE_NAME, length);
  if (!value) return false;
  (void)snprintf(value->text, length + 1, "%.*s.%.*s", (int)module_length, module, (int)name_length, name);
  if (m->reader->allows(value->text)) return true;
  sn_fail(SN_ERROR_UNSUPPORTED,
          "it holds the Python object %s, and only tensors, containers and plain values are read: save a state_dict()",
          value->text);
  return false;
}

static const char *take_line(machine *m, size_t *length) {
  const char *start = m->bytes + m->position, *end = memchr(start, '\n', m->size - m->position);
  *length = end ? (size_t)(end - start) : m->size - m->position;
  return take(m, *length + 1);
}

static bool push_name_from_lines(machine *m) {
  size_t module_length, name_length;
  const char *module = take_line(m, &module_length), *name = module ? take_line(m, &name_length) : NULL;
  return name && push_name(m, module, module_length, name, name_length);
}

static bool push_name_from_stack(machine *m) {
  pickle_value **parts = top(m, 2);
  if (!parts) return false;
  if (parts[0]->kind != PICKLE_TEXT || parts[1]->kind != PICKLE_TEXT) return damaged(m, "a name is not text");
  m->stack.count -= 2;
  return push_name(m, parts[0]->text, strlen(parts[0]->text), parts[1]->text, strlen(parts[1]->text));
}

static bool note_call(machine *m) {
  pickle_value **parts = top(m, 2);
  if (!parts) return false;
  if (parts[0]->kind != PICKLE_NAME || parts[1]->kind != PICKLE_LIST)
    return damaged(m, "a call lacks a name or a tuple of arguments");
  pickle_value *call = new_value(m, PICKLE_CALL, 0);
  if (!call) return false;
  call->callee = parts[0];
  call->arguments = parts[1];
  parts[0] = call;
  m->stack.count--;
  return true;
}

static bool note_state(machine *m) {
  pickle_value **parts = top(m, 2);
  if (!parts) return false;
  if (parts[0]->kind != PICKLE_CALL) return damaged(m, "a state is given to what is no object");
  parts[0]->state = parts[1];
  m->stack.count--;
  return true;
}

static bool note_persistent(machine *m) {
  pickle_value **identity = top(m, 1), *value = identity ? new_value(m, PICKLE_PERSISTENT, 0) : NULL;
  if (!value) return false;
  value->arguments = *identity;
  *identity = value;
  return true;
}

/* Writers number the memo in order, from 0 or from 1. */
static bool remember(machine *m, uint64_t index) {
  pickle_value **value = top(m, 1);
  if (!value) return false;
  if (index > m->memo.count + 1) return damaged(m, "the memo has a gap");
  while (m->memo.count <= index)
    if (!append(&m->memo, NULL)) return false;
  m->memo.at[index] = *value;
  return true;
}

static bool recall(machine *m, uint64_t index) {
  return index < m->memo.count && m->memo.at[index] ? append(&m->stack, m->memo.at[index])
                                                    : damaged(m, "a value is missing from the memo");
}

static bool set_mark(machine *m) {
  if (m->mark_count == MOST_MARKS) {
    sn_fail(SN_ERROR_FILE, "the pickle nests deeper than the limit of %d", MOST_MARKS);
    return false;
  }
  m->marks[m->mark_count++] = m->stack.count;
  return true;
}

static bool drop(machine *m, size_t count) {
  if (count && !top(m, count)) return false;
  m->stack.count -= count;
  return true;
}

static bool step(machine *m, unsigned code) {
  uint64_t number;
  size_t count;
  switch (code) {
  case PROTO: return take(m, 1);
  case FRAME: return take(m, 8);
  case MARK: return set_mark(m);
  case POP: return drop(m, 1);
  case POP_MARK: return pop_mark(m, &count) && drop(m, count);
  case NONE: return push(m, PICKLE_NONE, 0);
  case NEWTRUE:
  case NEWFALSE: return push_integer(m, PICKLE_BOOL, code == NEWTRUE);
  case BININT1:
  case BININT2: return take_number(m, code == BININT1 ? 1 : 2, &number) && push_integer(m, PICKLE_INTEGER, (int)number);
  case BININT: return push_signed(m, 4);
  case LONG1: return take_number(m, 1, &number) && push_signed(m, number);
  case BINFLOAT: return push_real(m);
  case SHORT_BINUNICODE:
  case SHORT_BINSTRING: return push_string(m, 1, true);
  case BINUNICODE:
  case BINSTRING: return push_string(m, 4, true);
  case SHORT_BINBYTES: return push_string(m, 1, false);
  case BINBYTES: return push_string(m, 4, false);
  case BYTEARRAY8: return push_string(m, 8, false);
  case EMPTY_TUPLE:
  case EMPTY_LIST:
  case EMPTY_SET: return push(m, PICKLE_LIST, 0);
  case EMPTY_DICT: return push(m, PICKLE_DICT, 0);
  case TUPLE1:
  case TUPLE2:
  case TUPLE3: return make_tuple(m, code - TUPLE1 + 1);
  case TUPLE:
  case FROZENSET: return pop_mark(m, &count) && make_tuple(m, count);
  case APPEND: return fill(m, 1, false);
  case SETITEM: return fill(m, 2, true);
  case APPENDS:
  case ADDITEMS:
  case SETITEMS: return pop_mark(m, &count) && fill(m, count, code == SETITEMS);
  case BINPUT:
  case LONG_BINPUT: return take_number(m, code == BINPUT ? 1 : 4, &number) && remember(m, number);
  case MEMOIZE: return remember(m, m->memo.count);
  case BINGET:
  case LONG_BINGET: return take_number(m, code == BINGET ? 1 : 4, &number) && recall(m, number);
  case GLOBAL: return push_name_from_lines(m);
  case STACK_GLOBAL: return push_name_from_stack(m);
  case REDUCE:
  case NEWOBJ: return note_call(m);
  case BUILD: return note_state(m);
  case BINPERSID: return note_persistent(m);
  default:
    sn_fail(SN_ERROR_FILE, "the pickle has the instruction 0x%02x at byte %zu, which is not supported", code,
            m->position - 1);
    return false;
  }
}

const pickle_value *pickle_read(pickle_reader *reader, const char *bytes, size_t size, size_t *position) {
  machine m = {reader, bytes, size, .position = *position};
  const char *code;
  while ((code = take(&m, 1)) && *code != STOP && step(&m, (unsigned char)*code)) continue;
  pickle_value **last = code && *code == STOP ? top(&m, 1) : NULL;
  const pickle_value *result = last ? *last : NULL;
  free((void *)m.stack.at);
  free((void *)m.memo.at);
  *position = m.position;
  return result;
}

void pickle_clear(pickle_reader *reader) {
  for (pickle_value *value = reader->newest, *older; value; value = older) {
    older = value->older;
    free((void *)value->items.at);
    free(value);
  }
  *reader = (pickle_reader){.allows = reader->allows};
}
