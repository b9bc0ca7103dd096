/* Einstein summation, as a chain of batched matrix products. */
#include "ops/record/compose.h"

/* Labels are numbers: A to Z, a to z, then the axes that "..." stands for, of which the last is the highest label. */
enum { LETTERS = 52, LABELS = LETTERS + SN_MAX_RANK };
typedef uint64_t label_set;

typedef struct {
  sn_tensor *x;
  sn_dims labels;
} term;

typedef struct {
  const char *text;
  term *terms;
  size_t count;
  sn_dims output;
  int64_t sizes[LABELS];
  label_set used, repeated;
} einsum;

static label_set bit(int64_t label) { return (label_set)1 << label; }

static label_set set_of(const sn_dims *labels) {
  label_set set = 0;
  for (int i = 0; i < labels->count; i++) set |= bit(labels->at[i]);
  return set;
}

static int place_of(const sn_dims *labels, int64_t label) {
  int place = 0;
  while (place < labels->count && labels->at[place] != label) place++;
  return place;
}

static int label_of(char letter) {
  if (letter >= 'A' && letter <= 'Z') return letter - 'A';
  return letter >= 'a' && letter <= 'z' ? letter - 'a' + LETTERS / 2 : -1;
}

#define refuse_equation(sum, format, ...) refuse(SN_ERROR_ARGUMENT, "einsum: \"%s\": " format, (sum)->text, __VA_ARGS__)

static bool insert_label(const einsum *sum, sn_dims *labels, int place, int label) {
  if (labels->count == SN_MAX_RANK)
    return refuse(SN_ERROR_SHAPE, "einsum: \"%s\" needs more than %d axes at once", sum->text, SN_MAX_RANK);
  *labels = shape_inserted(*labels, place, label);
  return true;
}

/* Reads letters up to a comma, an arrow or the end. `*dots` is the place of "...", or -1. */
static bool parse_letters(const einsum *sum, const char **cursor, sn_dims *labels, int *dots) {
  const char *at = *cursor;
  *labels = SN_SCALAR;
  *dots = -1;
  for (; *at && *at != ',' && strncmp(at, "->", 2) != 0; at++) {
    if (*dots < 0 && strncmp(at, "...", 3) == 0) {
      *dots = labels->count;
      at += 2;
    } else if (*at != ' ') {
      if (label_of(*at) < 0) return refuse_equation(sum, "unexpected '%c'", *at);
      if (!insert_label(sum, labels, labels->count, label_of(*at))) return false;
    }
  }
  *cursor = at;
  return true;
}

static bool insert_dots(const einsum *sum, sn_dims *labels, int place, int count) {
  for (int i = 1; i <= count; i++)
    if (!insert_label(sum, labels, place, LABELS - i)) return false;
  return true;
}

static bool note_sizes(einsum *sum, size_t index) {
  const term *factor = &sum->terms[index];
  sn_dims shape = sn_shape(factor->x);
  for (int i = 0; i < shape.count; i++) {
    int64_t label = factor->labels.at[i], size = shape.at[i], known = sum->used & bit(label) ? sum->sizes[label] : 1;
    bool on_diagonal = shape.at[place_of(&factor->labels, label)] == size;
    if (!on_diagonal || (size != known && size != 1 && known != 1))
      return refuse(SN_ERROR_SHAPE, "einsum: \"%s\": axis %d of operand %zu, %s, should have size %" PRId64, sum->text,
                    i, index, SHAPE_TEXT(shape), known);
    sum->sizes[label] = size == 1 ? known : size;
    sum->repeated |= sum->used & bit(label);
    sum->used |= bit(label);
  }
  return true;
}

static bool parse_operand(einsum *sum, const char **cursor, size_t index) {
  term *factor = &sum->terms[index];
  int dots;
  if (!parse_letters(sum, cursor, &factor->labels, &dots)) return false;
  int spare = sn_rank(factor->x) - factor->labels.count;
  if (spare < 0 || (spare > 0 && dots < 0))
    return refuse(SN_ERROR_SHAPE, "einsum: \"%s\" names %d axes of operand %zu, %s", sum->text, factor->labels.count,
                  index, SHAPE_TEXT(sn_shape(factor->x)));
  return insert_dots(sum, &factor->labels, dots, spare) && note_sizes(sum, index);
}

static bool parse_output(einsum *sum, const char *cursor) {
  int dots = 0;
  if (*cursor) {
    cursor += 2;
    if (!parse_letters(sum, &cursor, &sum->output, &dots)) return false;
    if (*cursor) return refuse_equation(sum, "unexpected '%c'", *cursor);
  } else {
    for (int label = 0; label < LETTERS; label++)
      if (sum->used & ~sum->repeated & bit(label) && !insert_label(sum, &sum->output, sum->output.count, label))
        return false;
  }
  for (int i = 0; i < sum->output.count; i++)
    if (!(sum->used & bit(sum->output.at[i])) || place_of(&sum->output, sum->output.at[i]) != i)
      return refuse_equation(sum, "letter %d of the result is repeated, or in no operand", i);
  return dots < 0 || insert_dots(sum, &sum->output, dots, __builtin_popcountll(sum->used >> LETTERS));
}

static bool parse(einsum *sum) {
  const char *cursor = sum->text;
  for (size_t i = 0; i < sum->count; i++) {
    if (!parse_operand(sum, &cursor, i)) return false;
    if ((*cursor == ',') != (i + 1 < sum->count)) return refuse_equation(sum, "it is not for %zu operands", sum->count);
    if (*cursor == ',') cursor++;
  }
  return parse_output(sum, cursor);
}

static term without_axes(sn_tensor *x, const sn_dims *labels, axis_set axes) {
  return (term){x, shape_reduced(*labels, axes, false)};
}

/* Takes diagonals and drops broadcast axes, after which each label appears once and with its full size. */
static term simplified(const einsum *sum, term factor) {
  for (int i = 1; i < factor.labels.count; i++) {
    int64_t label = factor.labels.at[i];
    int first = place_of(&factor.labels, label);
    if (first == i) continue;
    factor = without_axes(sn_diagonal(factor.x, first, i, 0), &factor.labels, 1U << first | 1U << i);
    factor.labels.at[factor.labels.count++] = label;
    i = 0;
  }
  axis_set stretched = 0;
  for (int i = 0; i < factor.labels.count; i++)
    if (sn_size(factor.x, i) != sum->sizes[factor.labels.at[i]]) stretched |= 1U << i;
  return without_axes(as_shape(factor.x, shape_reduced(sn_shape(factor.x), stretched, false)), &factor.labels,
                      stretched);
}

static axis_set axes_in(const term *factor, label_set set) {
  axis_set axes = 0;
  for (int i = 0; i < factor->labels.count; i++)
    if (set & bit(factor->labels.at[i])) axes |= 1U << i;
  return axes;
}

static term summed_to(term factor, label_set kept) {
  axis_set axes = axes_in(&factor, ~kept);
  if (!axes) return factor;
  return without_axes(as_dtype(sn_sum(factor.x, axes_listed(axes), false), sn_dtype_of(factor.x)), &factor.labels,
                      axes);
}

static sn_dims labels_in(const term *factor, label_set set) {
  return shape_reduced(factor->labels, axes_in(factor, ~set), false);
}

/* The operand with one axis for each group of labels. */
static sn_tensor *grouped(const einsum *sum, const term *factor, const sn_dims *groups, int count) {
  sn_dims order = SN_SCALAR, shape = {count, {1, 1, 1, 1, 1, 1, 1, 1}};
  for (int group = 0; group < count; group++) {
    for (int i = 0; i < groups[group].count; i++) {
      order.at[order.count++] = place_of(&factor->labels, groups[group].at[i]);
      shape.at[group] *= sum->sizes[groups[group].at[i]];
    }
  }
  return as_shape(sn_permute(factor->x, order), shape);
}

/* `kept` has the labels that the result or a later operand needs. */
static term contracted(const einsum *sum, term a, term b, label_set kept) {
  a = summed_to(a, kept | set_of(&b.labels));
  b = summed_to(b, kept | set_of(&a.labels));
  label_set both = set_of(&a.labels) & set_of(&b.labels);
  sn_dims batch = labels_in(&a, both & kept), inner = labels_in(&a, both & ~kept);
  sn_dims outer[] = {batch, labels_in(&a, ~both), labels_in(&b, ~both)}, labels = SN_SCALAR, shape = SN_SCALAR;
  for (size_t group = 0; group < COUNT_OF(outer); group++) {
    for (int i = 0; i < outer[group].count; i++) {
      if (!insert_label(sum, &labels, labels.count, (int)outer[group].at[i]))
        return (term){.x = tensor_of_last_error()};
      shape.at[shape.count++] = sum->sizes[outer[group].at[i]];
    }
  }
  if (!check_shape("einsum", &shape)) return (term){.x = tensor_of_last_error()};
  sn_tensor *left = grouped(sum, &a, (sn_dims[]){batch, outer[1], inner}, 3);
  sn_tensor *right = grouped(sum, &b, (sn_dims[]){batch, inner, outer[2]}, 3);
  return (term){as_shape(inner.count ? sn_matmul(left, right) : sn_mul(left, right), shape), labels};
}

static sn_tensor *evaluate(const einsum *sum) {
  size_t last_use[LABELS] = {0};
  for (size_t i = 0; i < sum->count; i++) {
    term *factor = &sum->terms[i];
    *factor = simplified(sum, *factor);
    if (tensor_failed(factor->x)) return factor->x;
    for (int axis = 0; axis < factor->labels.count; axis++) last_use[factor->labels.at[axis]] = i;
  }
  term result = sum->terms[0];
  for (size_t i = 1; i < sum->count && !tensor_failed(result.x); i++) {
    label_set kept = set_of(&sum->output);
    for (int label = 0; label < LABELS; label++) kept |= last_use[label] > i ? bit(label) : 0;
    result = contracted(sum, result, sum->terms[i], kept);
  }
  result = summed_to(result, set_of(&sum->output));
  sn_dims order = sum->output;
  for (int i = 0; i < order.count; i++) order.at[i] = place_of(&result.labels, order.at[i]);
  return sn_permute(result.x, order);
}

static bool take_operands(einsum *sum, sn_tensor *const *operands) {
  for (size_t i = 0; i < sum->count; i++) {
    sn_tensor *x = sum->terms[i].x = sum->count > 1 ? autocast_lower(operands[i]) : operands[i];
    if (sn_check(x) != SN_OK || !check_same_dtype("einsum", sum->terms[0].x, x) ||
        !check_kind("einsum", sn_dtype_of(x), ON_NUMBER))
      return false;
  }
  return true;
}

sn_tensor *sn_einsum(const char *equation, sn_tensor *const *operands, size_t count) {
  op_call call = OP_CALL_LIST("einsum", operands, count);
  if (!op_begin(&call)) return op_failed(&call);
  if (!equation) return op_fail(&call, SN_ERROR_ARGUMENT, "einsum: equation is NULL");
  if (count == 0) return op_fail(&call, SN_ERROR_ARGUMENT, "einsum: \"%s\" has no operands", equation);
  einsum sum = {.text = equation, .terms = allocate(count, sizeof(term)), .count = count};
  sn_tensor *result =
      sum.terms && take_operands(&sum, operands) && parse(&sum) ? evaluate(&sum) : tensor_of_last_error();
  free(sum.terms);
  return op_end(&call, result);
}
