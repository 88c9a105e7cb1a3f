"""A user's method may add modules wherever it likes. They are trained, moved, saved and restored."""

import copy

import pytest
import torch
from helpers import STREAMS, TINY, simulated_clips, teach
from safetensors.torch import load_file
from test_methods import ORDER, PHASES, WatchedView, equal
from torch import nn
from torch.nn.functional import cross_entropy

from avlearn.config.methods import ReplaySettings
from avlearn.errors import UserError
from avlearn.methods.phases import LabelledView, load_phase, run_phases
from avlearn.methods.rehearsal import MixedRehearsal

WIDTH, CPU = TINY["width"], torch.device("cpu")


class Gate(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.BatchNorm1d(WIDTH), nn.Dropout(0.2))
        self.mixer = nn.TransformerEncoderLayer(WIDTH, 2, 8)

    def forward(self, video):
        return video * self.mixer(self.layers(video)[None])[0].sigmoid()


class Gated(MixedRehearsal[ReplaySettings]):
    """Its scores go through `gated`, so a module that is lost changes them."""

    def gated(self, video):
        return self.gate(video)

    def logits(self, clips):
        video = self.model(clips).video
        return self.model.head(self.gated(video) if self.model.head.classes > 4 else video)

    def loss(self, batch):
        return cross_entropy(self.logits(batch), batch.labels)

    def scores(self, clips):
        return self.logits(clips)


class InInit(Gated):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.gate = Gate()
        self.gate.unsaveable = lambda x: x


class InTheFirstPhase(Gated):
    def before_phase(self, clips, capacity):
        if not self.phase:
            self.gate = Gate()
        return super().before_phase(clips, capacity)


class AnewInEachPhase(Gated):
    def before_phase(self, clips, capacity):
        self.gate = Gate()
        return super().before_phase(clips, capacity)


class InTheLoss(Gated):
    gate = None

    def gated(self, video):
        self.gate = self.gate or Gate()
        return self.gate(video)


class Lazy(Gated):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.gate = nn.LazyLinear(WIDTH)


class OneForEachPhase(Gated):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.gates = []

    def before_phase(self, clips, capacity):
        self.gates.append(nn.Linear(WIDTH, WIDTH))
        return super().before_phase(clips, capacity)

    def gated(self, video):
        return video + sum(gate(video) for gate in self.gates)


class BareParameters(Gated):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.terms = {"scale": nn.Parameter(torch.ones(WIDTH)), "shift": torch.zeros(WIDTH, requires_grad=True)}

    def gated(self, video):
        return video * self.terms["scale"] + self.terms["shift"]


class OnTheNetwork(Gated):
    def before_phase(self, clips, capacity):
        if not hasattr(self.model, "gate"):
            self.model.gate, self.model.fusion.shift = Gate(), nn.Parameter(torch.zeros(WIDTH))
        return super().before_phase(clips, capacity)

    def gated(self, video):
        return self.model.gate(video) + self.model.fusion.shift


class AroundSomeOfTheNetwork(Gated):
    def before_phase(self, clips, capacity):
        if not self.phase:
            self.gate = nn.Sequential(nn.Linear(WIDTH, WIDTH), self.model.fusion.output_norm)
        return super().before_phase(clips, capacity)


class WithATeacher(InTheFirstPhase):
    def after_phase(self, clips, capacity):
        self.teacher = copy.deepcopy(self.gate).requires_grad_(False)
        super().after_phase(clips, capacity)

    def loss(self, batch):
        assert self.gate.training
        assert not self.teacher.training
        video = self.model(batch).video
        return {"classes": super().loss(batch), "drift": (self.gate(video) - self.teacher(video)).square().mean()}


class WithItsOwnGroup(InInit):
    def parameter_groups(self):
        return [*super().parameter_groups(), {"params": list(self.gate.parameters()), "lr": 0.01}]


KINDS = [InInit, InTheFirstPhase, AnewInEachPhase, InTheLoss, Lazy, OneForEachPhase, BareParameters, OnTheNetwork]
every_kind = pytest.mark.parametrize("kind", [*KINDS, AroundSomeOfTheNetwork, WithATeacher, WithItsOwnGroup])


def created(kind, seed=0, device=CPU, **settings):
    return kind.create(ReplaySettings(**TINY | settings), STREAMS, seed, device)


@every_kind
def test_they_are_trained(kind):
    learner, first = teach(created(kind), phases=(4,)), {}
    plain = created(MixedRehearsal)
    learner.after_step = lambda: first or first.update(copy.deepcopy(learner.weights()))
    learner.untaught = lambda: created(kind)
    learner.learn(simulated_clips([4, 5] * 8), 6, 16)
    added = learner.weights().keys() - teach(plain).weights().keys()
    added = [name for name in added if name != "blueprint" and "teacher" not in name]
    assert added
    assert [name for name in added if torch.equal(first[name], learner.weights()[name])] == []


@every_kind
@pytest.mark.parametrize("keep_epoch", ["last", "best"])
def test_a_run_that_stops_after_each_phase_ends_the_same_and_so_does_its_model(kind, keep_epoch, tmp_path):
    data, whole = LabelledView(WatchedView(), STREAMS, ORDER), created(kind, keep_epoch=keep_epoch)
    run_phases(whole, data, PHASES, 16, tmp_path / "whole")
    for count in (1, 2, 3):
        torch.manual_seed(count)
        run_phases(created(kind, keep_epoch=keep_epoch), data, PHASES[:count], 16, tmp_path / "resumed")
    saved = [
        load_file(tmp_path / name / "phase2/model.safetensors") | {"blueprint": torch.ones(1)}
        for name in ("whole", "resumed")
    ]
    assert equal(*saved)
    load_phase(loaded := created(kind, seed=5), tmp_path / "resumed/phase2")
    clips = simulated_clips(list(range(8)))
    assert torch.equal(loaded.scores(clips), whole.scores(clips))


@pytest.mark.parametrize("kind", [InInit, Lazy])
def test_they_move_to_the_device_as_they_are_assigned(kind):
    assert {each.device.type for each in created(kind, device=torch.device("meta")).gate.parameters()} == {"meta"}


def test_their_first_weights_follow_the_seed():
    first, same, other = (created(InInit, seed).gate.state_dict() for seed in (0, 0, 1))
    assert equal(first, same)
    assert not equal(first, other)


def test_one_that_cannot_be_rebuilt_is_refused_with_the_cure():
    class Local(nn.Linear):
        pass

    learner = teach(created(InTheFirstPhase), phases=(4,))
    learner.gate = Local(2, 2)
    with pytest.raises(UserError, match=r"gate cannot be saved.*Make it in `__init__`"):
        learner.weights()


def test_a_blueprint_may_name_only_layers():
    learner = teach(created(InTheFirstPhase), phases=(4,))
    learner.gate.helper = print
    with pytest.raises(UserError, match="print is not a layer"):
        learner.weights()
