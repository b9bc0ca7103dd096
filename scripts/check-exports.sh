#!/usr/bin/env bash
# The library exports the functions that the public headers declare, and nothing else.
# Usage: scripts/check-exports.sh LIBRARY [CC]
set -euo pipefail
include=$(dirname "$0")/../include

declared=$("${2:-cc}" -E -P -I"$include" "$include/sinter/sinter.h" | tr '\n' ' ' | tr ';' '\n' |
  grep -v -w -E 'typedef|static' | grep -o -E '[[:alnum:]_]+\(' | sed -n 's/^\(sn_.*\)($/\1/p' | sort -u)
if [ "$(uname)" = Darwin ]; then
  exported=$(nm -g -U "$1" | awk '{ print substr($3, 2) }' | sort -u)
else
  exported=$(nm -D --defined-only "$1" | awk '{ print $3 }' | sort -u)
fi
[ "$declared" = "$exported" ] && exit
comm -23 <(echo "$declared") <(echo "$exported") | sed 's/^/declared but not exported: /'
comm -13 <(echo "$declared") <(echo "$exported") | sed 's/^/exported but not declared: /'
exit 1
