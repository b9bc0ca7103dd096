/* How a device's memory travels: the CPU's over MPI, one GPU's over NCCL, and any other through the host. */
#include "distributed/group.h"

#include <stdlib.h>
#include <string.h>

static void describe_route(group_object *group, const char *how, const char *detail) {
  size_t length = strlen(group->description);
  (void)snprintf(group->description + length, sizeof group->description - length, "; %s %s%.*s",
                 sn_device_name(group->gpu), how, (int)strcspn(detail, "\n"), detail);
}

/* SN_ERROR_UNSUPPORTED on every rank if NCCL cannot serve some rank. */
static sn_status open_nccl(group_object *group, channel_settings *settings) {
  char *tickets = group_allocate((size_t)group->place.size, sizeof settings->ticket);
  const transport *table = tickets ? load_transport("nccl") : NULL;
  bool ready = table && table->prepare(group->place.rank == 0 ? settings->ticket : NULL) == SN_OK;
  sn_status status = sn_group_agree(group->handle, ready ? SN_OK : SN_ERROR_UNSUPPORTED);
  if (ready && status == SN_OK)
    status = sn_group_exchange(group->handle, settings->ticket, sizeof settings->ticket, tickets);
  if (ready && status == SN_OK) {
    memcpy(settings->ticket, tickets, sizeof settings->ticket);
    sn_status opened = table->open(settings, &group->nccl.line);
    status = sn_group_agree(group->handle, opened);
    if (status == SN_OK) group->nccl.table = table;
    if (status != SN_OK && opened == SN_OK) table->close(group->nccl.line, false);
  }
  free(tickets);
  return status;
}

static sn_status connect_gpu(group_object *group, sn_device *device) {
  TRY(group_catch_up(group));
  intent connecting = intent_of("its first collective on a GPU");
  TRY(group_concur(group, &connecting, NULL));
  const char *name = sn_device_name(device);
  if (!(group->gpu = sn_device_open(name))) return group_strand(group);
  channel_settings settings = {.place = group->place, .gpu = (int)strtol(strchr(name, ':') + 1, NULL, 10)};
  sn_status status = open_nccl(group, &settings);
  if (status == SN_OK) describe_route(group, "over ", settings.description);
  if (status == SN_ERROR_UNSUPPORTED) describe_route(group, "through the host, because of ", sn_last_error());
  return status == SN_OK || status == SN_ERROR_UNSUPPORTED ? SN_OK : group_strand(group);
}

sn_status find_route(group_object *group, sn_device *device, const route **direct) {
  if (!group->gpu && strncmp(sn_device_name(device), "cuda:", 5) == 0) TRY(connect_gpu(group, device));
  *direct = device == group->cpu ? &group->mpi : device == group->gpu && group->nccl.table ? &group->nccl : NULL;
  return SN_OK;
}
