#!/usr/bin/env bash
# Builds MinkowskiEngine 0.5.4 from its PyPI source and installs it beside the package.
# Needs a C++ compiler and OpenBLAS's headers (Debian: g++ libopenblas-dev).
# With --cuda it also needs nvcc and a torch of the same CUDA, but no GPU. TORCH_CUDA_ARCH_LIST picks
# the GPUs to build for, and MAX_JOBS the compilers to run at once.
# The wheel is kept in ${XDG_CACHE_HOME:-~/.cache}/mink-openset, one for each Python and torch.
set -euo pipefail
# shellcheck source=tools/env.sh
source "$(dirname "$0")/env.sh"
if [[ $* != "" && $* != --cuda ]]; then
    echo "usage: $0 [--cuda]" >&2
    exit 2
fi
use_environment ""

VERSION=0.5.4
SHA256=b1879c00d0b0b1d30ba622cce239886a7e3c78ee9da1064cdfe2f64c2ab15f94

build() {
    if ! echo '#include <cblas.h>' | "${CXX:-c++}" -E -x c++ - >/dev/null 2>&1; then
        echo "error: no C++ compiler with cblas.h; on Debian: apt-get install g++ libopenblas-dev" >&2
        exit 1
    fi
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    cd "$work"

    # Its setup.py runs `pip uninstall` with whichever pip is on PATH, even to list its metadata.
    "$PYTHON" -m pip install --quiet --target build-tools ninja setuptools wheel
    ln -s "$(type -P true)" build-tools/bin/pip
    export PATH=$work/build-tools/bin:$PATH PYTHONPATH=$work/build-tools

    # `pip download` cannot pass --blas, without which setup.py needs the retired numpy.distutils.
    "$PYTHON" -m pip install --quiet --dry-run --ignore-installed --no-deps --no-build-isolation \
        --use-pep517 --config-settings=--global-option=--blas=openblas --no-cache-dir \
        --report found.json "MinkowskiEngine==$VERSION"
    "$PYTHON" -c '
import json, sys, urllib.request
found = json.load(open("found.json"))["install"][0]
urllib.request.urlretrieve(found["download_info"]["url"], sys.argv[1])' "MinkowskiEngine-$VERSION.tar.gz"
    echo "$SHA256  MinkowskiEngine-$VERSION.tar.gz" | sha256sum --check --quiet
    tar xzf "MinkowskiEngine-$VERSION.tar.gz"
    cd "MinkowskiEngine-$VERSION"
    "$ROOT/tools/patch_minkowski.sh"

    if [[ $mode == --force_cuda ]]; then
        # CUDA 13 keeps Thrust where only nvcc looks. And a toolkit may be little more than the
        # compiler, but torch's wheels bring cuBLAS and cuSPARSE.
        export CPLUS_INCLUDE_PATH=${CPLUS_INCLUDE_PATH:+$CPLUS_INCLUDE_PATH:}$toolkit/include/cccl
        wheels=$("$PYTHON" -c 'import torch; print(torch.__path__[0])')/../nvidia
        mkdir links
        for folder in "$wheels"/*/; do
            CPLUS_INCLUDE_PATH+=:$folder/include
            for library in "$folder"/lib/libcusparse.so.*; do
                [[ ! -e $library ]] || ln -sf "$library" links/libcusparse.so
            done
        done
        export LIBRARY_PATH=${LIBRARY_PATH:+$LIBRARY_PATH:}$PWD/links
    fi

    echo "Compiling MinkowskiEngine $VERSION, which takes $duration" >&2
    if ! MAX_JOBS=${MAX_JOBS:-$(nproc)} "$PYTHON" setup.py bdist_wheel "$mode" --blas=openblas \
        >build.log 2>&1; then
        grep -m 20 -A 2 -E 'error:|error :|Killed' build.log >&2 || tail -n 40 build.log >&2
        exit 1
    fi
    # A rename, so that the cache never holds half a wheel.
    mkdir -p "$cache.partial"
    cp dist/*.whl "$cache.partial"
    mv -T "$cache.partial" "$cache"
}

devices=cpu mode=--cpu_only duration="several minutes"
if [[ $* == --cuda ]]; then
    toolkit=$("$PYTHON" -c '
import os, sys, torch
if not torch.version.cuda:
    sys.exit(f"error: torch {torch.__version__} is built without CUDA; install one built with it")
from torch.utils.cpp_extension import CUDA_HOME
if not os.path.exists(f"{CUDA_HOME}/bin/nvcc"):
    sys.exit(f"error: no nvcc; install the CUDA {torch.version.cuda} toolkit, or set CUDA_HOME")
print(CUDA_HOME)')
    # Turing to Blackwell. Code for 8.0 also runs on 8.6 and 8.9.
    export TORCH_CUDA_ARCH_LIST=${TORCH_CUDA_ARCH_LIST:-7.5 8.0 9.0 10.0 12.0+PTX}
    devices=cuda${TORCH_CUDA_ARCH_LIST//[ ;]/_} mode=--force_cuda duration="half an hour on two cores"
fi
abi=$("$PYTHON" -c '
import platform, sys, torch
print(f"{sys.implementation.cache_tag}-{platform.machine()}-torch{torch.__version__}")')
patches=$(sha256sum <"$ROOT/tools/patch_minkowski.sh" | head -c 8)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/mink-openset/minkowski-$VERSION-$patches-$devices-$abi

[[ -d $cache ]] || (build)
"$PYTHON" -m pip install --quiet --no-deps --force-reinstall "$cache"/*.whl
"$PYTHON" -c 'import MinkowskiEngine as me; print("Installed MinkowskiEngine", me.__version__)'
