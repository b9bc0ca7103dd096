/* A network learns with CTC to read lines of wobbly letters, though it is never told where a letter begins or ends.
 * Usage: handwriting [DEVICE] */
#include <math.h>
#include <sinter/sinter.h>
#include <stdio.h>

enum { STEPS = 800, BATCH = 16, HEIGHT = 8, WIDTH = 32, LETTERS = 4, MOST = 4, HIDDEN = 24, TESTS = 8, BLANK = 0 };

typedef struct {
  float ink[BATCH][HEIGHT][WIDTH];
  int32_t letters[BATCH][MOST], lengths[BATCH], widths[BATCH];
} page;

/* From 0 up to 1, by a linear congruential generator. */
static double draw(uint64_t *state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (double)(*state >> 11) * 0x1p-53;
}

/* The pen's height, from 0 to 1, on its way through the letters / \ ^ and v. */
static double pen_height(int letter, double along) {
  double height = letter <= 2 ? along : 1 - fabs(2 * along - 1);
  return letter % 2 ? height : 1 - height;
}

static void write_page(page *out, uint64_t *state) {
  *out = (page){0};
  for (int line = 0; line < BATCH; line++) {
    int column = (int)(3 * draw(state));
    out->lengths[line] = 1 + (int)(MOST * draw(state));
    for (int i = 0; i < out->lengths[line]; i++) {
      int letter = out->letters[line][i] = 1 + (int)(LETTERS * draw(state)), span = 4 + (int)(3 * draw(state));
      double base = 2 * draw(state), size = 3.5 + 1.5 * draw(state);
      for (int k = 0; k < span; k++, column++) {
        double pen = base + size * pen_height(letter, k / (span - 1.0)) + draw(state) - 0.5;
        for (int row = 0; row < HEIGHT; row++) out->ink[line][row][column] = (float)exp(-(row - pen) * (row - pen));
      }
      column++;
    }
    out->widths[line] = column;
  }
}

/* [BATCH, WIDTH, classes]: each column is a frame. */
static sn_tensor *look(sn_module *model, sn_device *device, const page *lines) {
  return sn_transpose(sn_forward(model, sn_from_data(device, lines->ink, SN_DIMS(BATCH, HEIGHT, WIDTH), SN_F32)), 1, 2);
}

/* Whether the likeliest classes spell the line, once repeats are merged and blanks dropped. */
static bool spells(const int32_t *classes, const page *lines, int line) {
  int count = 0;
  for (int i = 0; i < lines->widths[line]; i++) {
    if (classes[i] == BLANK || (i > 0 && classes[i] == classes[i - 1])) continue;
    if (count == lines->lengths[line] || classes[i] != lines->letters[line][count++]) return false;
  }
  return count == lines->lengths[line];
}

static sn_status run(sn_device *device, int *right) {
  sn_nn_conv_options same = {.same_padding = true};
  sn_module *model = SN_SEQUENTIAL(sn_nn_conv(device, HEIGHT, HIDDEN, SN_DIMS(5), &same), sn_nn_relu(),
                                   sn_nn_conv(device, HIDDEN, HIDDEN, SN_DIMS(5), &same), sn_nn_relu(),
                                   sn_nn_conv(device, HIDDEN, 1 + LETTERS, SN_DIMS(1), NULL));
  sn_optimizer *adam = sn_adam(model, 1e-2, 0, NULL);
  sn_status status = sn_optimizer_set_schedule(adam, sn_schedule_warmup(10, sn_schedule_cosine(STEPS - 10, 0)));
  page lines;
  uint64_t state = 1;
  for (int i = 0; status == SN_OK && i < STEPS; i++) {
    sn_scope *step = sn_scope_begin();
    write_page(&lines, &state);
    sn_backward(sn_ctc_loss(look(model, device, &lines),
                            sn_from_data(device, lines.letters, SN_DIMS(BATCH, MOST), SN_I32),
                            sn_from_data(device, lines.widths, SN_DIMS(BATCH), SN_I32),
                            sn_from_data(device, lines.lengths, SN_DIMS(BATCH), SN_I32), NULL));
    status = sn_optimizer_step(adam);
    sn_scope_end(step);
  }
  for (int i = 0; status == SN_OK && i < TESTS; i++) {
    sn_scope *test = sn_scope_begin();
    int32_t classes[BATCH][WIDTH];
    write_page(&lines, &state);
    status = sn_read(sn_argmax(look(model, device, &lines), 2, false), classes, (size_t)BATCH * WIDTH, SN_I32);
    for (int line = 0; status == SN_OK && line < BATCH; line++) *right += spells(classes[line], &lines, line);
    sn_scope_end(test);
  }
  sn_optimizer_release(adam);
  sn_module_release(model);
  return status;
}

int main(int argc, char **argv) {
  sn_device *device = sn_device_open(argc > 1 ? argv[1] : "auto");
  int right = 0;
  if (device && run(device, &right) == SN_OK)
    printf("read %d of %d new lines without a mistake\n", right, TESTS * BATCH);
  else
    fprintf(stderr, "handwriting: %s\n", sn_last_error());
  sn_device_close(device);
  return right >= TESTS * BATCH * 9 / 10 ? 0 : 1;
}
