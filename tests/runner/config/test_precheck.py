from typing import Any, get_type_hints

import hydra
from helpers import MODELS, TRICKS, compose

from farhop.runner.config.precheck import annotation_of


def test_annotations_read_from_the_source_are_the_real_ones_or_unknown():
    sections = [compose(f"model={name}")["model"] for name in MODELS]
    sections += [section for name in TRICKS for section in compose(f"trick={name}")["trick"].values()]
    known = []
    for section in sections:
        hints = get_type_hints(hydra.utils.get_object(section["_target_"]).__init__, include_extras=True)
        for key in section:
            if (annotation := annotation_of(section["_target_"], key)) is not Any:
                assert repr(annotation) == repr(hints[key])
            known += [annotation is not Any] * (key in hints)
    assert sum(known) > 0.8 * len(known)
