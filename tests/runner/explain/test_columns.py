import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import assert_close, load, messy_graph, prepared, slow, small_dataset, trainer_of
from matplotlib.image import imread
from tables import read, write_graph

from farhop.data import Graph

DATASET = replace(small_dataset(60), graph=messy_graph())

SIGN = "sign model.hops=1 model.input_dropout=0 model.dropout=0"


def write_rents(folder, nodes=600):
    """Generated. A rent follows the node's own size, and twice its neighbours' mean income."""
    random = np.random.default_rng(0)
    size, income, noise = random.normal(size=(3, nodes))
    edges = np.c_[np.arange(nodes), (np.arange(nodes) + 1) % nodes]
    rent = 100 * size + 100 * (np.roll(income, 1) + np.roll(income, -1))
    columns = {"Size m²": size, "=Income $a$": income, "noise": noise, "colour": random.choice(list("abc"), nodes)}
    return write_graph(folder, columns | {"label": rent}, edges)


@pytest.mark.parametrize(
    "model",
    ["trees", SIGN, slow("sage"), slow("sage train.fanouts=2")],
)
def test_the_columns_that_made_the_target_come_first_under_their_names(model, farhop, tmp_path, request):
    if model != "sage":
        request.getfixturevalue("unrendered")
    folder = farhop(*write_rents(tmp_path), *f"model={model}".split(), "train.epochs=40").folder
    assert farhop("task=explain", f"checkpoint={folder}").code == 0
    table = pd.read_csv(folder / "explain/columns.csv", index_col="column")
    assert table.index[:2].tolist() == ["'=Income $a$", "Size m²"]
    assert sorted(table.index[2:]) == ["(degree)", "(known labels)"] * (model == "trees") + ["colour", "noise"]
    # In the user's units: the mean size of a normal variable is 0.8 of its deviation.
    expected = np.zeros(table.shape)
    expected[0, 1], expected[1, 0] = 113, 80
    np.testing.assert_allclose(table, expected, atol=40)
    about = json.loads((folder / "explain/columns.json").read_text())
    assert (about["summary"][0]["column"], about["unit"]) == ("=Income $a$", "the target's units")
    assert model != "sage" or imread(folder / "explain/columns.png").std() > 0.05


@pytest.mark.parametrize(
    "overrides",
    [
        "model=sign model.hops=2 model.direction=both",
        "model=gbp model.hops=2",
        "model=jknet model.layers=2",
        "model=sage train.fanouts=1",
        slow("model=linkx"),
    ],
)
def test_gradients_predict_the_effect_of_a_small_change(overrides):
    settings, node = (*overrides.split(), "features.scaling=none", "predictions=true"), 11
    recipe, answer = prepared(DATASET, *settings), torch.tensor([1.0, -2.0, 0.5, 0.0])
    torch.manual_seed(0)
    model, change = recipe.new_model().eval(), 1e-3 * np.random.default_rng(0).normal(size=DATASET.features.shape)
    expected = sum((gradient * change[rows]).sum() for rows, gradient in recipe.view.gradients(model, node, answer))
    above, below = (
        prepared(replace(DATASET, features=DATASET.features + sign * change), *settings).view for sign in (1, -1)
    )
    rise = (above.predict(model, nodes := torch.tensor([node])).logits - below.predict(model, nodes).logits) @ answer
    assert float(rise) / 2 == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("settings", ["model.direction=both", "model.wide_from=4 model.components=3", "model.hops=0"])
@pytest.mark.parametrize("classes", [2, 4])
def test_the_trees_contributions_add_up_to_their_answer(settings, classes):
    trainer = trainer_of(small_dataset(classes=classes), "model=trees", *settings.split())
    learner, nodes, answers = trainer.begin_stage(0, None, None), torch.arange(20), torch.arange(classes).repeat(20, 1)
    for epoch in range(2):
        learner.train_epoch(epoch)
    parts, _ = trainer.view.contributions(learner.stage.model, nodes, answers)
    totals, found = parts.sum(axis=(0, 2)), (learner.predict(nodes).logits * answers).sum(dim=1)
    assert found.std() > 0.1
    assert_close(totals - totals.mean(), found - found.mean(), 1e-4)


def test_every_column_of_a_table_has_its_sources_name(workspace, tmp_path):
    nodes = "id,Size,Colour,Place,topic\na,1.5,red,x,cats\nb,,blue,y,dogs\nc,-3,red,z,cats\nd,7,blue,x,dogs\n"
    edges = "source,target,Amount\na,b,3\nb,c,4.5\nd,a,1\n"

    def names(*settings):
        dataset = read(workspace, tmp_path, *settings, nodes=nodes, edges=edges)
        assert len(dataset.feature_names) == dataset.features.shape[1]
        return dataset.column_names

    assert names() == ["Size"] * 2 + ["Colour"] * 2 + ["Place"] * 3
    assert names("max_columns=2") == ["Size"] * 2 + ["Colour + Place"] * 2
    assert names("edge_values=[Amount]")[7:] == ["number of edges"] + ["Amount of edges"] * 4
    assert set(names("features=structural")[7:]) == {"(structure)"}
    np.save(tmp_path / "more.npy", np.arange(8.0).reshape(4, 2))
    assert names(f"features={tmp_path}/more.npy")[2:5] == ["column 0 of more.npy", "column 1 of more.npy", "Colour"]


def test_appended_and_replaced_features_keep_no_wrong_name(workspace):
    assert load(workspace, "dataset=digits", "+dataset.append=diffusion").column_names[63:65] == [
        "feature 63",
        "feature 0 (diffused)",
    ]
    named = replace(DATASET, feature_names=list("abcdefgh"), graph=Graph(DATASET.graph.edges, 60))
    assert replace(named, features=named.features[:, 6:]).column_names == ["feature 0", "feature 1"]
