"""Types of constructor arguments. The runner checks each config value against its annotation."""

from typing import Annotated

from annotated_types import Interval

Size = Annotated[int, Interval(ge=1, le=10**6)]
Share = Annotated[float, Interval(ge=0, le=1)]
DropRate = Annotated[float, Interval(ge=0, lt=1)]
# Hops, layers and folds each multiply the work. The largest published recipes use a few dozen.
Hops = Annotated[int, Interval(ge=0, le=1000)]
OneOrMore = Annotated[int, Interval(ge=1, le=1000)]
TwoOrMore = Annotated[int, Interval(ge=2, le=1000)]
