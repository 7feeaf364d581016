#!/usr/bin/env bash
# cached.sh CACHE BUILD: compiles through CACHE with a copy of the tools of BUILD, changes one
# thing at a time, and prints whether the cache answered. Further arguments are a clang to use.
set -euo pipefail
cache=$1 build=$2

mkdir bin lib
cp "$build/bin/ptxguard-nvcc" bin
cp -r "$build"/lib/{libPTXGuard.so,libPTXGuardDialect.so,ptxguard} lib
cp "$(dirname "$0")/sides.cu" .
echo '#define VALUE 1' | tee host.h >device.h
export CCACHE_DIR=$PWD/cache SCCACHE_DIR=$PWD/cache
# Or ccache would distrust files as new as these, whatever they hold.
export CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime
if [[ $cache == sccache ]]; then
  SCCACHE_SERVER_PORT=$(python3 -c 'import socket
print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  export SCCACHE_SERVER_PORT
  sccache --start-server >/dev/null
  trap 'sccache --stop-server >/dev/null' EXIT
fi

if (($# > 2)); then
  command=("$cache" "${@:3}" "-fpass-plugin=$PWD/lib/libPTXGuard.so"
    "-fplugin=$PWD/lib/libPTXGuard"{,Dialect}.so)
else
  # As CMake runs its launchers.
  command=(bin/ptxguard-nvcc "$cache" "$CUDA_HOME/bin/nvcc" -arch=sm_90)
fi

compile() {
  local answer=miss
  rm -f out.o
  "$cache" --zero-stats &>/dev/null
  "${command[@]}" -c "$2" -o out.o
  if "$cache" --show-stats | grep -E '^ *(Cache hits|Hits:) +[1-9]' >/dev/null; then
    answer=hit
  fi
  echo "$1: $answer"
}

compile first sides.cu
mv out.o first.o
compile second sides.cu
cmp out.o first.o
grep -q __ptxguard out.o
if [[ $# == 2 && $cache == ccache ]]; then
  echo '#define VALUE 2' >host.h
  compile 'host header' sides.cu
fi

# C++ gets the plugins too, and compiles in a fraction of the time.
echo 'int value;' >plain.cpp
compile first plain.cpp
compile second plain.cpp
echo >>lib/libPTXGuard.so
compile plugin plain.cpp
echo >>lib/libPTXGuardDialect.so
compile dialect plain.cpp
(($# == 2)) || exit 0
echo >>bin/ptxguard-nvcc
compile stand-in plain.cpp
NVCC_APPEND_FLAGS=--ptxguard-bounds=off compile environment plain.cpp
command+=(--ptxguard-ignorelist=list)
echo fun:one >list
compile list plain.cpp
compile 'same list' plain.cpp
echo fun:two >list
compile 'other list' plain.cpp
