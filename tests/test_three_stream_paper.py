"""Whole increments of the three-stream paper's methods, against section 3 written out with torch's own layers.

A phase is one batch here, so the order of its clips does not matter.
"""

import copy

import pytest
import torch
from helpers import STREAMS, simulated_clips, teach, tiny_learner
from torch import nn

from avlearn.config.methods.registry import METHODS
from avlearn.errors import UserError

OLD, WIDTH, STEPS, RATE, CNN_RATE, T = 6, 16, 5, 0.01, 0.003, 2
SHIPPED = ["three_stream", "three_stream_cd", "three_stream_cd_tfd", "three_stream_cd_tfd_sfd"]


class Network(nn.Module):
    """Figure 1 for each stream. Of the CNNs, only the last two layers of one are here."""

    def __init__(self, saved):
        super().__init__()
        self.lstms = nn.ModuleList(nn.LSTM(stream.width, WIDTH) for stream in STREAMS)
        self.dense = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in STREAMS)
        for k, (lstm, dense) in enumerate(zip(self.lstms, self.dense, strict=True)):
            lstm.load_state_dict({key: saved[f"network.fusion.cells.{k}.{key[:-3]}"] for key in lstm.state_dict()})
            dense.load_state_dict({key: saved[f"network.fusion.dense.{k}.0.{key}"] for key in dense.state_dict()})
        rows = torch.cat([saved["network.head.weight"], saved["network.head.bias"][:, None]], 1)
        self.classifiers = nn.ParameterList(row.clone() for row in rows)
        self.cnn = nn.Sequential(nn.Linear(9, 9), nn.ReLU(), nn.Linear(9, 9), nn.ReLU())
        for layer in self.cnn[::2]:
            nn.init.eye_(layer.weight), nn.init.zeros_(layer.bias)

    def forward(self, clip):
        """One clip's logits, its temporal features and its spatial features."""
        spatial = self.cnn(clip["still_activations"])
        logits, temporal = torch.stack([row[-1] for row in self.classifiers]), []
        for k, stream in enumerate(STREAMS):
            frames = spatial if stream.name == "still" else clip[stream.name]
            outputs = self.lstms[k](torch.stack([segment.amax(0) for segment in frames.chunk(6)]))[0]
            hidden = self.dense[k](outputs[-1]).relu()
            logits = logits + torch.stack([row[k * WIDTH : (k + 1) * WIDTH] @ hidden for row in self.classifiers])
            temporal += list(outputs)
        return logits, temporal, list(spatial)


def tempered(probabilities):
    return probabilities ** (1 / T) / (probabilities ** (1 / T)).sum()


def squared_distance(old, new):  # Eq. 6
    return sum(torch.dist(a, b) ** 2 for a, b in zip(old, new, strict=True))


def increment(method, teacher, clips, labels, gamma, alpha, beta):
    student, known = copy.deepcopy(teacher), len(teacher.classifiers)
    with torch.no_grad():
        taught = [teacher(clip) for clip in clips]
        for label in sorted(set(labels)):  # Eq. 8
            votes = sum(logits.softmax(0) for (logits, _, _), y in zip(taught, labels, strict=True) if y == label)
            student.classifiers.append(sum(teacher.classifiers[c] for c in votes.argsort()[-5:].tolist()) / 5)
    trained = [*student.lstms.parameters(), *student.dense.parameters(), *student.classifiers]  # Table 1
    groups = [{"params": list(student.classifiers)[known:] if method == "three_stream" else trained}]
    groups += [{"params": student.cnn.parameters(), "lr": CNN_RATE}] * method.endswith("sfd")
    optimizer = torch.optim.Adam(groups, RATE)
    for _ in range(STEPS):
        optimizer.zero_grad()
        for clip, y, (old_logits, old_temporal, old_spatial) in zip(clips, labels, taught, strict=True):
            logits, temporal, spatial = student(clip)
            if method == "three_stream":  # "the classifiers corresponding to primary classes are discarded"
                loss = -logits[known:].softmax(0)[y - known].log()
            else:
                q = logits.softmax(0)
                cd = -(tempered(old_logits.softmax(0)) * tempered(q)[:known].log()).sum()  # Eq. 4
                tfd, sfd = squared_distance(old_temporal, temporal), squared_distance(old_spatial, spatial)
                loss = -q[y].log() + gamma * (cd + alpha * (tfd + beta * sfd))  # Eqs. 2 and 7
            (loss / len(clips)).backward()
        optimizer.step()
    return student


def of_twelve_frames(clips):
    """The clips with two frames for each segment, and the same as a list of plain tensors."""
    clips.features.update({name: torch.cat([x, x[:, :2]], 1) for name, x in clips.features.items()})
    return clips, [{name: x[k].float() for name, x in clips.features.items()} for k in range(len(clips))]


@pytest.mark.parametrize("method", SHIPPED)
def test_two_increments_end_where_the_papers_algorithm_does_and_keep_nothing_else(method):
    weights = dict([("gamma", 2.0), ("alpha", 0.3), ("beta", 0.5)][: SHIPPED.index(method)])
    schedule = {"increment_epochs": STEPS, "min_steps": 0, "learning_rate": RATE, "cnn_learning_rate": CNN_RATE}
    learner = teach(tiny_learner(method, **schedule, **weights), phases=(OLD,))
    network = Network(learner.weights())
    for labels in ([6, 7, 6, 7], [8, 9, 9]):
        clips, plain = of_twelve_frames(simulated_clips(labels))
        learner.learn(clips, max(labels) + 1, 0)
        network = increment(method, network, plain, labels, **dict.fromkeys(["gamma", "alpha", "beta"], 0) | weights)
    clips, plain = of_twelve_frames(simulated_clips([0, 7, 9], seed=4))
    torch.testing.assert_close(learner.scores(clips), torch.stack([network(c)[0] for c in plain]), atol=3e-3, rtol=0)
    assert not any(tensor.numel() for tensor in learner.carried().values())


@pytest.mark.parametrize("method", [*SHIPPED, "three_stream_finetune", "three_stream_static"])
def test_the_defaults_are_those_of_section_4_2(method):
    settings = METHODS[method][1]()
    assert (settings.width, settings.segments, settings.batch_size, settings.learning_rate) == (256, 6, 8, 5e-5)
    assert (settings.standardize, settings.dropout, getattr(settings, "temperature", T)) == (False, 0, T)


def test_gamma_is_lower_with_exemplars_unless_it_is_given():
    parse = METHODS["three_stream_cd"][1].parse
    assert parse({"exemplars_per_class": 5}).gamma < parse({}).gamma
    assert parse({"exemplars_per_class": 5, "gamma": 7}).gamma == 7
    with pytest.raises(UserError, match=r"^exemplars_per_class: [^\n]*$"):
        parse({"exemplars_per_class": "few"})
