target_link_options(io_out_of_memory PRIVATE -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc)
