"""The three-stream methods and their baselines against their definitions, written out clip by clip."""

import math

import pytest
import torch
from helpers import STREAMS, disturb, simulated_clips, teach, tiny_learner
from literal import ce, cos, mean, softmax

from avlearn.config.schema import Config
from avlearn.methods.three_stream import raise_new_classifiers
from avlearn.models.clips import FeatureStream
from avlearn.models.fusion import HybridAttention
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
            hidden, tail = batch.features["still_activations"][i : i + 1].float(), learner.tails["still_activations"]
            for weight, bias in zip(tail.weights, tail.biases, strict=True):
                hidden = (hidden @ weight.T + bias).relu()
            before, scaler = learner.model.inputs(batch[i : i + 1]), learner.model.standardizers[1]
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
    **{"three_stream": sharing_loss, "podnet": podnet_loss, "tcd": tcd_loss},
    **dict.fromkeys(["three_stream_cd", "three_stream_cd_tfd", "three_stream_cd_tfd_sfd"], distillation_loss),
}


@pytest.mark.parametrize("method", DEFINITIONS)
@pytest.mark.parametrize("new", [1, 3])
@pytest.mark.parametrize("exemplars", [0, 2])
def test_the_loss_matches_its_definition(method, new, exemplars):
    learner = teach(tiny_learner(method, exemplars_per_class=exemplars), phases=(OLD, OLD + new))
    assert len(learner.memory) == exemplars * (OLD + new)
    disturb(learner.model, *getattr(learner, "tails", {}).values())
    batch = simulated_clips([OLD, OLD + new - 1, *[0, 3][:exemplars]], seed=3, spread=3)
    loss = learner.loss(batch).item()
    assert (loss > 0.01) == ((method, new, exemplars) != ("three_stream", 1, 0))  # a lone class has no rivals yet
    assert loss == pytest.approx(DEFINITIONS[method](learner, batch), rel=1e-4)


@pytest.mark.parametrize(("old", "new"), [(8, 1), (8, 3), (3, 2)])
def test_new_classifiers_start_as_the_mean_of_the_five_most_similar(old, new):
    learner = teach(tiny_learner("three_stream_cd", exemplars_per_class=1), phases=(old,))
    clips, learner._fit = simulated_clips(list(range(old, old + new)) * 4), lambda clips: None
    learner.learn(clips, old + new, 0)
    for label in range(old, old + new):
        rows = [softmax(logits) for logits in learner.old_model(clips[clips.labels == label]).logits.tolist()]
        similar = sorted(range(old), key=lambda c: -mean(row[c] for row in rows))[:5]
        for name in ("weight", "bias"):
            expected = mean(getattr(learner.old_model.head, name)[c] for c in similar)
            torch.testing.assert_close(getattr(learner.model.head, name)[label], expected)


@pytest.mark.parametrize("method", [name for name in DEFINITIONS if name.startswith("three_stream")])
@pytest.mark.parametrize("new", [1, 2])
def test_without_exemplars_new_classes_are_learnt_and_old_ones_kept(method, new):
    learner = teach(tiny_learner(method, width=64, learning_rate=3e-3, min_steps=30), phases=(OLD, OLD + new))
    clips = simulated_clips(list(range(OLD + new)) * 30, seed=8)
    correct = (learner.scores(clips).argmax(1) == clips.labels).float()
    assert min(correct[clips.labels < OLD].mean(), correct[clips.labels >= OLD].mean()) > 0.8


def test_new_classifiers_are_raised_until_their_loss_is_the_old_ones():
    torch.manual_seed(0)
    logits, centred = torch.diag(torch.tensor([3.0, 3, 3, -1, 0])), 3 * torch.randn(5, 40)
    logits[:, 3:] += centred @ raise_new_classifiers(logits, centred, 3).T
    losses = list(map(ce, logits.tolist(), range(5)))
    assert 0.9 * mean(losses[:3]) < mean(losses[3:]) <= mean(losses[:3])


def test_sharing_trains_only_the_new_classifiers():
    learner = teach(tiny_learner("three_stream", head_init="random"), phases=(OLD, 8))
    now = learner.model.state_dict()
    assert all(
        torch.equal(now[key][: len(value)] if value.ndim else now[key], value)
        for key, value in learner.old_model.state_dict().items()
    )
    new = simulated_clips([6, 7] * 20, seed=5)
    assert (learner.scores(new)[:, OLD:].argmax(1) + OLD == new.labels).float().mean() > 0.8


def test_spatial_distillation_trains_the_cnns_layers_and_predicts_through_them():
    learner = teach(tiny_learner("three_stream_cd_tfd_sfd", cnn_learning_rate=1e-3), phases=(OLD,))
    assert torch.equal(learner.tails["still_activations"].weights[0], torch.eye(9))
    learner.learn(simulated_clips([6, 7] * 6), 8, 0)
    assert all(not torch.equal(weight, torch.eye(9)) for weight in learner.tails["still_activations"].weights)
    clips = simulated_clips([1, 7])
    scores = learner.scores(clips)
    clips.features["still"].zero_()
    assert torch.equal(learner.scores(clips), scores)


def test_tcds_importance_is_the_squared_gradient_through_time():
    learner, clips = tiny_learner("tcd", exemplars_per_class=0), simulated_clips([0, 1, 2] * 2, spread=9)
    learner._fit = lambda clips: None
    learner.learn(clips, 3, 0)
    model, squares = learner.model.double(), torch.zeros(6, 16)

    def loss(clip, step, channel, nudge):
        calls = iter(range(6))
        offset = nudge * torch.eye(16)[channel]
        hook = model.fusion.cells[1].register_forward_hook(
            lambda _, __, s: (s[0] + offset * (next(calls) == step), s[1])
        )
        value = learner.classification(model(clip), clip.labels).item()
        hook.remove()
        return value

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
