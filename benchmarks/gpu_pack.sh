#!/usr/bin/env bash
# Writes build/gpu/, which lets benchmarks/gpu.sh run on a host that has torch but no network.
# HOST_PYTHON is that host's version of Python. docs/performance.md lists what the host must have.
# Any arguments are videos, whose frames the flow benchmark then uses in place of generated ones.
set -euo pipefail
cd "$(dirname "$0")/.."
PYTHON="${PYTHON:-.venv/bin/python}"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p build/gpu

# These two are published only as source, which pip does not install for another Python.
"$PYTHON" -m pip wheel --quiet --no-deps --constraint envs/constraints.txt --wheel-dir "$scratch/wheels" connection_pool torchvggish
add() {
    "$PYTHON" -m pip install --quiet --no-compile --no-warn-conflicts --constraint envs/constraints.txt \
        --find-links "$scratch/wheels" --target "$scratch/site" --only-binary :all: --python-version "${HOST_PYTHON:-3.12}" \
        --platform manylinux_2_28_x86_64 --platform manylinux_2_17_x86_64 --platform manylinux2014_x86_64 "$@"
}
add snakemake pydantic platformdirs cffi
rm -r "$scratch/site/bin"
add --no-deps av zarr numcodecs donfig msgspec google-crc32c narwhals plotly soundfile resampy torchvggish
rm -rf "$scratch"/site/{bin,pulp/solverdir/cbc}  # the default profile's scheduler needs no solver
rm -rf "$scratch"/site/{share,plotly/labextension,plotly/package_data/{datasets,widgetbundle.js}}  # for notebooks
tar --create --directory "$scratch/site" . | xz --threads 0 >build/gpu/packages.tar.xz

# Plain OpenCV has no TV-L1.
"$PYTHON" benchmarks/flow.py --save-reference build/gpu/flow.npz "$@"
du -h build/gpu/*
