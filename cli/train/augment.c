#include "train/augment.h"

#include "commands.h"
#include "text.h"

#include <string.h>

enum { CROP = 1, FLIP = 2, COLOR = 4, MIXUP = 8 };
static const char *const names[] = {"crop", "flip", "color", "mixup"};

/* A crop moves a picture by up to this part of its shorter side: 4 pixels in 32, as is usual for CIFAR. */
enum { CROP_PARTS = 8 };
#define JITTER 0.2

sn_status parse_augmentation(const char *list, unsigned *kinds) {
  for (const char *word = list;; word += strcspn(word, ",") + 1) {
    size_t length = strcspn(word, ","), i = 0;
    while (i < COUNT(names) && (strlen(names[i]) != length || strncmp(names[i], word, length) != 0)) i++;
    if (i == COUNT(names))
      return sn_fail(SN_ERROR_ARGUMENT,
                     AUGMENT_FLAG " takes crop, flip, color and mixup, with commas between, not \"%.100s\"", list);
    *kinds |= 1U << i;
    if (!word[length]) return SN_OK;
  }
}

sn_status choose_augmentation(augmentation *chosen, const char *list, const examples *data, sn_dims shape) {
  sn_dtype dtype = sn_dataset_field(data->train, 0).dtype;
  *chosen = (augmentation){.shape = shape,
                           .classes = (int64_t)sn_dataset_class_count(data->named),
                           .white = dtype == SN_U8    ? UINT8_MAX
                                    : dtype == SN_U16 ? UINT16_MAX
                                                      : 0};
  if (parse_augmentation(list, &chosen->kinds) != SN_OK) return SN_ERROR_ARGUMENT;
  for (size_t i = 0, length = 0; i < COUNT(names); i++)
    if (chosen->kinds >> i & 1U)
      length +=
          (size_t)snprintf(chosen->names + length, sizeof chosen->names - length, "%s%s", length ? "," : "", names[i]);
  if (chosen->kinds & COLOR && (chosen->white == 0 || (shape.at[0] != 1 && shape.at[0] != 3)))
    return sn_fail(SN_ERROR_ARGUMENT,
                   AUGMENT_FLAG " color needs grey or RGB pictures of u8 or u16, but these are %s %s",
                   sn_dtype_name(dtype), spell_shape(shape).text);
  return SN_OK;
}

void augment(const augmentation *chosen, sn_tensor **inputs, sn_tensor **targets) {
  if (!chosen->kinds) return;
  const int64_t *size = chosen->shape.at, batch = sn_size(*inputs, 0), side = size[1] < size[2] ? size[1] : size[2];
  sn_tensor *x = sn_reshape(*inputs, SN_DIMS(batch, size[0], size[1], size[2]));
  if (chosen->kinds & CROP)
    x = sn_random_crop(x, SN_DIMS(size[1], size[2]), (side + CROP_PARTS - 1) / CROP_PARTS, NULL);
  if (chosen->kinds & FLIP) x = sn_random_flip(x, -1, 0.5, NULL);
  x = sn_cast(x, SN_F32);
  if (chosen->kinds & COLOR) {
    sn_color_jitter_options amounts = {.brightness = JITTER, .contrast = JITTER, .saturation = JITTER};
    x = sn_mul_scalar(sn_color_jitter(sn_div_scalar(x, chosen->white), &amounts, NULL), chosen->white);
  }
  if (chosen->kinds & MIXUP && sn_check(x) == SN_OK) {
    sn_tensor *shares = sn_uniform(sn_device_of(x), SN_DIMS(batch), 0, 1, SN_F32, NULL);
    x = sn_mixup(x, shares);
    *targets = sn_mixup(chosen->classes ? sn_one_hot(*targets, chosen->classes, SN_F32) : *targets, shares);
  }
  *inputs = x;
}
