#include "workload.h"

static sn_tensor *windowed_attention(sn_module *model, sn_tensor *const *in) {
  (void)model;
  return sn_attention(in[0], in[1], in[2], &(sn_attention_options){.causal = true, .window = sn_size(in[0], 2) / 8});
}

static sn_tensor *packed_attention(sn_module *model, sn_tensor *const *in) {
  (void)model;
  return sn_attention(in[0], in[1], in[2], &(sn_attention_options){.causal = true, .sequence_ids = in[3]});
}

static sn_tensor *grouped_matmul(sn_module *model, sn_tensor *const *in) {
  (void)model;
  return sn_grouped_matmul(in[0], sn_transpose(in[1], 1, 2), in[2]);
}

const workload layers_workloads[] = {{"windowed_attention", .compute = windowed_attention},
                                     {"packed_attention", .compute = packed_attention},
                                     {"grouped_matmul", .compute = grouped_matmul},
                                     {0}};
