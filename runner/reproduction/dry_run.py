"""`dry_run=true`: the parameter check and the estimates, without the data."""

from dataclasses import replace
from typing import Any

from farhop.data.errors import FarhopError, size_text
from farhop.data.features.appended import spectral_memory
from farhop.data.progress import say
from farhop.runner.config.invocation import Invocation
from farhop.runner.config.presets import Preset
from farhop.runner.reproduction.checks import parameter_check, reference_of
from farhop.runner.reproduction.official import official_of
from farhop.runner.reproduction.record import write_record
from farhop.runner.reproduction.reference import Reference
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.members import Members, blaming_member
from farhop.runner.runs.preflight import load_dataset, on_placeholders
from farhop.runner.runs.spec import Spec

# A budget that no preparation exceeds.
UNLIMITED_GB = 2**20


def dry_run(config: dict[str, Any], invocation: Invocation) -> None:
    reference = reference_of(config)
    configuration, loading = at_official_size(config, reference)
    spec = replace(configuration.spec, invocation=invocation)
    configuration = replace(configuration, spec=spec)
    is_right, parameters = parameter_check(configuration, reference)
    name = invocation.choice("experiment") or f"{spec.source.name}/{spec.model.name}"
    lines = [f"{name}, not trained", f"Model: {parameters}.", *_needs(configuration, loading)]
    for preset in configuration.members.listed:
        lines += [f"Member {preset.text}:", *(f"  {line}" for line in _needs_of_member(configuration.members, preset))]
    if reference:
        lines.append(f"Published: test {reference.test} over {reference.runs} seeds ({reference.source}).")
    print("\n  ".join(lines))
    path = write_record(configuration, f"{name.replace('/', '_')}_dry_run", {"experiment": name, "verdict": None}, None)
    say(f"The record is {path}")
    if not is_right:
        raise FarhopError(f"The model has {parameters}. Remove the overrides that change it.")


def at_official_size(config: dict[str, Any], reference: Reference | None) -> tuple[Configuration, int]:
    """The configuration on placeholders, and the disk that loading would take. A dataset of unknown size is read."""
    spec = Spec.parse(config | {"pretrained": None, "finetune": {}})
    if spec.transforms.steps or not (official := official_of(config["dataset"].get("name"))):
        return Configuration.of(spec, load_dataset(spec, will_train=False)), 0
    width = official.width(config["dataset"], reference.features if reference else None)
    columns = width if config["features"]["scaling"] == "none" else 2 * width
    split = config["split"] if config["split"]["kind"] == "random" else {"kind": "auto"}
    configuration = on_placeholders(spec, official.placeholders(width), split)
    return configuration, 4 * (2 * official.edges + official.nodes * (columns + 1))


def _needs_of_member(members: Members, preset: Preset) -> list[str]:
    config = members.spec_of(preset).config
    with blaming_member(preset):
        try:
            return _needs(*at_official_size(config, None))
        except FarhopError as error:
            if not members.portfolio:
                raise
            return [f"Left out: {error}"]


def _needs(configuration: Configuration, loading: int) -> list[str]:
    spec, budget, notes = configuration.spec, configuration.problem.workspace.memory, []
    if "spectral" in spec.source.appended:
        needed = spectral_memory(configuration.problem.graph)
        notes.append(f"Finding the eigenvectors needs a budget of {size_text(needed)}.")
    try:
        estimate = configuration.estimate
    except FarhopError as error:
        notes.append(f"Too large for this machine: {error}")
        unlimited = spec.with_config(spec.config | {"memory_gb": UNLIMITED_GB})
        estimate = Configuration.of(unlimited, configuration.setup).estimate
    return [
        f"Memory: about {size_text(estimate.host_memory('cpu'))} to train on a CPU. A GPU takes "
        f"{size_text(estimate.step)} of that. Preparing stays within the budget, {size_text(budget)}.",
        f"Disk: about {size_text(estimate.disk + loading)} in the cache, besides the dataset's own files.",
        *notes,
    ]
