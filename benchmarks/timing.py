"""What the benchmarks share: alternating rounds, and peak memory."""

import resource
import statistics
import time


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def compare(title, baseline, ours, rounds=3, per=1):
    """Print both sides' median time for each of `per` items, and the ratio with its range."""
    times = [(seconds(baseline), seconds(ours)) for _ in range(rounds)]
    ratios = [theirs / own for theirs, own in times]
    theirs, own = (1000 * statistics.median(side) / per for side in zip(*times, strict=True))
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"{title}: {theirs:.4g} ms against {own:.4g} ms, {statistics.median(ratios):.2f}× ({spread})", flush=True)


def peak_gb(who=resource.RUSAGE_SELF):
    """Of this process, or with RUSAGE_CHILDREN of the largest that it has waited for."""
    return resource.getrusage(who).ru_maxrss / 1e6
