"""Choosing a device, on stand-ins for nvidia-smi, the PCI bus and torch's view of the cards."""

import itertools
import logging
import os
from pathlib import Path

import pytest
import torch
from helpers import Workdir, tiny_backbone

import avlearn
from avlearn import devices, forecast, nvidia, synthetic
from avlearn.devices import check_cpu_time, choose_devices
from avlearn.errors import UserError

CPU = [torch.device("cpu")]
INSTALLED = "pip install torch=={}+cu132 torchvision=={}+cu132 torchaudio=={}+cu132 --index-url".format(
    *(nvidia.version(name).partition("+")[0] for name in ("torch", "torchvision", "torchaudio"))
)
LAST_FOR_CUDA_12 = "pip install torch==2.14.1+cu126 torchvision==0.29.1+cu126 torchaudio==2.11.1+cu126 --index-url"


def write_nvidia_smi(folder, script):
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "nvidia-smi").chmod(0o755)


def card(name, driver, capability):
    return (
        f'case "$1" in *compute_cap) echo {capability};; -L) echo "GPU 0: {name}";; *) echo "{name}, {driver}";; esac'
    )


@pytest.fixture
def machine(tmp_path, monkeypatch, caplog):
    """Sets up a machine with torch's CUDA 13 build. `seen` has the capabilities of the cards that torch can open."""

    def set_up(smi=None, seen=(), on_bus=False, cuda="13.0", **environment):
        if smi:
            write_nvidia_smi(tmp_path, smi)
        for name, (vendor, kind) in {"sound": ("0x10de", "0x040300"), "card": ("0x10de" * on_bus, "0x030200")}.items():
            (tmp_path / "bus" / name).mkdir(parents=True)
            (tmp_path / "bus" / name / "vendor").write_text(vendor)
            (tmp_path / "bus" / name / "class").write_text(kind)
        monkeypatch.setattr(nvidia, "PCI_DEVICES", tmp_path / "bus")
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(seen))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(seen))
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda number: seen[number])
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80", "sm_86", "sm_90a", "compute_120"])
        for name in [name for name in os.environ if name.startswith(("SLURM", "CUDA_VISIBLE"))]:
            monkeypatch.delenv(name)
        for name, value in ({"PATH": str(tmp_path)} | environment).items():
            monkeypatch.setenv(name, value)

    monkeypatch.setattr(logging.getLogger("avlearn"), "propagate", True)
    caplog.set_level(logging.INFO, "avlearn")
    devices._passed_over.cache_clear()
    devices._warn_once.cache_clear()
    yield set_up
    devices._passed_over.cache_clear()


OLD_DRIVER = card("NVIDIA A100", "535.183.01", 8.0)


def test_every_gpu_that_torch_has_code_for_is_used(machine, caplog):
    machine(seen=[(8, 9), (6, 1), (9, 0), (13, 0), (10, 0)])
    assert [str(device) for device in choose_devices()] == ["cuda:0", "cuda:2", "cuda:3"]
    assert "Leaving out 2 of the GPUs" in caplog.text
    assert choose_devices("cpu") == CPU


@pytest.mark.parametrize(
    "setup",
    [
        {},
        {"smi": "echo 'could not communicate with the NVIDIA driver'; exit 9"},
        {"smi": "echo 'No devices were found'; exit 6", "on_bus": True, "SLURM_JOB_ID": "1"},
        {"smi": OLD_DRIVER, "on_bus": True, "CUDA_VISIBLE_DEVICES": ""},
        {"smi": OLD_DRIVER, "CUDA_VISIBLE_DEVICES": "", "SLURM_JOB_ID": "1", "SLURM_JOB_GPUS": "0"},
    ],
)
def test_with_no_card_or_a_hidden_one_the_cpu_works_without_a_word(machine, caplog, setup):
    machine(**setup)
    assert choose_devices() == CPU
    check_cpu_time("auto", 1e9)
    assert not caplog.text
    with pytest.raises(UserError, match="torch sees no GPU"):
        choose_devices("cuda")


@pytest.mark.parametrize(
    ("setup", "cause", "cure"),
    [
        (
            {"smi": OLD_DRIVER},
            "A100: its driver is 535.183.01, and this build of torch needs 580",
            LAST_FOR_CUDA_12,
        ),
        ({"smi": card("V100", "580.1", 7.0), "seen": [(7, 0)]}, "compute capability, 7.0", LAST_FOR_CUDA_12),
        ({"smi": card("H100", "590.1", 9.0), "cuda": None}, "has no CUDA", INSTALLED),
        ({"smi": card("RTX 5090", "570.1", 12.0)}, "its driver is 570.1", "Update the driver to 580 or later."),
        ({"smi": card("T4", "470.1", "'Field is not valid'")}, "its driver is 470.1", "Update the driver to 580"),
        (
            {"smi": card("GTX 1080", "515.1", 6.1)},
            "compute capability, 6.1",
            "and then run:\n  " + LAST_FOR_CUDA_12,
        ),
        ({"smi": card("K80", "470.1", 3.7)}, "compute capability, 3.7", "No build of torch"),
        ({"smi": card("H100", "590.1", 9.0), "CUDA_VISIBLE_DEVICES": "7"}, "cannot use the H100", "which is '7'"),
        ({"smi": "echo 'Driver/library version mismatch'; exit 18", "on_bus": True}, "version mismatch", "Restart"),
        ({"on_bus": True}, "no driver for it", "--gpus all"),
    ],
)
def test_a_card_that_cannot_be_used_is_explained_and_stops_only_long_work(machine, caplog, setup, cause, cure):
    machine(**setup)
    assert choose_devices() == choose_devices() == CPU
    assert (caplog.text.count(cause), cure in caplog.text) == (1, True)
    check_cpu_time("auto", 3500)
    check_cpu_time("cpu", 1e9)
    for stopping in (lambda: check_cpu_time("auto", 3700), lambda: choose_devices("cuda")):
        with pytest.raises(UserError) as error:
            stopping()
        assert cause in str(error.value)
        assert cure in str(error.value)


@pytest.mark.parametrize(
    "grant", [{"SLURM_JOB_ID": "1", "SLURM_JOB_GPUS": "0"}, {"PBS_JOBID": "1", "CUDA_VISIBLE_DEVICES": "GPU-1f"}]
)
def test_a_job_that_was_granted_such_a_card_stops(machine, grant):
    machine(OLD_DRIVER, **grant)
    with pytest.raises(UserError, match=r"(?s)535.*granted a GPU, so it stops"):
        choose_devices()
    assert choose_devices("cpu") == CPU


def test_the_pace_is_taken_after_loading_and_said_once(machine, monkeypatch, caplog):
    machine()
    # Loading takes 100 s, and then four clips come every 8 s.
    now = [0]

    def clips():
        for number in range(20):
            now[0] += 100 * (number == 0) + 8 * (number % 4 == 0)
            yield number

    monkeypatch.setattr(forecast.time, "monotonic", lambda: now[0])
    assert list(forecast.forecast(clips(), 129_609, "clips", "auto")) == list(range(20))
    assert caplog.messages == ["At this pace, the 129,600 clips that are left take about 3 days."]


@pytest.fixture
def videos(tmp_path):
    for picture, number in itertools.product(synthetic.PICTURES[:2], range(3)):
        synthetic.write_clip(tmp_path / f"videos/{picture}/{number}.mp4", picture, "hum", seconds=0.25)
    return tmp_path / "videos"


def test_learn_and_predict_go_on_beside_such_a_card_unless_they_would_take_long(machine, videos, monkeypatch):
    features, options = {"image": tiny_backbone(videos.parent)}, {"weights_dir": videos.parent / "weights"}
    machine(OLD_DRIVER)
    model = avlearn.learn(videos, features=features, **options)
    assert len(list(avlearn.predict(model, videos, **options))) == 6
    monkeypatch.setattr(forecast, "MEASURED_SECONDS", 0)
    monkeypatch.setattr(devices, "LONGEST_CPU_SECONDS", 0)
    with pytest.raises(UserError, match="On the CPU this work would take"):
        avlearn.learn(videos, features=features, **options)
    with pytest.raises(UserError, match="On the CPU this work would take"):
        list(avlearn.predict(model, videos, **options))
    assert len(list(avlearn.predict(model, videos, device="cpu", **options))) == 6


@pytest.mark.skipif(torch.cuda.is_available() or not torch.version.cuda, reason="needs torch's CUDA build and no GPU")
def test_the_workflow_extracts_beside_such_a_card_and_stops_before_long_training(videos, tmp_path):
    write_nvidia_smi(tmp_path, card("NVIDIA A100", "510.1", 8.0))
    config = {"features": {"image": tiny_backbone(tmp_path)}, "methods": ["finetune"], "training": {"epochs": 10**6}}
    work = Workdir(tmp_path, **config, datasets={"toy": {"root": "videos"}})
    assert work.attempt("results/toy_1phase.json", environment={"PATH": f"{tmp_path}:{os.environ['PATH']}"}) != 0
    assert Path(tmp_path, "features/toy.zarr").exists()
    ending = "\n".join(work.output.splitlines()[-8:])
    assert "its driver is 510.1" in ending
    assert "On the CPU this work would take about 3 hours" in ending
