#!/bin/sh
# mpirun for tests and benchmarks: any number of ranks on this machine, over shared memory, which yield while they wait.
# Open MPI frees little of what it allocates, so leaks are looked for only in runs without it.
# Usage: mpirun.sh RANKS PROGRAM...
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl="${OMPI_MCA_btl:-self,vader}" OMPI_MCA_btl_vader_single_copy_mechanism=none
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo NCCL_SOCKET_IFNAME=lo
export OMP_NUM_THREADS=1 LSAN_OPTIONS=detect_leaks=0
export SINTER_GROUP_TIMEOUT="${SINTER_GROUP_TIMEOUT:-120}" SINTER_TEST_RANKS="$1"
exec mpirun --oversubscribe --bind-to none -n "$@"
