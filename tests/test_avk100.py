from itertools import product

import pytest
from helpers import Workdir

from avlearn import synthetic


@pytest.mark.slow
def test_avk100_runs_on_a_miniature_kinetics(tmp_path):
    root, rows = tmp_path / "data/kinetics400", ["label,youtube_id,time_start,time_end,split,is_cc"]
    for picture, sound, number in product(synthetic.PICTURES, synthetic.SOUNDS, range(5)):
        video = f"{picture}_{sound}{number}"
        synthetic.write_clip(root / f"train/{video}_000000_000010.mp4", picture, sound, seconds=1)
        rows.append(f"{picture} and {sound},{video},0,10,train,0")
    (root / "annotations").mkdir()
    (root / "annotations/train.csv").write_text("\n".join(rows))

    work = Workdir(tmp_path, features="light")
    work.run("results/avk100_5phase.json", cores=8)
    print((tmp_path / "results/tables/avk100_5phase.md").read_text())
    results = work.read("results/avk100_5phase.json")
    assert results["clips"] == {"train": 300, "val": 100, "test": 100, "skipped": 0}
    assert results["classes"] == [50, 60, 70, 80, 90, 100]
    assert results["methods"]["had"]["fia"] >= 10
