#!/usr/bin/env bash
# Runs the tests of threads under ThreadSanitizer. It cannot see libgomp's barriers, so the kernels run on LLVM's libomp,
# whose tool Archer reports them. Usage: scripts/check-threads.sh [BUILD [CMAKE_FLAG...]]
set -euo pipefail
cd "$(dirname "$0")/.."
build=${1:-build/threads}

scripts/setup.sh build optional test threads
archers=(/usr/lib/llvm-*/lib/libarcher.so)
llvm=$(dirname "${archers[-1]}")
cmake -S . -B "$build" -G Ninja -DSINTER_SANITIZE=thread -DOpenMP_gomp_LIBRARY=$llvm/libomp.so "${@:2}"
cmake --build "$build" -j "${JOBS:-$(nproc)}" --target runtime_threads

# gcc 12's ThreadSanitizer fails to start where the kernel spreads mappings widely.
fixed_addresses=(setarch -R)
"${fixed_addresses[@]}" true 2>/dev/null || fixed_addresses=()
OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive OMP_TOOL_LIBRARIES=$llvm/libarcher.so \
  TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1 "${fixed_addresses[@]}" "$build/tests/runtime_threads"
