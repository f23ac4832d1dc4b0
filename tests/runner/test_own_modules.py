"""Stock and hand-written modules of PyG, DGL and torch, from YAML alone. All graphs but Cora are generated."""

from functools import partial

import modules
import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from helpers import (
    EASY,
    TRICKS,
    assert_close,
    metrics_of,
    multilabel_dataset,
    pairs,
    slow,
    small_dataset,
    typed_dataset,
)
from modules import MODULES, write_configs
from safetensors.torch import load_file
from tables import predictions_in, write_tables
from torch_geometric.data import Data
from torch_geometric.utils import remove_self_loops, to_undirected

from farhop.data import FarhopError
from farhop.runner import grid, predict, run
from farhop.runner.api.given_model import code_of

NOISY = (*EASY, "dataset.noise=3", "train.epochs=40", "train.lr=0.03")
FLAT = "pyg_mlp", "penalised"
ON_GRAPHS = [name for name in MODULES if name not in FLAT]
DATASET = small_dataset()


@pytest.fixture
def own(farhop, tmp_path):
    return partial(farhop, write_configs(tmp_path / "mine"))


@pytest.fixture
def words(tmp_path):
    return f"output={tmp_path / 'out'}", "wandb.mode=disabled", "device=cpu", "refit=false"


def scores(folder):
    return load_file(folder / "scores.safetensors")["log_probabilities"].float()


@pytest.mark.parametrize(("model", "trick"), pairs(list(MODULES), [name for name in TRICKS if name != "none"]))
def test_every_form_learns_under_every_trick_and_the_trick_acts(model, trick, own):
    acting = {"rlu": ["threshold=0.3", "stages=2"], "scr": ["threshold=0.3", "final_threshold=0.3"]}
    acting = acting.get({"sle": "rlu", "mcr": "scr"}.get(trick, trick), []) + ["keep=last"] * (trick[-2:] != "cr")
    settings = *NOISY, f"model={model}", *["+model.weight=0.01"] * (model == "penalised")
    plain = own(*settings, output="out").folder
    done = own(*settings, f"trick={trick}", *(f"trick.{trick}.{each}" for each in acting), output="out")
    assert done.code == 0, done.err
    (tricked,) = set(done.folders) - {plain}
    assert len({(metrics_of(each)[-1]["loss"], float(scores(each).sum())) for each in (plain, tricked)}) == 2
    for result in done.results:
        assert result["model"] == model
        assert result["test"] > (0.33 if model in FLAT else 0.65)


def plain_losses(data, seed, epochs, optimizer, schedule):
    torch.manual_seed(seed)
    model = pyg.GCN(data.num_features, 16, 2, int(data.y.max()) + 1, dropout=0.2)
    optimizer = optimizer(model.parameters(), lr=0.01, weight_decay=5e-4)
    scheduler, losses = schedule and torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs), []
    for _ in range(epochs):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(data.x, data.edge_index)[data.train], data.y[data.train])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        if scheduler:
            scheduler.step()
    return losses


@pytest.mark.parametrize("seed", [0, slow(3)])
@pytest.mark.parametrize("is_tuned", [False, True])
def test_the_losses_are_those_of_a_plain_loop(is_tuned, seed, words, tmp_path):
    edges = to_undirected(torch.from_numpy(DATASET.graph.edges.T).long())
    data = Data(torch.from_numpy(DATASET.features), edges, y=torch.tensor(DATASET.labels).long(), train=DATASET.train)
    controls = ["optimizer=adamw", "scheduler=cosine", "scheduler.warmup=0"] * is_tuned
    write_configs(tmp_path)
    settings = "model=pyg_gcn", "train.epochs=50", f"seed={seed}", "split.cross_validate=false", *controls
    (result,) = run(DATASET, *words, *settings, "dataset.scale_features=false", config_dir=tmp_path)
    expected = plain_losses(data, seed, 50, torch.optim.AdamW if is_tuned else torch.optim.Adam, is_tuned)
    assert_close([line["loss"] for line in metrics_of(result["folder"])], expected, 1e-5)


@pytest.mark.parametrize("model", [name if name in ("tutorial", "onblocks") else slow(name) for name in ON_GRAPHS])
def test_every_form_samples_neighbours(model, own):
    perturbed = "trick=scr", "trick.scr.perturbation=drop_edge"
    fanouts = "train.fanouts=[4,4]" if model == "kipf" else "train.fanouts=4"  # Its depth does not show.
    done = own(*NOISY, f"model={model}", fanouts, "train.batch_size=40", "train.epochs=20", *perturbed)
    assert done.result["test"] > 0.65


@pytest.mark.parametrize("model", ["pyg_graphsage", "onblocks", slow("typed"), slow("attributed")])
def test_samples_with_every_neighbour_give_the_whole_graphs_losses_and_scores(model, own, monkeypatch):
    settings = *NOISY, f"model={model}", "train.epochs=5", *["model.dropout=0"] * model.startswith("pyg")
    whole = own(*settings).folder
    monkeypatch.setattr("farhop.runner.views.sampled_module.MOST_FLOATS_IN_ONE_PASS", 0)
    sampled = own(*settings, "train.fanouts=-1").folder
    assert_close(*([line["loss"] for line in metrics_of(each)] for each in (whole, sampled)), 1e-4)
    assert_close(scores(whole), scores(sampled), 1e-2)


@pytest.mark.parametrize(
    ("model", "objective"),
    pairs(["tutorial", "onblocks"], ["dgi", "gae"])
    + [
        slow(model, objective)
        for model in ON_GRAPHS
        for objective in ("dgi", "gae", "gpt_gnn", "graphsage")[2 * (model in ("tutorial", "onblocks")) :]
    ],
)
def test_a_module_is_pretrained_and_only_its_last_layer_starts_anew(model, objective, own):
    epochs = f"pretrain.epochs={5 if (model, objective) == ('typed', 'dgi') else 2}"  # That pair scores 0.67 after two.
    made = own(*EASY, f"model={model}", "task=pretrain", f"objective={objective}", epochs).folder
    first, second, *_ = metrics_of(made)
    assert second["loss"] < first["loss"]
    done = own(
        *EASY, f"model={model}", f"pretrained={made}", "finetune.freeze=true", "train.epochs=40", "train.lr=0.03"
    )
    encoder = {key.partition(".")[2]: value for key, value in load_file(made / "encoder.safetensors").items()}
    weights = {key.partition(".")[2]: value for key, value in load_file(done.folder / "checkpoint.safetensors").items()}
    shared = weights.keys() & encoder.keys()
    assert 0 < len(shared) < len(weights)
    assert all(torch.equal(weights[key], encoder[key]) for key in shared)
    assert done.result["test"] > 0.7


@pytest.mark.parametrize("model", ["converted", slow("typed"), "relational"])
def test_typed_modules_learn_on_a_typed_graph_whole_and_sampled(model, words, tmp_path):
    write_configs(tmp_path)
    settings = *words, f"model={model}", "train.epochs=25", "split.cross_validate=false"
    for sampling in ([], ["train.fanouts=[8,8]"]):
        assert run(typed_dataset(), *settings, *sampling, config_dir=tmp_path)[0]["test"] > 0.8


def test_a_typed_module_gets_each_relation_in_its_types_own_ids(words):
    dataset, seen = typed_dataset(), {}

    class Watching(modules.Typed):
        def forward(self, x_dict, edge_index_dict):
            seen.update(x=x_dict, edges=edge_index_dict)
            return super().forward(x_dict, edge_index_dict)

    run(dataset, *words, "train.epochs=1", "split.cross_validate=false", model=Watching)
    schema, writes = dataset.graph.schema, ("author", "writes", "paper")
    expected = set(map(tuple, dataset.graph.edges[schema.edge_spans[writes]] - [schema.node_spans["author"].start, 0]))
    assert set(map(tuple, seen["edges"][writes].T.tolist())) == expected
    assert set(map(tuple, seen["edges"]["paper", "rev_writes", "author"].flip(0).T.tolist())) == expected
    assert {name: len(x) for name, x in seen["x"].items()} == schema.nodes


@pytest.mark.parametrize("sampling", [[], slow(["train.fanouts=[5]", "split.inductive=true"])])
def test_edge_attributes_reach_their_arcs(sampling, words):
    """Only a node's own edge tells its class."""
    labels, nodes = np.random.default_rng(0).integers(3, size=600), np.arange(600)
    edges = torch.tensor(np.stack([nodes, nodes ^ 1]))
    labels = torch.tensor(labels[nodes & ~1])
    data = Data(torch.ones(600, 4), edges, F.one_hot(labels, 3).float(), labels)
    (result,) = run(data, *words, "train.epochs=30", "train.lr=0.05", *sampling, model=modules.Attributed)
    assert result["test"] > 0.95


def test_weights_reach_a_module_that_takes_them(words):
    edges = remove_self_loops(to_undirected(torch.from_numpy(DATASET.graph.edges.T).long()))[0]
    labels = torch.tensor(DATASET.labels).long()
    weights = torch.where(labels[edges[0]] == labels[edges[1]], 1.0, 0.001)
    data = Data(torch.from_numpy(DATASET.features), edges, y=labels, edge_weight=weights)
    settings = *words, "model.hidden_channels=16", "model.num_layers=2", "train.epochs=30", "split.cross_validate=false"
    runs = (run(data, *settings, f"model.edge_weights={how}", model=pyg.GCN)[0] for how in ("raw", "none"))
    weighted, plain = (metrics_of(each["folder"])[-1]["loss"] for each in runs)
    assert weighted < 0.8 * plain


def test_a_caching_module_predicts_on_a_grown_graph_and_gives_embeddings(own, tmp_path):
    tables = write_tables(tmp_path / "old", range(260))
    done = own(*tables, "dataset.label=topic", "model=tutorial", "train.epochs=30", "split.inductive=true")
    grown = write_tables(tmp_path / "grown")
    folder = (
        tmp_path / own("task=predict", f"checkpoint={done.folder}", *grown, "predict.embeddings=true").out.strip()
    ).parent
    rows = predictions_in(folder)
    names = ["cats", "dogs", "None", "élan"]
    assert np.mean([rows[f"n{node}"]["prediction"] == names[DATASET.labels[node]] for node in range(260, 300)]) > 0.8
    assert np.load(next(folder.glob("embeddings*.npy"))).shape == (300, 16)


@pytest.mark.full
def test_a_module_is_a_member_a_teacher_searched_and_explained(own, unrendered):
    settings = *EASY, "train.epochs=15"
    members = own(*settings, "model=ensemble", "model.members=[pyg_gat,ongraph]").result["members"]
    assert [each["valid"] > 0.8 for each in members] == [True, True]
    assert own(*settings, "model=mlp", "trick=distill", "trick.distill.teacher=pyg_gcn").result["test"] > 0.7
    search = "-m", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=3", "model.hidden_channels=choice(4,8,16,32)"
    done = own(*settings, "model=pyg_gin", *search, "optimizer=adamw,sgd", "train.lr=interval(0.01,0.1)")
    assert (done.code, "experiment=" in done.out) == (0, True)
    explained = own("task=explain", f"checkpoint={own(*settings, 'model=pyg_gcn').folder}")
    assert explained.code == 0, explained.err


def test_the_auxiliary_loss_counts_and_is_logged_with_the_modules_values(own):
    free, held = (own(*EASY, "model=penalised", f"+model.weight={weight}", "train.epochs=30") for weight in (0, 1))
    line = metrics_of(held.folder)[-1]
    assert line["loss"] == pytest.approx(line["loss/supervised"] + line["loss/auxiliary"])
    assert line["largest"] < 0.5 * metrics_of(free.folder)[-1]["largest"]


def test_outputs_that_the_loss_would_misread_are_refused(words):
    with pytest.raises(FarhopError, match="Penalised ends in a Softmax"):
        run(DATASET, *words, "model.ending=softmax", model=modules.Penalised)
    with pytest.raises(FarhopError, match="ends in a LogSoftmax"):
        run(multilabel_dataset(), *words, "model.ending=log_softmax", model=modules.Penalised)


def test_where_names_do_not_tell_the_message_shows_lines_that_work(own, tmp_path):
    path, command = tmp_path / "mine/model/kipf.yaml", (*EASY, "model=kipf", "train.epochs=10")
    path.write_text("_target_: modules.Kipf\n")
    assert "`d: num_features`" in own(*command).err
    path.write_text(path.read_text() + "d: num_features\nk: num_classes\n")
    (line,) = (line for line in own(*command).err.splitlines() if "adjacency]" in line)
    path.write_text(path.read_text() + line.strip())
    assert own(*command).result["test"] > 0.7


def test_a_mistyped_setting_of_a_stock_model_is_named(own):
    assert "no setting model.dropuot. Did you mean dropout?" in own(*EASY, "model=pyg_gcn", "+model.dropuot=0.1").err


def test_python_passes_a_class_or_a_factory(words):
    settings = *words, "train.epochs=10", "split.cross_validate=false"
    results = [
        run(DATASET, *settings, model=lambda in_channels, out_channels: pyg.GCN(in_channels, width, 2, out_channels))[0]  # noqa: B023
        for width in (4, 8, 4)
    ]
    assert [bool(each.get("skipped")) for each in results] == [False, False, True]
    assert results[0]["parameters"] < results[1]["parameters"]
    table = grid(DATASET, *settings, "model.n_hidden=4,8", model=modules.OnGraph)
    assert len(table) == 2
    (result,) = run(DATASET, *settings, "train.lr=0.1", model=modules.OnGraph)
    assert (predict(DATASET, result, *words, model=modules.OnGraph).prediction == DATASET.labels).mean() > 0.8
    with pytest.raises(FarhopError, match="same model="):
        predict(DATASET, result, *words)
    with pytest.raises(FarhopError, match="takes a class, or a function"):
        run(DATASET, *words, model=modules.OnGraph(8, 4))


def test_a_notebooks_class_is_named_by_its_code_and_what_it_reads():
    def cell(rate, activation):
        space = {"__name__": "__main__", "nn": torch.nn, "RATE": rate}
        exec(f"class Net(nn.Module):\n def forward(self, x): return super().forward(x).{activation}() * RATE", space)
        return code_of(space["Net"])

    assert cell(1, "relu") == cell(1, "relu")
    assert len({cell(1, "relu"), cell(2, "relu"), cell(1, "tanh")}) == 3


def test_only_a_module_that_uses_dgl_needs_its_cuda_build(tmp_path):
    from farhop.runner.config.model_component import ModelComponent
    from farhop.runner.views.topology import needs_dgl

    data = {"num_features": 8, "num_classes": 4, "graph_schema": None, "graph_num_nodes": 9, "edge_dim": 1}
    built = {name: ModelComponent({"_target_": target, **rest})(**data) for name, (target, rest) in MODULES.items()}
    assert [name for name, model in built.items() if needs_dgl(model)] == ["ongraph", "onblocks"]


@pytest.mark.gpu
@pytest.mark.parametrize("sampling", [[], ["train.fanouts=4"]])
@pytest.mark.parametrize("model", [name for name in ON_GRAPHS if not name.startswith("on")])
def test_a_module_without_dgl_learns_on_a_card(model, sampling, own):
    result = own(*NOISY, f"model={model}", "device=cuda", *sampling).result
    assert (result["device"], result["test"] > 0.65) == ("cuda:0", True)
