"""The command that avlearn exists for, on a miniature Kinetics of generated clips."""

import re
from itertools import product

import pytest
from helpers import Workdir

from avlearn import synthetic

RESULTS = "results/avk100_5phase.json"
PAPER = "VGGish, ResNet-152 and R(2+1)D-18"


def miniature(folder, write):
    root, rows = folder / "data/kinetics400", ["label,youtube_id,time_start,time_end,split,is_cc"]
    (root / "train").mkdir(parents=True)
    for picture, sound, number in product(synthetic.PICTURES, synthetic.SOUNDS, range(5)):
        video = f"{picture}_{sound}{number}"
        write(root / f"train/{video}_000000_000010.mp4", picture, sound)
        rows.append(f"{picture} and {sound},{video},0,10,train,0")
    (root / "annotations").mkdir()
    (root / "annotations/train.csv").write_text("\n".join(rows))


def test_with_no_config_it_names_the_papers_backbones_and_stops_at_once_without_their_weights(tmp_path):
    miniature(tmp_path, lambda path, picture, sound: path.write_text(path.name))
    work = Workdir(tmp_path)
    work.run(RESULTS, "--dry-run")
    assert f"avk100 has 500 videos, and takes its features from {PAPER}." in work.output
    assert {path.name for path in tmp_path.iterdir()} == {"data", "config.yaml", ".snakemake"}
    assert not (tmp_path / ".snakemake/avlearn").exists()

    # A cache that cannot be made fails as a download does, and nothing is asked of the network.
    (tmp_path / "file").touch()
    assert work.attempt(RESULTS, cores=8, environment={"TORCH_HOME": str(tmp_path / "file")}) != 0
    advice = re.findall(r"fetch (https://\S+)\nand put it at (\S+)", work.output)
    files = {"vggish-10086976.pth", "resnet152-394f9c45.pth", "r2plus1d_18-91a641e6.pth"}
    assert {(url.rpartition("/")[2], place) for url, place in advice} == {(f, f"{tmp_path}/weights/{f}") for f in files}
    assert not (tmp_path / "logs/index").exists()


@pytest.mark.parametrize("features", ["light", pytest.param("paper", marks=pytest.mark.slow)])
def test_it_runs_to_its_results(tmp_path, features, request):
    seconds = 1 if features == "paper" else 0.25
    miniature(tmp_path, lambda path, picture, sound: synthetic.write_clip(path, picture, sound, seconds))
    small = {"width": 64, "learning_rate": 0.003}  # HAD at the paper's width takes minutes on a slow processor
    work = Workdir(tmp_path, features=features, methods=["had", "ridge"], training=small)
    if features == "paper":
        work.config = {"features": request.getfixturevalue("paper_features")}
    work.run(RESULTS, cores=8 if features == "paper" else 2)
    print((tmp_path / "results/tables/avk100_5phase.md").read_text())
    results = work.read(RESULTS)
    # Generated clips can look like one scene, and then stay on one side of the split.
    assert results["clips"] == pytest.approx({"train": 300, "val": 100, "test": 100, "skipped": 0}, rel=0.03)
    assert results["classes"] == [50, 60, 70, 80, 90, 100]
    assert results["methods"]["had" if features == "light" else "ridge"]["fia"] >= 10
    assert (f"with 8 threads: {PAPER}" in work.output) == (features == "paper")
