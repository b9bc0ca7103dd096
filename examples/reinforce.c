/* REINFORCE (Williams) learns to balance a pole on a cart. Usage: reinforce [DEVICE] */
#include <math.h>
#include <sinter/sinter.h>
#include <stdio.h>
#include <string.h>

enum { ROUNDS = 40, CARTS = 32, HORIZON = 100 };
enum { POSITION, SPEED, ANGLE, SPIN, FEATURES };

/* One episode for each cart, side by side. */
typedef struct {
  float states[HORIZON + 1][CARTS][FEATURES];
  int32_t actions[HORIZON][CARTS];
  float rewards[HORIZON][CARTS]; /* 1 while the pole is up */
} episodes;

/* Barto, Sutton and Anderson's cart of 1 kg and pole of 0.1 kg and 1 m, pushed with 10 N for 20 ms. */
static void push(float state[FEATURES], bool right) {
  float sine = sinf(state[ANGLE]), cosine = cosf(state[ANGLE]);
  float drive = ((right ? 10.0F : -10.0F) + 0.05F * state[SPIN] * state[SPIN] * sine) / 1.1F;
  float turn = (9.8F * sine - cosine * drive) / (0.5F * (4.0F / 3 - cosine * cosine / 11));
  const float rates[FEATURES] = {state[SPEED], drive - turn * cosine / 22, state[SPIN], turn};
  for (int i = 0; i < FEATURES; i++) state[i] += 0.02F * rates[i];
}

static sn_status play(sn_device *device, sn_module *policy, episodes *games) {
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, false);
  const sn_dims shape = SN_DIMS(CARTS, FEATURES);
  sn_status status =
      sn_read(sn_uniform(device, shape, -0.05, 0.05, SN_F32, NULL), games->states[0], (size_t)CARTS * FEATURES, SN_F32);
  for (int t = 0; status == SN_OK && t < HORIZON; t++) {
    sn_tensor *logits = sn_forward(policy, sn_from_data(device, games->states[t], shape, SN_F32));
    status = sn_read(sn_categorical(logits, 1, NULL), games->actions[t], CARTS, SN_I32);
    memcpy(games->states[t + 1], games->states[t], sizeof games->states[t]);
    for (int cart = 0; cart < CARTS; cart++) {
      float *state = games->states[t + 1][cart];
      bool up = fabsf(state[ANGLE]) < 0.21F && fabsf(state[POSITION]) < 2.4F;
      games->rewards[t][cart] = up;
      if (up) push(state, games->actions[t][cart]);
    }
  }
  sn_scope_end(scope);
  return status;
}

/* Makes each action likelier by how much more reward followed it than followed on the other carts. */
static sn_status learn(sn_device *device, sn_module *policy, sn_optimizer *optimizer, const episodes *games,
                       double *steps_up) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *states = sn_from_data(device, games->states, SN_DIMS(HORIZON * CARTS, FEATURES), SN_F32);
  sn_tensor *actions = sn_from_data(device, games->actions, SN_DIMS(HORIZON * CARTS), SN_I32);
  sn_tensor *rewards = sn_from_data(device, games->rewards, SN_DIMS(HORIZON, CARTS), SN_F32);
  sn_tensor *returns = sn_cumsum(rewards, 0, true, true);
  sn_tensor *advantages = sn_mul(rewards, sn_sub(returns, sn_mean(returns, SN_DIMS(1), true)));
  sn_tensor *surprise =
      sn_cross_entropy(sn_forward(policy, states), actions, &(sn_cross_entropy_options){.reduction = SN_REDUCE_NONE});
  sn_backward(sn_mean(sn_mul(surprise, sn_flatten(advantages, 0, 1)), SN_ALL_AXES, false));
  sn_status status = sn_optimizer_step(optimizer);
  if (status == SN_OK) status = sn_item(sn_mean(sn_select(returns, 0, 0), SN_ALL_AXES, false), steps_up);
  sn_scope_end(scope);
  return status;
}

int main(int argc, char **argv) {
  static episodes games;
  sn_device *device = sn_device_open(argc > 1 ? argv[1] : "auto");
  sn_module *policy = !device ? NULL
                              : SN_SEQUENTIAL(sn_nn_linear(device, FEATURES, 16, NULL), sn_nn_tanh(),
                                              sn_nn_linear(device, 16, 2, NULL));
  sn_optimizer *adam = sn_adam(policy, 0.03, 0, NULL);
  sn_status status = adam ? SN_OK : sn_last_status();
  double steps_up = 0;
  for (int round = 0; status == SN_OK && round <= ROUNDS; round++) {
    status = play(device, policy, &games);
    if (status == SN_OK) status = learn(device, policy, adam, &games, &steps_up);
    if (status == SN_OK && round % 10 == 0)
      printf("round %d: the pole stays up for %.0f of %d steps\n", round, steps_up, HORIZON);
  }
  if (status != SN_OK) fprintf(stderr, "reinforce: %s\n", sn_last_error());
  sn_optimizer_release(adam);
  sn_module_release(policy);
  sn_device_close(device);
  return status == SN_OK && steps_up > 0.9 * HORIZON ? 0 : 1;
}
