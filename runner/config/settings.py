"""The settings outside the dataset, model and trick groups, typed and checked. Their values are in conf/."""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import platformdirs
from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

from farhop.data.cache import Cache
from farhop.data.features.scaling import Scaling
from farhop.data.targets import MetricName
from farhop.data.workspace import Workspace
from farhop.runner.config.candidates import with_first_candidate
from farhop.runner.config.splitting import Auto, SplitSettings
from farhop.runner.config.validation import AutoIsNone, OneOrList, Seed, StrictSettings, checked
from farhop.runner.process.allocation import allocated_memory

AUTO_MEMORY_SHARE = 0.8
SAMPLED_BATCH_SIZE = 1024
ALL_NEIGHBOURS = -1
# Checked by their own code.
GROUPS = ("task", "dataset", "transform", "model", "trick", "objective", "optimizer", "scheduler", "auto", "reference")

_Folder = Annotated[
    Path, BeforeValidator(lambda value: Path(str(value)).expanduser() if isinstance(value, str | int) else value)
]
_OptionalFolder = Annotated[_Folder | None, BeforeValidator(lambda value: None if value == "" else value)]
_NullIsNone = BeforeValidator(lambda value: "none" if value is None else value)


class TrainSettings(StrictSettings):
    """The `train` section."""

    epochs: PositiveInt
    stage_epochs: Annotated[list[PositiveInt], OneOrList]
    lr: PositiveFloat
    weight_decay: NonNegativeFloat
    batch_size: Annotated[int, Field(ge=2)] | Literal["auto"] | None
    patience: PositiveInt | None
    validate_every: PositiveInt
    pool: Literal["auto", "held_out", "all"]
    precision: Literal["auto", "float32", "bfloat16"]
    compile: bool
    fanouts: (
        Annotated[list[Annotated[int, Field(ge=ALL_NEIGHBOURS, lt=2**31)]], Field(min_length=1), OneOrList] | None
    ) = None
    max_gradient_norm: PositiveFloat | None = None
    label_smoothing: Annotated[float, Field(ge=0, lt=1)] = 0.0
    select: Literal["auto", "score", "loss"] = "score"
    patience_on: Literal["selected", "either"] = "selected"
    class_weight: Annotated[Literal["auto", "none", "balanced"], _NullIsNone] = "none"
    threshold: Annotated[Literal["auto", "fit", "none"] | Annotated[float, Field(gt=0, lt=1)], _NullIsNone] = "auto"
    temperature: Annotated[Literal["auto", "fit", "none"] | PositiveFloat, _NullIsNone] = "auto"

    @field_validator("fanouts")
    @classmethod
    def _some_neighbours(cls, fanouts: list[int] | None) -> list[int] | None:
        if fanouts and 0 in fanouts:
            raise ValueError(f"a layer samples at least 1 neighbour, or {ALL_NEIGHBOURS} for all")
        return fanouts

    @property
    def nodes_per_batch(self) -> int | None:
        """Sampling every training node at once would save nothing."""
        assert self.batch_size != "auto"
        return self.batch_size or (SAMPLED_BATCH_SIZE if self.fanouts else None)

    def epochs_of(self, stage: int) -> int:
        planned = self.stage_epochs or [self.epochs]
        return min(self.epochs, planned[min(stage, len(planned) - 1)])


class FeatureSettings(StrictSettings):
    """The `features` section."""

    scaling: Scaling
    dtype: Literal["float32", "float16"]
    components: Annotated[int, Field(ge=1, le=4096)] | Literal["auto"] | None = None


class WandbSettings(StrictSettings):
    """The `wandb` section."""

    mode: Literal["auto", "online", "offline", "disabled"]
    project: str | None
    entity: str | None
    tags: Annotated[list[str], OneOrList]


class ExplainSettings(StrictSettings):
    """The `explain` section."""

    node: NonNegativeInt | str | None = None
    id: str | None = None
    steps: Annotated[int, Field(ge=0, le=1000)] | None = None


class BenchmarkSettings(StrictSettings):
    """The `benchmark` section."""

    trials: Annotated[int, Field(ge=1, le=10_000)] | None = None
    seconds: PositiveFloat | None = None
    search_runs: Annotated[int, Field(ge=1, le=1000)] = 1
    tune: Literal["once", "each_split"] = "each_split"
    halving: bool = True
    head_start: bool = False

    @property
    def most_trials(self) -> int:
        return self.trials or (1000 if self.seconds else 20)


class ReportSettings(StrictSettings):
    """The `report` section."""

    baseline: str | None = None
    tuned_over: Annotated[PositiveInt | None, AutoIsNone] = None
    names: dict[str, str] = Field(default_factory=dict)
    order: Annotated[list[str], OneOrList] = Field(default_factory=list)
    columns: str | None = None


class ExportSettings(StrictSettings):
    """The `export` section."""

    file: _OptionalFolder = None


class ReproduceSettings(StrictSettings):
    """The `reproduce` section."""

    margin: PositiveFloat = 1.0


class PredictSettings(StrictSettings):
    """The `predict` section."""

    labels: Literal["auto", "stored", "new"] = "auto"
    probabilities: bool = False
    embeddings: bool = False
    new_nodes: str | dict[str, str] | None = None
    new_edges: str | dict[str, str] | None = None
    new_features: str | None = None

    @property
    def further(self) -> tuple[Any, ...]:
        return self.new_nodes, self.new_edges, self.new_features


class PretrainSettings(StrictSettings):
    """The `pretrain` section."""

    epochs: PositiveInt
    steps_per_epoch: Annotated[PositiveInt | None, AutoIsNone]
    batch_size: PositiveInt
    lr: PositiveFloat
    weight_decay: NonNegativeFloat
    max_dropout: Annotated[float, Field(ge=0, le=1)]
    max_gradient_norm: PositiveFloat | None
    valid_share: Annotated[float, Field(gt=0, lt=1)]
    target_types: Literal["auto"] | Annotated[list[str], Field(min_length=1), OneOrList] | None
    sampler: Literal["auto", "budget", "whole"]
    sampler_depth: Annotated[int, Field(ge=1, le=1000)]
    sampler_width: Annotated[int, Field(ge=1, lt=2**31)]
    feature_length: PositiveFloat | None


class FinetuneSettings(StrictSettings):
    """The `finetune` section."""

    freeze: bool = False
    other_features: bool = False


class OwnMetric(StrictSettings):
    """A user's function in `metric` or `metrics`. Its other keys are its `_target_`, `name` and arguments."""

    model_config = ConfigDict(extra="allow")

    higher_is_better: bool
    probabilities: bool | None = None


MetricChoice = MetricName | OwnMetric


def _metric_choice(value: Any) -> Any:
    if isinstance(value, dict):
        return checked(OwnMetric, value, "metric")
    if value in (names := get_args(MetricName)):
        return value
    direction, _, target = str(value).partition(":")
    if direction not in ("max", "min"):
        raise ValueError(
            f"it should be one of {', '.join(names)}, or your function after max: or min:, for the direction in which "
            "it is better, as in max:sklearn.metrics.matthews_corrcoef"
        )
    return _metric_choice({"_target_": target, "higher_is_better": direction == "max"})


_Metric = Annotated[MetricChoice, BeforeValidator(_metric_choice)]


class Settings(StrictSettings):
    """A whole config, apart from the groups that their own code checks."""

    seed: Seed
    runs: Annotated[int, Field(ge=1, le=100_000)]
    rerun: bool
    fail_fast: bool
    predictions: bool
    output: _Folder
    cache: _OptionalFolder
    mirror: _OptionalFolder
    max_download_gb: NonNegativeFloat
    cache_gb: Annotated[PositiveFloat | None, AutoIsNone] = None
    memory_gb: Annotated[PositiveFloat | None, AutoIsNone]
    device: str
    deterministic: bool
    train: TrainSettings
    features: FeatureSettings
    wandb: WandbSettings
    split: SplitSettings = Auto()
    metric: Annotated[_Metric | None, AutoIsNone] = None
    metrics: Annotated[list[_Metric], OneOrList] = Field(default_factory=list)
    checkpoint: Annotated[
        list[_Folder], OneOrList, BeforeValidator(lambda value: [] if value in (None, "") else value)
    ] = Field(default_factory=list)
    predict: PredictSettings = PredictSettings()
    benchmark: BenchmarkSettings = BenchmarkSettings()
    reproduce: ReproduceSettings = ReproduceSettings()
    explain: ExplainSettings = ExplainSettings()
    report: ReportSettings = ReportSettings()
    export: ExportSettings = ExportSettings()
    pretrain: PretrainSettings | None = None
    pretrained: _OptionalFolder = None
    finetune: FinetuneSettings = FinetuneSettings()
    save_every: Annotated[NonNegativeFloat | None, AutoIsNone] = None
    refit: Annotated[bool | None, AutoIsNone] = None
    dry_run: bool = False
    allow_changed_code: bool = False
    threads: Annotated[Annotated[int, Field(ge=1, le=4096)] | None, AutoIsNone] = None

    @staticmethod
    def parse(config: dict[str, Any]) -> "Settings":
        config = with_first_candidate(config)
        return checked(Settings, {key: value for key, value in config.items() if key not in GROUPS}, "")

    def workspace(self, device: str = "cpu") -> Workspace:
        auto_memory = AUTO_MEMORY_SHARE * allocated_memory()
        return Workspace(
            cache=Cache(self.cache or platformdirs.user_cache_path("farhop"), self.cache_gb and self.cache_gb * 2**30),
            memory=int(self.memory_gb * 2**30 if self.memory_gb else auto_memory),
            mirror=self.mirror,
            max_download=self.max_download_gb * 2**30,
            device=device,
            hop_dtype=self.features.dtype,
            text_device=self.device,
            hides_nodes=bool(self.split.inductive or self.split.hide_valid),
        )
