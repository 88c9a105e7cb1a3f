"""The modules and parameters that a user's method adds, as attributes of itself or of its network."""

import copy
import io
import pickle
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from avlearn.config.methods import MethodSettings
from avlearn.errors import UserError
from avlearn.models.clips import FeatureStream

Part = nn.Module | Tensor
ACTIVATIONS = ("torch.nn.functional", "torch._C._nn")  # where the functions that torch's layers hold come from


def parts_in(value: Any, name: str = "") -> Iterator[tuple[str, Part]]:
    """The modules and trainable tensors in a value, which may be a list or a dict of them."""
    if isinstance(value, nn.Module | nn.Parameter) or (isinstance(value, Tensor) and value.requires_grad):
        if isinstance(value, nn.Module) or value.is_leaf:
            yield name, value
    elif isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if not isinstance(item, int | float | str):
                yield from parts_in(item, f"{name}.{key}" if name else str(key))


def tensors_in(value: Any) -> dict[str, Tensor]:
    """By name, their parameters and buffers. A lazy layer has none until it is first called."""
    found: dict[str, Tensor] = {}
    for name, part in parts_in(value):
        found |= {name: part} if isinstance(part, Tensor) else part.state_dict(prefix=f"{name}.", keep_vars=True)
    return {name: x for name, x in found.items() if isinstance(x, Tensor) and not nn.parameter.is_lazy(x)}


def can_fill(first: Any, later: Any) -> bool:
    """Whether a value as `__init__` makes it has room for the tensors that it has come to hold."""

    def shapes(value: Any) -> dict[str, Any]:
        modules = {name: type(part) for name, part in parts_in(value) if isinstance(part, nn.Module)}
        return modules | {name: tensor.shape for name, tensor in tensors_in(value).items()}

    return shapes([first]) == shapes([later])


def move(value: Any, device: torch.device) -> None:
    for _, part in parts_in(value):
        if isinstance(part, nn.Module):
            part.to(device)
        elif part.device != device:
            part.data = part.data.to(device)


def set_training(value: Any, is_training: bool) -> None:
    """A frozen module, such as a copy that serves as a teacher, stays without dropout."""
    for _, part in parts_in(value):
        if isinstance(part, nn.Module):
            trained = [parameter.requires_grad for parameter in part.parameters()]
            part.train(is_training and (any(trained) or not trained))


@torch.no_grad()
def fill(value: Any, saved: dict[str, Tensor]) -> None:
    """Give the parts the values that `tensors_in` found."""
    for name, part in parts_in(value):
        if isinstance(part, nn.Module):
            own = {key.removeprefix(f"{name}."): x for key, x in saved.items() if key.startswith(f"{name}.")}
            part.load_state_dict(own, strict=False)
        elif name in saved:
            part.copy_(saved[name])


class PlainNetwork:
    """The network as avlearn built it. Parts that were made later cannot be made again by `__init__`.

    A *blueprint* holds their structure without their weights, so that a saved phase or model can rebuild them.
    """

    def __init__(self, network: nn.Module) -> None:
        self._network, self._modules = network, dict(network.named_modules())
        self._tensors = set(network.state_dict())

    def _attached(self) -> dict[str, Part]:
        """What has been added to the network, or put in the place of one of its modules."""
        plain, found = set(self._modules.values()), dict[str, Part]()
        for path, module in self._modules.items():
            own = [*module.named_parameters(path, recurse=False), *module.named_buffers(path, recurse=False)]
            found |= {name: tensor for name, tensor in own if name not in self._tensors}
            found |= {f"{path}.{key}".lstrip("."): each for key, each in module.named_children() if each not in plain}
        return found

    def blueprint(self, attributes: dict[str, Any]) -> Tensor | None:
        """The attached parts and these attributes, as bytes. None if there are none."""
        if not (attributes or self._attached()):
            return None
        # A part may hold some of the network, which must be the network's own again when it is rebuilt.
        stand_ins = {path: nn.Identity() for path in self._modules}
        memo: dict[int, Any] = {id(module): stand_ins[path] for path, module in self._modules.items()}
        for tensor in tensors_in(parts := [attributes, self._attached()]).values():
            blank = torch.zeros((), dtype=tensor.dtype).expand(tensor.shape).requires_grad_(tensor.requires_grad)
            memo[id(tensor)] = nn.Parameter(blank, tensor.requires_grad) if isinstance(tensor, nn.Parameter) else blank
        try:
            torch.save([stand_ins, *copy.deepcopy(parts, memo)], buffer := io.BytesIO())
            _read(blueprint := torch.frombuffer(bytearray(buffer.getvalue()), dtype=torch.uint8))
        except (pickle.PickleError, AttributeError, RuntimeError, TypeError, UserError) as error:
            raise UserError(
                f"The method's {', '.join([*attributes, *self._attached()])} cannot be saved, as one holds more than "
                f"layers, tensors and plain values ({str(error).splitlines()[0]}). Make it in `__init__`."
            ) from None
        return blueprint

    def rebuild(self, blueprint: Tensor) -> dict[str, Any]:
        """Attach the blueprint's parts, and return its attributes. Their tensors are still to be filled."""
        stand_ins, *parts = _read(blueprint)
        for tensor in tensors_in(parts).values():
            tensor.data = torch.zeros(tensor.shape, dtype=tensor.dtype)
        memo = {id(stand_in): self._modules[path] for path, stand_in in stand_ins.items() if path in self._modules}
        attributes, attached = copy.deepcopy(parts, memo)
        for path, part in attached.items():
            owner, _, name = path.rpartition(".")
            setattr(self._modules[owner], name, part if isinstance(part, nn.Module | nn.Parameter) else nn.Buffer(part))
        return dict(attributes)


def _read(blueprint: Tensor) -> Any:
    """With torch's restricted reader, which is allowed only classes of layers that are already imported."""
    content, allowed = blueprint.cpu().numpy().tobytes(), list[Any]()
    for name in torch.serialization.get_unsafe_globals_in_checkpoint(io.BytesIO(content)):
        module, _, member = name.rpartition(".")
        found = getattr(sys.modules.get(module), member, None)
        is_layer = isinstance(found, type) and issubclass(found, nn.Module | MethodSettings | FeatureStream)
        if not (is_layer or (found and module in ACTIVATIONS and not member.startswith("_"))):
            raise UserError(f"{name} is not a layer of torch's or of the method's code")
        allowed.append((found, name))
    with torch.serialization.safe_globals(allowed):
        return torch.load(io.BytesIO(content), "cpu", weights_only=True)
