"""Time a sweep of 24 runs through the workflow, beside another checkout's workflow on the same runs.

    snakemake --cores 8 npy/kin20
    python benchmarks/sweep.py npy/kin20 --baseline ../avlearn-0.2.0 lucir

Both sides start with the features in their stores, and with nothing trained.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import yaml

GRIDS = {
    "ridge": {"penalty": [0.1, 0.5, 2, 8], "normalize": ["sqrt", "none"]},
    "lucir": {"distillation": [1, 2, 5, 10], "margin": [0.2, 0.5]},
    "had": {"eta": [1, 5, 25, 50], "gamma": [0.2, 1]},
}
TARGET = "results/sweep_5phase.json"


def run(checkout: Path, folder: Path, config: dict, target: str, cores: int) -> tuple[float, int]:
    """The seconds taken, and the number of runs trained."""
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    before, started = set(folder.glob(".snakemake/log/*")), time.perf_counter()
    command = [
        checkout / ".venv/bin/python",
        "-m",
        "snakemake",
        "-s",
        checkout / "Snakefile",
        target,
        f"--cores={cores}",
    ]
    ran = subprocess.run(
        command, cwd=folder, env=os.environ | {"PYTHONPATH": str(checkout / "src")}, capture_output=True, text=True
    )
    if ran.returncode:
        sys.exit(ran.stderr[-3000:])
    log = "".join(file.read_text() for file in set(folder.glob(".snakemake/log/*")) - before)
    return time.perf_counter() - started, len(re.findall(r"Finished jobid: \d+ \(Rule: increments\)", log))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("features", type=Path, help="a folder that the npy/ target wrote")
    parser.add_argument("methods", nargs="+", choices=GRIDS)
    parser.add_argument("--baseline", type=Path, required=True, help="another checkout, after its `make install`")
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    (dataset,) = yaml.safe_load((arguments.features / "config.yaml").read_text())["datasets"].values()
    dataset |= {"root": str(arguments.features.resolve()), "base_classes": 10, "memory": 60}
    for method in arguments.methods:
        grid = [dict(zip(GRIDS[method], values, strict=True)) for values in product(*GRIDS[method].values())]
        variants = {f"v{number}": {"method": method, **settings} for number, settings in enumerate(grid)}
        config = {"datasets": {"sweep": dataset}, "seeds": [0, 1, 2], "variants": variants, "methods": list(variants)}
        seconds = []
        for checkout in (arguments.baseline.resolve(), Path(__file__).resolve().parents[1]):
            with tempfile.TemporaryDirectory() as folder:
                run(checkout, Path(folder), config, "results/sweep_data.json", arguments.cores)
                taken, trained = run(checkout, Path(folder), config, TARGET, arguments.cores)
                assert trained == 24, trained
                seconds.append(taken)
        print(f"{method}: {seconds[0]:.0f} s against {seconds[1]:.0f} s, {seconds[0] / seconds[1]:.2f}×", flush=True)


if __name__ == "__main__":
    main()
