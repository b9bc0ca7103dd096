#!/usr/bin/env bash
# The library exports the functions that the public headers declare, and nothing else.
# Usage: scripts/check-exports.sh LIBRARY [CC]
set -euo pipefail
include=$(dirname "$0")/../include

declared=$("${2:-cc}" -E -P -I"$include" "$include/sinter/sinter.h" | tr '\n' ' ' | tr ';' '\n' |
  grep -v -E '\b(typedef|static)\b' | grep -o -P '\bsn_\w+(?=\()' | sort -u)
exported=$(nm -D --defined-only "$1" | awk '{ print $3 }' | sort -u)
[ "$declared" = "$exported" ] && exit
comm -23 <(echo "$declared") <(echo "$exported") | sed 's/^/declared but not exported: /'
comm -13 <(echo "$declared") <(echo "$exported") | sed 's/^/exported but not declared: /'
exit 1
