#!/usr/bin/env bash
# Installs a build outside the checkout, then builds and runs a user's program against it: with pkg-config, and with
# find_package as C and as C++.
# Usage: scripts/check-install.sh BUILD_FOLDER
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake --install "$1" --prefix "$work/prefix" >/dev/null
cp -r "$(dirname "$0")/../tests/install" "$work/user"
cd "$work"
prefix/bin/sinter devices

PKG_CONFIG_PATH=$(dirname "$(find "$work/prefix" -name sinter.pc)")
export PKG_CONFIG_PATH
read -ra flags <<<"$(pkg-config --cflags --libs sinter)"
cc user/user.c "${flags[@]}" -Wl,-rpath,"$(pkg-config --variable=libdir sinter)" -o user_pkgconfig
./user_pkgconfig
read -ra flags <<<"$(pkg-config --cflags --libs sinter-models)"
cc user/models.c "${flags[@]}" -Wl,-rpath,"$(pkg-config --variable=libdir sinter)" -o models_pkgconfig
./models_pkgconfig

cmake -S user -B build -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build build
build/user_c
build/user_cpp
build/user_models
