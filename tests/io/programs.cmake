if(TARGET io_folder)
  target_link_options(io_folder PRIVATE -Wl,--wrap=renameat,--wrap=unlinkat,--wrap=symlinkat,--wrap=linkat,--wrap=mkdirat,--wrap=fsync)
endif()
