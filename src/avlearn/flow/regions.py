"""Where the action is: the box that holds a frame's motion once the camera's is taken out."""

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

CELLS = 32
NOISE_PIXELS = 0.1  # flow below this is compression noise
MIN_SIDE, STILL_SIDE, MARGIN = 0.4, 0.7, 0.06
HELD_SHARE = 0.8  # of the motion, along each axis


def own_motion(flow: Tensor, side: int) -> Tensor:
    """[frames, side, side, 2]: what is left of flow [frames, 2, H, W] after the affine motion that fits most of it."""
    cells = adaptive_avg_pool2d(flow, side).flatten(2).mT
    axis = torch.linspace(-1, 1, side)
    basis = torch.cat([torch.cartesian_prod(axis, axis), torch.ones(side**2, 1)], dim=1)
    own = cells - cells.median(1, keepdim=True).values
    for _ in range(5):  # reweighted least squares, in which the actors are outliers
        weighted = (basis / (own.norm(dim=2, keepdim=True) + NOISE_PIXELS).square()).mT
        own = cells - basis @ torch.linalg.solve(weighted @ basis, weighted @ cells)
    return own.unflatten(1, (side, side))


def action_boxes(flow: Tensor) -> Tensor:
    """[frames, (top, left, bottom, right)] as shares of the frame; a centred box where nothing moves."""
    speed = own_motion(flow, CELLS).norm(dim=3)
    energy = (speed - NOISE_PIXELS - 2 * speed.flatten(1).median(1).values[:, None, None]).relu()
    # At the edge, flow is a guess about what enters the frame.
    energy = torch.nn.functional.pad(energy[:, 1:-1, 1:-1], (1, 1, 1, 1))
    # Neighbouring frames get a say, so that a pause or a repeated frame does not throw the box to the centre.
    energy = energy / (energy.sum((1, 2), keepdim=True) + 1)
    edged = torch.cat([energy[:1], energy, energy[-1:]])
    energy = energy + 0.3 * (edged[:-2] + edged[2:])

    totals = energy.sum((1, 2))[:, None]
    along = torch.stack([energy.sum(2), energy.sum(1)], dim=1).cumsum(2) / totals[:, :, None].clamp(min=1e-9)
    low, high = ((along < share).sum(2) / CELLS for share in ((1 - HELD_SHARE) / 2, (1 + HELD_SHARE) / 2))
    moves = totals > 0.1
    sides = torch.where(moves, (high - low + 1 / CELLS + 2 * MARGIN).clamp(MIN_SIDE, 1), STILL_SIDE)
    centres = torch.where(moves, (low + high + 1 / CELLS) / 2, 0.5).clamp(sides / 2, 1 - sides / 2)
    return torch.cat([centres - sides / 2, centres + sides / 2], dim=1)
