/* Exchange with other libraries through DLPack, without a copy, on the CPU and CUDA. Include <dlpack/dlpack.h> for the
 * structs. The versioned calls need Sinter to have been built with DLPack 1.0 or later. */
#ifndef SINTER_DLPACK_H
#define SINTER_DLPACK_H

#include <sinter/types.h>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

SN_BEGIN_DECLARATIONS

/* Takes over `managed`, whose deleter is called once, on any thread, also on failure. Only if the call is off in this
 * build does the caller keep it. Its producer must have finished writing the memory, and leaves it unchanged until the
 * deleter is called. Strided memory becomes a view. */
sn_tensor *sn_from_dlpack(struct DLManagedTensor *managed);
sn_tensor *sn_from_dlpack_versioned(struct DLManagedTensorVersioned *managed);

/* Evaluates `x`, waits, and lends its row-major storage until the consumer calls the deleter. The consumer must not
 * write to it. NULL on failure. */
struct DLManagedTensor *sn_to_dlpack(sn_tensor *x);
struct DLManagedTensorVersioned *sn_to_dlpack_versioned(sn_tensor *x);

SN_END_DECLARATIONS

#endif
