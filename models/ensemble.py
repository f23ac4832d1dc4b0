"""An ensemble of other runs."""

from typing import Annotated, Literal

import torch
from annotated_types import Len
from pydantic import PositiveFloat
from torch import Tensor, nn

from farhop.models.inputs import Member, MemberInputs, PortfolioInputs
from farhop.models.settings import OneOrMore, TwoOrMore


class Ensemble(nn.Module):
    r"""A weighted mean of its members' probabilities, or of their numbers. The weights are from `"Ensemble Selection
    from Libraries of Models" <https://doi.org/10.1145/1015330.1015432>`_, on the validation nodes' Brier score.

    .. math::
        p_i = \sum_m w_m \, p_i^{(m)}, \qquad w_m \ge 0, \quad \sum_m w_m = 1

    The runner trains the members, and mixes their answers by the type of target.

    Args:
        members: Each is a model's or preset's name with any overrides, as in "gamlp trick=rlu", or a preset's mapping.
        picks: A selection adds this many members, one at a time and with repeats. A weight is a share of the picks.
        folds: Of the validation nodes. Each gets a selection from the other folds, and all other nodes get their mean.

    Shapes:
        weights (folds, M)
    """

    weights: Tensor

    def __init__(self, *, members: Annotated[list[Member], Len(1, 100)], picks: OneOrMore, folds: TwoOrMore) -> None:
        super().__init__()
        self.inputs, self.picks = MemberInputs(tuple(members)), picks
        self.register_buffer("weights", torch.zeros(folds, len(members)))

    @property
    def mean_weights(self) -> list[float]:
        return self.weights.mean(dim=0).tolist()

    def fit(self, products: Tensor, places: list[int] | slice = slice(None)) -> None:
        """`products` has shape (folds, M, M): on each fold, the dot products of the errors of those at `places`."""
        for fold, others in enumerate(products.sum(dim=0) - products):
            self.weights[fold, places] = greedy_weights(others, self.picks).float()


def greedy_weights(products: Tensor, picks: int) -> Tensor:
    """From the dot products of the members' errors, of shape (M, M)."""
    counts = torch.zeros(len(products), dtype=products.dtype)
    for _ in range(picks):
        # What each member would add to the squared norm of the picks' summed errors.
        counts[(2 * products @ counts + products.diagonal()).argmin()] += 1
    return counts / picks


class Portfolio(Ensemble):
    """An ensemble of as many members as the data, the memory and the time allow, as in `"TabRepo"
    <https://arxiv.org/abs/2311.02971>`_.

    Args:
        members: In the order in which they are trained, apart from those that wait for a scout.
        follow_ups: Each is settings, as in {trick: rlu}. The best member is trained again with them.
        minutes: For each seed, or None for no limit. `auto` is one, and more on a large graph.
        for_few_labels: Members that are trained only where few of the nodes have a training label.
        scouts: Quick members, each with slower ones of its kind. Those wait, and go by their scout's rank.

    Shapes:
        weights (folds, members + follow-ups)
    """

    def __init__(
        self,
        *,
        members: Annotated[list[Member], Len(1, 100)],
        follow_ups: Annotated[list[Member], Len(0, 100)],
        minutes: PositiveFloat | Literal["auto"] | None,
        picks: OneOrMore,
        folds: TwoOrMore,
        for_few_labels: list[str] | None = None,
        scouts: dict[str, list[str]] | None = None,
    ) -> None:
        super().__init__(members=[*members, *follow_ups], picks=picks, folds=folds)
        scouted = tuple((member, scout) for scout, kind in (scouts or {}).items() for member in kind)
        self.inputs = PortfolioInputs(tuple(members), tuple(follow_ups), minutes, tuple(for_few_labels or ()), scouted)
