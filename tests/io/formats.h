/* What the tests of the file formats share. */
#ifndef SINTER_TESTS_IO_FORMATS_H
#define SINTER_TESTS_IO_FORMATS_H

#include "support/scratch.h"

/* A tensor of each dtype, named after it, with odd sizes; also a scalar and an empty one. */
sn_dict *dict_of_every_dtype(bool with_bf16);
void assert_loaded_as_saved(const sn_dict *dict, const sn_dict *expected);

/* Every shorter copy of the file must fail with its name in the message, and no copy with a changed byte may crash. */
void check_damage(const char *path, sn_status (*load)(const char *path));
/* The status of a call that gives a dict, which is released. */
sn_status status_of_dict(sn_dict *dict);

#endif
