"""Running a network on CPU cores with OpenVINO, which folds batch norm and fuses layers."""

import logging
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import torch
from torch import Tensor, nn

from avlearn.extractors.converted import NETWORK, converted_folder, core, openvino, save_network
from avlearn.extractors.eight_bits import GROUP, dense_layers, in_eight_bits
from avlearn.extractors.outputs import Outputs, combined, each_of
from avlearn.extractors.own_length import AtOwnLength, trimmed
from avlearn.files import atomic
from avlearn.user_cache import writing_to_cache

log = logging.getLogger(__name__)

Infer = Callable[[Tensor], Outputs]
STEM_LAYERS = ("Add", "BatchNormInference", "Relu", "MaxPool")
# OpenVINO sets itself up in a process's first inference. Two threads that make it at once wait for each other for ever.
_first_inference = threading.Lock()


def cut_after_stem(model: Any) -> tuple[Any, Any] | None:
    """The model up to its first convolution, with that one's bias, ReLU and pooling, and from there on."""
    model = model.clone()
    end = next((op.output(0) for op in model.get_ordered_ops() if op.get_type_name() == "Convolution"), None)
    if end is None:
        return None
    while len(readers := [each.get_node() for each in end.get_target_inputs()]) == 1:
        if readers[0].get_type_name() not in STEM_LAYERS:
            break
        end = readers[0].output(0)
    start = openvino.opset13.parameter(end.get_partial_shape(), end.get_element_type())
    for reader in end.get_target_inputs():
        reader.replace_source_output(start.output(0))
    try:
        return openvino.Model([end], model.get_parameters()), openvino.Model(model.get_results(), [start])
    except RuntimeError:  # later layers read the input too
        return None


def sparing_blanks(infer: Infer) -> Infer:
    """A mute recording gives one row again and again, with the same value everywhere. It is run only once."""
    latest: list[tuple[Tensor, Outputs]] = []

    def sparing(row: Tensor) -> Outputs:
        for blank, outputs in latest[:]:
            if torch.equal(row, blank):
                return outputs
        outputs, values = infer(row), row.numpy()
        if values.min() == values.max():
            latest[:] = [(row.clone(), outputs)]
        return outputs

    return sparing


class CpuRunner:
    """Each core runs one row at a time, so a row's result depends on neither its batch nor the core count."""

    def __init__(self, name: str, network: Callable[[], nn.Module], cores: Executor, threads: int) -> None:
        has_vnni = any(torch.cpu.get_capabilities().get(kind) for kind in ("avx512_vnni", "avx_vnni"))
        has_bfloat16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self.reduced_precisions = ["bfloat16"] * has_bfloat16 + ["int8"] * has_vnni
        self._converted, self._eight_bits = converted_folder(name), converted_folder(f"{name}-int8")
        self._network, self._cores, self._threads = network, cores, threads
        self._compiled, self._is_prepared = dict[str, Infer](), False

    def prepare(self, example: Tensor) -> None:
        if self._is_prepared:
            return
        with _first_inference:
            # Converting takes seconds and the model libraries, so it is done once and cached.
            if not ((self._converted / NETWORK).exists() or self._convert(network := self._network(), example)):
                self.reduced_precisions, self._compiled = [], {"float32": network}
            elif "int8" in self.reduced_precisions and not self._suits_eight_bits():
                self.reduced_precisions = [each for each in self.reduced_precisions if each != "int8"]
            self._is_prepared = True

    def _suits_eight_bits(self) -> bool:
        return (self._eight_bits / NETWORK).exists() or bool(dense_layers(self._exact()))

    def __call__(self, rows: Tensor, precision: str) -> Outputs:
        if precision not in self._compiled:
            self._is_prepared &= (self._converted / NETWORK).exists()  # the cache may have been emptied
            self.prepare(rows[:1])
        if precision not in self._compiled:
            with _first_inference:
                self._compiled = {precision: sparing_blanks(self._compile(precision))}
                self._compiled[precision](rows[:1])
        return combined(list(self._cores.map(self._compiled[precision], rows.split(1))), torch.cat)

    def _compile(self, precision: str) -> Infer:
        model = self._rounded() if precision == "int8" else self._exact()
        infer = self._load_reduced(model) if precision == "bfloat16" else self._load(model, reduced=False)
        return (lambda row: infer(trimmed(row))) if model.input().get_partial_shape().is_dynamic else infer

    def _convert(self, network: nn.Module, example: Tensor) -> bool:
        """Cache the network if OpenVINO can express it and computes what torch does."""
        examples, shape, free = [example], list(example.shape), {}
        if isinstance(network, AtOwnLength):  # exporting may fix one input length in the graph, so try other lengths
            random = torch.Generator().manual_seed(0)
            examples, shape = [torch.randn(1, length, generator=random) for length in network.trial_lengths], [1, -1]
            network, free = network.network, {1: torch.export.Dim.AUTO}
        expected = [network(each) for each in examples]
        try:
            with warnings.catch_warnings(action="ignore"), torch.no_grad():
                exported = torch.export.export(network, (examples[0],), dynamic_shapes=[free])
                model = openvino.convert_model(exported, input=shape)
            infer = self._load(model, reduced=False)
            for each, output in zip(examples, expected, strict=True):
                pairs = zip(each_of(infer(each)), each_of(output), strict=True)
                if not all((found - own).norm() <= 1e-3 * own.norm() for found, own in pairs):
                    raise ValueError("its output differs from torch's")
        except Exception as error:  # OpenVINO's errors share no base class
            log.warning("%s runs in torch, which is slower. Converting it failed: %.200s", self._converted.name, error)
            return False
        with writing_to_cache(), atomic(self._converted, first_wins=True) as folder:
            save_network(model, folder)
        return True

    def _exact(self) -> Any:
        return core.read_model(self._converted / NETWORK)

    def _rounded(self) -> Any:
        if not (self._eight_bits / NETWORK).exists():
            with writing_to_cache(), atomic(self._eight_bits, first_wins=True) as folder:
                save_network(in_eight_bits(self._exact()), folder)
        return core.read_model(self._eight_bits / NETWORK)

    def _load_reduced(self, model: Any) -> Infer:
        """Load the network in 16 bits. Its first convolution stays in float32, as it subtracts near-equal pixels."""
        if not (parts := cut_after_stem(model)):
            return self._load(model, reduced=True)
        stem, rest = self._load(parts[0], reduced=False), self._load(parts[1], reduced=True)
        return lambda row: rest(*each_of(stem(row)))

    def _load(self, model: Any, reduced: bool) -> Infer:
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if reduced else "f32",
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": GROUP,
            "NUM_STREAMS": self._threads,
            "INFERENCE_NUM_THREADS": self._threads,
            "ENABLE_CPU_PINNING": False,
            "ENABLE_HYPER_THREADING": True,
        }
        compiled, per_thread = core.compile_model(model, "CPU", settings), threading.local()

        def infer(row: Tensor) -> Outputs:
            if not hasattr(per_thread, "request"):
                per_thread.request = compiled.create_infer_request()
            outputs = tuple(map(torch.from_numpy, per_thread.request.infer([row.contiguous().numpy()]).to_tuple()))
            return outputs if len(outputs) > 1 else outputs[0]

        return infer
