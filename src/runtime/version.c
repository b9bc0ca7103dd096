#include <sinter/types.h>

const char *sn_version(void) { return SN_VERSION; }
