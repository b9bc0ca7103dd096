#!/usr/bin/env bash
# Each public header compiles alone as strict C11 and C++17, and sinter.h or models.h brings in all of them.
# Usage: scripts/check-headers.sh [CC [CXX]]
set -euo pipefail
cd "$(dirname "$0")/.."

flags=(-Iinclude -Imodels/include -Iimport/include -pedantic-errors -Wall -Wextra -Werror -fsyntax-only)
included=$("${1:-cc}" -Iinclude -Imodels/include -Iimport/include -MM include/sinter/sinter.h models/include/sinter/models.h \
  import/include/sinter/import.h)
status=0
for header in include/sinter/*.h models/include/sinter/{,models/}*.h import/include/sinter/*.h; do
  program="#include <${header#*include/}>
int main(void) { return SN_DIMS(2, 3).count + SN_SCALAR.count + SN_ALL_AXES.count; }"
  "${1:-cc}" -std=c11 "${flags[@]}" -x c - <<<"$program" || status=1
  "${2:-c++}" -std=c++17 "${flags[@]}" -x c++ - <<<"$program" || status=1
  [[ $included == *"$header"* ]] || { echo "neither sinter.h nor models.h includes $header" && status=1; }
done
exit $status
