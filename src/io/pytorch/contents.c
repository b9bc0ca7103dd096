#include "io/pytorch/contents.h"

#include "io/utf8.h"
#include "text/plain_locale.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A value that is used in several places is visited in each, so the walk has limits of its own. */
enum { MOST_DEPTH = 32, LONGEST_NAME = 1024, MOST_TENSORS = 1 << 20, MOST_VISITS = 1 << 22, MOST_TEXT = 256 << 20 };
enum { NUMBER_SIZE = 32 };

static const char *const dicts[] = {"collections.OrderedDict", "collections.Counter", "collections.defaultdict",
                                    "argparse.Namespace", NULL};
/* Checkpoints often hold these beside the weights. None is built, and the metadata has only its name. */
static const char *const passed_over[] = {"builtins.set",
                                          "builtins.frozenset",
                                          "builtins.bytearray",
                                          "builtins.bytes",
                                          "builtins.complex",
                                          "builtins.dict",
                                          "builtins.list",
                                          "builtins.int",
                                          "builtins.long",
                                          "builtins.float",
                                          "_codecs.encode",
                                          "numpy.dtype",
                                          "numpy.ndarray",
                                          "numpy.core.multiarray.scalar",
                                          "numpy.core.multiarray._reconstruct",
                                          "numpy._core.multiarray.scalar",
                                          "numpy._core.multiarray._reconstruct",
                                          "numpy._core.numeric._frombuffer",
                                          "pathlib.PosixPath",
                                          "pathlib.WindowsPath",
                                          "pathlib._local.PosixPath",
                                          "pathlib._local.WindowsPath",
                                          "torch.Size",
                                          "torch.device",
                                          "torch.torch_version.TorchVersion",
                                          NULL};

static bool is_listed(const char *const *list, const char *name) {
  while (*list && strcmp(*list, name) != 0) list++;
  return *list;
}

bool pytorch_allows(const char *name) {
  static const char old[] = "__builtin__."; /* as protocol 2 spells it */
  char modern[64];
  if (strncmp(name, old, strlen(old)) == 0) {
    (void)snprintf(modern, sizeof modern, "builtins.%s", name + strlen(old));
    name = modern;
  }
  return view_uses_name(name) || is_listed(dicts, name) || is_listed(passed_over, name);
}

typedef struct {
  pytorch_tensors *tensors;
  sn_dict *metadata;
  char name[LONGEST_NAME + 1];
  size_t length, visits, text_bytes;
  int depth, numbered; /* of the keys in the name: all, and those that are numbers */
  char state_dicts[4 * LONGEST_NAME];
} walk;

static sn_status spend(walk *w, size_t visits, size_t text_bytes) {
  w->visits += visits;
  w->text_bytes += text_bytes;
  if (w->visits <= MOST_VISITS && w->text_bytes <= MOST_TEXT) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "it unfolds to more than the limit of %d values, or of %d MiB of text", MOST_VISITS,
                 MOST_TEXT >> 20);
}

/* A file may hold one bare tensor or value. */
static const char *name_here(const walk *w) { return w->depth ? w->name : "value"; }

static sn_status add_tensor(walk *w, const pickle_value *value) {
  pytorch_tensors *list = w->tensors;
  if (list->count == MOST_TENSORS)
    return sn_fail(SN_ERROR_FILE, "it has more than the limit of %d tensors", MOST_TENSORS);
  if (list->count == list->capacity) {
    size_t capacity = list->capacity ? 2 * list->capacity : 16;
    pytorch_tensor *grown = realloc(list->at, capacity * sizeof *grown);
    if (!grown) return io_out_of_memory(capacity * sizeof *grown);
    *list = (pytorch_tensors){grown, list->count, capacity};
  }
  pytorch_tensor *t = &list->at[list->count];
  *t = (pytorch_tensor){.first = list->count};
  if (view_parse(value, &t->view) != SN_OK)
    return sn_fail(sn_last_status(), "tensor \"%.200s\": %s", name_here(w), sn_last_error());
  if (!(t->name = io_format("%s", name_here(w)))) return SN_ERROR_MEMORY;
  list->count++;
  return SN_OK;
}

static bool is_number(const pickle_value *value) { return value->kind <= PICKLE_REAL; }

/* As Python prints it, give or take an exponent's form. Returns the length. */
static size_t spell_number(const pickle_value *value, char *text) {
  if (value->kind == PICKLE_INTEGER) return (size_t)snprintf(text, NUMBER_SIZE, "%" PRId64, value->integer);
  if (value->kind != PICKLE_REAL)
    return (size_t)snprintf(text, NUMBER_SIZE, "%s",
                            value->kind == PICKLE_NONE ? "None"
                            : value->integer           ? "True"
                                                       : "False");
  locale_t before = plain_locale_begin();
  int length = snprintf(text, NUMBER_SIZE, "%.15g", value->real);
  if (strtod(text, NULL) != value->real) length = snprintf(text, NUMBER_SIZE, "%.17g", value->real);
  plain_locale_end(before);
  return (size_t)length;
}

static sn_status add_text(walk *w, const char *text) {
  size_t length = strlen(text);
  if (spend(w, 0, length) != SN_OK) return SN_ERROR_FILE;
  return sn_dict_set_metadata(w->metadata, name_here(w), utf8_is_valid(text, length) ? text : "(bytes)");
}

static sn_status add_numbers(walk *w, const pickle_list *numbers) {
  char *text = io_allocate(numbers->count + 1, NUMBER_SIZE), *end = text;
  if (!text) return SN_ERROR_MEMORY;
  *end++ = '[';
  for (size_t i = 0; i < numbers->count; i++) {
    if (i) end = stpcpy(end, ", ");
    end += spell_number(numbers->at[i], end);
  }
  *end = ']';
  sn_status status = add_text(w, text);
  free(text);
  return status;
}

static sn_status visit(walk *w, const pickle_value *value);

static sn_status visit_under(walk *w, const pickle_value *key, const pickle_value *value) {
  char number[NUMBER_SIZE];
  if (is_number(key))
    spell_number(key, number);
  else if (key->kind != PICKLE_TEXT)
    return sn_fail(SN_ERROR_UNSUPPORTED, "a key of \"%.200s\" is neither text nor a number", name_here(w));
  const char *text = is_number(key) ? number : key->text;
  size_t before = w->length, length = strnlen(text, LONGEST_NAME);
  if (w->depth == MOST_DEPTH || before + 1 + length > LONGEST_NAME)
    return sn_fail(SN_ERROR_FILE, "\"%.200s\" is past the limit of %d containers deep, or of %d bytes in a name",
                   w->name, MOST_DEPTH, LONGEST_NAME);
  if (!utf8_is_valid(text, length)) return sn_fail(SN_ERROR_FILE, "damaged: a key is not UTF-8");
  if (w->depth++) w->name[w->length++] = '.';
  memcpy(w->name + w->length, text, length + 1);
  w->length += length;
  w->numbered += is_number(key);
  sn_status status = visit(w, value);
  w->numbered -= is_number(key);
  w->depth--;
  w->name[w->length = before] = 0;
  return status;
}

static sn_status visit_list(walk *w, const pickle_list *items) {
  size_t numbers = 0;
  while (numbers < items->count && is_number(items->at[numbers])) numbers++;
  if (spend(w, numbers, 0) != SN_OK) return SN_ERROR_FILE;
  if (numbers == items->count) return add_numbers(w, items);
  for (size_t i = 0; i < items->count; i++)
    if (visit_under(w, &(pickle_value){PICKLE_INTEGER, .integer = (int64_t)i}, items->at[i]) != SN_OK)
      return sn_last_status();
  return SN_OK;
}

static sn_status visit_dict(walk *w, const pickle_list *items) {
  bool has_tensor = false;
  for (size_t i = 0; i < items->count; i += 2) {
    has_tensor |= view_is_tensor(items->at[i + 1]);
    if (visit_under(w, items->at[i], items->at[i + 1]) != SN_OK) return sn_last_status();
  }
  /* A dict under a number, such as an optimizer's state for one parameter, is not a model's. */
  size_t used = has_tensor && w->depth && !w->numbered ? strlen(w->state_dicts) : sizeof w->state_dicts;
  if (used + w->length + 2 <= sizeof w->state_dicts)
    (void)snprintf(w->state_dicts + used, sizeof w->state_dicts - used, "%s%s", used ? "\n" : "", w->name);
  return SN_OK;
}

/* A Counter is made from a dict, and Python 2's OrderedDict from a list of pairs. A Namespace has a dict as its state.
 */
static sn_status visit_dict_object(walk *w, const pickle_value *object) {
  const pickle_value *given = object->arguments->items.count ? object->arguments->items.at[0] : NULL;
  if (strcmp(object->callee->text, "argparse.Namespace") == 0) given = object->state;
  if (given && given->kind == PICKLE_DICT && visit_dict(w, &given->items) != SN_OK) return sn_last_status();
  for (size_t i = 0; given && given->kind == PICKLE_LIST && i < given->items.count; i++) {
    const pickle_value *pair = given->items.at[i];
    if (pair->kind != PICKLE_LIST || pair->items.count != 2)
      return sn_fail(SN_ERROR_FILE, "damaged: an item of \"%.200s\" is not a pair", name_here(w));
    if (visit_under(w, pair->items.at[0], pair->items.at[1]) != SN_OK) return sn_last_status();
  }
  return visit_dict(w, &object->items);
}

static sn_status visit(walk *w, const pickle_value *value) {
  char text[256];
  if (spend(w, 1, w->length) != SN_OK) return SN_ERROR_FILE;
  switch (value->kind) {
  case PICKLE_TEXT:
  case PICKLE_NAME: return add_text(w, value->text);
  case PICKLE_BYTES: return add_text(w, "(bytes)");
  case PICKLE_LIST: return visit_list(w, &value->items);
  case PICKLE_DICT: return visit_dict(w, &value->items);
  case PICKLE_PERSISTENT:
    return sn_fail(SN_ERROR_UNSUPPORTED, "\"%.200s\" is a bare storage, not a tensor", name_here(w));
  case PICKLE_CALL:
    if (view_is_tensor(value)) return add_tensor(w, value);
    if (is_listed(dicts, value->callee->text)) return visit_dict_object(w, value);
    (void)snprintf(text, sizeof text, "(%s)", value->callee->text);
    return add_text(w, text);
  default: spell_number(value, text); return add_text(w, text);
  }
}

static int by_view(const void *left, const void *right) {
  const pytorch_tensor *a = *(const pytorch_tensor *const *)left, *b = *(const pytorch_tensor *const *)right;
  int order = view_compare(&a->view, &b->view);
  return order ? order : (a > b) - (a < b);
}

static sn_status find_ties(pytorch_tensors *tensors) {
  pytorch_tensor **sorted = (pytorch_tensor **)io_allocate(tensors->count, sizeof(pytorch_tensor *));
  if (!sorted) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < tensors->count; i++) sorted[i] = &tensors->at[i];
  qsort((void *)sorted, tensors->count, sizeof(pytorch_tensor *), by_view);
  for (size_t i = 1; i < tensors->count; i++)
    if (view_compare(&sorted[i - 1]->view, &sorted[i]->view) == 0) sorted[i]->first = sorted[i - 1]->first;
  free((void *)sorted);
  return SN_OK;
}

sn_status pytorch_list(const pickle_value *root, pytorch_tensors *tensors, sn_dict *metadata) {
  walk w = {.tensors = tensors, .metadata = metadata};
  sn_status status = visit(&w, root);
  if (status == SN_OK && w.state_dicts[0]) status = sn_dict_set_metadata(metadata, "pytorch.dicts", w.state_dicts);
  return status == SN_OK ? find_ties(tensors) : status;
}

void pytorch_free_list(pytorch_tensors *tensors) {
  for (size_t i = 0; i < tensors->count; i++) free(tensors->at[i].name);
  free(tensors->at);
  *tensors = (pytorch_tensors){0};
}
