"""Which nodes a run trains on, and what an inductive run may see."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import EASY, compose, configured, load, multilabel_dataset, prepared, random_matrix, small_dataset, trained

from farhop.data import Dataset, FarhopError, Graph, Split

PUBLIC = small_dataset()
UNSPLIT = Dataset(
    graph=PUBLIC.graph,
    features=PUBLIC.features,
    labels=np.where(np.arange(300) < 200, PUBLIC.labels, -1),
    num_classes=4,
)
FIXED = replace(
    UNSPLIT, fixed_splits=[Split(*np.split(np.roll(np.arange(200), shift), [100, 150])) for shift in range(3)]
)


def split_of(dataset, *overrides):
    chosen = configured(compose("device=cpu", "model=sgc", *overrides), dataset).setup.dataset
    return chosen.train.tolist(), chosen.valid.tolist(), chosen.test.tolist()


def test_auto_prefers_the_public_split_then_the_fixed_ones():
    assert split_of(replace(PUBLIC, fixed_splits=FIXED.fixed_splits), "seed=1")[1] == PUBLIC.valid.tolist()
    assert split_of(FIXED, "seed=1")[1] == list(range(99, 149))
    assert split_of(UNSPLIT, "seed=1") == split_of(UNSPLIT, "seed=1", "split=random")


def test_seed_i_takes_fixed_split_i_unless_one_is_named():
    assert [split_of(FIXED, f"seed={seed}")[1][0] for seed in range(5)] == [100, 99, 98, 100, 99]
    assert [split_of(FIXED, f"seed={seed}", "split.seed=2")[1][0] for seed in range(2)] == [98, 98]


def test_random_splits_cut_the_labelled_nodes_and_follow_the_seed():
    first, again, second = (split_of(UNSPLIT, "split=random", f"seed={seed}") for seed in (0, 0, 1))
    assert ([len(ids) for ids in first], sorted(np.concatenate(first))) == ([120, 40, 40], list(range(200)))
    assert first == again == split_of(UNSPLIT, "split=random", "seed=5", "split.seed=0") != second
    fractions = "split.train=0.1", "split.valid=0.2", "split.test=0.3"
    assert [len(ids) for ids in split_of(UNSPLIT, "split=random", *fractions)] == [20, 40, 60]


def test_splits_by_class():
    def counts(*overrides):
        return [set(np.bincount(PUBLIC.labels[ids])) for ids in split_of(PUBLIC, *overrides)]

    assert counts("split=random", "split.stratified=true") == [{45}, {15}, {15}]
    assert counts("split=per_class") == [{20}, {30}, {25}]
    assert counts("split=per_class", "split.train=2", "split.test=7") == [{2}, {30}, {7}]


def test_planetoid_sizes_are_drawn_as_luo_et_al_draw_them():
    def theirs(labels):
        torch.manual_seed(123)
        by_class = [torch.arange(300)[labels == label] for label in range(4)]
        by_class = [members[torch.randperm(len(members))] for members in by_class]
        rest = torch.cat([members[5:] for members in by_class])
        rest = rest[torch.randperm(len(rest))]
        return [torch.cat([members[:5] for members in by_class]).tolist(), rest[:30].tolist(), rest[30:90].tolist()]

    def ours(dataset, *overrides):
        sizes = "split.train=5", "split.valid=30", "split.test=60"
        return [sorted(ids) for ids in split_of(dataset, "split=planetoid", *sizes, *overrides)]

    assert ours(PUBLIC, "split.seed=123") == [sorted(ids) for ids in theirs(PUBLIC.labels)] != ours(PUBLIC)
    labelled = [sorted(node for node in ids if node < 200) for ids in theirs(UNSPLIT.labels.clip(min=0))]
    assert ours(UNSPLIT, "split.seed=123", "split.count_unlabelled=true") == labelled
    assert [len(ids) for ids in ours(UNSPLIT)] == [20, 30, 60]


def test_several_graphs_are_split_between_graphs(workspace):
    motifs = load(workspace, "dataset=motifs")
    graphs = [set(motifs.graph_ids[ids]) for ids in split_of(motifs, "split=random")]
    assert ([len(ids) for ids in graphs], len(set.union(*graphs))) == ([720, 240, 240], 1200)


@pytest.mark.parametrize(
    ("dataset", "overrides", "message"),
    [
        (FIXED, "split=public", "no public split. Use split=fixed"),
        (PUBLIC, "split=fixed", "no fixed splits. Use split=public"),
        (FIXED, "split.seed=3", "from 0 to 2"),
        (PUBLIC, "split.seed=3", "one public split"),
        (PUBLIC, "split=random split.train=0.9", "add up to 1.1"),
        (PUBLIC, "split=random split.train=0.8", "test split empty"),
        (PUBLIC, "split=random split.train=60", "split.train=60 is not valid"),
        (PUBLIC, "split=per_class split.train=50", "Class 0 has 75 labelled nodes"),
        (PUBLIC, "split=planetoid split.train=80", "75 labelled nodes, fewer than split.train=80"),
        (PUBLIC, "split=planetoid", "220 labelled nodes are left"),
        (PUBLIC, "split.hide_valid=true split.inductive=false", "makes a task inductive"),
        (PUBLIC, "split.hide_valid=true trick=rlu", "this split hides them all"),
        (multilabel_dataset(), "split=per_class", "multi-label"),
    ],
)
def test_an_impossible_split_is_refused(dataset, overrides, message):
    with pytest.raises(FarhopError, match=message):
        split_of(dataset, *overrides.split())


def test_seeds_on_different_splits_are_one_configuration_and_say_their_split(farhop):
    settings = *EASY, "model=sgc", "train.epochs=3", "split=random", "trick=distill", "trick.distill.teacher=gcn"
    first, second = farhop(*settings, "runs=2").results
    assert (
        first["configuration"] == second["configuration"] != farhop(*settings, "split.seed=0").result["configuration"]
    )
    assert (first["problem"] != second["problem"], second["protocol"]["number"]) == (True, 1)
    assert farhop(*settings, "seed=1").result["stages"] == second["stages"]


def disturbed(dataset, nodes):
    """Other features for these nodes, and new edges from them to every part of the graph."""
    features = dataset.features.copy()
    features[nodes] = 9 * random_matrix(len(nodes), features.shape[1])
    edges = np.concatenate([dataset.graph.edges, np.stack([nodes, np.arange(len(nodes)) * 2], axis=1)])
    return replace(dataset, features=features, graph=Graph(edges, dataset.graph.num_nodes))


@pytest.mark.parametrize(
    "overrides",
    [
        "model=gamlp model.hops=2 model.labels=published trick=[rlu,scr] trick.rlu.threshold=0.3 trick.rlu.stages=2",
        "model=gamlp model.hops=2 model.attention=smoothing features.scaling=standard train.pool=all trick=distill",
        "model=sgc trick=scr trick.scr.nodes=all trick.scr.perturbation=drop_edge",
        "model=gcn model.norm=batch trick=sle trick.sle.threshold=0.3",
        "model=jknet train.fanouts=3",
        "model=phgcn model.global_decay=1",
    ],
)
def test_unseen_test_nodes_change_nothing_in_training(overrides):
    def history(dataset, inductive):
        outcome, metrics = trained(dataset, "train.epochs=4", f"split.inductive={inductive}", *overrides.split())
        return metrics, outcome.scores.of(torch.from_numpy(PUBLIC.valid)).tolist()

    other = disturbed(PUBLIC, PUBLIC.test)
    assert history(PUBLIC, True) == history(other, True)
    assert history(PUBLIC, False) != history(other, False)


@pytest.mark.parametrize("hidden", [True, False])
def test_hidden_validation_nodes_change_no_loss(hidden):
    settings = "model=gcn", "train.epochs=4", "split.inductive=true", f"split.hide_valid={hidden}"
    one, other = (
        [line["loss"] for line in trained(data, *settings)[1]] for data in (PUBLIC, disturbed(PUBLIC, PUBLIC.valid))
    )
    assert (one == other) == hidden


@pytest.mark.parametrize("model", ["sgc", "gcn"])
def test_unseen_nodes_are_predicted_on_the_whole_graph(model):
    inductive, whole = (prepared(PUBLIC, f"model={model}", f"split.inductive={choice}") for choice in (True, False))
    module, test = whole.new_model(), torch.from_numpy(PUBLIC.test)
    found, expected = (recipe.view.predict(module, recipe.problem.held_out) for recipe in (inductive, whole))
    assert torch.allclose(found.of(test), expected.of(test), atol=1e-6)
    assert not torch.allclose(found.logits, expected.logits, atol=1e-3)


@pytest.mark.parametrize("model", ["phgcn model.global_decay=1", "sgformer model.graph_weight=0", "polynormer"])
def test_a_graphs_predictions_do_not_depend_on_the_graphs_beside_it(model, workspace):
    recipe = prepared(load(workspace, "dataset=motifs", "dataset.train_graphs=5"), *f"model={model}".split())
    model, test = recipe.new_model(), torch.from_numpy(recipe.setup.dataset.test)
    alone = test[recipe.problem.graph_ids[test] == recipe.problem.graph_ids[test[50]]]
    assert torch.allclose(
        recipe.view.predict(model, alone).logits, recipe.view.predict(model, test).of(alone), atol=1e-5
    )
