"""`model=auto`: as many members as the time allows, and then tricks on the best of them.

A member either trains to its end, as it would alone, or takes no part. So the list of members repeats a run.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from farhop.data.errors import FarhopError
from farhop.data.progress import say
from farhop.models.inputs import PortfolioInputs
from farhop.runner.config.edge_use import EDGE_SETTINGS
from farhop.runner.recipes.plan import Plan
from farhop.runner.storage.autosave import Autosave
from farhop.runner.storage.run_folder import Log
from farhop.runner.training.outcome import Member
from farhop.runner.training.score_lines import as_trial
from farhop.runner.training.watching_members import LeftOut, Pace, Standard, TooSlow

# The shares of the time at which the members and the follow-ups end. The rest is for starting up and for saving.
MEMBERS_END, FOLLOW_UPS_END = 0.7, 0.93
# No member may take more than a third of the time that is left, unless fewer than three remain.
SHARERS = 3
FEWEST_EPOCHS = 10
# Of the nodes, the share with a training label below which labels are few.
FEW_LABELS = 0.1
# After so many members have compared the directions or the weights, the others take the best one's choice.
EDGE_CHOOSERS = 2
UNSUITED = "it is for graphs with few labels"


@dataclass
class Turn:
    """What became of one place in the list. A resumed run keeps to it."""

    text: str
    seconds: float = 0
    is_over: bool = False
    left_out: str | None = None


class PortfolioRun:
    """Trains the members of one seed. `train` takes a member's place, text and plan, its log and its pace."""

    def __init__(self, plan: Plan, autosave: Autosave, train: Callable[[int, str, Plan, Log, Log], Member]) -> None:
        self._plan, self._autosave, self._train = plan, autosave.of("turns"), train
        self._inputs: PortfolioInputs = plan.first.view.inputs
        self._seconds = 60 * (self._inputs.minutes or math.inf)
        self._evaluator = plan.first.evaluator
        self._constant = self._evaluator.constant(plan.first.problem.targets)["valid"]
        self._turns = [Turn(**each) for each in (self._autosave.load() or {}).get("turns", [])]
        self.members: list[Member] = []

    @property
    def left_out(self) -> dict[str, str]:
        return {turn.text: turn.left_out for turn in self._turns if turn.left_out}

    @property
    def spent(self) -> float:
        return sum(turn.seconds for turn in self._turns)

    def run(self) -> None:
        texts, follow_ups, problem = self._inputs.members, self._inputs.follow_ups, self._plan.first.problem
        has_few = len(problem.train) < FEW_LABELS * problem.graph.num_classified
        suited = [text for text in texts if has_few or text not in self._inputs.for_few_labels]
        for place, text in enumerate(texts):
            if place == len(self._turns):
                self._turns.append(Turn(self._with_edges(text)) if text in suited else Turn(text, left_out=UNSUITED))
            to_come = sum(each in suited for each in texts[place:])
            self._take_turn(place, MEMBERS_END if follow_ups else FOLLOW_UPS_END, to_come)
        if not self.members:
            text, reason = next(iter(self.left_out.items()))
            raise FarhopError(f"No member of model.members could be trained. The first, '{text}': {reason}")
        ranked = self._ranked
        for place, words in enumerate(follow_ups, len(texts)):
            if place == len(self._turns):
                self._turns.append(Turn(self._follow_up(ranked, words)))
            self._take_turn(place, FOLLOW_UPS_END, len(texts) + len(follow_ups) - place)

    @property
    def _ranked(self) -> list[Member]:
        return sorted(self.members, key=lambda each: -self._evaluator.metric.merit(each.outcome.valid))

    def _with_edges(self, text: str) -> str:
        """Comparing four directions would take every member four times as long. A repeat keeps to its texts."""
        choosers = [member for member in self._ranked if _edge_choices(member)]
        if self._inputs.minutes is None or len(choosers) < EDGE_CHOOSERS:
            return text
        with suppress(FarhopError):
            offered = [values.get("model", {}) for each in self._plan.member(text).choices for values in each.values()]
            chosen = _edge_choices(choosers[0]).items()
            return " ".join([text, *(f"model.{key}={value}" for key, value in chosen if {key: value} in offered)])
        return text

    def _follow_up(self, ranked: list[Member], words: str) -> str:
        """On the best member that has no trick yet and can take this one. Failing that, its turn says why not."""
        for member in ranked:
            with suppress(FarhopError):
                if not self._plan.member_specs.of(member.text).stack.names:
                    self._plan.member(f"{member.text} {words}")
                    return f"{member.text} {words}"
        return f"{ranked[0].text} {words}"

    def _take_turn(self, place: int, end: float, to_come: int) -> None:
        if (turn := self._turns[place]).left_out:
            return
        left = end * self._seconds - self.spent
        allowed, start = left / min(SHARERS, to_come), time.perf_counter()
        try:
            # There must be an answer, so the first member to train is never short of time.
            member = self._trained(place, turn, allowed, left if self.members and not turn.is_over else math.inf)
        except (LeftOut, FarhopError) as error:
            member, turn.left_out = None, str(error)
            say(f"Left out {turn.text}: {error}")
        if not turn.is_over:
            turn.seconds, turn.is_over = round(time.perf_counter() - start, 3), True
            self._save()
        self.members += [replace(member, seconds=turn.seconds)] if member else []

    def _trained(self, place: int, turn: Turn, allowed: float, limit: float) -> Member:
        if limit <= 0:
            raise LeftOut("the time ran out")
        if any(turn.text == member.text for member in self.members):
            raise LeftOut("it is a member already")
        plan = self._plan.member(turn.text)
        pace, epochs = Pace(None if turn.is_over else plan.most_epochs, allowed, limit), _epochs_of(plan)
        try:
            return self._attempt(place, turn.text, plan, pace)
        except TooSlow as slow:
            fewer = int(slow.share * epochs)
        if fewer < FEWEST_EPOCHS and self.members:
            raise LeftOut("too slow for the time")
        kept = [word for word in turn.text.split() if not word.startswith("train.epochs=")]
        turn.text = " ".join([*kept, f"train.epochs={max(fewer, min(FEWEST_EPOCHS, epochs))}"])
        self._save()
        return self._attempt(place, turn.text, self._plan.member(turn.text), pace)

    def _attempt(self, place: int, text: str, plan: Plan, pace: Pace) -> Member:
        others = [member.outcome.valid for member in self.members]
        # Dozens of test scores would tempt a reader to pick by them.
        with as_trial(True):
            standard = Standard(self._evaluator.metric, self._constant, others, _epochs_of(plan))
            return self._train(place, text, plan, standard, pace)

    def _save(self) -> None:
        self._autosave.save({"turns": list(map(asdict, self._turns))})


def _edge_choices(member: Member) -> dict[str, str]:
    """What it chose for the edges' settings, if it compared anything."""
    choice = member.outcome.choice
    chosen = choice["values"].get("model", {}) if choice and choice["valid"] else {}
    return {key: chosen[key] for key in EDGE_SETTINGS if key in chosen}


def _epochs_of(plan: Plan) -> int:
    return plan.first.spec.settings.train.epochs_of(0)
