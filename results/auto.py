"""Scores `model=auto` on a task, with the members that are chosen without its graph, and adds a row to auto.csv.

python results/auto.py outputs cora 5                    # five seeds
python results/auto.py outputs tolokers 5 model.minutes=3 threads=1
"""

import json
import subprocess
import sys
import tempfile
from operator import itemgetter
from pathlib import Path
from statistics import median

from collect import replace_rows, row_of
from portfolio import choose, graph_of, overrides, tasks
from validating import words_of

from farhop.runner.sweep.jobs import read_jobs

SCORES = Path(__file__).with_name("auto.csv")


def main(output: Path, task: str, seeds: int, settings: list[str]) -> None:
    members, for_few_labels = choose(tasks(), without=graph_of(task))
    words = [*words_of(task), "model=auto", *overrides(members, for_few_labels), *settings, f"runs={seeds}"]
    with tempfile.TemporaryDirectory() as sweep:
        placed = ["wandb.mode=disabled", f"output={json.dumps(str(output))}", f"hydra.sweep.dir={sweep}"]
        subprocess.run([sys.executable, "-m", "farhop.runner", "-m", *words, *placed], check=True)
        (job,) = read_jobs(Path(sweep))
    scores = {key: text for key, text in row_of(job["results"]).items() if key not in ("command", "model", "trick")}
    seconds = median(result["seconds"] for result in job["results"])
    row = {"task": task, "settings": " ".join(settings), **scores}
    row |= {"seconds": f"{seconds:.0f}", "members": " ".join(members)}
    replace_rows(SCORES, [row], itemgetter("task"))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2], int(sys.argv[3]), sys.argv[4:])
