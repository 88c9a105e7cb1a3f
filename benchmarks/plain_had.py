"""HAD as its equations read, on per-clip .npy files of 80 frames through a DataLoader. It shares no code with avlearn.

Each forward pass that several terms need is made once. Its attributes are named so that weights can be copied.
"""

import copy

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, kl_div, linear
from torch.utils.data import DataLoader, Dataset

SHAPES = {"vggish": (10, 128), "resnet152": (80, 2048), "r2plus1d_18": (10, 512)}


class Files(Dataset):
    def __init__(self, folder, numbers, labels):
        self.folder, self.numbers, self.labels = folder, numbers, labels

    def __len__(self):
        return len(self.numbers)

    def __getitem__(self, item):
        number = self.numbers[item]
        return [np.load(self.folder / name / f"{number}.npy") for name in SHAPES], self.labels[number]


class Network(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.sound, self.frames, self.stacks = (nn.Linear(width, 512) for _, width in SHAPES.values())
        self.join, self.head = nn.Linear(1024, 512), nn.Linear(512, classes)
        self.self_attention, self.cross_attention = (nn.MultiheadAttention(512, 1, 0.1, batch_first=True) for _ in "sc")
        self.feed_forward = nn.Sequential(nn.Linear(512, 512), nn.ReLU(), nn.Dropout(0.1), nn.Linear(512, 512))
        self.attention_norm, self.output_norm, self.dropout = nn.LayerNorm(512), nn.LayerNorm(512), nn.Dropout(0.1)

    def layer(self, own, other):
        alone = self.self_attention(own, own, own, need_weights=False)[0]
        across = self.cross_attention(own, other, other, need_weights=False)[0]
        hidden = self.attention_norm(own + self.dropout(alone) + self.dropout(across))
        return self.output_norm(hidden + self.dropout(self.feed_forward(hidden)))

    def forward(self, clips):
        """Each modality's snippets, the video feature, and the logits."""
        sound, frames = self.sound(clips[0]), self.frames(clips[1]).unflatten(1, (10, 8)).mean(2)
        picture = self.join(torch.cat([frames, self.stacks(clips[2])], 2))
        snippets = [self.layer(sound, picture), self.layer(picture, sound)]
        video = snippets[0].mean(1) + snippets[1].mean(1)
        return snippets, video, self.head(video)


def divergence(old, new, reduction):
    return kl_div(new.log_softmax(-1), old.log_softmax(-1), log_target=True, reduction="none").sum() / reduction


def hull(clips):
    weights = torch.randn(4, len(clips[0]), device=clips[0].device).softmax(1)
    return [torch.tensordot(weights, values, 1) for values in clips]


def loss(now, old, new, new_labels, memory, memory_labels, noise=0.05, hulls=True):
    known = old.head.out_features
    batches = [new, memory, [values + noise * torch.randn_like(values) for values in memory]]
    batches += [hull(new), hull(memory)] * hulls
    ours = [now(batch) for batch in batches]
    with torch.no_grad():
        theirs = [old(batch) for batch in batches]
    low = cross_entropy(linear(ours[2][1], now.head.weight.detach(), now.head.bias.detach()), memory_labels)
    high = cross_entropy(now.head(ours[1][1].detach() + noise * torch.randn_like(ours[1][1])), memory_labels)
    clean = [k for k in range(len(batches)) if k != 2]
    logits = sum(divergence(theirs[k][2] / 2, ours[k][2][:, :known] / 2, len(ours[k][2])) for k in clean)
    correlation = 0
    for m in range(2):
        videos = [o[2][0][m].mean(1) @ torch.cat([o[1][0][m], o[0][0][m]]).mean(1).T for o in (theirs, ours)]
        snippets = [o[2][0][m] @ o[1][0][m].mT for o in (theirs, ours)]
        correlation += divergence(*videos, len(videos[0])) + divergence(*snippets, snippets[0].shape[:2].numel())
    return cross_entropy(ours[0][2], new_labels) + 5 * (low + high) + 0.2 * logits + 25 * correlation


def train_phase(now, old, new, memory, batch_size, epochs, workers):
    device, now = now.head.weight.device, copy.deepcopy(now).train()
    optimizer = torch.optim.Adam(now.parameters(), 3e-5)
    options = {"batch_size": batch_size, "num_workers": workers, "pin_memory": device.type == "cuda"}
    steps = epochs * -(-len(new) // batch_size)
    draws = [row for _ in range(steps) for row in torch.randperm(len(memory))[:batch_size].tolist()]
    exemplars = iter(DataLoader(memory, sampler=draws, **options))
    loader = DataLoader(new, shuffle=True, persistent_workers=workers > 0, **options)
    for _ in range(epochs):
        for batch in loader:
            parts = [
                part
                for clips, labels in (batch, next(exemplars))
                for part in ([x.to(device) for x in clips], labels.to(device))
            ]
            optimizer.zero_grad()
            loss(now, old, *parts).backward()
            optimizer.step()
    return now.head.weight.sum().item()  # waits for a GPU
