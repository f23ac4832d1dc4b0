"""One display for a whole multirun. Its jobs send it their messages and results, from any process or machine."""

import json
import re
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from farhop.data.progress import SECONDS_BETWEEN_LINES, SECONDS_BETWEEN_REWRITES, console
from farhop.data.summary import marked
from farhop.runner.config.arguments import key_of_override
from farhop.runner.process.files import locked
from farhop.runner.report.results import Run

EVENTS_FILE = "events.jsonl"
# What every run says, and a bar's share. It passes by on a terminal, and only its job's log keeps it.
PASSING = re.compile(
    r"(?!.*: (going on|left out) )[^:]*(, seed \d+|: \d+%|: already finished)|Results are in |Paused after "
)
MOST_LOG_LINES = 10

# By the sweep's folder. A job finds one here if it runs in the launching process.
_shown: dict[Path, "SweepProgress"] = {}


def send(sweep: Path, **event: Any) -> None:
    if progress := _shown.get(sweep):
        return progress.take(**event)
    # A full disk is the run's to report.
    with suppress(OSError), locked(sweep), (sweep / EVENTS_FILE).open("a", encoding="utf-8") as file:
        print(json.dumps(event), file=file)


class SweepProgress:
    """Counts runs, and keeps the best on validation among those with one dataset, split, metric and set of seeds.

    Args:
        swept: The keys whose values tell its jobs apart.

    Attributes:
        of_winners: The jobs are a benchmark's last, whose cells may have other settings for each seed.
    """

    def __init__(self, sweep: Path, swept: Sequence[str]) -> None:
        self._sweep, self._swept, self._started = sweep, swept, time.monotonic()
        self._total = self._done = self._trained = self._logged = self._read = 0
        self._last_line, self._said, self._best_text, self._passing = self._started, set[str](), "", ""
        self._of_job: dict[int, int] = defaultdict(int)
        self._scores: dict[str, dict[int, float]] = defaultdict(dict)
        self._most_seeds: dict[tuple[str, int], frozenset[int]] = defaultdict(frozenset)
        self._best: dict[tuple[str, frozenset[int]], tuple[float, str]] = {}
        self._lock, self.of_winners = threading.Lock(), False

    @contextmanager
    def shown(self) -> Iterator[None]:
        def follow() -> None:
            while not over.wait(SECONDS_BETWEEN_REWRITES):
                self._catch_up()

        (self._sweep / EVENTS_FILE).unlink(missing_ok=True)
        _shown[self._sweep], over = self, threading.Event()
        threading.Thread(target=follow, daemon=True).start()
        with Live(console=console, get_renderable=self._display, transient=True, redirect_stdout=sys.stdout.isatty()):
            try:
                yield
            finally:
                over.set()
                self._catch_up()
                del _shown[self._sweep]
        if self._scores:
            console.print(f"{self.line} The jobs' logs are in {self._sweep}")

    def expect(self, runs: int) -> None:
        """So many are still to come. Call it while no job runs."""
        self._catch_up()
        self._total = self._done + runs

    def take(self, job: int, message: str = "", result: Any = None, words: Sequence[str] = (), ended: int = 0) -> None:
        """A job's message, or a run's result with the job's words, or the number of runs that an ended job had."""
        if PASSING.match(message):
            self._passing = message.partition("\n")[0]
        # A count of nodes may differ with each seed's noise or split.
        elif message and (first_line := message.partition("\n")[0].lstrip("0123456789,")) not in self._said:
            self._said.add(first_line)
            console.print(message)
        if result and result["task"] == "train":
            self._compare(Run.of(result, Path()), words)
        runs = 1 if result else max(ended - self._of_job[job], 0)
        self._of_job[job] += runs
        self._done += runs
        self._trained += runs * (not (result and result.get("skipped")))
        step = MOST_LOG_LINES * self._done // max(self._total, 1)
        is_due = self._logged < step < MOST_LOG_LINES and time.monotonic() - self._last_line >= SECONDS_BETWEEN_LINES
        if is_due and not console.is_terminal:
            self._logged, self._last_line = step, time.monotonic()
            console.print(self.line)

    def runs_left(self) -> int:
        return self._total - self._done

    @property
    def line(self) -> str:
        left = ""
        if self._trained and self._done < self._total:
            seconds = (time.monotonic() - self._started) * (self._total - self._done) / self._trained
            left = f", about {timedelta(seconds=round(seconds))} left"
        return f"{self._done:,} of {max(self._total, self._done):,} runs{left}.{self._best_text}"

    def _compare(self, run: Run, words: Sequence[str]) -> None:
        own = " ".join(word for word in words if key_of_override(word) in self._swept)
        method = [own, run.setup] if self.of_winners else [word for word in words if key_of_override(word) != "seed"]
        scores = self._scores[str(method)]
        scores[run.seed] = run.valid
        seeds, mean, about = frozenset(scores), sum(scores.values()) / len(scores), run.setup + run.metric.name
        text = (
            f" Best on {marked(run.dataset, run.generated)} so far: "
            f"{own or '+'.join([run.model, *run.tricks])}, "
            f"with {run.metric.text(mean)} on validation over {len(seeds)} seed{'s' * (len(seeds) > 1)}."
        )
        entry = run.metric.merit(mean), text
        self._best[about, seeds] = max(self._best.get((about, seeds), entry), entry, key=lambda each: each[0])
        for seed in seeds:
            self._most_seeds[about, seed] = max(seeds, self._most_seeds[about, seed], key=len)
        _, self._best_text = self._best[about, self._most_seeds[about, run.seed]]

    def _catch_up(self) -> None:
        with self._lock, suppress(FileNotFoundError), (self._sweep / EVENTS_FILE).open("rb") as file:
            file.seek(self._read)
            while (line := file.readline()).endswith(b"\n"):
                self._read += len(line)
                with suppress(json.JSONDecodeError):  # Of a job that was killed as it wrote.
                    self.take(**json.loads(line))

    def _display(self) -> Group:
        now = Text(self._passing, "dim", no_wrap=True, overflow="ellipsis")
        return Group(now, Text(self.line), ProgressBar(self._total, self._done)) if self._total else Group()
