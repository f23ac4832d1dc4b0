"""What `fit` returns: finished runs that stay loaded, with their graph."""

import html
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure

from farhop.data.errors import FarhopError
from farhop.data.eviction import leaving_no_entries
from farhop.data.formats.frames import is_frame
from farhop.data.formats.objects import as_array
from farhop.data.held import HELD
from farhop.data.progress import relayed
from farhop.runner.api.given import Given
from farhop.runner.api.given_model import Model, overrides_for
from farhop.runner.api.job import Folder, apart, job
from farhop.runner.api.predictions import Naming
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.settings import Settings
from farhop.runner.core.problem import Scores
from farhop.runner.explain import reasons
from farhop.runner.explain.picture import STYLE
from farhop.runner.inference import conformal, saved_predictor
from farhop.runner.inference.served_run import ServedRun, added_to, grown, serve
from farhop.runner.inference.trained_run import TrainedRun
from farhop.runner.process.devices import threaded
from farhop.runner.report.analysis import analyse
from farhop.runner.report.doubted_labels import COLUMNS, doubted_labels
from farhop.runner.report.publish import write_files
from farhop.runner.report.results import Run
from farhop.runner.report.rows import rows_of


@dataclass(frozen=True)
class Explanation:
    """`frame` has the `kind` and `name` of each reason, its `effect`, and the answer's value `without` it."""

    frame: pd.DataFrame
    figure: Figure

    def __repr__(self) -> str:
        return f"{self.figure.get_suptitle()}\n{self.frame.head(reasons.MOST_DRAWN)}"

    def _repr_png_(self) -> bytes:
        self.figure.savefig(picture := BytesIO(), format="png", dpi=110)
        return picture.getvalue()


@dataclass(repr=False, eq=False)
class Predictor:
    """A fitted model and its graph. `fit` and `Predictor.load` make one.

    Without arguments, `predict`, `predict_proba` and `predict_sets` answer for the whole graph. With further `edges`,
    `nodes` or `features`, in the forms that `fit` took, they answer for the rows given, or else for the edges' ends.
    The graph stays as it was, unless `keep` is true.
    """

    _served: list[ServedRun]
    _naming: Naming
    _surprises: torch.Tensor
    _model: Model
    _config_dir: Folder

    @staticmethod
    def of(folders: list[Path], config: dict[str, Any], objects: dict[str, Any], config_dir: Folder) -> "Predictor":
        """Within the job that trained these runs."""
        runs = [TrainedRun(folder.absolute(), config, Invocation.current()) for folder in folders]
        with leaving_no_entries(), relayed(lambda _: None):  # Training has said it all.
            served = list(serve(runs, [config["dataset"]] * len(runs), copies=True))
            surprises = served[0].test_surprises()
        naming = Naming.of(served[0].graph.dataset, objects)
        return Predictor(served, naming, surprises, objects.get("model"), config_dir and Path(config_dir).absolute())

    @staticmethod
    def load(
        folder: str | os.PathLike[str], *overrides: str, model: Model = None, config_dir: Folder = None
    ) -> "Predictor":
        """A model of your own needs its `model` or `config_dir` again."""
        with job([*overrides_for(model, overrides)], config_dir, {"model": model}) as config, leaving_no_entries():
            served, about = saved_predictor.load(Path(folder).expanduser(), config)
        naming, surprises = Naming(**about["naming"]), torch.tensor(about["surprises"], dtype=torch.float64)
        return Predictor(served, naming, surprises, model, config_dir and Path(config_dir).absolute())

    def save(self, folder: str | os.PathLike[str]) -> None:
        """The folder has all that it needs, your graph included, and can be moved."""
        naming = json.loads(json.dumps(vars(self._naming), default=_plain))
        about = {"naming": naming, "surprises": self._surprises.nan_to_num().tolist()}
        with self._working():
            saved_predictor.save(Path(folder).expanduser(), self._served, about)

    @property
    def classes(self) -> list[Any]:
        return [] if self._served[0].run.targets.is_number else list(self._naming.classes)

    @property
    def scores(self) -> pd.DataFrame:
        """Each seed's, of the model that never saw the test labels."""
        results = [each.run.result for each in self._served]
        return pd.DataFrame(results, columns=["seed", "metric", "valid", "test"]).set_index("seed")

    def predict(
        self, edges: Any = None, *, nodes: Any = None, features: Any = None, keep: bool = False
    ) -> pd.DataFrame:
        """Each node's `prediction` and `confidence`."""
        return self._naming.predictions(*self._answers(edges, nodes, features, keep))

    def predict_proba(
        self, edges: Any = None, *, nodes: Any = None, features: Any = None, keep: bool = False
    ) -> pd.DataFrame:
        """A column for each class."""
        if not self.classes:
            raise FarhopError("The target is a number, which has no probabilities. Call predict or predict_sets.")
        return self._naming.probabilities(*self._answers(edges, nodes, features, keep))

    def predict_sets(
        self, edges: Any = None, *, nodes: Any = None, features: Any = None, keep: bool = False, coverage: float = 0.9
    ) -> pd.DataFrame:
        """Each node's list of `classes`, or a number's `low` and `high`. They hold the truth at this share of nodes."""
        bound = conformal.bound_for(coverage, self._surprises)
        scores, index = self._answers(edges, nodes, features, keep, is_final=False)
        found = conformal.sets_within(bound, scores)
        if scores.targets.is_number:
            return pd.DataFrame(found.numpy(), index, ["low", "high"])
        return pd.Series(self._naming.lists(found), index, object, "classes").to_frame()

    def explain(self, node: Any) -> Explanation:
        """The columns and the neighbours that move this node's answer, in the first seed's model."""
        with self._working(), matplotlib.rc_context(STYLE):
            table = reasons.reasons(self._served[0], self._served[0].graph.number_of(node))
            figure = reasons.draw(table, node, self._naming.classes).figure
        rows = zip(table["kind"], table["name"], strict=True)
        names = [self._naming.id_of(name) if kind == reasons.NEIGHBOUR else name for kind, name in rows]
        return Explanation(table.assign(name=pd.Series(names, dtype=object)), figure)

    def doubted_labels(self, most: int = 20) -> pd.DataFrame:
        """The given labels that held-out predictions contradict most confidently."""
        table = pd.DataFrame(doubted_labels((each.run.folder.path for each in self._served), most), columns=COLUMNS)
        own = {str(each).lower() if isinstance(each, bool) else str(each): each for each in self.classes}
        table[COLUMNS[1:3]] = table[COLUMNS[1:3]].map(lambda text: own.get(text, text) if own else float(text))
        return table.set_index(self._naming.index(table.pop("node_id").tolist()))

    def report(self, folder: str | os.PathLike[str] = "report") -> Path:
        """Writes the report on its runs, and returns the page."""
        runs = [Run.of(run.result, run.folder.path.parent) for run in self._runs]
        write_files(analyse(rows_of(runs), [], None, []), place := Path(folder).expanduser())
        return place / "report.html"

    def on(self, graph: Any, *overrides: str, **data: Any) -> "Predictor":
        """The same model with another whole graph, which is passed as to `fit`."""
        given = Given.of(graph, overrides, self._model, **data)
        with job([*overrides_for(self._model, overrides), *given.overrides], self._config_dir, given.objects) as config:
            runs = [TrainedRun(run.folder.path, config, Invocation.current()) for run in self._runs]
            sections = [run.dataset_section(config["dataset"]) for run in runs]
            with leaving_no_entries():
                served = list(serve(runs, sections, copies=True))
        naming = replace(Naming.of(served[0].graph.dataset, given.objects), classes=self._naming.classes)
        return replace(self, _served=served, _naming=naming)

    def __repr__(self) -> str:
        return "\n".join(["Predictor", *(f"  {name}: {text}" for name, text in self._facts().items())])

    def _repr_html_(self) -> str:
        rows = (f"<tr><th>{html.escape(k)}</th><td>{html.escape(v)}</td></tr>" for k, v in self._facts().items())
        return f"<table><caption>Predictor</caption>{''.join(rows)}</table>"

    @property
    def _runs(self) -> list[TrainedRun]:
        return [each.run for each in self._served]

    def _facts(self) -> dict[str, str]:
        result, graph, scores = self._runs[0].result, self._served[0].graph.dataset.graph, self.scores
        members = [each["member"] for each in result.get("members") or () if each["weight"]]
        facts = {
            "model": "+".join([result["model"], *result["tricks"]]) + f" ({', '.join(members)})" * bool(members),
            "graph": f"{graph.num_nodes:,} nodes and {graph.num_edges:,} edges" + ", generated" * result["generated"],
            "predicts": ", ".join(map(str, self.classes[:8])) + ", …" * (len(self.classes) > 8) or "a number",
        }
        for part in ("valid", "test"):
            spread = f" ± {scores[part].std():.4f} over {len(scores)} seeds" * (len(scores) > 1)
            facts[f"{part} {result['metric']}"] = (
                f"{scores[part].mean():.4f}{spread} on {result['split'][part]:,} nodes"
            )
        return facts

    @contextmanager
    def _working(self, objects: dict[str, Any] | None = None) -> Iterator[None]:
        objects = {"model": self._model, **(objects or {})}
        with apart(self._config_dir, objects), threaded(self._threads), leaving_no_entries():
            yield

    @cached_property
    def _threads(self) -> Any:
        return Settings.parse(self._runs[0].config).threads

    def _answers(
        self, edges: Any, nodes: Any, features: Any, keep: bool, is_final: bool = True
    ) -> tuple[Scores, pd.Index]:
        """In the order of the given rows. Sets are the first seed's, since each seed has its own test nodes."""
        objects: dict[str, Any] = {}
        has_tables = self._served[0].graph.reads_tables
        given = {"nodes": nodes, "edges": edges, "features": features}
        sources = [_source(name, value, objects, has_tables) for name, value in given.items()]
        with self._working(objects):
            if not any(sources):
                found = [each.answers for each in self._served] if is_final else [self._served[0].scored]
                scores, dataset = Scores.mean_of(found), self._served[0].graph.dataset
                if any(each is not None for each in given.values()):  # An empty batch.
                    scores = scores.only(scores.nodes[:0])
                return scores, self._naming.index([dataset.id_of(node) for node in scores.nodes.tolist()])
            scores, ids, growths = added_to(self._served, sources, is_final)
            if keep:
                graphs = grown(growths)
                self._served = [each.on(graphs) for each in self._served]
        return scores, self._naming.index(ids)


def _source(name: str, value: Any, objects: dict[str, Any], has_tables: bool) -> Any:
    """A path, or `HELD` for what goes into `objects`. An empty table is none."""
    if value is None or isinstance(value, str | os.PathLike):
        return value and os.fspath(value)
    if isinstance(value, Mapping):
        named = {"_".join(key) if isinstance(key, tuple) else key: each for key, each in value.items()}
        found = {key: _source(f"{name}.{key}", each, objects, has_tables) for key, each in named.items()}
        return {key: each for key, each in found.items() if each}
    if has_tables and name.startswith("edges") and not is_frame(value):
        if (pairs := as_array(value)).ndim != 2 and pairs.size:
            raise FarhopError("Further edges are a frame, a file or pairs of ids. A whole graph goes to `on`.")
        value = pd.DataFrame(pairs.T if pairs.size and pairs.shape[1] != 2 else pairs)
    objects[name] = value
    return HELD if np.prod(getattr(value, "shape", None) or len(value)) else None


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else str(value)
