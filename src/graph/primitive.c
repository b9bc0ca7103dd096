#include "graph/primitive.h"

const char *const primitive_names[PRIMITIVE_COUNT] = {
#define X(name, text) #text,
    PRIMITIVES(X)
#undef X
};
