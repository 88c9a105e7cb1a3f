"""On a GPU the built-in methods' steps are recorded and replayed. What that asks of them is checked here on a CPU."""

from collections import defaultdict

import pytest
import torch
from helpers import teach, tiny_learner
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from avlearn.config.methods import Training
from avlearn.config.methods.registry import METHODS

aten = torch.ops.aten
READING = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class Trace(TorchDispatchMode):
    """Each operation with its arguments, in which a tensor stands as its shape."""

    def __init__(self):
        super().__init__()
        self.calls, self.waits = [], []

    def __torch_dispatch__(self, operation, types, arguments=(), named=None):
        self.calls.append((operation, tree_map_only(torch.Tensor, lambda x: x.shape, (arguments, named))))
        if operation is aten.index.Tensor:  # only a mask makes its shape depend on values
            waits = any(index is not None and index.dtype == torch.bool for index in arguments[1])
        else:
            waits = operation is aten.lift_fresh.default or not READING.isdisjoint(operation.tags)
        self.waits += [operation] * waits
        return operation(*arguments, **named or {})


def traces_of(learner):
    """By phase, batch size and loss."""
    traces = defaultdict(list)

    def traced(loss_of):
        def loss(batch):
            with Trace() as trace:
                value = loss_of(batch)
            traces[learner.phase, len(batch), loss_of].append(trace)
            return value

        return loss

    learner.loss, learner.base_loss = traced(learner.loss), traced(learner.base_loss)
    teach(learner)
    return traces


@pytest.mark.parametrize("method", [name for name, (_, schema) in METHODS.items() if issubclass(schema, Training)])
def test_a_step_reads_no_value_and_is_the_same_for_every_batch(method):
    traces = traces_of(tiny_learner(method, epochs=2, min_steps=0))
    assert {phase for phase, *_ in traces} == {0, 1, 2}
    for first, *others in traces.values():
        assert first.waits == []
        assert all(other.calls == first.calls for other in others)


@pytest.mark.parametrize(
    "extra",
    [lambda x: x.sum().item(), lambda x: x[x > 0].sum(), lambda x: x.unique().sum(), lambda x: torch.tensor([1]).sum()],
)
def test_a_step_that_cannot_be_replayed_is_noticed(extra):
    learner = tiny_learner("finetune", epochs=1, min_steps=0)
    learner.loss = lambda batch: learner.base_loss(batch) + extra(batch.labels)
    assert any(trace.waits for traces in traces_of(learner).values() for trace in traces)
