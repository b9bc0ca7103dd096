#!/usr/bin/env bash
# Cross-compiles test programs for 64-bit Arm, with no optional dependency, and runs them on NEON under qemu. For Debian
# and its kin on x86-64. Usage: scripts/test-neon.sh [PROGRAM...]
set -euo pipefail
cd "$(dirname "$0")/.."

build=${BUILD:-$PWD/build/neon}
cmocka=$build/cmocka
[ $# -gt 0 ] || set -- ops_table kernels_matmul kernels_conv kernels_attention
scripts/setup.sh build arm

# apt gets lists of its own, so that the system need not take on another architecture.
if [ ! -d "$cmocka/usr" ]; then
  mkdir -p "$cmocka/lists/partial"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::lists="$cmocka/lists"
    -o Dir::Cache="$cmocka")
  (cd "$cmocka" && "${apt[@]}" update && "${apt[@]}" download libcmocka0 libcmocka-dev)
  for package in "$cmocka"/*.deb; do dpkg-deb -x "$package" "$cmocka"; done
fi

cmake -S . -B "$build" -G Ninja -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DSINTER_OPTIONAL=OFF \
  -DSINTER_WERROR=ON -DCMOCKA_INCLUDE="$cmocka/usr/include" \
  -DCMOCKA_LIBRARY="$cmocka/usr/lib/aarch64-linux-gnu/libcmocka.so"
cmake --build "$build" -j "${JOBS:-$(nproc)}" --target "$@"
for program in "$@"; do
  SINTER_CPU_ISA=neon qemu-aarch64 -L /usr/aarch64-linux-gnu "$build/tests/$program"
done
