#!/usr/bin/env bash
# Builds and runs a user's programs outside the checkout, as C and as C++: against an installed copy with pkg-config and
# with find_package, shared and static, and through FetchContent from this repository's last commit. Then it makes the
# packages, and tries the .deb's tool and the source archive's configuration.
# Usage: scripts/check-install.sh BUILD_FOLDER
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$(realpath "$1")
"$root/scripts/setup.sh" package
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake --install "$build" --prefix "$work/prefix" >/dev/null
cp -r "$root/tests/install" "$work/user"
cd "$work"
prefix/bin/sinter devices

PKG_CONFIG_PATH=$(dirname "$(find "$work/prefix" -name sinter.pc)")
export PKG_CONFIG_PATH
libdir=$(pkg-config --variable=libdir sinter)
readelf -d "$libdir/libsinter.so" | grep -q 'soname: \[libsinter\.so\.[0-9]*\]'
if nm -g --defined-only "$libdir"/libsinter*.a | grep ' [A-Z] ' | grep -v ' sn_'; then
  echo "the static libraries define those names, which lack the prefix" && exit 1
fi

# Usage: with_pkgconfig PACKAGE COMPILER SOURCE
with_pkgconfig() {
  local flags
  read -ra flags <<<"$(pkg-config --cflags --libs "$1")"
  "$2" "$3" "${flags[@]}" -Wl,-rpath,"$libdir" -o shared
  ./shared
  read -ra flags <<<"$(pkg-config --cflags --libs --static "$1" | sed -E 's/-l(sinter[a-z-]*)/-l:lib\1.a/g')"
  "$2" "$3" "${flags[@]}" -o static
  ./static
}
cp user/user.c user.cpp
with_pkgconfig sinter cc user/user.c
with_pkgconfig sinter c++ user.cpp
with_pkgconfig sinter-models cc user/models.c
with_pkgconfig sinter-import cc user/import.c

# Usage: with_cmake FOLDER CMAKE_FLAG...
with_cmake() {
  local programs=(user_c user_cpp user_static user_models user_models_static user_import user_import_static) program
  cmake -S user -B "$1" -G Ninja "${@:2}" >/dev/null
  cmake --build "$1" --target "${programs[@]}" | tail -n 20
  for program in "${programs[@]}"; do "$1/$program"; done
}
with_cmake found -DCMAKE_PREFIX_PATH="$work/prefix"
# Unoptimized and with no optional dependency, which takes a fraction of the time.
with_cmake fetched -DSINTER_URL="file://$root" -DSINTER_COMMIT="$(git -C "$root" rev-parse HEAD)" \
  -DCMAKE_BUILD_TYPE=Debug -DSINTER_OPTIONAL=OFF
"$root/scripts/check-abi.sh" fetched/_deps/sinter-build

cpack --config "$build/CPackConfig.cmake" -B packages
cpack --config "$build/CPackSourceConfig.cmake" -B packages
dpkg-deb --field packages/sinter_*.deb Depends | grep libc6
dpkg-deb --extract packages/sinter_*.deb unpacked
unpacked/usr/bin/sinter devices
tar -xzf packages/sinter-*.tar.gz
cmake -S sinter-* -B from_archive -G Ninja >/dev/null
