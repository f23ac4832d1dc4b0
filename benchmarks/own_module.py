"""What farhop adds to PyG's own modules: on Pubmed, and sampling a generated graph. Needs PyG and Pubmed."""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from support.harness import cold_cache, compose, configured, interleave, report, require, trainer_of
from torch_geometric.nn import GCN
from torch_geometric.utils import to_undirected

from farhop.data import Dataset

HIDDEN, EPOCHS, ROUNDS = 64, 30, 7
GENERATED = "dataset=synthetic", "dataset.nodes=200000", "dataset.features=128", "dataset.train=0.1"
SAMPLING = "train.fanouts=10", "train.batch_size=1024"


def stock(name: str, *settings: str) -> Any:
    sizes = f"+model.hidden_channels={HIDDEN}", "+model.num_layers=2", "+model.dropout=0.5"
    return configured(
        compose("model=torch_module", f"model._target_=torch_geometric.nn.{name}", *sizes, "device=cpu", *settings)
    )


def plain_loop(dataset: Dataset, x: torch.Tensor, edges: torch.Tensor, losses: list[float]) -> None:
    """Validates after every epoch, as farhop does, but keeps no weights."""
    torch.manual_seed(0)
    model, classes = GCN(x.shape[1], HIDDEN, 2, dataset.num_classes, dropout=0.5), torch.tensor(dataset.labels).long()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    for _ in range(EPOCHS):
        optimizer.zero_grad()
        loss = F.cross_entropy(model.train()(x, edges)[dataset.train], classes[dataset.train])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        with torch.no_grad():
            (model.eval()(x, edges)[dataset.valid].argmax(dim=1) == classes[dataset.valid]).float().mean().item()


def whole_graph() -> dict[str, float]:
    configuration = stock("GCN", "dataset=pubmed", f"train.epochs={EPOCHS}")
    dataset, theirs, ours = configuration.setup.dataset, list[float](), list[float]()
    x, edges = torch.tensor(dataset.features), to_undirected(torch.tensor(dataset.graph.edges.T).long())

    def farhop() -> None:
        trainer = trainer_of(configuration, log=lambda metrics: ours.append(metrics["loss"]))
        trainer.fit(trainer.begin_stage(0, None, None))

    seconds = interleave({"pyg": partial(plain_loop, dataset, x, edges, theirs), "farhop": farhop}, ROUNDS)
    gap = max(abs(one - other) for one, other in zip(ours, theirs, strict=True))
    require(gap < 1e-4, f"losses differ by {gap}")
    return {name: each / EPOCHS for name, each in seconds.items()}


def sampled() -> dict[str, float]:
    """The baseline is the module's forward and backward passes alone, on the batches of one of farhop's epochs."""
    learner: Any = trainer_of(stock("GraphSAGE", *GENERATED, *SAMPLING)).begin_stage(0, None, None)
    module, batches = learner.stage.model.module, list[dict[str, Any]]()
    with module.register_forward_pre_hook(lambda _, __, named: batches.append(named), with_kwargs=True):
        learner.train_epoch(0)

    def passes() -> None:
        for batch in batches:
            module(**batch)[:1024].sum().backward()
        module.zero_grad()

    return interleave({"passes": passes, "farhop": partial(learner.train_epoch, 1)}, ROUNDS)


if __name__ == "__main__":
    with cold_cache():
        pubmed, generated = whole_graph(), sampled()
    share = 1 - generated["passes"] / generated["farhop"]
    report(
        pubmed["pyg"] / pubmed["farhop"], pubmed_epoch=pubmed, sampled_epoch=generated, share_outside_the_module=share
    )
