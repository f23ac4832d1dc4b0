"""`dataset.fill`: where the types of a typed graph that have no features get some."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt


class EmbeddingSettings(BaseModel):
    """How embeddings are learnt. A batch shares `negatives` false ends, and `penalty` weighs its rows' cubes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    width: int = Field(default=256, ge=2, le=10_000, multiple_of=2)
    steps: PositiveInt = 2000
    batch_size: int = Field(default=1000, ge=1, le=100_000)
    negatives: int = Field(default=200, ge=1, le=10_000)
    margin: PositiveFloat = 10.0
    lr: PositiveFloat = 0.1
    penalty: NonNegativeFloat = 2e-6
    seed: NonNegativeInt = 0


class Fill(BaseModel):
    """Where a type without features gets them. A `folder` with a <type>.npy or <type>.pt for each replaces `method`."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    method: Literal["neighbours", "ids", "complex", "transe"] = "neighbours"
    folder: str | None = None
    embedding: EmbeddingSettings = EmbeddingSettings()
