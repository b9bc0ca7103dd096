# Language levels, warnings and sanitizers, for every target.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
if(APPLE)
  add_compile_definitions(_DARWIN_C_SOURCE)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-include${CMAKE_CURRENT_LIST_DIR}/macos.h>)
  # Apple's compiler has no OpenMP runtime, and Homebrew keeps LLVM's out of the usual folders.
  list(APPEND CMAKE_PREFIX_PATH /opt/homebrew/opt/libomp /usr/local/opt/libomp)
else()
  add_compile_definitions(_GNU_SOURCE)
endif()
# A value must have the same bits in every kernel that computes it, so the compiler may not contract a * b + c.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off $<$<BOOL:${SINTER_WERROR}>:-Werror>
                    "$<$<COMPILE_LANGUAGE:C>:-Wpedantic;-Wstrict-prototypes;-Wmissing-prototypes;-Wvla>")

if(CMAKE_C_COMPILER_ID MATCHES Clang)
  # The vector loops' macros step through inputs that not every loop reads.
  add_compile_options(-Wno-unused-but-set-variable -Wno-bitwise-conditional-parentheses -Wno-format-zero-length)
endif()

if(SINTER_SANITIZE)
  # -O1 halves the time that instrumented code takes to compile.
  set(CMAKE_C_FLAGS_RELEASE "-O1")
  set(CMAKE_CXX_FLAGS_RELEASE "-O1")
  add_compile_options(-fsanitize=${SINTER_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${SINTER_SANITIZE})
endif()
