#!/usr/bin/env bash
# Fuzzes readers with libFuzzer, each for some seconds, starting from tests/fuzz/corpus. What it finds goes to
# BUILD/fuzz/READER; put an input that shows a fault into the corpus along with the fix.
# Usage: scripts/fuzz.sh SECONDS [READER...]
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:?usage: scripts/fuzz.sh SECONDS [READER...]}
corpus=$PWD/tests/fuzz/corpus
readers=("${@:2}")
[ ${#readers[@]} -gt 0 ] || mapfile -t readers < <(ls "$corpus")
build=$(realpath -m "${BUILD:-build/fuzzing}")

scripts/setup.sh build optional test fuzz
CC=clang cmake -S . -B "$build" -G Ninja -DSINTER_SANITIZE=fuzzer-no-link,address,undefined >/dev/null
cmake --build "$build" --target fuzzer

for reader in "${readers[@]}"; do
  mkdir -p "$build/fuzz/$reader/grown"
  (
    cd "$build/fuzz/$reader"
    SINTER_FUZZ_READER=$reader OMP_NUM_THREADS=1 ASAN_OPTIONS=allocator_may_return_null=1 "$build/tests/fuzzer" \
      -max_total_time="$seconds" -timeout=25 -max_len="$([[ $reader = exported || $reader = gguf ]] && echo 32768 || echo 4096)" \
      -print_final_stats=1 grown "$corpus/$reader"
  )
done
