#define REAL f32
#define REAL_DTYPE SN_F32
#define READS_HALVES 1
#include "cpu/vector/product_schedule.h"
