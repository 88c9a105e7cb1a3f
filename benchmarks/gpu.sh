#!/usr/bin/env bash
# The GPU's tests, the workflow and every GPU benchmark, from a checkout, ending in one table. Needs no network.
# If benchmarks/gpu_pack.sh has written build/gpu/, its packages stand in for those that are not installed.
set -euo pipefail
cd "$(dirname "$0")/.."
PYTHON="${PYTHON:-python3}"
export PYTHONPATH="$PWD/src${PYTHONPATH:+:$PYTHONPATH}"
if [ -f build/gpu/packages.tar.xz ] && ! "$PYTHON" -c "import av, snakemake, zarr" 2>/dev/null; then
    packages=$(mktemp -d)
    trap 'rm -rf "$packages"' EXIT
    "$PYTHON" -W ignore -m tarfile --extract build/gpu/packages.tar.xz "$packages"
    PYTHONPATH="$PYTHONPATH:$packages"
fi
"$PYTHON" benchmarks/gpu_suite.py "$@"
