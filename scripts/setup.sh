# shellcheck shell=bash
# Sourced by the scripts in this folder: where things are, and how to install what is missing.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${PTXGUARD_BUILD_DIR:-$root/build}")
venv=$build/venv
llvm=22

say() { printf '==> %s\n' "$*"; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Prints the comment at the top of the calling script, if the arguments ask for help.
offer_help() {
  [[ ${1:-} == -h || ${1:-} == --help ]] || return 0
  sed -n '2,/^$/s/^# \?//p' "$0"
  exit 0
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "there is no sudo; run this as root: $*"
  fi
}

apt_get() {
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends "$@"
}

add_llvm_repository() {
  local codename key=/usr/share/keyrings/apt.llvm.org.asc
  # shellcheck source=/dev/null
  codename=$(. /etc/os-release && echo "${UBUNTU_CODENAME:-$VERSION_CODENAME}")
  say "This distribution lacks LLVM $llvm; adding LLVM's own repository, apt.llvm.org"
  apt_get install ca-certificates curl
  as_root curl -fsSL -o "$key" https://apt.llvm.org/llvm-snapshot.gpg.key
  echo "deb [signed-by=$key] https://apt.llvm.org/$codename/ llvm-toolchain-$codename-$llvm main" |
    as_root tee "/etc/apt/sources.list.d/llvm-$llvm.list" >/dev/null
  apt_get update
}

# Installs those of the named Debian packages that are missing. Other systems are left alone.
install_system_packages() {
  command -v apt-get >/dev/null || return 0
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  apt_get update || say "Some package lists could not be updated; going on with the rest"
  if [[ ${missing[*]} == *-$llvm* && -z $(apt-cache madison "llvm-$llvm-dev") ]]; then
    add_llvm_repository
  fi
  apt_get install "${missing[@]}" >/dev/null
}

create_venv() {
  [[ -x $venv/bin/pip ]] && return
  python3 -c 'import ensurepip' 2>/dev/null || install_system_packages python3-venv ca-certificates
  python3 -m venv "$venv"
}

pip_install() {
  create_venv
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}

# Installs scripts/requirements/NAME.txt into the build tree's virtual environment.
install_python_packages() {
  local wanted=$root/scripts/requirements/$1.txt installed=$venv/$1.txt
  cmp -s "$wanted" "$installed" && return
  say "Installing the Python packages of ${wanted#"$root/"}"
  pip_install -r "$wanted"
  cp "$wanted" "$installed"
}

# Unpacks scripts/requirements/NAME.txt, which is not for Python to import, into packages/NAME.
unpack_packages() {
  local wanted=$root/scripts/requirements/$1.txt folder=$build/packages/$1
  cmp -s "$wanted" "$folder/$1.txt" && return
  say "Fetching the packages of ${wanted#"$root/"}"
  rm -rf "$folder"
  pip_install --no-deps --target "$folder" -r "$wanted"
  cp "$wanted" "$folder"
}

# Prints a variable of the build tree's CMake cache.
configured() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }

# Whether the toolkit in $1 suits the clang $2, or the usual one.
cuda_works() {
  "${2:-clang++-$llvm}" -x cuda --cuda-path="$1" --cuda-gpu-arch=sm_90 -Wno-unknown-cuda-version \
    --cuda-device-only -c -o /dev/null - <<<'__global__ void probe() {}' 2>/dev/null
}

# A toolkit has a stub of the driver's library, so that -lcuda links without a driver. PyPI has none.
make_driver_stub() {
  local stream
  mkdir -p "$1/lib/stubs"
  for stream in -{U,D}CUDA_API_PER_THREAD_DEFAULT_STREAM; do
    "clang-$llvm" -E "$stream" "$1/include/cuda.h"
  done | sed -En 's/^ *CUresult +(cu\w+) *\(.*/int \1(void) { return 34; } \/\/ STUB_LIBRARY/p' |
    sort -u | "clang-$llvm" -x c - -shared -Wl,-soname,libcuda.so.1 -o "$1/lib/stubs/libcuda.so"
}

# Lays NVIDIA's PyPI packages out as a toolkit in the build tree.
fetch_cuda() {
  local toolkit=packages/cuda/nvidia/cu13
  say "Found no CUDA toolkit that clang $llvm can use; fetching NVIDIA's packages from PyPI"
  unpack_packages cuda
  ln -sfnT lib "$build/$toolkit/lib64"
  ln -sfT libcudart.so.13 "$build/$toolkit/lib/libcudart.so"
  make_driver_stub "$build/$toolkit"
  ln -sfnT "$toolkit" "$build/cuda"
  cuda_works "$build/cuda" || die "clang $llvm cannot compile with the toolkit in $build/cuda"
}

# Installs what the build needs, and configures the build tree with the given CMake arguments.
configure() {
  # clang links CUDA programs with clang-linker-wrapper, which is in clang-tools.
  install_system_packages cmake ninja-build g++ python3 python3-dev libgtest-dev libgmock-dev \
    libzstd-dev zlib1g-dev "clang-$llvm" "clang-tools-$llvm" "libclang-$llvm-dev" \
    "libclang-cpp$llvm-dev" "lld-$llvm" "llvm-$llvm-dev" "llvm-$llvm-tools"
  install_python_packages build
  local settings=("$@")
  if [[ ! -f $build/CMakeCache.txt ]]; then
    settings=(-G Ninja "-DCMAKE_C_COMPILER=clang-$llvm" "-DCMAKE_CXX_COMPILER=clang++-$llvm"
      -DCMAKE_{EXE,MODULE,SHARED}_LINKER_FLAGS=-fuse-ld=lld -DPTXGUARD_PRECOMPILE_HEADERS=ON "$@")
  fi
  if ((${#settings[@]})) || [[ ! -f $build/compile_commands.json ]] ||
    [[ $(configured PTXGUARD_CYTHON) == *NOTFOUND ]]; then
    say "Configuring $build"
    cmake -S "$root" -B "$build" --log-level=WARNING "${settings[@]}"
  fi
  if ! cuda_works "$(configured PTXGUARD_CUDA)"; then
    fetch_cuda
    cmake -S "$root" -B "$build" --log-level=WARNING "-DPTXGUARD_CUDA=$build/cuda"
  fi
  # One path, for the README's commands, whether the toolkit was found or fetched.
  [[ $build/cuda -ef $(configured PTXGUARD_CUDA) ]] ||
    ln -sfnT "$(configured PTXGUARD_CUDA)" "$build/cuda"
}

# Runs ctest with the given arguments.
run_tests() {
  # For the tests of the CMake package, the Debian package and compiler caches.
  install_system_packages make dpkg-dev file ccache sccache
  ctest --test-dir "$build" --output-on-failure --no-tests=error --parallel "$(nproc)" "$@"
  # ctest names the tests that were skipped, but not why.
  sed -n '/^SKIPPED: /p' "$build/Testing/Temporary/LastTest.log"
}
