# stb's JPEG writer shifts bits out of a signed integer.
target_compile_options(io_image PRIVATE -fno-sanitize=shift)
