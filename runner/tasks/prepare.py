"""Download, convert and propagate what a configuration needs, without training."""

from typing import Any

from farhop.data.errors import size_text
from farhop.data.progress import say
from farhop.runner.config.invocation import Invocation
from farhop.runner.runs.configuration import Configuration
from farhop.runner.runs.preflight import load_dataset
from farhop.runner.runs.spec import Spec


def run(config: dict[str, Any]) -> None:
    spec = Spec.parse(config, Invocation.current())
    configuration = Configuration.of(spec, load_dataset(spec, will_train=False))
    workspace = configuration.problem.workspace
    of_members = [member.first_candidate.estimate for member in configuration.member_configurations.values()]
    estimate = configuration.first_candidate.estimate.with_members(of_members)
    say(
        f"Preparing adds up to {size_text(estimate.disk)} to {workspace.cache.root}, within "
        f"{size_text(workspace.memory)} of memory. Training will need about "
        f"{size_text(estimate.host_memory(workspace.device))} of memory."
    )
    for seed in range(spec.settings.seed, spec.settings.seed + spec.settings.runs):
        configuration = configuration.for_seed(seed)
        for part in (configuration, *configuration.member_configurations.values()):
            for candidate in part.candidates.values():
                candidate.view.prepare_once()
    print(f"Prepared {spec.source.name} for {spec.model.name} in {workspace.cache.root}")
