/* sinter transcribe: from a sound file to text. */
#include "commands.h"
#include "language.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

static sn_status transcribe(const loaded_model *loaded, const char *path, const sn_transcribe_options *options,
                            bool json) {
  sn_scope *scope = sn_scope_begin();
  int rate = 0;
  sn_tensor *samples = sn_select(sn_load_audio(loaded->device, path, &rate, &(sn_audio_options){.mono = true}), 0, 0);
  double seconds = rate ? (double)sn_size(samples, 0) / rate : 0;
  if (rate) fprintf(stderr, "%.1f seconds of sound on %s\n", seconds, sn_device_name(loaded->device));
  int32_t *ids;
  size_t count, size;
  char *text = NULL;
  sn_status status = sn_transcribe(loaded->model, samples, rate, options, &ids, &count);
  sn_scope_end(scope);
  if (status == SN_OK) status = sn_tokenizer_decode(loaded->tokenizer, ids, count, NULL, &text, &size);
  free(ids);
  if (!text) return status;
  if (json) {
    printf("{\"text\": ");
    put_json_bytes(stdout, text, size);
    printf(", \"device\": \"%s\"", sn_device_name(loaded->device));
    put_json_figures(stdout, &(json_figure){"seconds", seconds}, 1);
    printf("}\n");
  } else {
    size_t spaces = strspn(text, " ");
    put_lines(stdout, text + spaces, size - spaces);
    putchar('\n');
  }
  free(text);
  return SN_OK;
}

int command_transcribe(int argc, char **argv) {
  sn_transcribe_options options = {0};
  weight_flags weights = {0};
  flag flags[] = {
      {"--language", "CODE", "of the speech, such as en or de (default: what the model hears)",
       .text = &options.language},
      {"--translate", NULL, "write English, whatever is spoken", .on = &options.translate},
      WEIGHT_FLAGS(&weights),
  };
  command_line line = {
      .usage = "sinter transcribe MODEL AUDIO [flags]",
      .summary = "Writes what is said in a WAV, FLAC, Ogg or MP3 file of any length and rate. MODEL is a Whisper.",
      .flags = flags,
      .flag_count = COUNT(flags),
      .operand = "MODEL",
      .many_operands = true};
  int exit_status;
  if (!parse_flags(&line, argc, argv, &exit_status)) return exit_status;
  if ((line.operand_count == 2 ? check_weight_flags(&weights)
                               : sn_fail(SN_ERROR_ARGUMENT, "expected one AUDIO file; usage: %s", line.usage)) != SN_OK)
    return report_failure(EXIT_USAGE);
  loaded_model loaded = {0};
  if (sn_audio_shape(line.operands[1], NULL, NULL) != SN_OK ||
      open_model(&loaded, &line, &weights, sn_speech_model_load) != SN_OK ||
      transcribe(&loaded, line.operands[1], &options, line.json) != SN_OK)
    exit_status = report_failure(EXIT_FAILURE);
  close_model(&loaded);
  return exit_status;
}
