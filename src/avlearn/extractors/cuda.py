"""Running a network on one GPU."""

from collections.abc import Callable
from contextlib import suppress

import torch
from torch import Tensor, nn
from torch.fx.proxy import TraceError

from avlearn.extractors.fused import fused
from avlearn.extractors.motion import TrunkAndTail
from avlearn.extractors.outputs import Outputs, combined

ROWS_PER_CALL = 256


def tuned(network: nn.Module) -> nn.Module:
    """The same function with its convolutions fused, and their weights channels-last."""
    if isinstance(network, TrunkAndTail):  # its tail cannot be traced, and is folded already
        return TrunkAndTail(tuned(network.trunk), network.tail)
    if any(type(module) in (nn.BatchNorm2d, nn.BatchNorm3d) for module in network.modules()):
        with suppress(TraceError, TypeError):  # a network with data-dependent control flow stays as it is
            network = fused(network)
    for module in network.modules():
        if isinstance(module, nn.Conv2d | nn.Conv3d):
            layout = torch.channels_last if isinstance(module, nn.Conv2d) else torch.channels_last_3d
            module.weight.data = module.weight.data.contiguous(memory_format=layout)
    return network.requires_grad_(False)


class CudaRunner:
    """Also runs on the CPU device, which is how its logic is tested without a GPU."""

    def __init__(self, network: Callable[[], nn.Module], device: torch.device) -> None:
        self._network = tuned(network()).to(device)
        self._device, self.reduced_precisions = device, ["float16"]
        self._rows_per_call = ROWS_PER_CALL
        torch.backends.cudnn.allow_tf32 = False  # float32 is the reference, so it must be the real thing

    def prepare(self, example: Tensor) -> None:
        """Any network can try float16."""

    def __call__(self, rows: Tensor, precision: str) -> Outputs:
        while True:
            try:
                return self._run(rows, precision == "float16")
            except torch.OutOfMemoryError:
                if self._rows_per_call == 1:
                    raise
                self._rows_per_call //= 2

    def _run(self, rows: Tensor, reduced: bool) -> Outputs:
        # Nothing waits for the GPU until the last line, so copies and kernels queue back to back.
        with torch.no_grad(), torch.autocast(self._device.type, torch.float16, enabled=reduced):
            parts = rows.split(self._rows_per_call)
            outputs = [self._network(part.to(self._device, non_blocking=True)) for part in parts]
        return combined(outputs, lambda own: torch.cat(own).float().cpu())
