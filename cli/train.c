#include "commands.h"
#include "text.h"

int command_train(int argc, char **argv) {
  static const command networks[] = {
      {"mlp", "three linear layers, for classes or numbers", command_train_supervised},
      {"cnn", "two convolutions and two linear layers, for images", command_train_supervised},
      {"gpt", "a language model on a text file, from scratch or from a published one", command_train_gpt},
  };
  return run_command("sinter train", "network", networks, COUNT(networks), argc, argv);
}
