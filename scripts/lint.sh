#!/usr/bin/env bash
# Runs every static check, and goes on after one fails. With --format it only formats the sources in place.
# Usage: scripts/lint.sh BUILD_FOLDER | --format
set -uo pipefail
cd "$(dirname "$0")/.." || exit

tools=${DEPS:-build/deps}/lint/bin
sources() { git ls-files --cached --others --exclude-standard -- "$@"; }
mapfile -t c_files < <(sources '*.[ch]' '*.cpp' '*.cu' '*.cuh')
mapfile -t python_files < <(sources '*.py')

if [ "$1" = --format ]; then
  clang-format-14 -i "${c_files[@]}" && "$tools/ruff" format -q "${python_files[@]}"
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

# The C files that the build compiles; files that the build generates must exist first.
tidy() {
  cmake --build "$build" -j "${JOBS:-2}" >/dev/null || return
  sources '*.c' | while read -r file; do grep -q -F "/$file\"" "$build/compile_commands.json" && echo "$file"; done |
    xargs -P "${JOBS:-2}" -n 4 clang-tidy-14 -p "$build" --quiet 2> >(grep -v 'warnings\? generated' >&2)
}

failed=()
check() {
  echo "lint: $1"
  "${@:2}" || failed+=("$1")
}
check clang-format clang-format-14 --dry-run --Werror "${c_files[@]}"
check layers "$tools/python" scripts/check_layers.py "${c_files[@]}"
check "ruff check" "$tools/ruff" check -q "${python_files[@]}"
check "ruff format" "$tools/ruff" format -q --diff "${python_files[@]}"
check mypy check_types
check clang-tidy tidy

[ ${#failed[@]} = 0 ] && exit
printf 'lint: %s failed\n' "${failed[@]}" >&2
exit 1
