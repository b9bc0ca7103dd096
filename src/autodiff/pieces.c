/* Puts together the gradients of what was sliced or gathered from a tensor, at a cost in step with their total size. */
#include "autodiff/pass.h"
#include "ops/access/variable.h"

static int compare(int64_t a, int64_t b) { return (a > b) - (a < b); }

static int by_place(const void *left, const void *right) {
  const gradient_piece *a = left, *b = right;
  if (a->part.axis != b->part.axis) return compare(a->part.axis, b->part.axis);
  if (a->part.start != b->part.start) return compare(a->part.start, b->part.start);
  return compare((int64_t)a->previous, (int64_t)b->previous);
}

static bool tile_their_axis(const gradient_piece *pieces, size_t count) {
  int64_t covered = 0;
  for (size_t i = 0; i < count; i++) {
    if (pieces[i].index || pieces[i].part.step != 1 || pieces[i].part.start != covered) return false;
    covered += pieces[i].part.length;
  }
  return covered == pieces[0].axis_size;
}

static sn_tensor *add_tiles(sn_tensor *gradient, const gradient_piece *pieces, size_t count) {
  sn_tensor **parts = allocate(count, sizeof(sn_tensor *));
  if (!parts) return tensor_of_last_error();
  for (size_t i = 0; i < count; i++) parts[i] = pieces[i].gradient;
  sn_tensor *whole = sn_cat(parts, count, pieces[0].part.axis);
  free((void *)parts);
  return gradient ? sn_add(gradient, whole) : whole;
}

/* Each link of the chain is released at once, so that the next can be computed in its storage. */
static sn_tensor *add_one_by_one(sn_tensor *gradient, const gradient_piece *pieces, size_t count) {
  sn_tensor *first = pieces[0].gradient;
  if (!gradient) gradient = zeros_shaped(first, shape_with(sn_shape(first), pieces[0].part.axis, pieces[0].axis_size));
  for (size_t i = 0; i < count; i++) {
    const gradient_piece *next = &pieces[i];
    sn_tensor *sum = next->index ? scatter_in_range(gradient, next->part.axis, next->index, next->gradient, true)
                                 : put_span(gradient, next->part, next->gradient, true);
    sn_release(gradient);
    gradient = sum;
  }
  return gradient;
}

sn_tensor *add_pieces(sn_tensor *gradient, gradient_piece *pieces, size_t count) {
  qsort(pieces, count, sizeof *pieces, by_place);
  for (size_t first = 0, length = 0; first < count; first += length) {
    const gradient_piece *group = &pieces[first];
    for (length = 1; first + length < count && group[length].part.axis == group->part.axis;) length++;
    gradient =
        tile_their_axis(group, length) ? add_tiles(gradient, group, length) : add_one_by_one(gradient, group, length);
  }
  return gradient;
}

bool pieces_are_sparse(const gradient_piece *pieces, size_t count) {
  int64_t rows = 0;
  for (const gradient_piece *next = pieces; next < pieces + count; next++) {
    if (!next->index || next->part.axis != 0 || !sn_element_count(next->gradient) ||
        sn_element_count(next->index) != sn_size(next->index, 0))
      return false;
    rows += sn_size(next->index, 0);
  }
  return count && rows_are_few(rows, pieces[0].axis_size);
}

sn_tensor *list_rows(const gradient_piece *pieces, size_t count, sn_tensor **indices) {
  *indices = pieces[0].index;
  if (count == 1) return pieces[0].gradient;
  sn_tensor **parts = allocate(2 * count, sizeof(sn_tensor *));
  if (!parts) return tensor_of_last_error();
  for (size_t i = 0; i < count; i++)
    parts[i] = pieces[i].gradient, parts[count + i] = as_dtype(pieces[i].index, SN_I64);
  sn_tensor *values = record_concat(parts, count, 0);
  *indices = record_concat(parts + count, count, 0);
  free((void *)parts);
  return values;
}
