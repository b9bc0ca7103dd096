/* Warping, and the ops of detectors. */
#include "support.h"

#include <stdlib.h>
#include <string.h>

static sn_tensor *grid_sample(import_call *call) {
  sn_grid_sample_options options = {.align_corners = attribute_flag(call, "align_corners", false)};
  options.mode = (sn_sample_mode)(attribute_choice(call, "mode", "linear nearest cubic bilinear nearest bicubic") % 3);
  options.outside = (sn_outside)attribute_choice(call, "padding_mode", "zeros border reflection");
  return sn_grid_sample(input_tensor(call, 0), input_tensor(call, 1), &options);
}

static sn_tensor *affine_grid(import_call *call) {
  return sn_affine_grid(input_tensor(call, 0), dims_from(input_dims(call, 1), 2),
                        attribute_flag(call, "align_corners", false));
}

static void prepare_roi_align(import_model *model, import_node *node) {
  const import_value *mode = node_attribute_value(model, node, "mode");
  if (mode && mode->kind == VALUE_TEXT && strcmp(mode->text, "avg") != 0)
    model_refuse(model, "RoiAlign with mode=%s", mode->text);
}

static sn_tensor *roi_align(import_call *call) {
  sn_tensor *corners = widened(input_tensor(call, 1)),
            *samples = cast_like(sn_unsqueeze(input_tensor(call, 2), 1), corners);
  sn_roi_align_options options = {.scale = attribute_real(call, "spatial_scale", 1),
                                  .samples = attribute_count(call, "sampling_ratio", 0, 0)};
  options.aligned = call->node->version >= 16 &&
                    !attribute_choice(call, "coordinate_transformation_mode", "half_pixel output_half_pixel");
  sn_dims sizes = SN_DIMS(attribute_count(call, "output_height", 1, 1), attribute_count(call, "output_width", 1, 1));
  return sn_roi_align(input_tensor(call, 0), sn_cat((sn_tensor *[]){samples, corners}, 2, 1), sizes, &options);
}

/* Suppression stops at a count for each class, which sn_nms cannot do, and which saves most of the time. */

typedef struct {
  float low[2], high[2];
} box;

typedef struct {
  float score;
  int64_t index;
} candidate;

typedef struct {
  int64_t most;
  float overlap, least_score;
  bool has_least_score;
} suppression;

/* From two opposite corners in any order, or from a centre and a size. */
static box box_of(const float *numbers, bool centred) {
  box b;
  for (int i = 0; i < 2; i++) {
    b.low[i] = centred ? numbers[i] - numbers[i + 2] / 2 : fminf(numbers[i], numbers[i + 2]);
    b.high[i] = centred ? numbers[i] + numbers[i + 2] / 2 : fmaxf(numbers[i], numbers[i + 2]);
  }
  return b;
}

static float area_of(const box *b) { return fmaxf(b->high[0] - b->low[0], 0) * fmaxf(b->high[1] - b->low[1], 0); }

static bool overlaps(const box *a, const box *b, float threshold) {
  box shared = {{fmaxf(a->low[0], b->low[0]), fmaxf(a->low[1], b->low[1])},
                {fminf(a->high[0], b->high[0]), fminf(a->high[1], b->high[1])}};
  float area = area_of(&shared);
  return area > 0 && area / (area_of(a) + area_of(b) - area) > threshold;
}

static int best_first(const void *left, const void *right) {
  const candidate *a = left, *b = right;
  if (a->score != b->score) return a->score > b->score ? -1 : 1;
  return (a->index > b->index) - (a->index < b->index);
}

/* Leaves the boxes that are kept at the start of `candidates`, and returns their count. A score of NaN is dropped. */
static int64_t suppress(const suppression *rule, const box *boxes, const float *scores, int64_t count,
                        candidate *candidates) {
  int64_t total = 0, kept = 0;
  for (int64_t i = 0; i < count; i++)
    if (rule->has_least_score ? scores[i] > rule->least_score : !isnan(scores[i]))
      candidates[total++] = (candidate){scores[i], i};
  qsort(candidates, (size_t)total, sizeof *candidates, best_first);
  for (int64_t i = 0; i < total && kept < rule->most; i++) {
    int64_t other = 0;
    while (other < kept && !overlaps(&boxes[candidates[i].index], &boxes[candidates[other].index], rule->overlap))
      other++;
    if (other == kept) candidates[kept++] = candidates[i];
  }
  return kept;
}

static float *read_floats(import_call *call, sn_tensor *x) {
  size_t count = (size_t)sn_element_count(x);
  float *floats = call_allocate(call, count, sizeof *floats);
  return floats && call_check(call, sn_read(x, floats, count, SN_F32)) ? floats : NULL;
}

/* Some exporters give an empty tensor for a setting that is absent. */
static double setting(import_call *call, size_t index) {
  return value_count(call_input(call, index)) ? input_real(call, index, 0) : 0;
}

static sn_tensor *non_max_suppression(import_call *call) {
  sn_tensor *corners = input_tensor(call, 0), *ratings = input_tensor(call, 1);
  if (!require_rank(call, corners, "boxes", 3, 3) || !require_rank(call, ratings, "scores", 3, 3)) return corners;
  int64_t batch = sn_size(ratings, 0), classes = sn_size(ratings, 1), count = sn_size(ratings, 2), found = 0;
  if (sn_size(corners, 0) != batch || sn_size(corners, 1) != count || sn_size(corners, 2) != 4)
    return call_fail(call, SN_ERROR_SHAPE, "boxes must be [batch, count, 4] for scores [batch, classes, count]");
  suppression rule = {(int64_t)fmin(fmax(setting(call, 2), 0), (double)count), (float)setting(call, 3),
                      (float)setting(call, 4), value_count(call_input(call, 4)) > 0};
  if (sn_element_count(ratings) == 0) return sn_zeros(call->device, SN_DIMS(0, 3), SN_I64);
  bool centred = attribute_flag(call, "center_point_box", false);
  const float *numbers = read_floats(call, corners), *scores = read_floats(call, ratings);
  box *boxes = call_allocate(call, (size_t)count, sizeof *boxes);
  candidate *candidates = call_allocate(call, (size_t)count, sizeof *candidates);
  int64_t(*rows)[3] = call_allocate(call, (size_t)(batch * classes * rule.most), sizeof *rows);
  if (!numbers || !scores || !boxes || !candidates || !rows) return corners;
  for (int64_t sample = 0; sample < batch; sample++) {
    for (int64_t i = 0; i < count; i++) boxes[i] = box_of(numbers + 4 * (sample * count + i), centred);
    for (int64_t label = 0; label < classes; label++) {
      int64_t kept = suppress(&rule, boxes, scores + (sample * classes + label) * count, count, candidates);
      for (int64_t i = 0; i < kept; i++)
        memcpy(rows[found++], (int64_t[]){sample, label, candidates[i].index}, sizeof *rows);
    }
  }
  return sn_from_data(call->device, rows, SN_DIMS(found, 3), SN_I64);
}

const onnx_op ONNX_VISION[] = {
    {{"AffineGrid", .record = affine_grid, .attributes = "align_corners"}, 20, 2, 2},
    {{"GridSample", .record = grid_sample, .attributes = "align_corners mode padding_mode"}, 16, 2, 2},
    {{"NonMaxSuppression", .record = non_max_suppression, .attributes = "center_point_box"}, 10, 2, 5},
    {{"RoiAlign", .record = roi_align,
      .attributes = "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale",
      .prepare = prepare_roi_align},
     10,
     3,
     3},
    END_OF_TABLE};
