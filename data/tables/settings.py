"""The settings that every dataset of tables has. docs/your-graph.md explains them."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from farhop.data.dataset import Dataset, Encoding
from farhop.data.targets import TargetKind
from farhop.data.workspace import Workspace

Names = Annotated[list[str], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]
Separator = Annotated[
    str,
    BeforeValidator(lambda value: {"tab": "\t", r"\t": "\t", "space": " ", "comma": ","}.get(str(value), value)),
    Field(pattern=r"^[\t -!#-~]$"),
]
# With `plain`, a comma never belongs to a number.
Decimal = Literal["auto", "point", "comma", "plain"]


@dataclass(frozen=True, kw_only=True)
class CellSettings:
    """What the loaders of tables share: their settings, and `read`."""

    label: str | None = None
    split_column: str | None = None
    features: str | None = None
    ignore: Names = field(default_factory=list)
    keep: Names = field(default_factory=list)
    numbers: Names = field(default_factory=list)
    categories: Names = field(default_factory=list)
    texts: Names = field(default_factory=list)
    vectors: Names = field(default_factory=list)
    text_model: str | None = None
    max_columns: PositiveInt | Literal["auto"] | None = "auto"
    scale_features: bool = True
    feature_rows: Literal["auto", "table", "id"] = "auto"
    feature_id: str | None = None
    feature_encoding: str | None = None
    feature_sheet: str | None = None
    unlabelled: Names = field(default_factory=lambda: ["auto"])
    label_separator: Literal["auto", "none"] | Separator = "auto"
    label_spelling: Literal["refuse", "merge", "keep"] = "refuse"
    unknown_nodes: Literal["refuse", "drop", "add"] = "refuse"
    encoding: str = "utf-8"
    decimal: Decimal = "auto"
    target_kind: Literal["auto"] | TargetKind = "auto"

    def read(self, workspace: Workspace, encoding: Encoding | None) -> Dataset:
        raise NotImplementedError
