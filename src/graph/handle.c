/* Handles of every kind but tensors: a slot that points to the object. */
#include "base/memory.h"
#include "graph/scope.h"

#include <sinter/handle.h>
#include <string.h>

void *sn_handle_new(const char *kind, void *object) {
  if (!object) return NULL;
  if (!kind) {
    error_set(SN_ERROR_ARGUMENT, "handle_new: kind is NULL");
    return NULL;
  }
  handle_slot *slot = slot_take(&thread_owner.slots, SLOT_OBJECT);
  if (!slot) return out_of_memory(1, sizeof *slot);
  slot->kind = kind;
  slot->object = object;
  return slot_handle(slot);
}

__attribute__((cold)) static void *refuse_handle(const char *kind, const void *handle, const char *call) {
  const handle_slot *slot = slot_find(handle, SLOT_OBJECT);
  const char *other = slot ? slot->kind : slot_find(handle, SLOT_TENSOR) ? "tensor" : NULL;
  if (!kind || !call)
    error_set(SN_ERROR_ARGUMENT, "handle_object: %s is NULL", kind ? "call" : "kind");
  else if (!handle)
    error_set(SN_ERROR_ARGUMENT, "%s: the %s is NULL", call, kind);
  else if (other)
    error_set(SN_ERROR_ARGUMENT, "%s: the handle is of the kind \"%s\", not \"%s\"", call, other, kind);
  else if (is_handle(handle))
    error_set(SN_ERROR_ARGUMENT, "%s: the %s was released", call, kind);
  else
    error_set(SN_ERROR_ARGUMENT, "%s: the pointer is not a handle of the kind \"%s\"", call, kind);
  return NULL;
}

void *sn_handle_object(const char *kind, const void *handle, const char *call) {
  const handle_slot *slot = slot_find(handle, SLOT_OBJECT);
  return slot && slot->kind == kind ? slot->object : refuse_handle(kind, handle, call);
}

void *sn_handle_end(const char *kind, const void *handle, const char *call) {
  if (!handle) return NULL;
  handle_slot *slot = slot_find(handle, SLOT_OBJECT);
  if (!slot || slot->kind != kind) return refuse_handle(kind, handle, call);
  void *object = slot->object;
  slot_give_back(&thread_owner.slots, slot);
  return object;
}

sn_status sn_handle_check(const char *kind, const void *handle, const char *call) {
  const handle_slot *slot = slot_find(handle, SLOT_OBJECT);
  if (slot && kind && strcmp(slot->kind, kind) == 0) return SN_OK;
  refuse_handle(kind, handle, call);
  return SN_ERROR_ARGUMENT;
}

bool sn_handle_is_live(const void *handle) { return slot_find(handle, SLOT_OBJECT) || slot_find(handle, SLOT_TENSOR); }

size_t sn_handle_count(void) { return slots_in_use(); }
