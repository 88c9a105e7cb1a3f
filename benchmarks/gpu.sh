#!/usr/bin/env bash
# Every GPU test and benchmark, from a checkout. Needs neither Snakemake nor a network.
set -euo pipefail
cd "$(dirname "$0")/.."
PYTHON="${PYTHON:-python3}"
export PYTHONPATH="src${PYTHONPATH:+:$PYTHONPATH}"
"$PYTHON" -c "import sys, torch; torch.cuda.is_available() or sys.exit('torch sees no GPU')"
"$PYTHON" -m pytest tests/test_gpu.py
"$PYTHON" benchmarks/extraction.py "$@"
"$PYTHON" benchmarks/flow.py "$@"
"$PYTHON" benchmarks/training.py had methods
"$PYTHON" benchmarks/ridge_speed.py
