/* Groups of processes, and collectives between them. For data-parallel training see sn_optimizer_distribute.
 *
 * A call that takes a group is collective, unless it only asks about the group: every rank makes it, in the same order,
 * with the same shapes, dtypes and arguments. Collectives run in that order, whichever results a rank reads. If the
 * ranks differ, each gets an error that says where the others are, and the group fails from then on. One thread at a
 * time may use a group, and it evaluates what it has recorded before another takes over. */
#ifndef SINTER_DISTRIBUTED_H
#define SINTER_DISTRIBUTED_H

#include <sinter/module.h>

typedef struct {
  double timeout;       /* the most seconds to wait for other ranks; default: SINTER_GROUP_TIMEOUT, or else 1800 */
  int64_t bucket_bytes; /* the tensors of a list travel in buckets of about this size; default 4 MiB, or 25 over NCCL */
  /* Optional: points to an MPI_Comm of a program that has initialized MPI itself. The group works on a duplicate. */
  const void *mpi_communicator;
  uint64_t reserved[5];
} sn_group_options;

/* How the ranks' values combine. Halves are summed in f32, integers wrap, and the maximum is NaN if any value is. The
 * mean is for floats. */
typedef enum { SN_COMBINE_SUM, SN_COMBINE_MEAN, SN_COMBINE_MAX } sn_combine;

SN_BEGIN_DECLARATIONS

/* The processes that mpirun or srun started, or without them a group of one that needs no MPI. If it has to initialize
 * MPI it also finalizes it, at exit. NULL on failure. */
sn_group *sn_group_open(const sn_group_options *options);
/* Ranks that are still at work get an error, with this thread's last. NULL is fine. */
void sn_group_close(sn_group *group);

/* This process's number from 0, and how many there are; then the same on this machine. Of NULL they give 0 and 1. */
int sn_group_rank(const sn_group *group);
int sn_group_size(const sn_group *group);
int sn_group_local_rank(const sn_group *group);
int sn_group_local_size(const sn_group *group);
/* The libraries in use, in one line for people. After the first collective on a GPU it says how that travels. */
const char *sn_group_description(const sn_group *group);
/* As sn_device_open, but "cuda" and "auto" take a machine's CUDA GPUs in turn, by local rank. It is not collective. */
sn_device *sn_group_open_device(const sn_group *group, const char *name);

/* These are graph ops, and have gradients: those of the sum of all ranks' losses. If one rank's `x` depends on an index
 * out of range, every rank's result does. */

/* The ranks' tensors combined, with the same bits on every rank. */
sn_tensor *sn_all_reduce(sn_group *group, sn_tensor *x, sn_combine how);
/* The ranks' tensors joined along `axis`, in the order of the ranks. Scalars make a vector. */
sn_tensor *sn_all_gather(sn_group *group, sn_tensor *x, int axis);
/* This rank's part of the combined tensors, which are cut along `axis` into equal parts. */
sn_tensor *sn_reduce_scatter(sn_group *group, sn_tensor *x, int axis, sn_combine how);
/* The `x` of rank `root`. The others' gives only the shape, dtype and device. */
sn_tensor *sn_broadcast(sn_group *group, sn_tensor *x, int root);
/* `x`, once every rank has computed its own, which may have any shape. */
sn_tensor *sn_barrier(sn_group *group, sn_tensor *x);

/* The same for tensors of one device, without gradients, and for all_gather along axis 0. A bucket leaves as soon as
 * its tensors are computed, so list them in that order. `results` may be `tensors`. On failure each is the error. */
sn_status sn_all_reduce_list(sn_group *group, sn_tensor *const *tensors, size_t count, sn_combine how,
                             sn_tensor **results);
sn_status sn_all_gather_list(sn_group *group, sn_tensor *const *tensors, size_t count, sn_tensor **results);
sn_status sn_broadcast_list(sn_group *group, sn_tensor *const *tensors, size_t count, int root, sn_tensor **results);

/* These submit the collectives before them, and wait for the other ranks but not for a GPU. */

/* Gives the parameters and saved buffers the values that they have on rank `root`. */
sn_status sn_broadcast_module(sn_group *group, sn_module *module, int root);
/* Fills `all` with `bytes` from each rank's `mine`, in the order of the ranks. */
sn_status sn_group_exchange(sn_group *group, const void *mine, size_t bytes, void *all);
/* SN_OK if every rank gives that. A rank that gives a failure gets it back; the others get the first rank's, with its
 * sn_last_error(). The group stays usable. */
sn_status sn_group_agree(sn_group *group, sn_status status);

SN_END_DECLARATIONS

#endif
