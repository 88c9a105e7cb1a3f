"""Precision checks and scheduling. The CUDA runner's logic runs here on the CPU device."""

import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import torch
import torchvision
from torch import nn

from avlearn import synthetic
from avlearn.config.features import BackboneChoice
from avlearn.extractors import embed
from avlearn.extractors.cpu import CpuRunner, sparing_blanks
from avlearn.extractors.cuda import CudaRunner, tuned
from avlearn.extractors.fused import ConvolutionAndReLU
from avlearn.extractors.precision import CheckedRunner
from avlearn.extractors.resolve import resolve
from avlearn.media.grid import Source
from avlearn.threads import map_ahead, thread_pool

ROWS = torch.randn(40, 3, 16, 16, generator=torch.Generator().manual_seed(0))


def small_network():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(1568, 12))
    network(ROWS)
    return network.eval().requires_grad_(False)


class Rounding:
    reduced_precisions = ("float16",)

    def __init__(self, error):
        self.error = error

    def prepare(self, example):
        pass

    def __call__(self, rows, precision):
        return rows + self.error * rows.flip(0) if precision == "float16" else rows


@pytest.mark.parametrize(("error", "precision"), [(0.01, "float16"), (0.1, "float32"), (float("nan"), "float32")])
def test_reduced_precision_gives_way_under_the_threshold(error, precision):
    rounding = Rounding(error)
    runner = CheckedRunner("net", rounding, established=[])
    assert torch.equal(runner(ROWS), ROWS) == (precision == "float32")
    assert runner.record["precision"] == precision
    assert (runner.record["cosine"] >= 0.999) == (precision == "float16")
    rounding.error = float("inf")  # a later clip overflows
    assert torch.equal(runner(ROWS), ROWS)


def test_each_of_several_outputs_must_pass_the_check():
    class SecondIsRough(Rounding):
        def __call__(self, rows, precision):
            return 1000 * rows, super().__call__(rows, precision)

    assert torch.equal(CheckedRunner("net", SecondIsRough(0.1), established=[])(ROWS)[1], ROWS)
    assert not torch.equal(CheckedRunner("net", SecondIsRough(0.01), established=[])(ROWS)[1], ROWS)


def test_an_established_precision_is_kept():
    assert torch.equal(CheckedRunner("net", Rounding(0.01), ["float32"])(ROWS), ROWS)
    assert not torch.equal(CheckedRunner("net", Rounding(0.1), ["float16"])(ROWS), ROWS)
    assert torch.equal(CheckedRunner("net", Rounding(0.1), ["bfloat16"])(ROWS), ROWS)  # from another device


@pytest.mark.parametrize(("established", "tried"), [([], ["float32", "rough", "fine"]), (["fine"], ["fine"])])
def test_a_precision_that_fails_gives_way_to_the_next(established, tried):
    calls = []

    def runner(rows, precision):
        calls.append(precision)
        return rows + {"float32": 0, "rough": 0.1, "fine": 0.01}[precision] * rows.flip(0)

    runner.reduced_precisions, runner.prepare = ["rough", "fine"], lambda example: None
    checked = CheckedRunner("net", runner, established)
    assert torch.equal(checked(ROWS), checked(ROWS))
    assert (calls, checked.record["precision"]) == ([*tried, "fine"], "fine")


class Deep(nn.Module):
    def __init__(self, layers):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.ModuleList(nn.Linear(256, 256) for _ in range(layers))
        self.layers[-1].weight.data[0] = 0

    def forward(self, rows):
        rows = rows.view(-1, 3, 256)
        for layer in self.layers:
            rows = rows + layer(rows.tanh())
        return rows.flatten(1)


@pytest.mark.parametrize(("layers", "is_rounded"), [(48, True), (4, False)])
def test_a_deep_network_of_dense_layers_runs_in_eight_bits(layers, is_rounded):
    network = Deep(layers).requires_grad_(False)
    with thread_pool(1) as cores:
        runner = CpuRunner(f"deep{layers}", lambda: network, cores, 1)
        runner.reduced_precisions = ["int8"]  # without VNNI it is only slower
        outputs = (checked := CheckedRunner("deep", runner, []))(ROWS)
    assert checked.record["precision"] == ("int8" if is_rounded else "float32")
    assert torch.cosine_similarity(outputs, network(ROWS)).min() > 0.999
    assert ((outputs - network(ROWS)).abs().max() > 1e-3) == is_rounded


def test_cpu_rows_do_not_depend_on_their_batch_or_the_core_count():
    results = []
    for threads, size in ((1, 40), (2, 7)):
        with thread_pool(threads) as cores:
            runner = CpuRunner("small", small_network, cores, threads)
            torch.testing.assert_close(runner(ROWS, "float32"), small_network()(ROWS), atol=1e-4, rtol=1e-4)
            results.append(
                torch.cat([runner(part, [*runner.reduced_precisions, "float32"][0]) for part in ROWS.split(size)])
            )
    assert torch.equal(*results)


def test_a_blank_row_is_run_once_and_no_other_row_is_taken_for_it():
    rows, calls = [torch.full((1, 4), value) for value in (-1.5, -1.5, 0.0, 0.0)] + [torch.arange(4.0)[None]] * 2, []
    infer = sparing_blanks(lambda row: (calls.append(row), 2 * row + 1)[1])
    assert all(torch.equal(infer(row), 2 * row + 1) for row in rows)
    assert len(calls) == 4


class Skipping(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolution = nn.Conv2d(3, 3, 3, padding=1)

    def forward(self, rows):
        return (self.convolution(rows).sigmoid() * rows).flatten(1)


@pytest.mark.parametrize("name", ["edges", "skipping", "dense"])
def test_bfloat16_keeps_faint_edges_and_takes_any_network(name):
    torch.manual_seed(0)
    edges, rows = nn.Conv2d(3, 8, 3, bias=False), 1 + ROWS / 100
    edges.weight.data -= edges.weight.mean((2, 3), keepdim=True)
    networks = {
        "edges": nn.Sequential(edges, nn.ReLU(), nn.Conv2d(8, 8, 3, bias=False), nn.Flatten()),
        "skipping": Skipping(),
        "dense": nn.Sequential(nn.Flatten(), nn.Linear(768, 12)),
    }
    network = networks[name].eval().requires_grad_(False)
    with thread_pool(1) as cores:
        runner = CpuRunner(name, lambda: network, cores, 1)
        if "bfloat16" not in runner.reduced_precisions:
            pytest.skip("needs a CPU with bfloat16")
        assert torch.cosine_similarity(runner(rows, "bfloat16"), network(rows)).min() > 0.9995


def test_a_network_that_converts_wrongly_runs_in_torch():
    class Untraceable(nn.Module):
        def forward(self, rows):
            return rows.flatten(1) * (-1 if torch.compiler.is_exporting() else 1)

    with thread_pool(1) as cores:
        runner = CheckedRunner("odd", CpuRunner("odd", Untraceable, cores, 1), established=[])
        assert torch.equal(runner(ROWS), ROWS.flatten(1))
    assert runner.record["precision"] == "float32"


def test_openvino_is_left_with_its_telemetry_stub():
    check = (
        "import avlearn.extractors.cpu; from openvino.tools.ovc import telemetry_utils as u, convert_impl as c;"
        "assert u.tm.__name__.endswith('telemetry_stub') and c.tm is u.tm"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_command_that_has_imported_triton_ends_without_a_word():
    pytest.importorskip("triton")
    program = "from avlearn.startup import lasting_objects\nwith lasting_objects(): import triton"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stderr == b""


def test_the_cuda_runner_folds_batch_norm_and_halves_its_batch_when_out_of_memory():
    assert not any(isinstance(module, nn.BatchNorm2d) for module in tuned(small_network()).modules())
    runner = CudaRunner(small_network, torch.device("cpu"))

    def limit(module, inputs):
        if len(inputs[0]) > 10:
            raise torch.OutOfMemoryError

    runner._network.register_forward_pre_hook(limit)
    torch.testing.assert_close(runner(ROWS, "float32"), small_network()(ROWS), atol=1e-4, rtol=1e-4)
    assert 0 < (runner(ROWS, "float16") - small_network()(ROWS)).abs().max() < 0.01


@pytest.mark.parametrize(
    ("name", "shape", "fused_layers"),
    [
        ("resnet18", (64, 64), 17),
        ("resnet50", (64, 64), 49),
        ("r2plus1d_18", (4, 32, 32), 34),
        ("googlenet", (64, 64), 0),
    ],
)
def test_fusing_keeps_a_networks_function(name, shape, fused_layers):
    torch.manual_seed(0)
    options = {"aux_logits": False, "init_weights": False} if name == "googlenet" else {}
    network, inputs = torchvision.models.get_model(name, **options), torch.randn(2, 3, *shape)
    with torch.no_grad():
        network(inputs)  # so that batch norm shifts and scales
        expected, rewritten = network.eval()(inputs), tuned(network)
    assert sum(isinstance(module, ConvolutionAndReLU) for module in rewritten.modules()) == fused_layers
    torch.testing.assert_close(rewritten(inputs), expected, atol=1e-4, rtol=1e-3)


def test_several_devices_share_the_clips_and_keep_their_order(tmp_path, monkeypatch):
    for number in range(9):
        synthetic.write_clip(tmp_path / f"{number}.mp4", synthetic.PICTURES[number], "hum", seconds=0.25)
    (tmp_path / "4.mp4").write_text("broken")
    sources = [Source(str(path)) for path in sorted(tmp_path.glob("*.mp4"))]
    backbone = resolve(BackboneChoice(model="timm/resnet18.a1_in1k"), "image", tmp_path, "float32")
    with embed.Embedder([backbone], tmp_path, "cpu") as embedder:
        expected = list(embedder.embed_videos(sources))

    used = set()

    def runner(self, device, cores, backbone):
        made = CudaRunner(lambda: self._network(backbone), device)
        made._network.register_forward_pre_hook(lambda module, inputs: used.add(id(module)))
        return made

    monkeypatch.setattr(embed, "choose_devices", lambda setting: [torch.device("cpu")] * 2)
    monkeypatch.setattr(embed.Embedder, "_runner", runner)
    with embed.Embedder([backbone], tmp_path, threads=2) as embedder:
        records = list(embedder.embed_videos(sources))
    assert len(used) == 2
    assert (
        records.pop(4)
        == expected.pop(4)
        == {"error": "it is damaged or not a video (Invalid data found when processing input)"}
    )
    np.testing.assert_allclose(
        *([r[backbone.id] for r in found] for found in (records, expected)), atol=5e-3, rtol=2e-3
    )


def test_work_runs_ahead_of_its_consumer_but_not_far():
    started, third = [], threading.Event()

    def work(number):
        started.append(number)
        if number == 3:
            third.set()
        return number

    with thread_pool(2) as pool:
        results = map_ahead(pool, work, range(50), ahead=3)
        assert next(results) == 0
        assert third.wait(10)
        time.sleep(0.05)
        assert max(started) == 3
        assert list(results) == list(range(1, 50))
