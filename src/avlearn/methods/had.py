"""Hierarchical Augmentation and Distillation (Zuo et al.). Equation numbers are the paper's."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn.functional import cross_entropy

from avlearn.config.methods.had import HADSettings
from avlearn.methods.losses import kl_terms, logit_distillation, new_class_cross_entropy
from avlearn.methods.rehearsal import BalancedRehearsal
from avlearn.models.classifier import Classifier, Output
from avlearn.models.clips import Clips, FeatureStream
from avlearn.models.dropout import shared_dropout
from avlearn.models.fusion import HybridAttention, Inputs
from avlearn.models.heads import Head

Outputs = dict[str, Output]  # by the name of a batch


def augment(inputs: Inputs, streams: list[FeatureStream], noise: float) -> Inputs:
    """Eq. 3. Noise λ on each of a snippet's n frames is noise λ/√n on their stored mean."""
    return {s.name: inputs[s.name].add(torch.randn_like(inputs[s.name]), alpha=noise / s.frames**0.5) for s in streams}


def low_level_loss(head: Head, noisy_video: Tensor, labels: Tensor) -> Tensor:
    """Eq. 4, with the classifier held fixed. noisy_video [clips, width] is fused from Eq. 3's features."""
    fixed = {name: parameter.detach() for name, parameter in head.named_parameters()}
    return cross_entropy(functional_call(head, fixed, noisy_video), labels)


def high_level_loss(head: Head, video: Tensor, labels: Tensor, noise: float) -> Tensor:
    """Eqs. 5 and 6, with the fusion module held fixed. video [clips, width]."""
    return cross_entropy(head(video.detach() + noise * torch.randn_like(video)), labels)


def convex_hull(inputs: Inputs, samples: int) -> Inputs:
    """Eqs. 10 and 11: convex combinations of a batch, the same for every stream."""
    first = next(iter(inputs.values()))
    weights = torch.randn(samples, len(first), device=first.device).softmax(1)
    return {name: torch.tensordot(weights, clips, dims=1) for name, clips in inputs.items()}


def correlation_distillation(old_noisy: Tensor, old_clean: Tensor, noisy: Tensor, clean: Tensor, mean: str) -> Tensor:
    """Eqs. 14 to 17: the mean of the rows' KL divergences, or with `entries` that of their terms.

    Noisy features [..., rows, width] against clean ones [..., columns, width]: videos, or a video's snippets.
    """
    terms = kl_terms(old_noisy @ old_clean.mT, noisy @ clean.mT)
    return terms.mean() if mean == "entries" else terms.sum(-1).mean()


def forward_together(model: Classifier, batches: dict[str, Inputs]) -> Outputs:
    """Several batches in one pass."""
    names = [stream.name for stream in model.streams]
    output = model({name: torch.cat([batch[name] for batch in batches.values()]) for name in names})
    sizes = [len(batch[names[0]]) for batch in batches.values()]
    return dict(zip(batches, map(Output, *(part.split(sizes) for part in output)), strict=True))


class HAD(BalancedRehearsal[HADSettings]):
    def before_phase(self, clips: Clips, capacity: int) -> Clips:
        clips = super().before_phase(clips, capacity)
        if not (self.phase and self.memory):
            return clips
        self._exemplars = self.memory if self._shares_dropout else self.with_old_outputs(self.memory)
        return clips if self._shares_dropout else self.with_old_outputs(clips)

    def memory_batch(self) -> Clips:
        return self._exemplars[self.memory_rows()]

    def loss(self, batch: Clips) -> Tensor:
        """Eq. 19."""
        settings = self.settings
        weights = {"cls": 1.0, "ham": settings.beta, "hld": settings.gamma, "hcd": settings.eta}
        modules: dict[str, Tensor] = {}
        for name, term in self.terms(batch, self.memory_batch()).items():
            module = name.partition(".")[0]
            modules[module] = modules.get(module, 0) + weights[module] * term
        return self.summed(modules)

    def _outputs(self, batches: dict[str, Inputs], clean: dict[str, Clips]) -> tuple[Outputs, Outputs]:
        """The model's, and the old model's."""
        if self._shares_dropout:
            with shared_dropout(self.model, self.old_model):
                return forward_together(self.model, batches), forward_together(self.old_model, batches)
        drawn = {name: inputs for name, inputs in batches.items() if name not in clean}
        old = forward_together(self.old_model, drawn) if drawn else {}
        old |= {name: self.old_output(clips) for name, clips in clean.items()}
        return forward_together(self.model, batches), old

    @property
    def _shares_dropout(self) -> bool:
        return self.settings.old_dropout == "same" and self.settings.dropout > 0

    def terms(self, batch: Clips, exemplars: Clips) -> dict[str, Tensor]:
        """Each unweighted term that is switched on, named by its module."""
        settings, head = self.settings, self.model.head
        correlates = settings.video_correlation or settings.snippet_correlation
        batches = {"new": self.model.inputs(batch), "memory": self.model.inputs(exemplars)}
        if settings.low_level_augmentation or correlates:
            batches["noisy"] = augment(batches["memory"], self.model.streams, settings.noise)
        if settings.distribution_logits:
            batches |= {f"{name} hull": convex_hull(batches[name], settings.hull_samples) for name in ("new", "memory")}
        if settings.video_logits or settings.distribution_logits or correlates:
            now, old = self._outputs(batches, {"new": batch, "memory": exemplars})
        else:
            now, old = forward_together(self.model, batches), {}

        def distil_logits(*names: str) -> Tensor:
            losses = [logit_distillation(old[name].logits, now[name].logits, settings.temperature) for name in names]
            return torch.stack(losses).sum()

        def snippets(outputs: Outputs, modality: int) -> tuple[Tensor, Tensor]:
            return outputs["noisy"].snippets[:, modality], outputs["memory"].snippets[:, modality]

        def videos(outputs: Outputs, modality: int) -> tuple[Tensor, Tensor]:
            noisy, memory = snippets(outputs, modality)
            return noisy.mean(1), torch.cat([memory, outputs["new"].snippets[:, modality]]).mean(1)

        def distil_correlation(features: Callable[[Outputs, int], tuple[Tensor, Tensor]], k: int) -> Tensor:
            return correlation_distillation(*features(old, k), *features(now, k), settings.correlation_mean)

        left_out = self.old_classes if settings.classification == "new_classes" else 0
        terms = {"cls": new_class_cross_entropy(now["new"].logits, batch.labels, left_out)}
        if settings.low_level_augmentation and settings.segmental:
            terms["ham.low"] = low_level_loss(head, now["noisy"].video, exemplars.labels)
        elif settings.low_level_augmentation:
            terms["ham.low"] = cross_entropy(now["noisy"].logits, exemplars.labels)
        if settings.high_level_augmentation:
            terms["ham.high"] = high_level_loss(head, now["memory"].video, exemplars.labels, settings.noise)
        if settings.video_logits:
            terms["hld.video"] = distil_logits("memory", "new")
        if settings.distribution_logits:
            terms["hld.distribution"] = distil_logits("memory hull", "new hull")
        assert isinstance(self.model.fusion, HybridAttention)
        for number, modality in enumerate(self.model.fusion.modalities):
            if settings.correlation_of not in ("both", modality):
                continue
            if settings.video_correlation:
                terms[f"hcd.video.{modality}"] = distil_correlation(videos, number)
            if settings.snippet_correlation:
                terms[f"hcd.snippet.{modality}"] = distil_correlation(snippets, number)
        return terms
