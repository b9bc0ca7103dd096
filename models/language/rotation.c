#include "language/rotation.h"

#include <math.h>
#include <string.h>

#define TRAINED_KEY "original_max_position_embeddings"

typedef struct {
  config *c;
  const char *section;
  sn_language_model_info *info;
  rotation *turn;
  int64_t count; /* of frequencies */
  double base;
} scaling;

static weight_name key_of(const scaling *s, const char *name) { return name_of("%s.%s", s->section, name); }

static double number(const scaling *s, const char *name, double fallback) {
  return config_real(s->c, key_of(s, name).text, fallback, 1e-9, 1e9);
}

/* A setting for which 0 is the same as leaving it out. */
static double number_or(const scaling *s, const char *name, double fallback) {
  double value = config_real(s->c, key_of(s, name).text, 0, 0, 1e9);
  return value != 0 ? value : fallback;
}

/* The context that the model was first trained on. */
static double trained_context(const scaling *s, bool is_phi) {
  int64_t inner = is_phi ? 4096 : config_whole(s->c, key_of(s, TRAINED_KEY).text, s->info->context, 2, MAX_SIZE);
  return (double)config_whole(s->c, TRAINED_KEY, inner, 2, MAX_SIZE);
}

/* Llama 3.1 slows the waves that are long beside the trained context, and blends those in between. */
static void scale_as_llama3(const scaling *s) {
  double factor = number(s, "factor", REQUIRED), low = number(s, "low_freq_factor", REQUIRED);
  double high = config_real(s->c, key_of(s, "high_freq_factor").text, REQUIRED, low, 1e9);
  double context = trained_context(s, false);
  for (float *f = s->turn->values[0]; f < s->turn->values[0] + s->count; f++) {
    double turns = context * *f / (2 * M_PI);
    double kept = turns >= high ? 1 : turns <= low ? 0 : (turns - low) / (high - low);
    *f = (float)(*f * (kept + (1 - kept) / factor));
  }
}

static double yarn_gain(double factor, double strength) { return factor <= 1 ? 1 : 0.1 * strength * log(factor) + 1; }

/* The index of the pair of features that makes so many turns over the trained context. */
static double pair_with_turns(const scaling *s, double context, double turns) {
  return (double)s->count * log(context / (2 * M_PI * turns)) / log(s->base);
}

/* YaRN (Peng et al., 2023) blends likewise, but along the index of the pair, and sharpens attention. */
static void scale_as_yarn(const scaling *s) {
  double context = trained_context(s, false), factor = number(s, "factor", (double)s->info->context / context);
  double own = number_or(s, "mscale", 0), all = number_or(s, "mscale_all_dim", 0);
  s->turn->gain = number(s, "attention_factor",
                         own != 0 && all != 0 ? yarn_gain(factor, own) / yarn_gain(factor, all) : yarn_gain(factor, 1));
  double low = pair_with_turns(s, context, number_or(s, "beta_fast", 32));
  double high = pair_with_turns(s, context, number_or(s, "beta_slow", 1));
  if (config_flag(s->c, key_of(s, "truncate").text, true)) low = floor(low), high = ceil(high);
  low = fmax(low, 0), high = fmin(high, (double)s->turn->width - 1);
  for (int64_t i = 0; i < s->count; i++) {
    double slowed = fmin(fmax(((double)i - low) / (high != low ? high - low : 0.001), 0), 1);
    s->turn->values[0][i] = (float)(s->turn->values[0][i] * (1 - slowed + slowed / factor));
  }
  s->info->context = (int64_t)fmin(fmax((double)s->info->context, context * factor), MAX_SIZE);
}

/* LongRoPE (Ding et al., 2024) has a divisor for each pair: one list for short sequences and one for long. */
static void scale_as_longrope(const scaling *s, bool is_phi) {
  double context = trained_context(s, is_phi), factor = number(s, "factor", (double)s->info->context / context);
  s->turn->gain = number(s, "attention_factor", factor <= 1 ? 1 : sqrt(1 + log(factor) / log(context)));
  s->turn->short_span = (int64_t)context;
  memcpy(s->turn->values[1], s->turn->values[0], sizeof s->turn->values[0]);
  for (int set = 0; set < 2; set++) {
    const char *list = set ? "long_factor" : "short_factor";
    if (config_count(s->c, key_of(s, list).text) != s->count)
      config_refuse(s->c, key_of(s, list).text, SN_ERROR_FILE,
                    "expected a number for each pair of features that turns");
    for (int i = 0; i < s->count; i++)
      s->turn->values[set][i] /= (float)number(s, name_of("%s.%d", list, i).text, REQUIRED);
  }
}

static int64_t turned_width(const scaling *s, bool may_be_partial) {
  weight_name key = key_of(s, "partial_rotary_factor");
  if (!config_has(s->c, key.text)) key = name_of("partial_rotary_factor");
  double share = config_real(s->c, key.text, 1, 0, 1);
  int64_t width = (int64_t)((double)s->info->head_width * share);
  if (share != 1 && (!may_be_partial || width % 2 || width == 0))
    config_refuse(s->c, key.text, SN_ERROR_UNSUPPORTED, "that is not supported");
  return width;
}

void read_rotation(config *c, rotation_spec spec, sn_language_model_info *info, rotation *turn) {
  /* "dynamic" changes the frequencies only beyond the context, where no sequence gets. */
  enum { PLAIN, DYNAMIC, LINEAR, LLAMA3, YARN, LONGROPE };
  scaling s = {c, spec.section, info, turn, .base = 0};
  if (!s.section) s.section = config_count(c, "rope_scaling") > 0 ? "rope_scaling" : "rope_parameters";
  if (config_has(c, "rope_scaling") && config_count(c, "rope_scaling") < 0)
    config_refuse(c, "rope_scaling", SN_ERROR_FILE, "expected an object");
  weight_name type = key_of(&s, config_has(c, key_of(&s, "rope_type").text) ? "rope_type" : "type");
  int kind = !spec.is_phi ? config_choice(c, type.text, "default", "default|dynamic|linear|llama3|yarn|longrope")
             : config_choice(c, type.text, "default", "default|longrope|su|yarn") ? LONGROPE
                                                                                  : PLAIN;
  s.base = config_real(c, spec.base_key ? spec.base_key : "rope_theta", spec.base, 1, 1e30);
  s.base = config_real(c, key_of(&s, "rope_theta").text, s.base, 1, 1e30);
  turn->width = turned_width(&s, spec.is_phi);
  turn->gain = 1;
  if (c->status != SN_OK) return;
  s.count = turn->width / 2;
  float divisor = kind == LINEAR ? (float)number(&s, "factor", REQUIRED) : 1;
  for (int64_t i = 0; i < s.count; i++)
    turn->values[0][i] = 1 / powf((float)s.base, (float)i / (float)s.count) / divisor;
  if (kind == LLAMA3) scale_as_llama3(&s);
  if (kind == YARN) scale_as_yarn(&s);
  if (kind == LONGROPE) scale_as_longrope(&s, spec.is_phi);
}

void add_frequencies(weight_source *source, rotation *turn, const char *name) {
  for (int set = 0; turn->width && set < (turn->short_span ? 2 : 1); set++) {
    sn_tensor *values = sn_from_data(source->device, turn->values[set], SN_DIMS(turn->width / 2), SN_F32);
    turn->frequencies[set] = sn_module_keep_precise(
        source->root,
        sn_module_add_unsaved_buffer(source->root, name_of("%s%s", set ? "long_" : "", name).text, values));
  }
}
