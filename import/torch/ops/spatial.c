/* ATen's convolutions, pooling and resizing. Where an op comes in several ranks, the variant is its spatial axes. */
#include "torch/table.h"

static sn_tensor *conv(import_call *call) {
  sn_conv_options options = {
      .stride = input_dims(call, 3), .dilation = input_dims(call, 5), .groups = input_int(call, 6, 1)};
  if (call_input(call, 4)->kind == VALUE_TEXT)
    options.same_padding = input_choice(call, 4, "valid same");
  else
    options.padding = input_dims(call, 4);
  bool transposed = input_flag(call, 8, aten_variant(call));
  if (transposed) options.output_padding = input_dims(call, 7);
  return (transposed ? sn_conv_transpose : sn_conv)(input_self(call), input_tensor(call, 1), optional_tensor(call, 2),
                                                    &options);
}

/* PyTorch lets the batch axis be left out. */
static sn_tensor *batched(import_call *call) {
  sn_tensor *x = input_self(call);
  return sn_rank(x) == aten_variant(call) + 1 ? sn_unsqueeze(x, 0) : x;
}

static sn_tensor *as_given(import_call *call, sn_tensor *y) {
  return sn_rank(input_self(call)) == aten_variant(call) + 1 ? sn_squeeze(y, SN_DIMS(0)) : y;
}

static sn_tensor *with_indices(import_call *call, sn_tensor *y) {
  if (wants_output(call, 1)) set_output_tensor(call, 1, as_given(call, call->outputs[1].tensor));
  return as_given(call, y);
}

static sn_tensor *max_pool(import_call *call) {
  sn_pool_options options = {.stride = input_dims(call, 2),
                             .padding = input_dims(call, 3),
                             .dilation = input_dims(call, 4),
                             .ceil_mode = input_flag(call, 5, false)};
  if (!wants_output(call, 1)) return as_given(call, sn_max_pool(batched(call), input_dims(call, 1), &options));
  return with_indices(call,
                      sn_max_pool_with_indices(batched(call), input_dims(call, 1), &options, second_output(call)));
}

static sn_tensor *avg_pool(import_call *call) {
  sn_pool_options options = {.stride = input_dims(call, 2),
                             .padding = input_dims(call, 3),
                             .ceil_mode = input_flag(call, 4, false),
                             .exclude_padding = !input_flag(call, 5, true)};
  return as_given(call, sn_avg_pool(batched(call), input_dims(call, 1), &options));
}

static sn_tensor *adaptive_avg_pool(import_call *call) {
  return as_given(call, sn_adaptive_avg_pool(batched(call), input_dims(call, 1)));
}

static sn_tensor *adaptive_max_pool(import_call *call) {
  if (!wants_output(call, 1)) return as_given(call, sn_adaptive_max_pool(batched(call), input_dims(call, 1)));
  return with_indices(call, sn_adaptive_max_pool_with_indices(batched(call), input_dims(call, 1), second_output(call)));
}

static sn_tensor *max_unpool(import_call *call) {
  return sn_max_unpool(input_self(call), input_tensor(call, 1), input_dims(call, 2));
}

enum { ANTIALIASED = 16 };

static sn_tensor *resize(import_call *call) {
  sn_resize_options options = {.mode = (sn_resize_mode)(aten_variant(call) & ~ANTIALIASED),
                               .antialias = aten_variant(call) & ANTIALIASED,
                               .sizes = input_dims(call, 1),
                               .align_corners = input_flag(call, 2, false)};
  const import_value *factors = call_input(call, 3);
  for (size_t i = 0; factors->kind == VALUE_LIST && i < factors->block->count && i < 3; i++)
    options.factors[i] = as_real(call, &factors->block->items[i], 0);
  return sn_resize(input_self(call), &options);
}

static sn_tensor *pixel_shuffle(import_call *call) {
  return (aten_variant(call) ? sn_pixel_unshuffle : sn_pixel_shuffle)(input_self(call), input_integer(call, 1, 1));
}

static sn_tensor *channel_shuffle(import_call *call) {
  sn_tensor *x = input_self(call);
  int64_t groups = input_integer(call, 1, 1);
  sn_dims grouped = SN_DIMS(sn_size(x, 0), groups, groups > 0 ? sn_size(x, 1) / groups : 0, -1);
  return sn_reshape(sn_transpose(sn_reshape(x, grouped), 1, 2), sn_shape(x));
}

static sn_tensor *patches(import_call *call) {
  sn_patch_options options = {
      .dilation = input_dims(call, 2), .padding = input_dims(call, 3), .stride = input_dims(call, 4)};
  if (has_input(call, 5))
    return as_given(call, sn_col2im(batched(call), input_dims(call, 5), input_dims(call, 1), &options));
  return as_given(call, sn_im2col(batched(call), input_dims(call, 1), &options));
}

/* PyTorch numbers the modes as Sinter does. */
static sn_tensor *grid_sample(import_call *call) {
  sn_grid_sample_options options = {.mode = (sn_sample_mode)input_int(call, 2, 0),
                                    .outside = (sn_outside)input_int(call, 3, 0),
                                    .align_corners = input_flag(call, 4, false)};
  return sn_grid_sample(input_self(call), input_tensor(call, 1), &options);
}

static sn_tensor *affine_grid(import_call *call) {
  sn_dims all = input_dims(call, 1), sizes = SN_SCALAR;
  for (int i = 2; i < all.count; i++) sizes.at[sizes.count++] = all.at[i];
  return sn_affine_grid(input_self(call), sizes, input_flag(call, 2, false));
}

#define CONV(NAME, OVERLOADS, TRANSPOSED)                                                                              \
  {                                                                                                                    \
    .op = {NAME, .record = conv, .variant = (TRANSPOSED)}, OVERLOADS,                                                  \
    "input weight bias stride padding dilation groups output_padding transposed"                                       \
  }
#define RANKS(BEFORE, AFTER, FUNCTION, PARAMETERS)                                                                     \
  {.op = {BEFORE "1d" AFTER, .record = (FUNCTION), .variant = 1}, NULL, PARAMETERS},                                   \
      {.op = {BEFORE "2d" AFTER, .record = (FUNCTION), .variant = 2}, NULL, PARAMETERS}, {                             \
    .op = {BEFORE "3d" AFTER, .record = (FUNCTION), .variant = 3}, NULL, PARAMETERS                                    \
  }
#define RESIZE(NAME, MODE)                                                                                             \
  {                                                                                                                    \
    .op = {NAME, .record = resize, .variant = (MODE)}, "vec default",                                                  \
    "input|self output_size align_corners scale_factors"                                                               \
  }

/* clang-format off */
const aten_op ATEN_SPATIAL[] = {
    CONV("conv1d", "default padding", false), CONV("conv2d", "default padding", false),
    CONV("conv3d", "default padding", false), CONV("convolution", NULL, false),
    CONV("conv_transpose1d", NULL, true), CONV("conv_transpose2d", "input", true), CONV("conv_transpose3d", "input", true),
    RANKS("max_pool", "", max_pool, "self kernel_size stride padding dilation ceil_mode"),
    RANKS("max_pool", "_with_indices", max_pool, "self kernel_size stride padding dilation ceil_mode"),
    RANKS("avg_pool", "", avg_pool, "self kernel_size stride padding ceil_mode count_include_pad"),
    RANKS("adaptive_avg_pool", "", adaptive_avg_pool, "self output_size"),
    RANKS("adaptive_max_pool", "", adaptive_max_pool, "self output_size"),
    {.op = {"_adaptive_avg_pool2d", .record = adaptive_avg_pool, .variant = 2}, NULL, "self output_size"},
    {.op = {"max_unpool2d", .record = max_unpool}, NULL, "self indices output_size"},
    RESIZE("upsample_nearest1d", SN_RESIZE_NEAREST), RESIZE("upsample_nearest2d", SN_RESIZE_NEAREST),
    RESIZE("upsample_nearest3d", SN_RESIZE_NEAREST),
    RESIZE("_upsample_nearest_exact1d", SN_RESIZE_NEAREST_EXACT), RESIZE("_upsample_nearest_exact2d", SN_RESIZE_NEAREST_EXACT),
    RESIZE("upsample_linear1d", SN_RESIZE_LINEAR), RESIZE("upsample_bilinear2d", SN_RESIZE_LINEAR),
    RESIZE("upsample_trilinear3d", SN_RESIZE_LINEAR), RESIZE("upsample_bicubic2d", SN_RESIZE_CUBIC),
    RESIZE("_upsample_bilinear2d_aa", SN_RESIZE_LINEAR | ANTIALIASED),
    RESIZE("_upsample_bicubic2d_aa", SN_RESIZE_CUBIC | ANTIALIASED),
    {.op = {"pixel_shuffle", .record = pixel_shuffle}, NULL, "self upscale_factor"},
    {.op = {"pixel_unshuffle", .record = pixel_shuffle, .variant = true}, NULL, "self downscale_factor"},
    {.op = {"channel_shuffle", .record = channel_shuffle}, NULL, "self groups"},
    {.op = {"im2col", .record = patches, .variant = 2}, NULL, "self kernel_size dilation padding stride"},
    {.op = {"col2im", .record = patches, .variant = 1}, NULL, "self kernel_size dilation padding stride output_size"},
    {.op = {"grid_sampler", .record = grid_sample}, NULL, "input grid interpolation_mode padding_mode align_corners"},
    {.op = {"grid_sampler_2d", .record = grid_sample}, NULL, "input grid interpolation_mode padding_mode align_corners"},
    {.op = {"affine_grid_generator", .record = affine_grid}, NULL, "theta size align_corners"},
    {.op = {NULL}}};
/* clang-format on */
