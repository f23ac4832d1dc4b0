"""What checking the cache for damage costs a short job: GAMLP for 3 epochs on a generated graph of 300,000 nodes.

The entries are hashed only after they were copied or touched, so both cases are timed. `ratio` is the time of the job
without its checks over the time with them, after a copy.
"""

import os
import shutil
from unittest import mock

from support.harness import cold_cache, compose, configured, report, require, timed, trainer_of

from farhop.data.cache import Cache

JOB = "dataset=synthetic", "dataset.nodes=300000", "dataset.features=100", "model=gamlp", "auto.tries=1"


def measure() -> dict[str, float]:
    checks, has, answers, scores = [], Cache.has, [], []

    def timed_has(cache: Cache, name: str) -> bool:
        checks.append(timed(lambda: answers.append(has(cache, name))))
        return answers[-1]

    config = compose(*JOB, "train.epochs=3", "device=cpu")
    with mock.patch.object(Cache, "has", timed_has):
        seconds = timed(lambda: scores.append(trainer_of(configured(config)).train().test))
    return {"seconds": seconds, "share": sum(checks) / seconds, "test": scores[0]}


if __name__ == "__main__":
    with cold_cache() as first, cold_cache() as second:
        os.environ["FARHOP_CACHE"] = str(first)
        built, warm = measure(), measure()
        os.environ["FARHOP_CACHE"] = str(shutil.copytree(first, second / "copy"))
        copied, size = measure(), sum(path.stat().st_size for path in first.rglob("*.npy"))
    require(built["test"] == warm["test"] == copied["test"], "the scores differ")
    report(1 - copied["share"], cache_gib=size / 2**30, warm=warm, copied=copied)
