/* Modules that only hold others. */
#include "nn/module.h"

static sn_tensor *sequential_forward(sn_module *module, sn_tensor *x) {
  for (size_t i = 0; i < sn_module_child_count(module); i++) {
    sn_tensor *next = sn_forward(sn_module_child_at(module, i), x);
    if (i > 0) sn_release(x);
    x = next;
  }
  return x;
}

sn_module *sn_nn_sequential(sn_module *const *children, size_t count) {
  sn_module *module = sn_module_begin("Sequential", sequential_forward);
  layer_require(module, children || count == 0, "the list of children is NULL");
  for (size_t i = 0; children && i < count; i++) sn_module_add(module, layer_index_name(i).text, children[i]);
  return sn_module_end(module, NULL, 0);
}

sn_module *sn_nn_parameters(sn_tensor *const *variables, size_t count) {
  sn_module *module = sn_module_begin("Parameters", NULL);
  layer_require(module, variables || count == 0, "the list of variables is NULL");
  for (size_t i = 0; variables && i < count; i++) {
    sn_module_add_parameter(module, layer_index_name(i).text, variables[i]);
    layer_require(module, !layer_is_sound(module) || sn_is_variable(variables[i]), "tensor %zu is not a variable", i);
  }
  return sn_module_end(module, NULL, 0);
}
