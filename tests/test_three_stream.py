"""The three-stream switches, our own variants and the baselines, against definitions written out clip by clip."""

import math

import pytest
import torch
from helpers import STREAMS, disturb, simulated_clips, teach, tiny_learner
from literal import ce, cos, kl, mean, softmax

from avlearn.config.schema import Config
from avlearn.methods.raising import raise_new_classifiers
from avlearn.models.clips import FeatureStream
from avlearn.models.fusion import HybridAttention
from avlearn.models.heads import LinearHead
from avlearn.models.recurrent import ChunkLSTM, SegmentLSTM

OLD = 6


def outputs(learner, batch):
    """For each clip: the model's output, the old model's, and the label."""
    clips = [batch[i : i + 1] for i in range(len(batch))]
    return [(learner.model(clip), learner.old_model(clip), int(clip.labels)) for clip in clips]


def squared_error(a, b):
    return mean((x - y) ** 2 for x, y in zip(a.flatten().tolist(), b.flatten().tolist(), strict=True))


def classification(learner, logits, label):
    return ce(logits, label) if learner.memory else ce(logits[OLD:], label - OLD)


def sharing_loss(learner, batch):
    head, terms = learner.model.head, []
    for _, old, label in outputs(learner, batch):
        new = [(w @ old.video[0] + b).item() for w, b in zip(head.weight[OLD:], head.bias[OLD:], strict=True)]
        terms.append(classification(learner, old.logits[0].tolist() + new, label))
    return mean(terms)


def tempered(logits):
    """As the paper puts it: probabilities raised to 1/T."""
    roots = [p**0.5 for p in softmax(logits)]
    return [root / sum(roots) for root in roots]


def distillation_loss(learner, batch):
    settings, terms = learner.settings, []
    for i, (now, old, label) in enumerate(outputs(learner, batch)):
        spatial = 0
        if settings.needs_activations:
            hidden, tail = (
                batch.features["still_activations"][i : i + 1].float(),
                learner.model.tails["still_activations"],
            )
            for weight, bias in zip(tail.weights, tail.biases, strict=True):
                hidden = (hidden @ weight.T + bias).relu()
            before, scaler = learner.old_model.inputs(batch[i : i + 1]), learner.model.standardizers[1]
            inputs = before | {"still": (hidden - scaler.mean) / scaler.scale}
            now, spatial = learner.model(inputs), settings.beta * squared_error(inputs["still"], before["still"])
        logits = now.logits[0].tolist()
        soft = -sum(
            p * math.log(q) for p, q in zip(tempered(old.logits[0].tolist()), tempered(logits[:OLD]), strict=True)
        )
        features = squared_error(now.snippets, old.snippets) + spatial
        terms.append(
            classification(learner, logits, label) + settings.gamma * (soft + settings.alpha * features)
        )  # Eq. 7
    return mean(terms)


def nca(learner, output, label):
    scale, similarities = learner.model.head.scale.item(), []
    for proxies in learner.model.head.weight.tolist():
        each = [cos(output.video[0].tolist(), proxy) for proxy in proxies]
        similarities.append(sum(weight * c for weight, c in zip(softmax(each), each, strict=True)))
    others = sum(math.exp(scale * s) for c, s in enumerate(similarities) if c != label)
    return max(0, -math.log(math.exp(scale * (similarities[label] - 0.6)) / others))


def pod(old, new):
    def pooled(rows):
        sums = [sum(x * x for x in line) for line in [*zip(*rows, strict=True), *rows]]
        return [x / math.hypot(*sums) for x in sums]

    return mean(math.dist(pooled(a), pooled(b)) for a, b in zip(old[0].tolist(), new[0].tolist(), strict=True))


def podnet_loss(learner, batch, maps=pod):
    weight = math.sqrt(learner.model.head.classes / (learner.model.head.classes - OLD))
    return mean(
        nca(learner, now, label)
        + weight * (3 * maps(old.snippets, now.snippets) + 1 - cos(old.video[0].tolist(), now.video[0].tolist()))
        for now, old, label in outputs(learner, batch)
    )


def tcd_loss(learner, batch):
    root = learner.importance.sqrt()
    likeness = mean(
        (cos(a, b) - (s == t)) ** 2
        for now, _, _ in outputs(learner, batch)
        for steps in now.snippets[0].tolist()
        for s, a in enumerate(steps)
        for t, b in enumerate(steps)
    )
    return podnet_loss(learner, batch, lambda old, new: squared_error(root * old, root * new)) + 0.1 * likeness


DEFINITIONS = {
    **{"raised": sharing_loss, "podnet": podnet_loss, "tcd": tcd_loss},
    **dict.fromkeys(["raised_cd", "raised_cd_tfd", "raised_cd_tfd_sfd"], distillation_loss),
}


@pytest.mark.parametrize("method", DEFINITIONS)
@pytest.mark.parametrize("new", [1, 3])
@pytest.mark.parametrize("exemplars", [0, 2])
def test_the_loss_matches_its_definition(method, new, exemplars):
    learner = teach(tiny_learner(method, exemplars_per_class=exemplars), phases=(OLD, OLD + new))
    assert len(learner.memory) == exemplars * (OLD + new)
    disturb(learner.model)
    batch = simulated_clips([OLD, OLD + new - 1, *[0, 3][:exemplars]], seed=3, spread=3)
    loss = learner.loss(batch).item()
    assert (loss > 0.01) == ((method, new, exemplars) != ("raised", 1, 0))  # a lone class has no rivals yet
    assert loss == pytest.approx(DEFINITIONS[method](learner, batch), rel=1e-4)


@pytest.mark.parametrize("old_softmax", ["all_classes", "old_classes", "each_phase"])
def test_each_reading_of_equation_4_with_exemplars_and_after_a_restart(old_softmax):
    first = teach(tiny_learner("three_stream_cd", old_softmax=old_softmax, exemplars_per_class=1), phases=(4, OLD))
    learner = first.untaught()
    learner.phase, learner.after_phase = 2, lambda clips, capacity: None
    learner.restore(first.weights(), first.carried())
    learner.learn(simulated_clips([6, 7]), 8, 0)
    batch, terms = simulated_clips([6, 0, 7, 5], seed=3, spread=3), []
    parts = {"all_classes": [(0, 8)], "old_classes": [(0, OLD)], "each_phase": [(0, 4), (4, OLD)]}[old_softmax]
    for now, old, label in outputs(learner, batch):
        logits, taught = now.logits[0].tolist(), old.logits[0].tolist()
        pairs = [zip(tempered(taught[a:b]), tempered(logits[a:b]), strict=False) for a, b in parts]
        terms.append(ce(logits, label) - learner.settings.gamma * sum(p * math.log(q) for z in pairs for p, q in z))
    assert learner.loss(batch).item() == pytest.approx(mean(terms), rel=1e-4)


@pytest.mark.parametrize(("old", "new"), [(8, 1), (8, 3), (3, 2)])
def test_new_classifiers_start_as_the_mean_of_the_five_most_similar(old, new):
    learner = teach(tiny_learner("three_stream_cd", exemplars_per_class=1), phases=(old,))
    clips, learner._fit = simulated_clips(list(range(old, old + new)) * 4), lambda clips, end_phase: None
    learner.learn(clips, old + new, 0)
    for label in range(old, old + new):
        rows = [softmax(logits) for logits in learner.old_model(clips[clips.labels == label]).logits.tolist()]
        similar = sorted(range(old), key=lambda c: -mean(row[c] for row in rows))[:5]
        for name in ("weight", "bias"):
            expected = mean(getattr(learner.old_model.head, name)[c] for c in similar)
            torch.testing.assert_close(getattr(learner.model.head, name)[label], expected)


@pytest.mark.parametrize("method", ["mean_replay", *(name for name in DEFINITIONS if name.startswith("raised"))])
@pytest.mark.parametrize("new", [1, 2])
def test_without_exemplars_new_classes_are_learnt_and_old_ones_kept(method, new):
    learner = teach(tiny_learner(method, width=64, learning_rate=3e-3, min_steps=30), phases=(OLD, OLD + new))
    clips = simulated_clips(list(range(OLD + new)) * 30, seed=8)
    correct = (learner.scores(clips).argmax(1) == clips.labels).float()
    assert min(correct[clips.labels < OLD].mean(), correct[clips.labels >= OLD].mean()) > 0.8


def test_new_classifiers_are_raised_until_their_loss_is_the_old_ones():
    torch.manual_seed(0)
    head, means = LinearHead(40), 3 * torch.randn(5, 40)
    head.grow(5)
    head.weight.data = torch.diag(torch.tensor([3.0, 3, 3, -1, 0])) @ means.T.pinverse()
    raise_new_classifiers(head, means, 3)
    losses = list(map(ce, head(means).tolist(), range(5)))
    assert 0.9 * mean(losses[:3]) < mean(losses[3:]) <= mean(losses[:3])


def test_mean_replay_matches_its_definition_and_keeps_two_vectors_a_class():
    learner, batch = teach(tiny_learner("mean_replay"), phases=(OLD, 8)), simulated_clips([6, 7, 7], seed=3)
    disturb(learner.model)
    taught = simulated_clips(list(range(OLD)) * 6, seed=OLD) + simulated_clips([6, 7] * 6, seed=8)
    frames = {
        name: [x[taught.labels == c].flatten(0, 1) for c in range(8)]
        for name, x in learner.model.inputs(taught).items()
    }
    torch.manual_seed(0)
    loss = learner.loss(batch).item()
    torch.manual_seed(0)
    terms = []
    for (now, _, own), target, clip in zip(
        outputs(learner, batch), torch.randint(OLD, (3,)), batch.blocks(1), strict=True
    ):
        moved = {}
        for name, by_class in frames.items():
            variances = [x.var(0, correction=0) for x in by_class]
            spreads = [(variances[c] + 0.3 * mean(variances).mean()).sqrt() for c in (own, target)]
            standard = (learner.model.inputs(clip)[name] - by_class[own].mean(0)) / spreads[0]
            moved[name] = by_class[target].mean(0) + spreads[1] * standard
        logits, old = (model(moved).logits[0].tolist() for model in (learner.model, learner.old_model))
        drift = kl(softmax(old, 2), softmax(logits[:OLD], 2))
        terms.append(2 / 8 * ce(now.logits[0].tolist(), own) + 6 / 8 * ce(logits, target) + 0.5 * drift)
    assert loss == pytest.approx(mean(terms), rel=1e-3)
    assert [tuple(kept.shape) for kept in learner.carried().values()] == [(8, 2, stream.width) for stream in STREAMS]


def test_sharing_trains_only_the_new_classifiers():
    learner = teach(tiny_learner("raised", head_init="random"), phases=(OLD, 8))
    now = learner.model.state_dict()
    assert all(
        torch.equal(now[key][: len(value)] if value.ndim else now[key], value)
        for key, value in learner.old_model.state_dict().items()
    )
    new = simulated_clips([6, 7] * 20, seed=5)
    assert (learner.scores(new)[:, OLD:].argmax(1) + OLD == new.labels).float().mean() > 0.8


def test_tcds_importance_is_the_squared_gradient_through_time():
    learner, clips = tiny_learner("tcd", exemplars_per_class=0), simulated_clips([0, 1, 2] * 2, spread=9)
    learner._fit = lambda clips, end_phase: None
    learner.learn(clips, 3, 0)
    model, squares = learner.model.double(), torch.zeros(6, 16)

    def loss(clip, step, channel, nudge):
        steps = []
        for k, stream in enumerate(STREAMS):
            frames, state = model.inputs(clip)[stream.name], None
            for number, segment in enumerate(torch.nn.functional.adaptive_max_pool1d(frames.mT, 6).unbind(2)):
                hidden, memory = model.fusion.cells[k](segment, state)
                state = hidden + nudge * torch.eye(16)[channel] * ((k, number) == (1, step)), memory
                steps.append(state[0])
        return learner.classification(model.from_snippets(torch.stack(steps, 1).view(1, 3, 6, 16)), clip.labels).item()

    places = [(0, 3), (4, 9), (5, 1)]
    for step, channel in places:
        slopes = [
            (loss(clip, step, channel, 1e-4) - loss(clip, step, channel, -1e-4)) / 2e-4 for clip in clips.blocks(1)
        ]
        squares[step, channel] = sum(slope**2 for slope in slopes)
    ratios = [(learner.importance[1][place] / squares[place]).item() for place in places]
    assert ratios == pytest.approx([ratios[0]] * 3, rel=1e-3)
    torch.testing.assert_close(learner.importance.mean((1, 2)), torch.ones(3))


@pytest.mark.parametrize("network", [SegmentLSTM, ChunkLSTM])
@torch.no_grad()
def test_the_networks_match_torchs_lstm_stream_by_stream(network):
    fusion = network(STREAMS, 16, 0.1, 6).eval()
    inputs, expected = {stream.name: torch.randn(1, 24, stream.width) for stream in STREAMS}, []
    for stream, cell, dense in zip(STREAMS, fusion.cells, fusion.dense, strict=True):
        lstm, chunks = torch.nn.LSTM(stream.width, 16), inputs[stream.name][0].split(4)
        lstm.load_state_dict({f"{key}_l0": value for key, value in cell.state_dict().items()})
        sequences = chunks if network is ChunkLSTM else [torch.stack([chunk.amax(0) for chunk in chunks])]
        expected.append(mean(dense(lstm(sequence)[0][-1]) for sequence in sequences))
    torch.testing.assert_close(fusion.video(fusion(inputs))[0], torch.cat(expected))


def test_the_attention_network_takes_flow_beside_its_ten_snippets():
    fusion = HybridAttention([STREAMS[0], FeatureStream("flow", "picture", 3)], 8, 0).eval()
    sound, flow = torch.randn(2, 10, 6), torch.randn(2, 1, 3)
    torch.testing.assert_close(*(fusion({"heard": sound, "flow": flow.expand(-1, steps, -1)}) for steps in (24, 10)))


def test_the_builtin_protocols_are_the_papers():
    config = Config()
    for name, expected in {
        "ucf101": (51, [5, 10, 25], 5),
        "hmdb51": (26, [5, 25], 5),
        "kinetics400": (300, [5, 10, 20], 15),
    }.items():
        dataset = config.dataset(name)
        assert (dataset.base_classes, dataset.phases, config.method("tcd", dataset)[1].exemplars_per_class) == expected
        assert (len(dataset.seeds), dataset.class_order) == (3, "per_seed")
        assert config.method("three_stream_cd", dataset)[1].exemplars_per_class == 0
