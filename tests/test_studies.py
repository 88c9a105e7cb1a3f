"""Studies and a user's own method, through the real Snakefile. The tests of a class run in order."""

import csv
import shutil

import pytest
from helpers import REPOSITORY, TINY, Workdir

from avlearn import synthetic
from avlearn.config.schema import Config
from avlearn.dag.code import code_digests
from avlearn.errors import UserError
from avlearn.jobs.study import FIGURES, TABLES
from avlearn.studies import published, tables
from avlearn.studies.catalogue import HAD_STUDIES, STUDIES

CLASSES = {"a & b_c": "dots", "50%, |x|": "rings", "=1+1": "checks", "d": "waves"}
RESULTS = "results/toy_1phase.json"


def test_every_study_has_a_writer_of_its_kind():
    assert {name: study.kind for name, study in STUDIES.items()} == dict.fromkeys(TABLES, "table") | dict.fromkeys(
        FIGURES, "figure"
    )


def test_the_published_figures_agree_with_the_papers_text():
    gains = []
    for protocol in published.PROTOCOLS[:8]:
        had, baseline = (map(float, published.ACCURACY[protocol][name].split("/")) for name in ("had", "finetune"))
        gains += [round(a - b, 1) for a, b in zip(had, baseline, strict=True)]
    assert gains == [14.1, 27.9, 15.5, 28.1, 31.5, 49.1, 37.9, 57.3, 43.1, 60.7, 49.0, 57.3, 48.5, 58.8, 50.0, 59.2]


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ({"method": "absent.py:X"}, "does not exist"),
        ({"method": "no_such.module:X"}, "cannot be imported"),
        ({"method": f"{REPOSITORY}/docs/examples/anchored_replay.py:Anchored"}, "did you mean 'AnchoredReplay'"),
        (
            {"method": f"{REPOSITORY}/docs/examples/anchored_replay.py:AnchoredReplay", "ancor": 1},
            "did you mean 'anchor'",
        ),
        ({"method": "pathlib:Path"}, "not a subclass"),
    ],
)
def test_a_mistake_in_naming_a_users_method(variant, message):
    with pytest.raises(UserError, match=message):
        Config.parse({"variants": {"mine": variant}})


def test_a_packages_digest_follows_its_imports_but_not_its_comments(tmp_path):
    def digest(folder, helper, unrelated=""):
        package = tmp_path / folder / "lab"
        package.mkdir(parents=True)
        files = {"__init__": "", "method": "import torch\nfrom .helper import x", "helper": helper, "other": unrelated}
        for name, text in files.items():
            (package / f"{name}.py").write_text(text)
        return code_digests("lab.method", package.parent)

    assert digest("a", "x = 1") == digest("b", "x  =  1  # one", "y = 2") != digest("c", "x = 2")


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    for label, picture in CLASSES.items():
        for number in range(3):
            synthetic.write_clip(folder / "v" / label / f"{number}.mp4", picture, "hum", seconds=0.25)
    shutil.copy(REPOSITORY / "docs/examples/anchored_replay.py", folder)
    variants = {"mine": {"method": "anchored_replay.py:AnchoredReplay", "anchor": 0.5}}
    datasets = {"toy": {"root": "v", "phases": 1}}
    return Workdir(folder, methods=["had", "mine"], variants=variants, training=TINY, datasets=datasets)


class TestStudies:
    def test_the_docs_example_runs_on_the_shared_base_phase(self, work):
        jobs = work.run(RESULTS)
        assert (jobs["base_phase"], jobs["increments"]) == (1, 2)
        assert work.read(RESULTS)["methods"]["mine"]["runs"][0]["settings"]["anchor"] == 0.5

    def test_editing_it_reruns_only_its_runs(self, work):
        file = work.folder / "anchored_replay.py"
        file.write_text(file.read_text().replace("* drift", "* drift * 2"))
        assert work.run(RESULTS) == {"increments": 1, "results": 1}

    def test_studies_share_their_runs_and_reuse_finished_ones(self, work):
        targets = [f"results/tables/toy_{name}.csv" for name in ("augmentation", "storage")]
        # Fine-tuning, no terms, LMA, HVA and HAM are new; HAD is the configured run.
        assert work.run(*targets, "results/figures/toy_lipschitz.pdf") == {
            "increments": 5,
            "study_table": 2,
            "study_figure": 1,
        }
        rows = list(csv.reader((work.folder / targets[0]).open()))
        assert [row[0] for row in rows] == ["Terms", "Baseline", "No terms", "LMA", "HVA", "HAM"]
        storage = {row[0]: float(row[1]) for row in list(csv.reader((work.folder / targets[1]).open()))[1:]}
        assert storage["Features in HAD's saved memory"] == pytest.approx(10 * (512 + 384) * 2 / 1000, abs=0.2)

    def test_class_names_and_published_figures_reach_the_tables(self, work):
        results = work.read(RESULTS)
        assert {row[0] for row in tables.classes("", [results]).rows} == set(CLASSES)
        assert "Published" not in tables.methods("", [results]).markdown()
        table = tables.methods("", [results | {"dataset": "avk100", "phases": 5}])
        assert [row[-1] for row in [table.header, *table.rows]] == ["Published AIA/FIA", "90.1/86.6", ""]
        assert all(fact in table.notes[-1] for fact in ("not measured here", "class lists", "whisper-tiny"))

    @pytest.mark.slow
    def test_one_target_builds_every_study(self, work):
        work.run("studies")
        assert len(list((work.folder / "results").glob("*/toy_[a-z]*"))) == sum(
            3 if study.kind == "table" else 2 for study in HAD_STUDIES.values()
        )
        assert work.run("studies") == {}
