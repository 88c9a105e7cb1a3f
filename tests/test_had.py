"""HAD's terms against the paper's equations, written out with loops and plain numbers."""

import copy
import math

import pytest
import torch
from helpers import STREAMS, disturb, simulated_clips, teach, tiny_learner
from literal import ce, kl, mean, softmax
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from avlearn.methods import had
from avlearn.methods.registry import create_learner
from avlearn.models.dropout import QuickDropout
from avlearn.models.fusion import HybridAttention
from avlearn.teaching.migration import FORMAT_1_HAD

SWITCHES = {
    "low_level_augmentation": {"ham.low"},
    "high_level_augmentation": {"ham.high"},
    "video_logits": {"hld.video"},
    "distribution_logits": {"hld.distribution"},
    "video_correlation": {"hcd.video.sound", "hcd.video.picture"},
    "snippet_correlation": {"hcd.snippet.sound", "hcd.snippet.picture"},
}
NEW, EXEMPLARS = simulated_clips([4, 5, 4], seed=1), simulated_clips([0, 3, 5, 2], seed=2)


def trained(**settings):
    return teach(tiny_learner("had", **settings), phases=(4, 6))


@pytest.mark.parametrize(("head", "changes"), [("linear", {}), ("cosine", {}), ("cosine", FORMAT_1_HAD)])
def test_every_term_matches_its_equation(head, changes):
    learner = trained(head=head, noise=0.7, hull_samples=3, **changes)
    first_rival, videos, snippets = (4, 7, 10) if changes else (0, 1, 1)
    now, old = learner.model.requires_grad_(False), learner.old_model
    for model in (now, old):
        model.fusion.output_norm.weight *= 0.4  # so that the similarity softmaxes are not all one-hot
    torch.manual_seed(5)
    terms = learner.terms(NEW, EXEMPLARS)

    torch.manual_seed(5)  # the same draws, in the same order
    z = {stream.name: torch.randn(4, 10, stream.width) for stream in STREAMS}
    new_alphas, memory_alphas, z_video = torch.randn(3, 3), torch.randn(3, 4), torch.randn(4, 16)
    new, memory = ([now.inputs(clips[i : i + 1]) for i in range(len(clips))] for clips in (NEW, EXEMPLARS))
    noisy = [
        {s.name: f[s.name] + 0.7 * z[s.name][i] / math.sqrt(s.frames) for s in STREAMS} for i, f in enumerate(memory)
    ]

    def h(model, clip, modality):
        return list(model.fusion(clip)[0, model.fusion.modalities.index(modality)])

    def video(model, clip):  # Eq. 1
        return mean(h(model, clip, "sound")) + mean(h(model, clip, "picture"))

    def logits(model, feature):
        if head == "linear":
            return [float(w @ feature + b) for w, b in zip(model.head.weight, model.head.bias, strict=True)]
        return [float(model.head.scale * (w @ feature) / w.norm() / feature.norm()) for w in model.head.weight]

    def logit_kl(clip):
        return kl(*(softmax([x / 2 for x in logits(model, video(model, clip))[:4]]) for model in (old, now)))

    def hull(clips, draws):  # Eqs. 10 and 11
        return [
            {name: sum(a * clip[name] for a, clip in zip(softmax(row), clips, strict=True)) for name in z}
            for row in draws.tolist()
        ]

    def s(model, i, modality):  # Eq. 14
        own = mean(h(model, noisy[i], modality))
        return softmax([float(own @ mean(h(model, other, modality))) for other in memory + new])

    def q(model, clip, i, modality):  # Eq. 16
        own = h(model, noisy[clip], modality)[i]
        return softmax([float(own @ other) for other in h(model, memory[clip], modality)])

    labels = EXEMPLARS.labels.tolist()
    expected = {
        "cls": mean(ce(logits(now, video(now, new[i]))[first_rival:], NEW.labels[i] - first_rival) for i in range(3)),
        "ham.low": mean(ce(logits(now, video(now, noisy[i])), labels[i]) for i in range(4)),
        "ham.high": mean(ce(logits(now, video(now, memory[i]) + 0.7 * z_video[i]), labels[i]) for i in range(4)),
        "hld.video": mean(map(logit_kl, memory)) + mean(map(logit_kl, new)),
        "hld.distribution": mean(map(logit_kl, hull(memory, memory_alphas)))
        + mean(map(logit_kl, hull(new, new_alphas))),
    }
    for m in ("sound", "picture"):
        expected[f"hcd.video.{m}"] = sum(kl(s(old, i, m), s(now, i, m)) for i in range(4)) / (4 * videos)
        expected[f"hcd.snippet.{m}"] = mean(
            sum(kl(q(old, c, i, m), q(now, c, i, m)) for i in range(10)) / (10 * snippets) for c in range(4)
        )
    assert min(expected.values()) > 1e-5
    assert {name: term.item() for name, term in terms.items()} == pytest.approx(expected, rel=2e-3)

    learner.memory_batch = lambda: EXEMPLARS
    torch.manual_seed(5)
    ham, hld, hcd = (sum(v for k, v in expected.items() if k.startswith(module)) for module in ("ham", "hld", "hcd"))
    assert learner.loss(NEW).item() == pytest.approx(
        expected["cls"] + 5 * ham + 0.2 * hld + 25 * hcd, rel=1e-4
    )  # Eq. 19


@pytest.mark.parametrize("head", ["linear", "cosine"])
@pytest.mark.parametrize(
    ("term", "segmental", "moves"),
    [("ham.low", True, {"fusion"}), ("ham.high", True, {"head"}), ("ham.low", False, {"fusion", "head"})],
)
def test_each_augmentation_moves_only_its_own_module(head, term, segmental, moves):
    learner = trained(head=head, segmental=segmental)
    learner.terms(NEW, EXEMPLARS)[term].backward()
    moved = {name for name, p in learner.model.named_parameters() if p.grad is not None and p.grad.any()}
    assert moved == {name for name, _ in learner.model.named_parameters() if name.partition(".")[0] in moves}


@pytest.mark.parametrize("switch", SWITCHES)
def test_each_term_can_be_off_and_can_stand_alone(switch):
    others = set().union(*SWITCHES.values()) - SWITCHES[switch]
    assert set(trained(**{switch: False}).terms(NEW, EXEMPLARS)) == {"cls", *others}
    alone = trained(**{name: name == switch for name in SWITCHES})
    assert set(alone.terms(NEW, EXEMPLARS)) == {"cls", *SWITCHES[switch]}


@pytest.mark.parametrize("setting", ["correlation_of", "modality"])
def test_correlation_can_be_kept_to_one_modality(setting):
    learner = tiny_learner("had", **{setting: "sound"})
    if setting == "modality":
        learner.streams = STREAMS[:1]
    terms = teach(learner, phases=(4, 6)).terms(NEW, EXEMPLARS)
    assert {name for name in terms if name.startswith("hcd")} == {"hcd.video.sound", "hcd.snippet.sound"}


@pytest.mark.parametrize("copies", [2, 16])
def test_equation_15_has_the_same_weight_in_a_larger_batch(copies):
    features = torch.randn(4, 16, 8, generator=torch.Generator().manual_seed(0))
    small, large = (had.correlation_distillation(*each, "rows") for each in (features, features.repeat(1, copies, 1)))
    assert large.item() == pytest.approx(small.item(), rel=1e-4)


@pytest.fixture(scope="module")
def shipped():
    """HAD and fine-tuning after one increment, with every setting at its default: the width is 512."""
    learners = [create_learner(name, {}, STREAMS, 0, torch.device("cpu")) for name in ("had", "finetune")]
    base = teach(learners[1].untaught(), phases=(4,)).weights()
    for learner in learners:
        learner.learn(simulated_clips(list(range(4)) * 6, seed=4), 4, 12, base)
        learner.learn(simulated_clips([4, 5] * 4, spread=3), 6, 12)
    return learners


def test_had_beats_fine_tuning_at_the_shipped_settings(shipped):
    clips = simulated_clips(list(range(6)) * 20, seed=9, spread=3)
    with_had, plain = ((learner.scores(clips).argmax(1) == clips.labels).float().mean() for learner in shipped)
    assert with_had > plain + 0.05


def correlation(learner, clips, level):
    torch.manual_seed(0)
    terms = learner.terms(clips[:4], clips[4:])
    return sum(term for name, term in terms.items() if name.startswith(f"hcd.{level}"))


@pytest.mark.parametrize("level", ["video", "snippet"])
def test_at_width_512_the_gradient_of_hcd_undoes_a_drift_and_is_not_dropouts_noise(shipped, level):
    learner = copy.deepcopy(shipped[0])
    learner.model.fusion.load_state_dict(learner.old_model.fusion.state_dict())
    clips = simulated_clips([4, 5] * 2 + [0, 1] * 4, spread=0.1)  # alike, as a recording's clips and snippets are
    clips.has_sound[-1] = False  # its snippets tie, so dropout alone would decide which is nearest
    learner.model.train()
    assert abs(correlation(learner, clips, level)) < 1e-4

    weights = list(learner.model.fusion.parameters())
    drift = 2e-3 * torch.randn_like(old := parameters_to_vector(weights).detach())
    vector_to_parameters(old + drift, weights)
    loss = correlation(learner, clips, level)
    gradient = parameters_to_vector(torch.autograd.grad(loss, weights))
    assert loss > 1e-3
    assert gradient @ drift > 0  # so a step against it leads back towards the old model
    vector_to_parameters(old + drift - loss.detach() * gradient / gradient.square().sum(), weights)
    assert correlation(learner, clips, level) < 0.7 * loss


def test_noise_on_a_snippet_is_that_of_noise_on_each_frame():
    torch.manual_seed(0)
    noise = had.augment({"still": torch.zeros(2000, 10, 9)}, [STREAMS[1]], 0.05)["still"]
    assert noise.std().item() == pytest.approx((0.05 * torch.randn(100_000, 4)).mean(1).std().item(), rel=0.02)


@pytest.mark.parametrize("share", [0.1, 0.75])
def test_dropout_drops_its_share_independently_and_keeps_the_mean(share):
    torch.manual_seed(0)
    values = QuickDropout(share)(torch.ones(50_001, 4))
    assert values.unique().tolist() == pytest.approx([0, 1 / (1 - share)])
    assert (values == 0).double().mean(0).tolist() == pytest.approx([share] * 4, abs=0.008)
    torch.testing.assert_close(values.T.corrcoef(), torch.eye(4), atol=0.02, rtol=0)


@torch.no_grad()
def test_folded_projections_are_the_same_function():
    network, clips = HybridAttention(STREAMS, 16, dropout=0.1).eval(), simulated_clips([0, 1] * 150)
    inputs = {name: values.float() for name, values in clips.features.items()}
    torch.testing.assert_close(network(inputs)[:3], network({name: x[:3] for name, x in inputs.items()}))


@pytest.mark.parametrize("width", [16, 25])  # with fewer snippets than that, the weights are not folded
@torch.no_grad()
def test_hybrid_attention_matches_its_definition(width):
    network = HybridAttention(STREAMS, width, dropout=0.1).eval()
    disturb(network)  # biases start at zero
    inputs = {name: values.float() for name, values in NEW[:1].features.items()}
    picture, sound = (projection(inputs)[0] for projection in network.projections)

    def attend(layer, queries, keys):
        (wq, wk, wv), (bq, bk, bv) = layer.in_proj_weight.chunk(3), layer.in_proj_bias.chunk(3)
        weights = ((queries @ wq.T + bq) @ (keys @ wk.T + bk).T / width**0.5).softmax(1)
        return layer.out_proj(weights @ (keys @ wv.T + bv))

    for fused, own, other in zip(network(inputs)[0], (picture, sound), (sound, picture), strict=True):
        hidden = network.attention_norm(
            own + attend(network.self_attention, own, own) + attend(network.cross_attention, own, other)
        )
        torch.testing.assert_close(fused, network.output_norm(hidden + network.feed_forward(hidden)))
