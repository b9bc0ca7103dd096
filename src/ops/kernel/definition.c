/* Checking and copying the definition of a user's kernel. */
#include "ops/kernel/kernel.h"
#include "ops/record/check.h"

enum { LONGEST_NAME = 48, MOST_NAMES = 1 + CUSTOM_MAX_OPERANDS + SN_KERNEL_MAX_CONSTANTS };

const char KERNEL_HANDLE[] = "kernel";

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

typedef struct {
  size_t count;
  const char *at[MOST_NAMES];
} name_list;

static int find_name(const char *const *names, size_t count, const char *name) {
  for (size_t i = 0; i < count; i++)
    if (strcmp(names[i], name) == 0) return (int)i;
  return -1;
}

/* Names become part of source text, so nothing but an identifier may pass. */
static sn_status add_name(name_list *names, const char *what, const char *name) {
  if (!name) return fail(SN_ERROR_ARGUMENT, "kernel_new: %s has no name", what);
  size_t length = strspn(name, LETTERS "0123456789_");
  if (!strspn(name, LETTERS) || name[length] || length > LONGEST_NAME)
    return fail(SN_ERROR_ARGUMENT,
                "kernel_new: the name \"%s\" of %s must be a letter and up to %d letters, digits or underscores", name,
                what, LONGEST_NAME - 1);
  if (find_name(names->at, names->count, name) >= 0)
    return fail(SN_ERROR_ARGUMENT, "kernel_new: the name \"%s\" is used twice", name);
  names->at[names->count++] = name;
  return SN_OK;
}

static sn_status check_list(const char *what, const void *list, size_t count, size_t least, size_t most) {
  if (count < least || count > most)
    return fail(SN_ERROR_ARGUMENT, "kernel_new: there are %zu %s, but there must be %zu to %zu", count, what, least,
                most);
  return list || !count ? SN_OK : fail(SN_ERROR_ARGUMENT, "kernel_new: %s is NULL", what);
}

static sn_status check_operand(custom_kernel *custom, size_t place, name_list *names) {
  const sn_kernel_operand *declared = custom_operand(custom, place);
  size_t inputs = custom->is.input_count;
  TRY(add_name(names, place < inputs ? "an input" : "an output", declared->name));
  if (!check_reserved("kernel_new", declared)) return error_status();
  custom->likes[place] =
      declared->like ? find_name(names->at + 1, place < inputs ? place : inputs, declared->like) : -1;
  if (declared->like && custom->likes[place] < 0)
    return fail(SN_ERROR_ARGUMENT, "kernel_new: %s is like \"%s\", which is no earlier input", declared->name,
                declared->like);
  if (declared->may_reuse && (place < inputs || !declared->like || custom->is.output_count > 1))
    return fail(SN_ERROR_ARGUMENT, "kernel_new: %s cannot reuse an input: only a sole output that is like one can",
                declared->name);
  return SN_OK;
}

static sn_status check_definition(custom_kernel *custom) {
  const sn_kernel_definition *is = &custom->is;
  name_list names = {0};
  if (!check_reserved("kernel_new", is)) return error_status();
  TRY(add_name(&names, "the kernel", is->name));
  TRY(check_list("inputs", is->inputs, is->input_count, 1, SN_KERNEL_MAX_INPUTS));
  TRY(check_list("outputs", is->outputs, is->output_count, 1, SN_KERNEL_MAX_OUTPUTS));
  TRY(check_list("constants", (const void *)is->constants, is->constant_count, 0, SN_KERNEL_MAX_CONSTANTS));
  for (size_t i = 0; i < is->input_count + is->output_count; i++) TRY(check_operand(custom, i, &names));
  for (size_t i = 0; i < is->constant_count; i++) TRY(add_name(&names, "a constant", is->constants[i]));
  if (is->cuda.body && is->cuda_launch)
    return fail(SN_ERROR_ARGUMENT, "kernel_new: %s has both cuda and cuda_launch", is->name);
  if (!is->cpu && !is->cuda_launch && !is->cuda.body && !is->wgsl.body && !is->metal.body)
    return fail(SN_ERROR_ARGUMENT, "kernel_new: %s has neither a function nor a source", is->name);
  return SN_OK;
}

typedef struct {
  custom_kernel custom;
  sn_kernel_operand operands[CUSTOM_MAX_OPERANDS];
  const char *constants[SN_KERNEL_MAX_CONSTANTS];
  char text[];
} custom_block;

/* Returns the bytes that the block's strings take. With `copy` it moves them into its text. */
static size_t gather_strings(custom_block *block, bool copy) {
  sn_kernel_definition *is = &block->custom.is;
  const char **strings[2 * MOST_NAMES] = {&is->name,        &is->cuda.body,  &is->cuda.header, &is->wgsl.body,
                                          &is->wgsl.header, &is->metal.body, &is->metal.header};
  size_t count = 7, bytes = 0;
  for (size_t i = 0; i < is->input_count + is->output_count; i++) {
    strings[count++] = &block->operands[i].name;
    strings[count++] = &block->operands[i].like;
  }
  for (size_t i = 0; i < is->constant_count; i++) strings[count++] = &block->constants[i];
  for (size_t i = 0; i < count; i++) {
    size_t size = *strings[i] ? strlen(*strings[i]) + 1 : 0;
    if (copy && size) *strings[i] = memcpy(block->text + bytes, *strings[i], size);
    bytes += size;
  }
  return bytes;
}

static sn_status call_function(sn_kernel_function *function, const kernel *work, const bindings *bound, void *queue) {
  const sn_kernel_definition *is = custom_definition(work);
  sn_kernel_array arrays[CUSTOM_MAX_OPERANDS];
  for (int i = 0; i < work->operand_count; i++) {
    const operand *view = &work->operands[i];
    arrays[i] = (sn_kernel_array){(char *)bound->slots[view->slot] + view->offset, view->shape, view->dtype};
  }
  sn_status status = function(
      &(sn_kernel_arguments){arrays, arrays + is->input_count, work->attributes.custom.constants, queue, is->context});
  if (status == SN_OK) return SN_OK;
  /* Whatever the function's own status, the plan has partly run, and must not be tried again. */
  return fail(SN_ERROR_BACKEND, "%s: %s", is->name,
              error_status() == status ? error_text() : "failed and gave no reason");
}

static custom_kernel *copy_definition(const sn_kernel_definition *definition) {
  custom_block draft = {.custom = {.references = 1, .is = *definition, .call = call_function}};
  if (check_definition(&draft.custom) != SN_OK) return NULL;
  for (size_t i = 0; i < definition->input_count + definition->output_count; i++)
    draft.operands[i] = *custom_operand(&draft.custom, i);
  for (size_t i = 0; i < definition->constant_count; i++) draft.constants[i] = definition->constants[i];
  custom_block *block = allocate(1, sizeof draft + gather_strings(&draft, false));
  if (!block) return NULL;
  memcpy(block, &draft, sizeof draft);
  gather_strings(block, true);
  block->custom.is.inputs = block->operands;
  block->custom.is.outputs = block->operands + definition->input_count;
  block->custom.is.constants = block->constants;
  return &block->custom;
}

static void destroy(shared *self) {
  kernel_object *gone = (kernel_object *)self;
  if (gone->custom->is.release) gone->custom->is.release(gone->custom->is.context);
  custom_kernel_release(gone->custom);
  free(gone);
}

sn_kernel *sn_kernel_new(const sn_kernel_definition *definition) {
  if (!definition) {
    error_set(SN_ERROR_ARGUMENT, "kernel_new: definition is NULL");
    return NULL;
  }
  kernel_object *made = allocate_zeroed(1, sizeof *made);
  if (made && (made->custom = copy_definition(definition))) {
    made->owner = (shared){1, destroy};
    sn_kernel *handle = sn_handle_new(KERNEL_HANDLE, made);
    if (!handle) destroy(&made->owner);
    return handle;
  }
  free(made);
  if (definition->release) definition->release(definition->context);
  return NULL;
}

void sn_kernel_release(sn_kernel *user_kernel) {
  shared_release(sn_handle_end(KERNEL_HANDLE, user_kernel, "kernel_release"));
}
