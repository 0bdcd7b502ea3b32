#!/usr/bin/env bash
# Builds MinkowskiEngine 0.5.4 for the CPU from its PyPI source and installs it beside the package.
# Needs a C++ compiler and OpenBLAS's headers (Debian: g++ libopenblas-dev).
# The wheel is kept in ${XDG_CACHE_HOME:-~/.cache}/mink-openset, one for each Python and torch.
set -euo pipefail
# shellcheck source=tools/env.sh
source "$(dirname "$0")/env.sh"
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

    # Python 3.10 moved Sequence to collections.abc.
    find MinkowskiEngine -name '*.py' -exec sed -i \
        -e 's/^from collections import Sequence, namedtuple/from collections import namedtuple\nfrom collections.abc import Sequence/' \
        -e 's/^from collections import Sequence/from collections.abc import Sequence/' {} +

    echo "Compiling MinkowskiEngine $VERSION, which takes several minutes" >&2
    if ! MAX_JOBS=${MAX_JOBS:-$(nproc)} "$PYTHON" setup.py bdist_wheel --cpu_only --blas=openblas \
        >build.log 2>&1; then
        tail -n 40 build.log >&2
        exit 1
    fi
    # A rename, so that the cache never holds half a wheel.
    mkdir -p "$cache.partial"
    cp dist/*.whl "$cache.partial"
    mv -T "$cache.partial" "$cache"
}

abi=$("$PYTHON" -c '
import platform, sys, torch
print(f"{sys.implementation.cache_tag}-{platform.machine()}-torch{torch.__version__}")')
cache=${XDG_CACHE_HOME:-$HOME/.cache}/mink-openset/minkowski-$VERSION-cpu-$abi

[[ -d $cache ]] || (build)
"$PYTHON" -m pip install --quiet --no-deps --force-reinstall "$cache"/*.whl
"$PYTHON" -c 'import MinkowskiEngine as me; print("Installed MinkowskiEngine", me.__version__)'
