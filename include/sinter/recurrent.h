/* Recurrent layers on [batch, length, features], as PyTorch's with batch_first. sn_forward starts them from zeros and
 * returns the last layer's outputs, [batch, length, directions * hidden]. */
#ifndef SINTER_RECURRENT_H
#define SINTER_RECURRENT_H

#include <sinter/module.h>

SN_BEGIN_DECLARATIONS

typedef struct {
  int layers; /* default 1 */
  bool bidirectional;
  bool no_bias;
  double dropout; /* between layers */
  uint64_t reserved[4];
} sn_nn_recurrent_options;

/* "weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0", then the same with "_reverse", for each layer. */
sn_module *sn_nn_lstm(sn_device *device, int64_t in, int64_t hidden, const sn_nn_recurrent_options *options);
sn_module *sn_nn_gru(sn_device *device, int64_t in, int64_t hidden, const sn_nn_recurrent_options *options);
/* The plain tanh network. */
sn_module *sn_nn_rnn(sn_device *device, int64_t in, int64_t hidden, const sn_nn_recurrent_options *options);

/* Each is [layers * directions, batch, hidden], or NULL for zeros. Only an LSTM has a cell. */
typedef struct {
  sn_tensor *hidden, *cell;
} sn_recurrent_state;

/* Runs from `start` and writes fresh handles of the last state to `end`, which may be the same struct. `lengths`,
 * integers [batch], stands for PyTorch's packed sequences: past its length a row's state stays and its outputs are
 * zero. A length that is negative or past the end is an SN_ERROR_INDEX when a result is read. All three are optional.
 * On failure the tensors of `end` are error tensors too. */
sn_tensor *sn_forward_recurrent(sn_module *module, sn_tensor *x, sn_tensor *lengths, const sn_recurrent_state *start,
                                sn_recurrent_state *end);

/* With x for a step's projected input and p = hidden times the transpose of the weight, plus the bias, both cut into
 * gates in this order:
 *   SN_CELL_TANH  hidden = tanh(x + p)
 *   SN_CELL_LSTM  (i, f, g, o) = x + p; cell = sigmoid(f) cell + sigmoid(i) tanh(g); hidden = sigmoid(o) tanh(cell)
 *   SN_CELL_GRU   (r, z) = sigmoid(x + p); n = tanh(x + r p) of the third gate; hidden = n + z (hidden - n) */
typedef enum { SN_CELL_TANH, SN_CELL_LSTM, SN_CELL_GRU } sn_cell;

typedef struct {
  sn_tensor *bias;          /* [gates * width] */
  sn_recurrent_state start; /* each [batch, width]; default zeros */
  sn_tensor *mask;          /* SN_BOOL [length, batch]: where it is false, the row's state stays as it was */
  uint64_t reserved[4];
} sn_recurrence_options;

/* One layer in one direction as a function, with time as the first axis. `projected` [length, batch, gates * width] is
 * the input after its linear map, and `weight` is [gates * width, width]. The length is at least 1, and all have one
 * float dtype. Returns the hidden state after each step, [length, batch, width]. Writes fresh handles of the last state
 * to `end` (optional), whose cell is NULL unless it is an LSTM's. On failure both of them are error tensors too. */
sn_tensor *sn_recurrence(sn_cell cell, sn_tensor *projected, sn_tensor *weight, const sn_recurrence_options *options,
                         sn_recurrent_state *end);

SN_END_DECLARATIONS

#endif
