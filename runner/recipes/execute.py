"""Training the candidate for `auto` settings that validates best."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from farhop.data.progress import say
from farhop.runner.config.candidates import candidates_of
from farhop.runner.storage.autosave import Progress
from farhop.runner.training.loop import Log, Outcome

if TYPE_CHECKING:
    from farhop.runner.recipes.recipe import Recipe


def train_best(recipe: "Recipe", seed: int, log: Log, title: str, progress: Progress, folder: Path | None) -> Outcome:
    """Leaves the clock at the seconds of all the training, with a reused trial counted once."""
    trials = {
        name: each.try_out(seed, f"{title}, trying {name}", progress.of(f"candidate{index}"), folder)
        for index, (name, each) in enumerate(recipe.candidates.items())
    }
    valid = {name: trial.valid for name, trial in trials.items()}
    best = max(valid, key=valid.__getitem__)
    say(f"{title}: chose {best} on validation ({', '.join(f'{name} {valid[name]:.2%}' for name in valid)})")
    winner, clock = recipe.candidates[best], progress.clock
    is_reused = winner.reuses_trial(seed, folder)
    clock.set(0)
    outcome = winner.train_as_set(seed, log, title, progress, folder, just_tried=is_reused)
    clock.set(clock.read() + sum(each.seconds for name, each in trials.items() if name != best or not is_reused))
    return replace(outcome, choice={"name": best, "values": candidates_of(recipe.config)[best], "valid": valid})
