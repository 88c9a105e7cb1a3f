"""OpenVINO, and the user's cache of networks in its form. Imports no torch."""

import sys
from pathlib import Path
from typing import Any

from avlearn.user_cache import cache_folder

# Importing OpenVINO reports to Intel unless this package fails to import, which selects a stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino as openvino  # noqa: E402
import openvino.opset13  # noqa: E402

NETWORK = "network.xml"
# The process has a single Core. Each Core sets the stack that signal handlers run on, so with several, a signal
# could run on a stack that has been freed.
core = openvino.Core()


def converted_folder(name: str) -> Path:
    return cache_folder() / f"{name}-openvino{openvino.__version__.partition('-')[0]}"


def save_network(model: Any, folder: Path) -> None:
    folder.mkdir()
    try:
        openvino.save_model(model, folder / NETWORK, compress_to_fp16=False)
    except RuntimeError:  # OpenVINO gives no cause
        raise OSError("a network could not be saved, perhaps for lack of space") from None
