import torch
from helpers import prepared, small_dataset

from farhop.data import import_dgl


def test_the_drawn_arcs_do_not_depend_on_dgls_threads():
    view, utils, drawn = prepared(small_dataset(3000), "model=sage", "train.fanouts=2").view, import_dgl().utils, []

    def model(blocks, features, rows):
        drawn.append(torch.stack(blocks[-1].edges()))
        return torch.zeros(len(rows), view.problem.num_classes)

    before = utils.get_num_threads()
    for threads in (1, 4):
        utils.set_num_threads(threads)
        torch.manual_seed(0)
        view.logits(model, torch.arange(2000))
        assert utils.get_num_threads() == threads
    utils.set_num_threads(before)
    assert torch.equal(*drawn)
