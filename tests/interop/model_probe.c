/* Runs a model through the public API for models.py, which compares the results with its peers'.
 * Usage: model_probe DEVICE TASK MODEL INPUTS OUTPUTS, where the last two are safetensors files. */
#include <sinter/models.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  sn_device *device;
  sn_module *model;
  sn_dict *inputs, *outputs;
} probe;

static int64_t setting(const probe *p, const char *name) {
  const char *text = sn_dict_metadata(p->inputs, name);
  return text ? strtoll(text, NULL, 10) : 0;
}

static bool give(const probe *p, const char *task, const char *input, sn_tensor *x) {
  char name[128];
  (void)snprintf(name, sizeof name, "%s%s", task, input);
  return sn_eval(&x, 1) == SN_OK && sn_dict_set(p->outputs, name, sn_detach(x)) == SN_OK;
}

/* For each prompt, its logits and the greedy tokens that follow it. */
static bool continue_prompts(const probe *p) {
  enum { ROOM = 1024 };
  for (size_t i = 0; i < sn_dict_count(p->inputs); i++) {
    const char *name = sn_dict_name(p->inputs, i);
    sn_tensor *ids = sn_dict_get(p->inputs, name);
    int32_t prompt[ROOM], tokens[ROOM];
    size_t length = (size_t)sn_element_count(ids), most = (size_t)setting(p, "tokens"), count;
    if (length > ROOM || most > ROOM) return sn_fail(SN_ERROR_ARGUMENT, "%s: too many tokens", name) == SN_OK;
    if (sn_read(ids, prompt, length, SN_I32) != SN_OK || !give(p, "logits.", name, sn_forward(p->model, ids)) ||
        sn_generate(p->model, prompt, length, &(sn_generate_options){.ignore_end = true}, tokens, most, &count) !=
            SN_OK ||
        !give(p, "tokens.", name, sn_from_data(p->device, tokens, SN_DIMS((int64_t)count), SN_I32)))
      return false;
  }
  return true;
}

/* The loss of each batch, after each of which the optimizer, if there is one, takes a step. */
static bool measure_losses(const probe *p, sn_optimizer *optimizer) {
  bool ok = true;
  for (size_t i = 0; ok && i < sn_dict_count(p->inputs); i++) {
    sn_scope *scope = sn_scope_begin();
    const char *name = sn_dict_name(p->inputs, i);
    sn_tensor *ids = sn_dict_get(p->inputs, name);
    sn_tensor *logits = sn_flatten(sn_forward(p->model, sn_slice(ids, 1, 0, -1, 1)), 0, 1);
    sn_tensor *loss = sn_cross_entropy(logits, sn_flatten(sn_slice(ids, 1, 1, SN_END, 1), 0, 1), NULL);
    if (optimizer) sn_backward(loss);
    ok = (!optimizer || sn_optimizer_step(optimizer) == SN_OK) && give(p, "loss.", name, loss);
    sn_scope_end(scope);
  }
  return ok;
}

static bool run_language(probe *p, const char *task, const char *model) {
  sn_language_model_options options = {.bits = (int)setting(p, "bits"),
                                       .allow_int8 = setting(p, "int8"),
                                       .trainable = strcmp(task, "train") == 0,
                                       .uniform_bits = true};
  if (!(p->model = sn_language_model_load(p->device, model, &options))) return false;
  const char *folder = sn_dict_metadata(p->inputs, "save");
  sn_optimizer *adamw = options.trainable ? sn_adamw(p->model, 1e-4, 0.01, NULL) : NULL;
  bool ok = (adamw || !options.trainable) &&
            (strcmp(task, "generate") == 0 ? continue_prompts(p) : measure_losses(p, adamw)) &&
            (!folder || sn_language_model_save(p->model, folder) == SN_OK);
  sn_optimizer_release(adamw);
  sn_module_release(p->model);
  return ok;
}

static bool run_classifier(const probe *p, const char *model) {
  sn_classifier *classifier = sn_classifier_load(p->device, model);
  if (!classifier) return false;
  sn_tensor *pixels = sn_classifier_load_image(classifier, sn_dict_metadata(p->inputs, "image"));
  bool ok = give(p, "pixels", "", pixels) &&
            give(p, "logits", "", sn_forward(sn_classifier_network(classifier), sn_unsqueeze(pixels, 0)));
  sn_classifier_release(classifier);
  return ok;
}

int main(int argc, char **argv) {
  if (argc != 6) {
    fputs("usage: model_probe DEVICE generate|train|measure|classify MODEL INPUTS OUTPUTS\n", stderr);
    return 2;
  }
  sn_scope *scope = sn_scope_begin();
  probe p = {.device = sn_device_open(argv[1]), .outputs = sn_dict_new()};
  if (p.device) p.inputs = sn_load_safetensors(p.device, argv[4]);
  bool ok = p.inputs &&
            (strcmp(argv[2], "classify") == 0 ? run_classifier(&p, argv[3]) : run_language(&p, argv[2], argv[3])) &&
            sn_save_safetensors(argv[5], p.outputs) == SN_OK;
  if (!ok) fprintf(stderr, "%s\n", sn_last_error());
  sn_dict_release(p.inputs);
  sn_dict_release(p.outputs);
  sn_scope_end(scope);
  sn_device_close(p.device);
  return !ok;
}
