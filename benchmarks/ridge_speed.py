"""Time `ridge` beside HAD on simulated features of AVK-100's size, with its 5 increments."""

import argparse
import time

import torch

from avlearn.config.builtin import HAD_TRAINING
from avlearn.devices import choose_devices, describe
from avlearn.methods.registry import create_learner
from avlearn.models.clips import Clips, FeatureStream

STREAMS = [FeatureStream("a", "sound", 128), FeatureStream("i", "picture", 2048, 8), FeatureStream("v", "picture", 512)]
PHASES = [50, 60, 70, 80, 90, 100]


def simulate(first: int, stop: int, clips_a_class: int, centres: dict[str, torch.Tensor]) -> Clips:
    labels = torch.arange(first, stop).repeat_interleave(clips_a_class)
    features = {}
    for name, centre in centres.items():
        clips = 0.15 * centre[labels] + torch.randn(len(labels), 1, centre.shape[2])
        features[name] = torch.randn(len(labels), 10, centre.shape[2], dtype=torch.float16).add_(clips).relu_()
    return Clips(features, torch.ones(len(labels), dtype=torch.bool), labels, torch.arange(len(labels)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=358, help="training clips a class")
    parser.add_argument("--had-epochs", type=int, default=10, help="the paper's are 10; 0 leaves HAD out")
    parser.add_argument("--random-features", type=int, help="ridge's; by default it chooses")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(0)
    device = choose_devices()[0]
    centres = {stream.name: torch.randn(100, 1, stream.width) for stream in STREAMS}
    phases = [
        simulate(first, stop, arguments.clips, centres) for first, stop in zip([0, *PHASES], PHASES, strict=False)
    ]
    print(f"{100 * arguments.clips} simulated clips on {describe([device])}, {arguments.threads} threads")

    had = {"had": HAD_TRAINING | {"epochs": arguments.had_epochs}} if arguments.had_epochs else {}
    seconds = {}
    for method, settings in {"ridge": {"random_features": arguments.random_features}, **had}.items():
        learner, started = create_learner(method, settings, STREAMS, 0, device), time.perf_counter()
        for clips, classes in zip(phases, PHASES, strict=True):
            learner.learn(clips, classes, 1000)
        state = sum(tensor.cpu().nbytes for tensor in (learner.weights() | learner.carried()).values())
        seconds[method] = time.perf_counter() - started
        print(
            f"{method:6} {seconds[method]:8.1f} s, keeps {state / 1e6:.1f} MB; {learner.settings.model_dump()}",
            flush=True,
        )
    if had:
        print(f"HAD with {arguments.had_epochs} epochs takes {seconds['had'] / seconds['ridge']:.1f}× ridge's time")


if __name__ == "__main__":
    main()
