"""A finished run, opened again."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, get_args

from torch import nn

from farhop.data import Dataset, FarhopError
from farhop.data.features.structural import STRUCTURAL
from farhop.data.targets import MetricName
from farhop.runner.config.candidates import with_first_candidate, with_values
from farhop.runner.config.components import Component
from farhop.runner.config.deciding import chosen_tricks
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.settings import Settings
from farhop.runner.core.problem import Scores
from farhop.runner.core.targets import Targets, targets_for
from farhop.runner.inference.stored_config import StoredConfig
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.spec import Spec
from farhop.runner.storage.fitted_inputs import FittedInputs
from farhop.runner.storage.result_file import finished_result, require_result
from farhop.runner.storage.run_folder import RunFolder
from farhop.runner.storage.upgrade import names_code, names_data
from farhop.runner.views.base import View

# These come from the run. The cache, the memory budget, W&B and the rest come from the present command.
STORED_SETTINGS = ("dataset", "split", "model", "features", "train", "auto", "seed")
# On a larger graph, only the nodes of the split are prepared for pictures.
ALL_NODES_UP_TO = 10**6
COMPARED_NODES = 10_000
# In a probability. Another device's bfloat16 stays well below it.
LARGEST_MEAN_CHANGE = 0.02


class Restored(NamedTuple):
    """A trained model on the data that it was trained on."""

    configuration: Configuration
    model: nn.Module
    view: View

    @property
    def dataset(self) -> Dataset:
        return self.configuration.setup.dataset


class TrainedRun:
    """A finished training run's folder. Its `config` builds the trained model, and nothing that trained it."""

    def __init__(self, path: Path, command: dict[str, Any], invocation: Invocation) -> None:
        self.folder, self.result = RunFolder(path), require_result(path, "train")
        self._command, self._invocation = command, invocation
        self._stored = StoredConfig(self.folder, command, invocation.config_dirs)
        self.inputs, stored = FittedInputs.read(path), self._stored.sections
        self.encoding = self.inputs.encoding if self.inputs else None
        config = {key: value for key, value in command.items() if key not in STORED_SETTINGS}
        config |= {key: stored[key] for key in STORED_SETTINGS if key in stored}
        config |= {
            "dataset": self._stored.dataset(self.inputs.folder if self.inputs else None),
            "model": self._stored.trusted("model"),
            "train": {**stored["train"], "compile": False},
            "transform": self._stored.trusted("transform"),
            # Nothing is scored, so a user's metric is not needed.
            "metric": stored["metric"] if stored.get("metric") in get_args(MetricName) else "auto",
            "metrics": [],
            "trick": {},
            "pretrained": None,
            "finetune": {},
            "runs": 1,
        }
        choice = self.result["choice"]
        self.config = with_values(config, choice["values"]) if choice else with_first_candidate(config)

    def member(self, index: int) -> "TrainedRun":
        """Of an ensemble."""
        return TrainedRun(self.folder.member(index).path, self._command, self._invocation)

    @cached_property
    def final(self) -> "TrainedRun | None":
        """The model that learnt from all the labels, unless the command says `refit=false`."""
        is_wanted = self._command.get("refit") is not False and finished_result(self.folder.final.path)
        return TrainedRun(self.folder.final.path, self._command, self._invocation) if is_wanted else None

    @cached_property
    def targets(self) -> Targets:
        assert self.inputs
        return targets_for(self.inputs.target_type, self.inputs.train_classes, self.inputs.num_classes)

    def dataset_section(self, commanded: dict[str, Any]) -> dict[str, Any]:
        """The run's dataset, with whatever the command changes."""
        typed = self._invocation.typed
        changed = {key.split(".")[1] for key in typed if key.startswith("dataset.")} & commanded.keys()
        section = self.config["dataset"]
        is_same_kind = commanded["_target_"] == section["_target_"]
        if "dataset" in typed and not (is_same_kind and "url" not in commanded):
            return commanded
        if not is_same_kind and changed - {"features"}:
            raise FarhopError(f"dataset.{min(changed)} needs the dataset's kind too, such as dataset=table.")
        has_file = isinstance(section.get("features"), str) and section["features"] != STRUCTURAL
        if has_file and changed & {"graph", "nodes", "path"} and "features" not in changed:
            raise FarhopError(f"The run read {section['features']}. Name the new nodes' file with dataset.features.")
        if "graph" in changed:
            section = section | {"nodes": None, "edges": None}
        # One of several tables can be replaced alone.
        by_name = {key for key in changed if isinstance(section.get(key), dict) and isinstance(commanded[key], dict)}
        return section | {key: section[key] | commanded[key] if key in by_name else commanded[key] for key in changed}

    def require_same_code(self, components: Iterable[Component], settings: Settings) -> None:
        """Old weights in changed code would give other answers without any error."""
        if settings.allow_changed_code or not (code := self.result["code"]):
            return
        for name, file in (each for component in components for each in component.own_modules.items()):
            if not names_code(code["own"].get(name), file):
                raise FarhopError(
                    f"{file.path} has changed since the run in {self.folder.path} was trained. Restore it, train "
                    "again, or add allow_changed_code=true to use the old weights in the new code."
                )

    def repeats(self, scores: Scores) -> bool:
        """Whether these predictions on the run's own data are those that it stored, apart from rounding."""
        if not self.folder.scores.exists():
            return True
        stored = self.folder.read_scores(scores.targets)
        sample = stored.nodes[:: 1 + len(stored.nodes) // COMPARED_NODES].contiguous()
        ours, theirs = (scores.targets.probabilities(each.of(sample)) for each in (scores, stored))
        return float((ours - theirs).abs().amax(dim=1).mean()) < LARGEST_MEAN_CHANGE

    def tricks(self) -> dict[str, Any]:
        """Those whose post-processing the run applied."""
        chosen, left_out = chosen_tricks({"trick": self._stored.trusted("trick")}), self.result["not_applied"]
        return {key: each for key, each in chosen.items() if each.get("name", key) not in left_out}

    def restore(self, spec: Spec, dataset: Dataset, all_nodes: bool = True, hides_nodes: bool = True) -> Restored:
        """With `hides_nodes`, an inductive run's view hides what it hid in training."""
        configuration = Configuration.of(spec, dataset, all_nodes=all_nodes)
        if not names_data(self.result["data"], configuration.setup.dataset):
            raise FarhopError(
                f"The run in {self.folder.path} was trained on other data than {spec.source.name} now holds. "
                "Point mirror or cache at the files that it used"
                + ("." if self.inputs else ", or repeat it with rerun=true to let it predict on other graphs.")
            )
        vars(configuration)["basis"] = self.inputs and self.inputs.basis
        model, view = configuration.new_model().eval(), configuration.view if hides_nodes else configuration.view.whole
        pseudo_labels = self.folder.load_into(model)
        view.prepare_once()
        view.use_pseudo_labels(pseudo_labels)
        return Restored(configuration, model, view)

    def restore_to_explain(self, dataset: Dataset) -> Restored:
        """On the CPU, in float32 and on the whole graph."""
        spec = Spec.parse(self.config | {"train": self.config["train"] | {"precision": "float32"}, "device": "cpu"})
        self.require_same_code([spec.model, *spec.transforms.components], spec.settings)
        return self.restore(spec, dataset, all_nodes=dataset.graph.num_nodes <= ALL_NODES_UP_TO, hides_nodes=False)
