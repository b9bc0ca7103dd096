target_link_options(network_out_of_memory PRIVATE -Wl,--wrap=malloc)
