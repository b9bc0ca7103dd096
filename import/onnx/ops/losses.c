/* Losses. */
#include "support.h"

/* The classes' weights take no gradient, even if the file's names make them a parameter. */
static sn_cross_entropy_options loss_options(import_call *call) {
  sn_cross_entropy_options options = {.weight = has_input(call, 2) ? sn_detach(input_tensor(call, 2)) : NULL,
                                      .has_ignore_index = true};
  options.reduction = (sn_reduction)attribute_choice(call, "reduction", "mean sum none");
  options.ignore_index = attribute_integer(call, "ignore_index", INT64_MIN);
  return options;
}

static sn_tensor *negative_log_likelihood(import_call *call) {
  sn_cross_entropy_options options = loss_options(call);
  return sn_nll_loss(input_tensor(call, 0), input_tensor(call, 1), &options);
}

static sn_tensor *cross_entropy(import_call *call) {
  sn_cross_entropy_options options = loss_options(call);
  sn_tensor *logarithms = precise_log_softmax(input_tensor(call, 0), 1);
  set_output_tensor(call, 1, logarithms);
  return sn_nll_loss(logarithms, input_tensor(call, 1), &options);
}

const onnx_op ONNX_LOSSES[] = {
    {{"NegativeLogLikelihoodLoss", .record = negative_log_likelihood, .attributes = "ignore_index reduction"},
     12,
     2,
     3},
    {{"SoftmaxCrossEntropyLoss", .record = cross_entropy, .attributes = "ignore_index reduction"}, 12, 2, 3},
    END_OF_TABLE};
