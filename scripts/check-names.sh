#!/usr/bin/env bash
# No two of the object files define one global name. The tests link the core, import/ and models/ into one program,
# where a clash would otherwise show only in those that need both names.
# Usage: scripts/check-names.sh NM FILE...
set -euo pipefail
"$1" -A -P -g "${@:2}" | awk '
  $3 !~ /^[TDRB]$/ || $2 ~ /^__/ { next }
  { sub(/:$/, "", $1) }
  $2 in home { print "the name " $2 " is global in " home[$2] " and in " $1; failed = 1 }
  { home[$2] = $1 }
  END { exit failed }' >&2
