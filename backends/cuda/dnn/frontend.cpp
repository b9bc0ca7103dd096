#include "cuda/dnn/frontend.h"

#undef fail /* the streams of C++ have a function of that name */
#define NV_CUDNN_FRONTEND_USE_DYNAMIC_LOADING
#define NV_CUDNN_FRONTEND_DISABLE_LOGGING
#define CUDNN_FRONTEND_SKIP_JSON_LIB
#include <cudnn_frontend.h>
#include <mutex>

namespace fe = cudnn_frontend;

void *fe::cudnn_dlhandle = nullptr;

struct frontend_graph {
  fe::graph::Graph graph;
  std::unordered_map<int64_t, void *> addresses; /* by identifier, which is one more than the place */
};

namespace {

using tensor = std::shared_ptr<fe::graph::Tensor_attributes>;

/* An axis of size 1 gets the stride that it would have as the outermost, since cuDNN refuses 0. */
void describe(frontend_graph &made, const attention_problem &p, attention_role role, fe::graph::Tensor_attributes &to) {
  bool of_keys = role == ATTENTION_K || role == ATTENTION_V || role >= ATTENTION_K_GRADIENT;
  bool of_scores = role <= ATTENTION_K || role == ATTENTION_Q_GRADIENT || role == ATTENTION_K_GRADIENT;
  std::vector<int64_t> sizes = {p.batch, of_keys ? p.key_heads : p.heads, of_keys ? p.keys : p.queries,
                                of_scores ? p.width : p.value_width};
  std::vector<int64_t> strides = {p.strides[role].batch, p.strides[role].head, p.strides[role].row, 1};
  if (role == ATTENTION_LOG_SUM) {
    sizes[3] = 1;
    to.set_data_type(fe::DataType_t::FLOAT);
  }
  for (int axis = 2; axis >= 0; axis--)
    for (int other = 0; other < 4 && sizes[axis] == 1; other++)
      strides[axis] = std::max(strides[axis], sizes[other] * strides[other]);
  to.set_name("operand" + std::to_string(role)).set_uid(role + 1).set_dim(sizes).set_stride(strides);
  made.addresses[role + 1] = nullptr;
}

tensor add_lengths(frontend_graph &made, const attention_problem &p, int place) {
  made.addresses[place + 1] = nullptr;
  return made.graph.tensor(fe::graph::Tensor_attributes()
                               .set_name("lengths" + std::to_string(place))
                               .set_uid(place + 1)
                               .set_dim({p.batch, 1, 1, 1})
                               .set_stride({1, 1, 1, 1})
                               .set_data_type(fe::DataType_t::INT32));
}

template <class Attributes>
Attributes attributes_of(const attention_problem &p) {
  Attributes attributes;
  attributes.set_name("attention").set_attn_scale(static_cast<float>(p.options.scale));
  if (p.options.causal && p.queries == p.keys) attributes.set_causal_mask(true);
  if (p.options.causal && p.queries != p.keys) attributes.set_causal_mask_bottom_right(true);
  return attributes;
}

void add_attention(frontend_graph &made, const attention_problem &p) {
  auto input = [&](attention_role role) {
    fe::graph::Tensor_attributes described;
    describe(made, p, role, described);
    return made.graph.tensor(described);
  };
  auto output = [&](attention_role role, const tensor &result) { describe(made, p, role, result->set_output(true)); };
  tensor q = input(ATTENTION_Q), k = input(ATTENTION_K), v = input(ATTENTION_V);
  if (!p.backward) {
    auto results = made.graph.sdpa(q, k, v, attributes_of<fe::graph::SDPA_attributes>(p).set_generate_stats(true));
    output(ATTENTION_OUT, results[0]);
    output(ATTENTION_LOG_SUM, results[1]);
    return;
  }
  auto attributes = attributes_of<fe::graph::SDPA_backward_attributes>(p);
  if (frontend_needs_lengths(&p))
    attributes.set_padding_mask(true)
        .set_seq_len_q(add_lengths(made, p, FRONTEND_QUERY_LENGTHS))
        .set_seq_len_kv(add_lengths(made, p, FRONTEND_KEY_LENGTHS));
  auto results = made.graph.sdpa_backward(q, k, v, input(ATTENTION_OUT), input(ATTENTION_OUT_GRADIENT),
                                          input(ATTENTION_LOG_SUM), attributes);
  output(ATTENTION_Q_GRADIENT, results[0]);
  output(ATTENTION_K_GRADIENT, results[1]);
  output(ATTENTION_V_GRADIENT, results[2]);
}

sn_status report(sn_status status, const char *cause) {
  error_set(status, "cuda: attention: %s", cause);
  return status;
}

} // namespace

frontend_graph *frontend_build(void *library, cudnnHandle_t handle, const attention_problem *problem,
                               int64_t *scratch_bytes) try {
  static std::once_flag once;
  std::call_once(once, [&] { fe::cudnn_dlhandle = library; });
  auto made = std::make_unique<frontend_graph>();
  made->graph.set_io_data_type(problem->dtype == SN_F16 ? fe::DataType_t::HALF : fe::DataType_t::BFLOAT16)
      .set_intermediate_data_type(fe::DataType_t::FLOAT)
      .set_compute_data_type(fe::DataType_t::FLOAT);
  add_attention(*made, *problem);
  if (made->graph.build(handle, {fe::HeurMode_t::A}).is_bad() ||
      made->graph.get_workspace_size(*scratch_bytes).is_bad())
    return nullptr;
  return made.release();
} catch (...) {
  return nullptr;
}

sn_status frontend_execute(frontend_graph *graph, cudnnHandle_t handle, void *const *addresses, void *scratch) try {
  auto given = graph->addresses; /* a copy, since the front end adds its own entries */
  for (auto &entry : given) entry.second = addresses[entry.first - 1];
  auto outcome = graph->graph.execute(handle, given, scratch);
  return outcome.is_good() ? SN_OK : report(SN_ERROR_BACKEND, outcome.get_message().c_str());
} catch (const std::bad_alloc &) {
  return report(SN_ERROR_MEMORY, "out of host memory");
} catch (const std::exception &error) {
  return report(SN_ERROR_BACKEND, error.what());
}

void frontend_free(frontend_graph *graph) { delete graph; }
