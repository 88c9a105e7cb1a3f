"""Running a network on CPU cores with OpenVINO, which folds batch norm and fuses layers."""

import os
import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from platformdirs import user_cache_path
from torch import Tensor, nn

from avlearn.files import atomic

# Importing OpenVINO reports to Intel unless this package fails to import, which selects a stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402


class CpuRunner:
    """Each core runs one row at a time, so a row's result depends on neither its batch nor the core count."""

    def __init__(self, name: str, network: Callable[[], nn.Module], cores: Executor, threads: int) -> None:
        self._core = openvino.Core()
        capabilities = self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self.reduced_precision = "bfloat16" if "BF16" in capabilities else None
        cache = Path(os.environ.get("AVLEARN_CACHE") or user_cache_path("avlearn"))
        self._converted = cache / f"{name}-openvino{openvino.__version__.partition('-')[0]}"
        self._network, self._cores, self._threads = network, cores, threads
        self._compiled: dict[bool, Any] = {}

    def __call__(self, rows: Tensor, reduced: bool) -> Tensor:
        if reduced not in self._compiled:
            self._compiled = {reduced: self._compile(rows[:1], reduced)}
        compiled, per_thread = self._compiled[reduced]

        def infer(row: np.ndarray) -> np.ndarray:
            if not hasattr(per_thread, "request"):
                per_thread.request = compiled.create_infer_request()
            output: np.ndarray = per_thread.request.infer([row[None]])[0]
            return output

        return torch.from_numpy(np.concatenate(list(self._cores.map(infer, rows.numpy()))))

    def _compile(self, example: Tensor, reduced: bool) -> tuple[Any, threading.local]:
        """Converting takes seconds and the model libraries, so it is done once and cached."""
        if not (self._converted / "network.xml").exists():
            with warnings.catch_warnings(action="ignore"), torch.no_grad():
                model = openvino.convert_model(self._network(), example_input=example, input=list(example.shape))
            with atomic(self._converted) as folder:
                folder.mkdir()
                openvino.save_model(model, folder / "network.xml", compress_to_fp16=False)
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if reduced else "f32",
            "NUM_STREAMS": self._threads,
            "INFERENCE_NUM_THREADS": self._threads,
            "ENABLE_CPU_PINNING": False,
            "ENABLE_HYPER_THREADING": True,
        }
        return self._core.compile_model(self._converted / "network.xml", "CPU", settings), threading.local()
