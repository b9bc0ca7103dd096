# Sends the library's allocations through the test, which makes each fail in turn.
target_link_options(nn_memory PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup)
