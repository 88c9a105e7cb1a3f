import re
import subprocess
import sys

import pytest
import yaml
from helpers import REPOSITORY

from avlearn import cli
from avlearn.config.file import read_settings
from avlearn.config.methods import Training
from avlearn.config.schema import Compute, Config, Dataset, Experiment, Split
from avlearn.errors import UserError


def parse(text):
    return Config.parse(yaml.safe_load(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: [0]", "unknown key 'seed'; did you mean 'seeds'"),
        ("training: {learning_rte: 1}", "training: unknown key 'learning_rte'; did you mean 'learning_rate'"),
        ("datasets: {a: {root: x, memroy: 3}}", "datasets.a: unknown key 'memroy'; did you mean 'memory'"),
        ("datasets: {a: {root: x, split: {tset: 1}}}", "datasets.a.split: unknown key 'tset'; did you mean 'test'"),
        ("datasets: {a: {root: x, methods: [jont]}}", "unknown method 'jont'; did you mean 'joint'"),
        ("datasets: {a: {layout: table}}", "datasets.a.root: Field required"),
        ("datasets: {a b: {root: x}}", "a name is part of file names"),
        ("features: lihgt", "unknown preset 'lihgt'; did you mean 'light'"),
        ("features: {image: {model: a/b, sha265: x}}", "did you mean 'sha256'"),
        ("features: {image: [a/b, c/b]}", "each backbone may be named once"),
        ("methods: [HAD]", "unknown method 'HAD'; did you mean 'had'"),
        ("variants: {had: {betta: 1}}", "variants.had: unknown key 'betta'; did you mean 'beta'"),
        ("variants: {mine: {beta: 1}}", "say which method this varies"),
        ("training: {epochs: 0}", "training.epochs: Input should be greater than 0"),
        ("seeds: [1, 1]", "each value once"),
        ("datasets: {a: {root: x, positive: yes}}", "positive takes text, but YAML read it as True. Quote it"),
        ("datasets: {a: {root: x, class_order: [a, null]}}", "Quote it"),
        ("datasets: {no: {root: x}}", "Quote it"),
        ("training: {epochs: yes}", "epochs takes a number"),
        ("seeds: [on]", "seeds takes a number"),
    ],
)
def test_a_mistake_is_named_with_its_cure(text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        parse(text)


def test_invalid_yaml_is_placed_and_an_empty_file_is_fine(tmp_path):
    (tmp_path / "config.yaml").write_text("# nothing yet")
    assert not read_settings(tmp_path / "config.yaml")
    (tmp_path / "config.yaml").write_text("training:\n\tepochs: 3")
    with pytest.raises(UserError, match="line 2"):
        read_settings(tmp_path / "config.yaml")


@pytest.mark.parametrize("written", ["yes", "Off", "01", "1.10", "1_000", "12:30", "2026-01-31", "2026-13-45", "0x1F"])
@pytest.mark.parametrize(
    "place",
    [
        "datasets: {a: {root: x, positive: %s}}",
        "datasets: {a: {root: %s}}",
        "datasets: {a: {root: x, class_order: [b, %s]}}",
        "datasets: {a: {root: x, npy: {image: [%s]}}}",
        "datasets: {%s: {root: x}}",
        "features: {image: {model: a/b, weights: %s}}",
        "avlearn: {compute: {weights_dir: %s}}",
    ],
)
def test_text_that_yaml_would_change_gets_a_hint_to_quote_it(tmp_path, place, written):
    (path := tmp_path / "config.yaml").write_text(f"seeds: 1\n{place % written}")
    with pytest.raises(UserError, match=f"line 2: .*Quote it: '{written}'"):
        read_settings(path)
    path.write_text(place % f"'{written}'")
    assert repr(written) in repr(read_settings(path))


def test_numbers_that_read_as_written_need_no_quotes(tmp_path):
    (path := tmp_path / "config.yaml").write_text(
        "keep_frames: yes\ndatasets:\n  2026: {root: 1.5, positive: 1, class_order: [0, 1], memory: 1_000}\n"
        "  root: {root: x, class_order: 07}"
    )
    config = Config.parse(read_settings(path))
    dataset = config.dataset("2026")
    assert (dataset.root, dataset.positive, dataset.class_order, dataset.memory) == ("1.5", "1", ["0", "1"], 1000)
    assert (dataset.keep_frames, config.dataset("root").class_order) == (True, 7)
    path.write_text("their_own: {root: 010}")
    assert read_settings(path) == {"their_own": {"root": 8}}


def test_labels_have_their_accents_composed_as_a_datasets_are():
    dataset = parse("datasets: {a: {root: x, positive: e\u0301, class_order: [e\u0301, b]}}").dataset("a")
    assert (dataset.positive, dataset.class_order) == ("\xe9", ["\xe9", "b"])


def test_an_octal_number_is_refused_on_the_command_line_too(capsys):
    with pytest.raises(SystemExit):
        cli.main(["learn", "videos", "-o", "model", "--settings", "{epochs: 010}"])
    assert "YAML reads 010 as the number 8" in capsys.readouterr().err


def test_the_shipped_config_shows_every_key_with_its_default():
    text = (REPOSITORY / "config.yaml").read_text()
    assert parse(text).model_dump() == Config().model_dump()
    shown = yaml.safe_load(re.sub(r"(?m)^(  )?# (?(1)|(?=[a-z_]+: ))", r"\1", text))
    defaults = {key: value for key, value in shown.items() if key != "datasets"}
    assert Config.parse(defaults).model_dump() == Config().model_dump()
    mine = shown["datasets"]["mine"]
    assert set(shown) == set(Config.model_fields)
    assert shown["training"] == Training().model_dump()
    assert shown["compute"] == Compute().model_dump()
    assert mine["split"] == Split().model_dump()
    assert mine == Dataset(root="data/mine").model_dump(exclude=set(Experiment.model_fields))


def test_builtin_datasets_follow_table_1_and_keep_the_papers_settings():
    config = parse("datasets: {avk200: {root: elsewhere}}")
    for name, expected in {"avk100": (100, 50, 1000), "avk200": (200, 100, 2000), "avk400": (400, 200, 4000)}.items():
        dataset = config.dataset(name)
        assert (dataset.classes, dataset.base_classes, dataset.memory) == expected
        _, had = config.method("had", dataset)
        assert (had.learning_rate, had.epochs, had.batch_size, had.head) == (3e-5, 10, 256, "linear")
        assert (had.noise, had.beta, had.gamma, had.eta) == (0.05, 5, 0.2, 25)
    assert config.dataset("avk200").root == "elsewhere"


@pytest.mark.parametrize("name", ["avk100", "avk200", "avk400", "extra_avk", "ave"])
def test_the_had_papers_datasets_have_its_backbones_unless_the_config_names_others(name):
    def image_model(text):
        return parse(text).dataset(name).features.image[0].model

    assert image_model((REPOSITORY / "config.yaml").read_text()) == "resnet152"
    assert image_model(f"datasets: {{{name}: {{root: elsewhere}}}}") == "resnet152"
    assert image_model("features: light") == "timm/resnet18.a1_in1k"
    assert image_model(f"datasets: {{{name}: {{features: {{image: alexnet}}}}}}") == "alexnet"


def test_the_nearer_setting_wins():
    config = parse("""
        seeds: [1, 2]
        training: {epochs: 3, width: 64, dropout: 0}
        variants: {slim: {method: had, width: 8}}
        datasets: {avk100: {seeds: 7, training: {epochs: 4}}}
    """)
    dataset = config.dataset("avk100")
    method, slim = config.method("slim", dataset)
    assert (method, dataset.seeds) == ("had", [7])
    assert (slim.learning_rate, slim.dropout, slim.epochs, slim.width) == (3e-5, 0, 4, 8)


def test_a_block_pasted_into_the_shipped_file_is_never_lost(tmp_path):
    shipped, block, path = (REPOSITORY / "config.yaml").read_text(), "training: {epochs: 20}\n", tmp_path / "c.yaml"
    path.write_text(shipped + block, encoding="utf-8-sig")
    assert Config.parse(read_settings(path)).training.epochs == 20
    path.write_text(block + shipped)
    with pytest.raises(UserError, match="'training' is on line 1 and again on line"):
        read_settings(path)
    path.write_text(block, encoding="utf-16")
    with pytest.raises(UserError, match="not UTF-8"):
        read_settings(path)


def test_the_conda_environment_has_the_tested_pins():
    pins = yaml.safe_load((REPOSITORY / "envs/avlearn.yaml").read_text())["dependencies"][-1]["pip"]
    assert pins
    assert set(pins) <= set((REPOSITORY / "envs/constraints.txt").read_text().splitlines())


def test_what_the_snakefile_imports_is_light():
    check = "import sys, avlearn.dag.project; assert not {'torch', 'zarr', 'av'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
