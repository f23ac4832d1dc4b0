"""PH-GCN's global attention, forward and backward: the lattice against the chunked exact form.

One head with the model's defaults: 4 dimensions, 16 channels and the mixture of three lattices, which are built
anew in every pass. The positions are generated, normal with each of several spreads: the wider, the fewer points
share a vertex. Above 2,000 points the exact form is timed on a slice of 2,000 rows, and scaled to all of them.
`ratio` is the lowest at 100,000 points, and `growth` the highest from 10,000 to 100,000.
"""

from collections.abc import Callable
from functools import partial

import torch
from support.harness import interleave, report, require
from torch import Tensor

from farhop.models.ops.global_means import exact_means, lattice_means

DIMENSIONS, CHANNELS, EXACT_ROWS = 4, 16, 2000
SIZES, SPREADS = (100, 300, 1000, 3000, 10_000, 100_000), (1.0, 3.0, 10.0)


def smooth_signal(points: int, spread: float) -> tuple[Tensor, Tensor]:
    generator = torch.Generator().manual_seed(0)
    positions = torch.randn(1, points, DIMENSIONS, generator=generator)
    waves = torch.randn(DIMENSIONS, CHANNELS, generator=generator) / DIMENSIONS**0.5
    values = (positions @ waves).sin() + 0.3 * torch.randn(1, points, CHANNELS, generator=generator)
    return (spread * positions).requires_grad_(), values.requires_grad_()


def both_passes(means: Callable[[], Tensor], inputs: tuple[Tensor, Tensor]) -> None:
    torch.autograd.grad(means().square().sum(), inputs)


def measure(points: int, spread: float) -> dict[str, float]:
    inputs, rows = smooth_signal(points, spread), torch.arange(min(points, EXACT_ROWS))
    forms = {"lattice": partial(lattice_means, *inputs, "mixture"), "exact": partial(exact_means, *inputs, rows=rows)}
    with torch.no_grad():
        exact = forms["exact"]()
        error = float((forms["lattice"]()[:, rows] - exact).norm() / exact.norm())
    require(error < 0.3, f"the lattice's relative error is {error:.2f} for {points} points at spread {spread}")
    seconds = interleave({name: partial(both_passes, form, inputs) for name, form in forms.items()}, rounds=5)
    seconds["exact"] *= points / len(rows)
    figures = {**seconds, "ratio": seconds["exact"] / seconds["lattice"], "error": error}
    print(f"{points:>7,} points, spread {spread:>4}:", *(f"{name} {value:.4g}" for name, value in figures.items()))
    return figures


def growth(spread: float) -> float:
    """The two sizes take turns too, so that a slow minute does not pass for growth."""
    inputs = {size: smooth_signal(size, spread) for size in SIZES[-2:]}
    passes = {
        str(size): partial(both_passes, partial(lattice_means, *each, "mixture"), each) for size, each in inputs.items()
    }
    smaller, larger = interleave(passes, rounds=9).values()
    return larger / smaller


if __name__ == "__main__":
    measured = {spread: {points: measure(points, spread) for points in SIZES} for spread in SPREADS}
    growths = {spread: growth(spread) for spread in SPREADS}
    report(
        min(each[100_000]["ratio"] for each in measured.values()),
        growth=max(growths.values()),
        growth_by_spread=growths,
        faster_from=next(size for size in SIZES if all(each[size]["ratio"] > 1 for each in measured.values())),
    )
