#include "interface/named.h"

_Static_assert(sizeof(named_attributes) == NAMED_ATTRIBUTE_WORDS * sizeof(int64_t), "attributes outgrew their words");

const kernel_kind_info kernel_kinds[KERNEL_KIND_COUNT] = {
#define X(name, text, inputs, outputs) {#text, inputs, outputs},
    KERNEL_KINDS(X)
#undef X
};
