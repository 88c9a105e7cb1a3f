"""Comparing TV-L1's kernels for a GPU with those for a CPU, which are tested against OpenCV."""

from unittest.mock import patch

import torch

from avlearn.flow import kernels_numba


def assert_agree(device, shapes, block=None):
    """`block` shrinks the kernels' blocks, so that small frames cross their borders."""
    from avlearn.flow import kernels_triton

    random = torch.Generator().manual_seed(0)
    for height, width in shapes:
        source, target, flow, dual = (torch.randn(3, n, height, width, generator=random) for n in (1, 3, 2, 4))
        target[1, 1:], flow[1] = 0, 0.01 * flow[1]  # this pair settles early
        results = []
        for kernels, place in [(kernels_numba, "cpu"), (kernels_triton, device)]:
            own = [x.to(place, copy=True) for x in (source[:, 0].contiguous(), target, flow, torch.empty_like(target))]
            moved, data = own[2:]
            duals, active = torch.zeros_like(dual, device=place), torch.tensor([True, True, False], device=place)
            kernels.linearize(*own)
            kernels.median(moved, active)
            filtered = moved.clone()
            with patch.object(kernels_triton, "STEP_PIXELS", block or kernels_triton.STEP_PIXELS):
                kernels.iterate(data, moved, duals, active, 1e-5 * height * width)
            results.append([x.cpu() for x in (data, filtered, moved, duals, active)])
        torch.testing.assert_close(*results, atol=2e-3, rtol=1e-3)
