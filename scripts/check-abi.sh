#!/usr/bin/env bash
# Compares the libraries of a build that has debug information with the baselines in abi/. New functions and new
# enumerators pass; any other change fails. With --update it rewrites the baselines: do that at a release, and when a
# reserved field gets a use.
# Usage: scripts/check-abi.sh BUILD_FOLDER [--update]
set -euo pipefail
build=$(realpath "$1")
cd "$(dirname "$0")/.."
scripts/setup.sh package
current=$(mktemp) handles=$(mktemp)
trap 'rm -f "$current" "$handles"' EXIT

# Handles are opaque, so what lies behind them is no part of the ABI.
grep -rhoP '^typedef struct \Ksn_\w+(?= sn_)' include models/include import/include | sort -u |
  xargs printf '[suppress_type]\n  name = %s\n  drop = yes\n' >"$handles"

for name in sinter sinter-models sinter-import; do
  abidw --suppressions "$handles" --exported-interfaces-only \
    --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --no-parameter-names --short-locs \
    --type-id-style hash "$build/lib$name.so" >"$current"
  grep -q '<function-decl' "$current" || { echo "lib$name.so has no debug information" >&2 && exit 1; }
  if [ "${2:-}" = --update ]; then
    cp "$current" "abi/$name.xml"
  else
    abidiff --no-added-syms "abi/$name.xml" "$current"
  fi
done
