/* A list of layers such as "conv 32, relu, pool, flatten, linear 10", as an nn.Sequential. */
#include "predictor/predictor.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LAYERS = 64, WIDEST_LAYER = 1 << 24 };

typedef struct {
  sn_device *device;
  sn_dims shape; /* of one example, after the layers so far */
  double weights_left;
} builder;

static bool is_word(const char *text, size_t length, const char *word) {
  return length == strlen(word) && strncmp(text, word, length) == 0;
}

static bool afford(builder *b, int64_t width, double inputs) {
  b->weights_left -= (double)width * inputs;
  return width >= 1 && width <= WIDEST_LAYER && b->weights_left >= 0;
}

static sn_module *make_layer(builder *b, const char *text, size_t length, int64_t width) {
  sn_dims in = b->shape;
  if (is_word(text, length, "relu")) return sn_nn_relu();
  if (is_word(text, length, "flatten")) {
    b->shape = SN_DIMS(1);
    for (int i = 0; i < in.count; i++) b->shape.at[0] *= in.at[i];
    return sn_nn_flatten();
  }
  if (is_word(text, length, "pool") && in.count == 3 && in.at[1] >= 2 && in.at[2] >= 2) {
    b->shape = SN_DIMS(in.at[0], in.at[1] / 2, in.at[2] / 2);
    return sn_nn_max_pool(SN_DIMS(2, 2), NULL);
  }
  if (is_word(text, length, "conv") && in.count == 3 && afford(b, width, 9 * (double)in.at[0])) {
    b->shape.at[0] = width;
    return sn_nn_conv(b->device, in.at[0], width, SN_DIMS(3, 3), &(sn_nn_conv_options){.padding = SN_DIMS(1, 1)});
  }
  if (is_word(text, length, "linear") && in.count == 1 && afford(b, width, (double)in.at[0])) {
    b->shape.at[0] = width;
    return sn_nn_linear(b->device, in.at[0], width, NULL);
  }
  sn_fail(SN_ERROR_FILE, "the layer at \"%.40s\" is not known, or does not fit its input or the weights", text);
  return NULL;
}

/* The layers are made in order, so a seed gives the same weights. */
sn_module *network_of(sn_device *device, const char *text, sn_dims shape, double most_weights, int64_t *outputs) {
  builder b = {device, shape, most_weights};
  sn_module *layers[MOST_LAYERS];
  size_t count = 0;
  bool ok = true;
  while (ok && *text && count < MOST_LAYERS) {
    size_t length = strcspn(text, " ,");
    char *end;
    int64_t width = strtoll(text + length, &end, 10);
    ok = (layers[count++] = make_layer(&b, text, length, width)) != NULL;
    text = end + strspn(end, ", ");
  }
  if (ok && (*text || !count || b.shape.count != 1)) {
    sn_fail(SN_ERROR_FILE, "there must be 1 to %d layers, and they must end in a vector", MOST_LAYERS);
    ok = false;
  }
  *outputs = b.shape.at[0];
  if (ok) return sn_nn_sequential(layers, count);
  while (count) sn_module_release(layers[--count]);
  return NULL;
}
