/* Hooks: functions of yours that see, and may replace, what passes through a module or back through a tensor. A hook
 * runs when ops are recorded, so in a compiled function only while it is traced; the ops that it records run at every
 * call. The tensors that it is given last until it returns: to hold one longer, use sn_keep(sn_share(x)). */
#ifndef SINTER_HOOK_H
#define SINTER_HOOK_H

#include <sinter/module.h>

SN_BEGIN_DECLARATIONS

/* Returns `gradient`, or a tensor of its shape that goes on in its place, or an error tensor to fail the pass. */
typedef sn_tensor *sn_gradient_hook(sn_tensor *gradient, void *context);

/* Returns the value of `x`. Each backward pass gives `hook` the whole gradient of that result, on its way to `x`.
 * `release` is optional, and is called once, when `context` is no longer needed, also on failure. */
sn_tensor *sn_hook_gradient(sn_tensor *x, sn_gradient_hook *hook, void *context, void (*release)(void *context));

/* Every function is optional. The first two may replace entries of the list that is not const, and fail the call by
 * returning sn_fail(...). An input that was left out is NULL. */
typedef struct {
  sn_status (*before)(sn_module *module, sn_tensor **inputs, size_t count, void *context);
  sn_status (*after)(sn_module *module, sn_tensor *const *inputs, size_t input_count, sn_tensor **outputs,
                     size_t output_count, void *context);
  /* As an sn_gradient_hook, for each output or input that a gradient reaches. An input's is only the part that came
   * through this call of the module. */
  sn_tensor *(*output_gradient)(sn_module *module, size_t index, sn_tensor *gradient, void *context);
  sn_tensor *(*input_gradient)(sn_module *module, size_t index, sn_tensor *gradient, void *context);
  void (*release)(void *context); /* called once, when `context` is no longer needed, also on failure */
  void *context;
  uint64_t reserved[4];
} sn_module_hook;

/* Adds a copy of `hook` under a name that the module's other hooks do not have. Hooks run in the order in which they
 * were added, at every call of the module. They stay in place if the module is replaced, and are not saved. */
sn_status sn_module_add_hook(sn_module *module, const char *name, const sn_module_hook *hook);
/* It does not run again, even in the backward pass of an earlier call. A hook may remove itself. Fails if there is none
 * of that name. */
sn_status sn_module_remove_hook(sn_module *module, const char *name);

SN_END_DECLARATIONS

#endif
