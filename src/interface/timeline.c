#include "interface/timeline.h"

#include "base/memory.h"
#include "interface/custom.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { NAME_SIZE = 512 };

static sn_status append(int file, const char *text) {
  size_t length = strlen(text);
  if (write(file, text, length) == (ssize_t)length) return SN_OK;
  return fail(SN_ERROR_BACKEND, "SINTER_PROFILE: cannot write: %s", strerrordesc_np(errno));
}

/* The format lets the closing bracket be missing, so several devices and processes can append to one file. */
sn_status timeline_open(int *file) {
  const char *path = secure_getenv("SINTER_PROFILE");
  *file = -1;
  if (!path || !*path) return SN_OK;
  int opened = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (opened < 0) return fail(SN_ERROR_FILE, "SINTER_PROFILE: cannot write %s: %s", path, strerrordesc_np(errno));
  sn_status status = lseek(opened, 0, SEEK_END) > 0 ? SN_OK : append(opened, "[\n");
  if (status == SN_OK)
    *file = opened;
  else
    close(opened);
  return status;
}

static void add_sizes(char *name, const int64_t *sizes, int count) {
  for (int i = 0; i < count; i++)
    (void)snprintf(name + strlen(name), NAME_SIZE - strlen(name), "%s%" PRId64, i ? "x" : " ", sizes[i]);
}

sn_status timeline_write(int file, const timeline_event *event) {
  char name[NAME_SIZE] = "", line[3 * NAME_SIZE];
  for (const kernel *next = event->first; next < event->first + event->span; next++) {
    (void)snprintf(name + strlen(name), NAME_SIZE - strlen(name), "%s%s", next == event->first ? "" : " + ",
                   custom_definition(next) ? custom_definition(next)->name : kernel_kinds[next->kind].name);
    if (next->kind == KERNEL_FUSED) add_sizes(name, next->fused.sizes, next->fused.rank);
    for (int i = 0; next->kind != KERNEL_FUSED && i < next->operand_count; i++)
      add_sizes(name, next->operands[i].shape.at, next->operands[i].shape.count);
  }
  (void)snprintf(line, sizeof line,
                 "{\"name\":\"%s\",\"ph\":\"X\",\"pid\":%ld,\"tid\":%" PRId64 ",\"ts\":%" PRId64
                 ".%03d,\"dur\":%" PRId64 ".%03d,\"args\":{\"run\":%" PRIu64 ",\"kernel\":%zu,\"bytes\":%" PRId64
                 ",\"how\":\"%.*s\"}},\n",
                 name, (long)getpid(), event->track, event->start / 1000, (int)(event->start % 1000),
                 event->nanoseconds / 1000, (int)(event->nanoseconds % 1000), event->run, event->index,
                 kernels_bytes(event->first, event->span), NAME_SIZE, event->how);
  return append(file, line);
}

static int64_t operand_bytes(const kernel *work, const operand *view) {
  if (view->slot == NO_SLOT) return 0;
  int64_t bytes = (int64_t)dtype_size(view->dtype);
  int rank = work->kind == KERNEL_FUSED ? work->fused.rank : view->shape.count;
  for (int axis = 0; axis < rank; axis++)
    if (view->strides[axis] || view->index_stride)
      bytes *= work->kind == KERNEL_FUSED ? work->fused.sizes[axis] : view->shape.at[axis];
  return min_i64(bytes, view->end - view->begin);
}

int64_t kernels_bytes(const kernel *first, size_t span) {
  int64_t bytes = 0;
  for (const kernel *next = first; next < first + span; next++)
    for (const operand *view = next->operands; view < next->operands + next->operand_count; view++)
      if (span == 1 || !view->transient) bytes += operand_bytes(next, view);
  return bytes;
}
