/* The instruction sets that the sources in vector/ are compiled for, and the choice among them. */
#ifndef SINTER_CPU_ISA_H
#define SINTER_CPU_ISA_H

#include "base/error.h"

/* From the slowest to the fastest. */
#if defined(__x86_64__)
#define CPU_ISAS(X, argument) X(portable, argument) X(avx2, argument) X(avx512, argument)
#elif defined(__aarch64__)
#define CPU_ISAS(X, argument) X(portable, argument) X(neon, argument)
#else
#define CPU_ISAS(X, argument) X(portable, argument)
#endif

#define ISA_ENUMERATOR(isa, unused) ISA_##isa,
typedef enum { CPU_ISAS(ISA_ENUMERATOR, ) ISA_COUNT } cpu_isa;

/* A file in vector/ exports a table of functions: `const sort_loops SIMD_NAME(sorter) = {...}`. Its header declares all
 * the versions with `extern const sort_loops ISA_VERSIONS(sorter);`, and ISA_PICK(device->isa, sorter) points to one.
 */
#define ISA_VERSION(isa, name) , name##_##isa
#define ISA_WITHOUT_FIRST_(first, ...) __VA_ARGS__
#define ISA_WITHOUT_FIRST(...) ISA_WITHOUT_FIRST_(__VA_ARGS__)
#define ISA_VERSIONS(name) ISA_WITHOUT_FIRST(CPU_ISAS(ISA_VERSION, name))
#define ISA_ADDRESS(isa, name) &name##_##isa,
#define ISA_PICK(isa, name) ((__typeof__(&name##_portable)[]){CPU_ISAS(ISA_ADDRESS, name)}[isa])

const char *isa_name(cpu_isa isa);
bool isa_is_supported(cpu_isa isa);
/* The one for products of bytes, which with AVX-512 also need VNNI. */
cpu_isa isa_for_int8(cpu_isa isa);
/* The one that SINTER_CPU_ISA names, or else the fastest that this processor has. */
sn_status isa_choose(cpu_isa *isa);

#endif
