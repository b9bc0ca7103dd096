#include "commands.h"
#include "text.h"

int command_train(int argc, char **argv) {
  static const command networks[] = {
      {"mlp", "a classifier of three linear layers", command_train_classifier},
      {"cnn", "a classifier of two convolutions and two linear layers", command_train_classifier},
      {"gpt", "a language model on a text file, from scratch or from a published one", command_train_gpt},
  };
  return run_command("sinter train", "network", networks, COUNT(networks), argc, argv);
}
