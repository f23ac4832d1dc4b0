"""A pre-trained encoder on its way into a model. It is loaded whole, or refused with the reason."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from farhop.data import Dataset, FarhopError
from farhop.data.arrays import key_of, portable_name
from farhop.data.progress import say_once
from farhop.models.encoder import Encoder
from farhop.models.inputs import LayeredInputs, ModuleInputs
from farhop.runner.config.components import Component
from farhop.runner.config.settings import Settings
from farhop.runner.storage.result_file import require_result
from farhop.runner.storage.run_folder import RunFolder
from farhop.runner.storage.tensor_files import fingerprints
from farhop.runner.storage.upgrade import names_features

# Settings that change how an encoder is trained, and not what it computes.
FREE_SUFFIXES = ("dropout", "weight_decay")


def with_classifier(config: dict[str, Any]) -> dict[str, Any]:
    """A model whose last convolution gives the logits would have no encoder apart from its classes."""
    if config["model"].get("output_layer") is not False or not config["model"]["_target_"].startswith("farhop."):
        return config
    say_once("An encoder needs a linear classifier after it, so model.output_layer=true.")
    return {**config, "model": {**config["model"], "output_layer": True}}


def require_encoder(model: Any, name: str) -> Encoder:
    if isinstance(model.inputs, ModuleInputs) and not (
        model.inputs.local and model.classifier_weights and model.encoder_state()
    ):
        raise FarhopError(
            f"{name} cannot be pre-trained. It needs weights before its last layer, none for each node, and an "
            "argument such as out_channels that farhop sets."
        )
    if not isinstance(model.inputs, LayeredInputs) or not model.classifier_weights:
        raise FarhopError(f"{name} has no message-passing encoder. Choose model=hgt, gcn, sage, gat or jknet.")
    if not model.inputs.local:
        raise FarhopError(f"{name} attends to all nodes, so no mask hides anything from it. Choose model=gat_eda.")
    return model


def describe_encoder(model: Component, dataset: Dataset, scaling: str) -> dict[str, Any]:
    """What a run that starts from the encoder is checked against."""
    assert dataset.features is not None
    values = model.settings() if model.built_in else model.written
    settings = {f"model.{key}": value for key, value in values.items() if not key.endswith(FREE_SUFFIXES)}
    return {
        "settings": {"model": model.name, **settings, "features.scaling": scaling},
        "feature_width": dataset.features.shape[1],
        "features": portable_name(dataset.features),
        "types": dataset.graph.schema and dataset.graph.schema.names,
        "graph": dataset.graph.key,
    }


class SavedEncoder:
    """The encoder in a pre-training run's folder. Only tensors and JSON are read: the command names the model."""

    def __init__(self, folder: RunFolder, settings: Settings) -> None:
        self._path, self._settings, result = folder.path, settings, require_result(folder.path, "pretrain")
        self._state, self._seen = folder.read_encoder()
        try:
            self._about = {**result["encoder"], "settings": {**result["encoder"]["settings"]}}
        except (KeyError, TypeError) as error:
            raise FarhopError(f"{folder.path / 'result.json'} is damaged. Repeat that run with rerun=true.") from error
        self.key = key_of(fingerprints(self._state), settings.finetune.freeze)
        self.summary = {key: result.get(key) for key in ("configuration", "objective", "seed")}
        self.summary["frozen"] = settings.finetune.freeze

    @staticmethod
    def of(settings: Settings) -> "SavedEncoder | None":
        if settings.pretrained is None and settings.finetune.freeze:
            raise FarhopError("finetune.freeze=true needs pretrained=<the folder of a task=pretrain run>.")
        return SavedEncoder(RunFolder(settings.pretrained), settings) if settings.pretrained else None

    def check(
        self, model: Component, built: nn.Module, dataset: Dataset, scaling: str, visible: Sequence[Tensor]
    ) -> None:
        encoder = require_encoder(built, model.name)
        then, now = self._about, describe_encoder(model, dataset, scaling)
        names = ["model"] if then["settings"].get("model") != model.name else then["settings"]
        if changed := [name for name in names if then["settings"].get(name) != now["settings"].get(name)]:
            wanted = " ".join(f"{name}={then['settings'].get(name)}" for name in changed)
            self._refuse(f"was built with other settings. Add {wanted}")
        if (width := then.get("feature_width")) != now["feature_width"]:
            self._refuse(f"reads {width} features, and this dataset has {now['feature_width']}. Pre-train on it")
        if encoder.inputs.typed and then.get("types") != now["types"]:
            self._refuse("has weights for other node types or relations. Pre-train on this graph")
        if not names_features(then.get("features"), dataset.features) and not self._settings.finetune.other_features:
            self._refuse("learnt from other features. If the columns mean the same, add finetune.other_features=true")
        shapes = [
            {name: tuple(value.shape) for name, value in each.items()}
            for each in (self._state, encoder.encoder_state())
        ]
        for name in sorted(shapes[0].keys() | shapes[1].keys()):
            if (saved := shapes[0].get(name, "nothing")) != (needed := shapes[1].get(name, "nothing")):
                self._refuse(f"has {saved} for {name}, where the model needs {needed}. Repeat the pre-training")
        if visible and then.get("graph") == now["graph"] and not torch.isin(self._seen, visible[0]).all():
            self._refuse("has seen nodes that this split hides. Pre-train with the same split, and split.seed if drawn")

    def load_into(self, model: Any) -> None:
        model.load_state_dict(model.state_dict() | self._state)
        if self._settings.finetune.freeze:
            model.freeze_encoder()

    def _refuse(self, reason: str) -> None:
        raise FarhopError(f"The encoder in {self._path} {reason}.")
