#!/usr/bin/env bash
# Runs every static check, and goes on after one fails. With --format it only formats the sources in place.
# Usage: scripts/lint.sh BUILD_FOLDER | --format
set -uo pipefail
cd "$(dirname "$0")/.." || exit

deps=${DEPS:-build/deps}
tools=$deps/lint/bin
clang_format=$(command -v clang-format-14 || echo "$deps/clang14/bin/clang-format")
clang_tidy=$(command -v clang-tidy-14 || echo "$deps/clang14/bin/clang-tidy")
sources() { git ls-files --cached --others --exclude-standard -- "$@"; }
mapfile -t c_files < <(sources '*.[ch]' '*.cpp' '*.cu' '*.cuh')
mapfile -t python_files < <(sources '*.py')

if [ "$1" = --format ]; then
  "$clang_format" -i "${c_files[@]}" && "$tools/ruff" format -q "${python_files[@]}" &&
    "$tools/python" scripts/write_reference.py
  exit
fi
build=$1

# Each folder of scripts is a program of its own, whose modules import each other by their bare names.
check_types() {
  local folder status=0
  for folder in $(dirname "${python_files[@]}" | cut -d/ -f1,2 | sed 's,^bench/.*,bench,' | sort -u); do
    "$tools/mypy" --no-error-summary --cache-dir "$build/mypy" "$folder" || status=1
  done
  return $status
}

# Users' programs, the benchmarks' peers and the stand-in for oneDNN are not in the build, so they get flags here.
tidy() {
  local file built=() others=() status=0
  for file in $(sources '*.c'); do
    if grep -q -F "/$file\"" "$build/compile_commands.json"; then
      built+=("$file")
    elif [[ $file == */llama*.c && ! -e $deps/llama/packages ]]; then
      echo "lint: $file is left out: the headers that it needs come with scripts/setup.sh llama"
    elif [[ $file =~ ^bench/peers/(onednn|openblas)\.c$ && ! -e $deps/native/packages ]]; then
      echo "lint: $file is left out: the headers that it needs come with scripts/setup.sh native"
    else
      others+=("$file")
    fi
  done
  printf '%s\n' "${built[@]}" | xargs -P "${JOBS:-2}" -n 4 "$clang_tidy" -p "$build" --quiet || status=1
  "$clang_tidy" --quiet "${others[@]}" -- -Iinclude -Imodels/include -Iimport/include -Ibackends -Isrc \
    -isystem "$deps/llama/include" -isystem "$deps/native/include" -fopenmp -march=native || status=1
  return $status
} 2> >(grep -v 'warnings\? generated' >&2)

failed=()
check() {
  echo "lint: $1"
  "${@:2}" || failed+=("$1")
}
check clang-format "$clang_format" --dry-run --Werror "${c_files[@]}"
check layers "$tools/python" scripts/check_layers.py "${c_files[@]}"
check reference "$tools/python" scripts/write_reference.py --check
check "ruff check" "$tools/ruff" check -q "${python_files[@]}"
check "ruff format" "$tools/ruff" format -q --diff "${python_files[@]}"
check mypy check_types
check clang-tidy tidy

[ ${#failed[@]} = 0 ] && exit
printf 'lint: %s failed\n' "${failed[@]}" >&2
exit 1
