#include "cpu/isa.h"

#include <stdlib.h>
#include <string.h>

#define ISA_TEXT(isa, unused) #isa,
#define ISA_LISTED(isa, unused) " " #isa

const char *isa_name(cpu_isa isa) {
  static const char *const names[] = {CPU_ISAS(ISA_TEXT, )};
  return names[isa];
}

bool isa_is_supported(cpu_isa isa) {
#if defined(__x86_64__)
  /* These also check that the operating system saves the registers. Every processor with AVX2 has F16C. */
  bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (isa == ISA_avx2) return avx2;
  if (isa == ISA_avx512)
    return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#endif
  return isa < ISA_COUNT;
}

cpu_isa isa_for_int8(cpu_isa isa) {
#ifdef __x86_64__
  if (isa == ISA_avx512 && !__builtin_cpu_supports("avx512vnni")) return ISA_avx2;
#endif
  return isa;
}

sn_status isa_choose(cpu_isa *isa) {
  const char *forced = getenv("SINTER_CPU_ISA");
  if (!forced || !*forced) {
    *isa = ISA_COUNT - 1;
    while (!isa_is_supported(*isa)) --*isa;
    return SN_OK;
  }
  for (*isa = 0; *isa < ISA_COUNT; ++*isa) {
    if (strcmp(forced, isa_name(*isa)) != 0) continue;
    if (isa_is_supported(*isa)) return SN_OK;
    return fail(SN_ERROR_DEVICE, "cpu: SINTER_CPU_ISA is %s, which this processor does not have", forced);
  }
  return fail(SN_ERROR_DEVICE, "cpu: SINTER_CPU_ISA is \"%s\", which is not one of:" CPU_ISAS(ISA_LISTED, ), forced);
}
