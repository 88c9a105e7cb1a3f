"""Holding out training clips, for choices that must not see the test clips."""

import torch
from torch import Tensor

from avlearn.models.clips import Clips


def held_out_folds(clips: Clips, folds: int, seed: int = 0) -> list[Tensor]:
    """Disjoint masks, stratified by class, that keep each group whole and leave every class some clips."""
    labels, groups = clips.labels.cpu(), clips.groups.cpu().unique(return_inverse=True)[1]
    # Groups go by the place of their first clip, so their numbering does not matter.
    first = torch.full((int(groups.max()) + 1,), len(groups)).scatter_reduce(
        0, groups, torch.arange(len(groups)), "amin"
    )
    first = first.sort().values[torch.randperm(len(first), generator=torch.Generator().manual_seed(seed))]
    dealt = groups[first[labels[first].argsort(stable=True)]]
    fold_of_group = torch.empty_like(dealt).scatter(0, dealt, torch.arange(len(dealt)) % folds)

    masks = []
    for fold in range(folds):
        held = fold_of_group[groups] == fold
        emptied = ~torch.isin(labels, labels[~held])
        masks.append((held & ~torch.isin(groups, groups[emptied])).to(clips.labels.device))
    return masks
