"""The `avlearn` command."""

import argparse
import contextlib
import json
import logging
import os
import sys
from collections.abc import Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import avlearn
from avlearn.errors import UserError
from avlearn.startup import lasting_imports

if TYPE_CHECKING:
    from avlearn.teaching.prediction import Prediction

SOME_FILES_FAILED, FAILED = 1, 2


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def _yaml(key: str | None, text: str) -> Any:
    from avlearn.config.file import parse_yaml

    try:
        return parse_yaml(text, f"'{text}'", key)
    except UserError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("avlearn", description="Video classifiers that keep learning new classes.")
    parser.add_argument("--version", action="version", version=avlearn.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    init = commands.add_parser("init", help="write a working directory for the workflow")
    init.set_defaults(run=_init)
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("--videos", type=Path, metavar="FOLDER", help="holds a folder for each class, or clips.csv")
    init.add_argument("--positive", metavar="LABEL", help="detect this label, in place of learning classes in phases")

    inspect = commands.add_parser("inspect", help="look inside a store, a batch, a phase or a model")
    inspect.set_defaults(run=_inspect)
    inspect.add_argument("path", type=Path)
    inspect.add_argument("--clip", metavar="ID", help="list this clip's neighbours, and draw it over time")
    inspect.add_argument("--plot", type=Path, metavar="FILE", help="draw a map of the clips; with --clip, that clip")

    learn = commands.add_parser("learn", help="learn the classes in a folder of class folders")
    learn.set_defaults(run=_learn)
    learn.add_argument("folder", help="holds a folder of clips for each class")
    learn.add_argument("-o", "--output", required=True, metavar="MODEL", help="the model file to write")
    learn.add_argument("--from", dest="start_from", metavar="OLD_MODEL", help="add to this model; may equal MODEL")
    learn.add_argument("--overwrite", action="store_true", help="replace MODEL if it exists")
    learn.add_argument("--method", help="ridge (default), or a method with exemplars, such as had")
    learn.add_argument(
        "--features",
        type=partial(_yaml, "features"),
        help="light (default), strong, paper, or '{image: MODEL, audio: MODEL}'",
    )
    learn.add_argument(
        "--settings",
        type=partial(_yaml, "settings"),
        metavar="YAML",
        help="the method's settings, such as '{epochs: 20}'",
    )
    learn.add_argument("--memory", type=_positive, help="exemplars in all (default: 10 a class)")
    learn.add_argument("--seed", type=int)

    predict = commands.add_parser("predict", help="label videos; exits with 1 if some could not be read")
    predict.set_defaults(run=_predict)
    predict.add_argument("model")
    predict.add_argument("videos", nargs="+", metavar="VIDEO", help="files, folders of frames, or folders of either")
    predict.add_argument("--json", action="store_true", help="print a JSON object a line, not a table")
    predict.add_argument("--top", type=_positive, help="how many labels to show (default: 3; with --json, all)")
    predict.add_argument("--window", type=float, metavar="SECONDS", help="label windows this long; 0 for whole videos")
    predict.add_argument("--threshold", type=float, help="for a detector: the least probability of a segment")

    status = commands.add_parser("status", help="say which clips, backbones and runs are pending, and why")
    status.set_defaults(run=_status)
    status.add_argument("datasets", nargs="*", metavar="DATASET", help="default: all that are configured or planned")
    status.add_argument(
        "--config", type=partial(_yaml, None), default={}, metavar="YAML", help="such as '{features: paper}'"
    )

    verify = commands.add_parser("verify", help="find damaged stores and set them aside; exits with 1 if there are any")
    verify.set_defaults(run=_verify)

    clean = commands.add_parser("clean", help="list the batches and runs that nothing uses")
    clean.set_defaults(run=_clean)
    clean.add_argument("--yes", action="store_true", help="and remove them")

    for command in (status, verify, clean):
        command.add_argument("-d", "--directory", default=".", help="the working directory")
    for command in (learn, predict):
        command.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
        command.add_argument("--threads", type=_positive, help="default: all cores")
        command.add_argument("--weights-dir", default="weights", help="searched before anything is downloaded")
    return parser


def _learn(**options: Any) -> int:
    with lasting_imports():
        learn = avlearn.learn
    learn(**options)
    return 0


def _init(folder: Path, videos: Path | None, positive: str | None) -> int:
    from avlearn.workdir import init

    _show(init(folder, videos, positive))
    return 0


def _inspect(path: Path, clip: str | None, plot: Path | None) -> int:
    from avlearn.inspection.command import inspect

    for part in inspect(path, clip, plot):
        if isinstance(part, str):
            _show([part])
        elif part.rows or part.notes:
            print(part.terminal(_printable), flush=True)
    return 0


def _status(datasets: list[str], config: Any, directory: str) -> int:
    from avlearn.upkeep.status import status

    if not isinstance(config, dict):
        raise UserError("Write --config as YAML keys and values, such as '{features: paper}'.")
    logging.getLogger("avlearn").setLevel(logging.ERROR)
    with contextlib.chdir(directory):
        _show(status(datasets, config))
    return 0


def _verify(directory: str) -> int:
    from avlearn.upkeep.verify import verify

    with contextlib.chdir(directory):
        stores, problems = verify(threads=4)
    _show([*problems, f"Stores read: {stores}. Problems: {len(problems)}."])
    return SOME_FILES_FAILED if problems else 0


def _clean(yes: bool, directory: str) -> int:
    from avlearn.upkeep.clean import clean

    with contextlib.chdir(directory):
        _show(clean(remove=yes))
    return 0


def _show(lines: Iterable[str]) -> None:
    for line in lines:
        print(_printable(line), flush=True)


def _predict(top: int | None, **options: Any) -> int:
    as_json, status = options.pop("json"), 0
    with lasting_imports():
        predict = avlearn.predict
    predictions = predict(**options)
    if not as_json:
        print(f"{'start':>7} {'end':>7}  {'video':<40}  labels", flush=True)
    for prediction in predictions:
        if prediction.error:
            status = SOME_FILES_FAILED
            print(_printable(f"avlearn: {prediction.video}: {prediction.error}"), file=sys.stderr)
        if as_json:
            print(_json_line(prediction, top), flush=True)
        elif not prediction.error:
            print(_table_row(prediction, top or 3), flush=True)
            _show(_segment_rows(prediction))
    return status


def _json_line(prediction: "Prediction", top: int | None) -> str:
    scores = {label: round(probability, 6) for label, probability in islice(prediction.scores.items(), top)}
    line: dict[str, Any] = {"video": prediction.video, "label": prediction.label, "scores": scores}
    span = {"start": round(prediction.start, 3), "end": prediction.end and round(prediction.end, 3)}
    for key, spans in (("segments", prediction.segments), ("timeline", prediction.timeline)):
        if spans is not None:
            line[key] = [{name: round(value, 6) for name, value in each._asdict().items()} for each in spans]
    return json.dumps(line | span | ({"error": prediction.error} if prediction.error else {}))


def _table_row(prediction: "Prediction", top: int) -> str:
    labels = ", ".join(f"{label} {probability:.0%}" for label, probability in islice(prediction.scores.items(), top))
    return _printable(f"{prediction.start:7.1f} {prediction.end:7.1f}  {prediction.video:<40}  {labels}")


def _segment_rows(prediction: "Prediction") -> list[str]:
    """Where a detector found its label, if the video has several windows."""
    found = prediction.segments if prediction.segments and len(prediction.timeline or []) > 1 else []
    return [f"{start:7.1f} {end:7.1f}  {'':<40}  {prediction.label} {score:.0%}" for start, end, score in found]


def _printable(text: str) -> str:
    """A file's or a class's name must not steer the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def main(arguments: list[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    run, log = options.pop("run"), logging.getLogger("avlearn")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    try:
        return int(run(**options))
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except (UserError, OSError) as error:
        print(f"avlearn: {error}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        return 130
