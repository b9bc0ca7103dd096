#define REAL f64
#define REAL_DTYPE SN_F64
#define READS_HALVES 0
#include "cpu/vector/product_schedule.h"
