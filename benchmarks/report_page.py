"""How long the report takes to open, on simulated results that say nothing about any method.

python benchmarks/report_page.py [FOLDER]    # the page stays in FOLDER/results, if one is given
"""

import contextlib
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from simulated import noise, write_store
from timing import seconds

from avlearn.datasets.clip import Clip
from avlearn.datasets.index import Index
from avlearn.files import write_json
from avlearn.jobs import page
from avlearn.report import data_report
from avlearn.report.results import load_results
from avlearn.store import paths
from avlearn.store.run import Comparison

# Each method's chance of naming a new class's clip, and the share of that which it keeps through each later phase.
METHODS = {
    "finetune": (0.9, 0.8),
    "replay": (0.8, 0.97),
    "icarl": (0.75, 0.98),
    "had": (0.8, 0.985),
    "ridge": (0.75, 0.995),
    "joint": (0.8, 1),
}


def simulate(labels, known, test_clips, methods, seeds, left_out=(), folder="clips", **settings):
    """Write the dataset `simulated` and its results in the current directory. `known` counts each phase's classes."""
    random, numbers = np.random.default_rng(0), {label: number for number, label in enumerate(labels)}
    clips = [
        Clip(f"{folder}/{number}-{split}{k}.mp4", label, split, content=f"{number}{split}{k}")
        for split, count in (("train", 1), ("test", test_clips))
        for label, number in numbers.items()
        for k in range(count)
    ]
    centres = 2 * noise(random, len(labels), 1, 8)

    def record(clip):
        features = centres[numbers[clip.label]] + noise(random, 10, 8)
        return {"seconds": 1.0, "has_sound": True, "decoded_share": 1.0, "cnn": features.astype(np.float16)}

    view = write_store(Path(), clips, {"cnn": {"modality": "picture", "width": 8}}, record)
    index = Index(str(Path.cwd()), clips, list(left_out), {clip.path: (0, 0) for clip in clips}, {})
    view.attrs["skipped"] = index.skipped
    write_json(paths.data_report("simulated"), data_report.collect(index, view, 1))

    rows = [(name, name, [(f"runs/{name}/{seed}", None) for seed in range(seeds)]) for name in methods]
    truths = np.array([numbers[clip.label] if clip.split == "test" else len(labels) for clip in clips])
    for name, (skill, kept) in methods.items():
        for seed in range(seeds):
            luck = random.random(len(clips))
            for phase, count in enumerate(known):
                tested = np.flatnonzero(truths < count)
                ages = phase - np.searchsorted(known, truths[tested], "right")
                guesses = random.integers(0, count, (len(tested), 5))
                guesses[:, 0] = (truths[tested] + 1 + guesses[:, 0] % (count - 1)) % count
                guesses[:, 0] = np.where(luck[tested] < skill * kept**ages, truths[tested], guesses[:, 0])
                saved = {"rows": tested, "labels": truths[tested], "top": guesses, "margins": luck[tested]}
                facts = {"seed": seed, "device": "cpu", "settings": {"skill": skill}, "seconds": 1, "bytes_kept": 1e6}
                phase_folder = Path(f"runs/{name}/{seed}/phase{phase}")
                write_json(phase_folder / "phase.json", facts | {"classes": labels[:count], "val_accuracy": None})
                save_file(saved, phase_folder / "predictions.safetensors")
    settings |= {"note": "These results are simulated.", "seeds": list(range(seeds)), "memory": 0}
    write_json(
        file := paths.results("simulated", len(known) - 1), load_results(view, Comparison(known, settings, rows))
    )
    return file, index


def main(folder):
    from playwright.sync_api import sync_playwright

    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(folder):
        file, _ = simulate([f"class {k}" for k in range(400)], list(range(200, 401, 5)), 75, METHODS, 3)
        writing = seconds(lambda: page.main({"simulated": [file]}))
    report = folder.resolve() / paths.REPORT
    print("Simulated: 400 classes, 40 increments, 6 methods, 3 seeds and 30,000 test clips")
    print(f"Writing the page: {writing:.1f} s, for {report.stat().st_size / 1e6:.1f} MB")

    def load(tab):
        tab.goto(report.as_uri())
        tab.locator(".curves").scroll_into_view_if_needed()
        tab.wait_for_selector(".curves .scatterlayer .trace", state="attached")

    times = []
    with sync_playwright() as playwright:
        for _ in range(5):
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            tab = browser.new_page()
            tab.wait_for_timeout(2000)  # the browser is still starting, which is no part of the page's time
            times.append(seconds(lambda tab=tab: load(tab)))
            browser.close()
    spread = f"{min(times):.2f} to {max(times):.2f}"
    print(f"Opening it in a new browser, until its first chart is drawn: {statistics.median(times):.2f} s ({spread})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
