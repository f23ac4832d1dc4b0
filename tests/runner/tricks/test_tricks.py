import json

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import EASY, assert_close, dense_operator, small_dataset, trainer_of, write_ogb
from safetensors.torch import load_file

from farhop.runner.core.problem import Scores
from farhop.runner.training.gradient_learner import mixed_batches
from farhop.runner.tricks.stage import SUPERVISED, Group, Step

DATASET = small_dataset()
NODES = torch.arange(300)
PREVIOUS = Scores(NODES, 2 * torch.randn(300, 4, generator=torch.Generator().manual_seed(0)))


def begin(*overrides, previous=PREVIOUS):
    """A trainer, and a stage that its tricks have set up."""
    trainer = trainer_of(DATASET, "model=sgc", "train.epochs=100", *overrides)
    return trainer, trainer.begin_stage(0 if previous is None else 1, previous, None).stage


def first_step(stage, epoch=0):
    nodes = {name: group.nodes for name, group in stage.groups.items()}
    return Step(stage, epoch, nodes, {name: stage.view.logits(stage.model, ids) for name, ids in nodes.items()})


def loss_of_epoch(trainer, stage, lr=0):
    learner = trainer.new_learner(stage, trainer.tricks, trainer.settings)
    learner.descent.optimizer = torch.optim.SGD(stage.model.parameters(), lr)
    return learner.train_epoch(0)


def test_mixed_batches_follow_the_published_sizes():
    groups = {SUPERVISED: Group(torch.arange(30)), "pool": Group(torch.arange(100)), "few": Group(torch.arange(1))}
    groups["extra"] = Group(torch.arange(65), in_budget=False)
    steps = list(mixed_batches(groups, 40))
    # 40 * (30, 100, 1, 65) // 131 = 9, 30, 0, 19
    assert [[len(piece) for piece in step.values()] for step in steps] == [[9, 30, 19]] * 3 + [[3, 10, 8]]
    assert sorted(torch.cat([step["pool"] for step in steps]).tolist()) == list(range(100))
    assert not torch.equal(steps[0]["pool"], next(mixed_batches(groups, 40))["pool"])
    assert len(list(mixed_batches(groups, None))) == 1


@pytest.mark.parametrize(("pool", "ids"), [("held_out", NODES[100:250]), ("all", NODES[100:])])
def test_rlu_follows_its_equations(pool, ids):
    settings = "trick.rlu.temperature=2", "trick.rlu.threshold=0.5", "trick.rlu.weight=0.3", f"train.pool={pool}"
    trainer, stage = begin("trick=rlu", *settings)
    soft = (PREVIOUS.logits / 2).softmax(1)
    reliable = ids[soft[ids].amax(1) > 0.5]
    assert 10 < len(reliable) < len(ids)
    assert torch.equal(stage.pseudo_labels.nodes, reliable)
    assert_close(stage.pseudo_labels.rows, soft[reliable])

    step, soft = first_step(stage), soft[reliable]
    share = len(reliable) / (100 + len(reliable))
    divergence = F.kl_div(step.logits["reliable"].log_softmax(1), soft, reduction="none").sum(1)
    supervised = F.cross_entropy(step.logits[SUPERVISED], stage.classes)
    expected = (1 - share) * supervised + 0.3 * share * (soft.amax(1) * divergence).mean()
    assert_close(loss_of_epoch(trainer, stage), expected)


def test_without_reliable_nodes_a_stage_is_supervised():
    trainer, stage = begin("trick=rlu", "trick.rlu.threshold=1")
    assert_close(loss_of_epoch(trainer, stage), F.cross_entropy(first_step(stage).logits[SUPERVISED], stage.classes))


@pytest.mark.parametrize("trick", ["rlu", "sle"])
def test_pseudo_labels_are_propagated_into_the_label_input(trick):
    _, stage = begin("model=gamlp", "model.labels=published", "model.label_hops=2", f"trick={trick}")
    known = np.zeros((300, 4))
    known[DATASET.train, DATASET.labels[DATASET.train]] = 1
    known[stage.pseudo_labels.nodes] = stage.pseudo_labels.rows
    expected = np.linalg.matrix_power(dense_operator(DATASET.graph, "da"), 2) @ known
    assert_close(stage.view.logits(lambda hops, labels: labels[0], NODES[:250]), expected[:250])


def test_sle_trains_on_hard_labels_with_a_threshold_for_each_stage():
    trainer, stage = begin("trick=sle", "trick.sle.threshold=[0.6,0.9]")
    for index, threshold in [(1, 0.6), (2, 0.9), (3, 0.9)]:
        stage = trainer.begin_stage(index, PREVIOUS, None).stage
        chosen = NODES[100:250][PREVIOUS.logits[100:250].softmax(1).amax(1) > threshold]
        assert torch.equal(stage.groups[SUPERVISED].nodes, torch.cat([NODES[:100], chosen]))
        assert torch.equal(stage.classes[100:], PREVIOUS.logits[chosen].argmax(1))


def test_distillation_follows_its_equation():
    trainer, stage = begin("trick=distill", "trick.distill.weight=0.7", "trick.distill.temperature=2")
    logits, teacher = stage.view.logits(stage.model, NODES[:250]), (PREVIOUS.logits[:250] / 2).softmax(1)
    divergence = (teacher * (teacher.log() - (logits / 2).log_softmax(1))).sum(1).mean()
    expected = 0.3 * F.cross_entropy(logits[:100], stage.classes) + 0.7 * 4 * divergence
    assert_close(loss_of_epoch(trainer, stage), expected)


def sharpened(probabilities):
    return probabilities**2 / (probabilities**2).sum(-1, keepdim=True)


def test_scr_warms_up_then_follows_its_threshold_schedule():
    settings = "warmup=10", "refresh=20", "threshold=0.6", "final_threshold=0.3", "batch_size=77"
    trainer, stage = begin("trick=scr", *(f"trick.scr.{setting}" for setting in settings), previous=None)
    stage.model.weight.data.normal_(std=3, generator=torch.Generator().manual_seed(0))
    confidence = stage.view.predict(stage.model, stage.pool).logits.softmax(1).amax(1)
    chosen = {}
    for epoch in range(100):
        trainer.tricks[0].begin_epoch(stage, epoch)
        if group := stage.groups.pop("confident", None):
            chosen[epoch] = group.nodes
        assert stage.batch_size == (77 if epoch > 10 else 10_000)
    assert list(chosen) == [11, 21, 41, 61, 81]
    for epoch, nodes in chosen.items():
        assert torch.equal(nodes, stage.pool[confidence > 0.6 - 0.3 * epoch / 100])
    assert len(chosen[11]) < len(chosen[81])


def test_the_mean_teacher_and_its_loss():
    settings = "warmup=0", "threshold=0", "final_threshold=0", "weight=0.4", "decay=0.6", "distance=kl"
    trainer, stage = begin("trick=mcr", *(f"trick.mcr.{setting}" for setting in settings), previous=None)
    (trick,), teachers, new_model = trainer.tricks, [], stage.new_model
    stage.new_model = lambda: teachers.append(new_model()) or teachers[-1]
    trick.begin_epoch(stage, 1)
    (teacher,), step = teachers, first_step(stage, 1)
    student, target = step.logits["confident"].softmax(1), sharpened(stage.view.logits(teacher, stage.pool).softmax(1))
    assert_close(trick.loss(step), 0.4 * (student * (student / target).log()).sum(1).mean())
    assert teacher.training

    # The decay is min(j / (j + 1), 0.6), where j counts epochs since the warm-up.
    for epoch, weight, expected in [(1, 10.0, 10), (2, 20.0, 15), (3, 5.0, 11)]:
        stage.model.weight.data.fill_(weight)
        trick.after_step(Step(stage, epoch, {}))
        assert_close(teacher.weight.unique(), [expected])


@pytest.mark.parametrize("follow_rlu", [False, True])
def test_the_form_that_goes_with_rlu_uses_two_extra_views(follow_rlu):
    settings = "nodes=previous_stage", "threshold=0.9", "views=2", "target=views", "distance=squared", "main_pass=false"
    trainer, stage = begin(
        "model=mlp",
        "trick=[rlu,scr]",
        "trick.scr.weight=0.1",
        f"trick.scr.follow_rlu={follow_rlu}",
        *(f"trick.scr.{s}" for s in settings),
    )
    chosen = stage.pool[PREVIOUS.of(stage.pool).softmax(1).amax(1) > 0.9]
    assert torch.equal(stage.groups["confident"].nodes, chosen)
    step = first_step(stage)
    torch.manual_seed(0)
    views = torch.stack([stage.view.logits(stage.model, chosen).softmax(1) for _ in range(2)])
    expected = 0.1 * ((views - sharpened(views.mean(0)).detach()) ** 2).sum(2).mean()
    if follow_rlu:
        expected = expected * 100 / (100 + len(step.nodes["reliable"]))
    torch.manual_seed(0)
    actual = trainer.tricks[1].loss(step)
    assert_close(actual, expected)
    assert_close(
        *(torch.autograd.grad(loss, stage.model.perceptron.last.weight)[0] for loss in (actual, expected)), 1e-6
    )
    assert list(trainer.begin_stage(0, None, None).stage.groups) == [SUPERVISED]


def test_a_moving_average_can_be_validated_in_the_students_place():
    trainer, stage = begin(
        "model=mlp", "model.batch_norm=true", "trick=scr", "trick.scr.evaluation_decay=0.9", previous=None
    )
    start = stage.model.perceptron.last.weight.clone()
    loss_of_epoch(trainer, stage, lr=1)
    averaged, live = stage.validated.perceptron, stage.model.perceptron
    assert_close(averaged.last.weight, 0.9 * start + 0.1 * live.last.weight)
    assert torch.equal(averaged.norms[0].running_mean, live.norms[0].running_mean)


@pytest.mark.parametrize("scale", ["auto", 3, 0])
def test_correct_and_smooth_follows_its_definition(scale):
    settings = f"scale={scale}", "correct_alpha=0.9", "correct_operator=da", "smooth_alpha=0.6", "smooth_operator=dad"
    trainer, stage = begin("trick=correct_smooth", *(f"trick.correct_smooth.{setting}" for setting in settings))
    probabilities, one_hot = PREVIOUS.logits.softmax(1).numpy(), np.eye(4)[DATASET.labels[:100]]
    correct, smooth = dense_operator(DATASET.graph, "da"), dense_operator(DATASET.graph, "dad")
    errors = start = np.concatenate([one_hot - probabilities[:100], np.zeros((200, 4))])
    for _ in range(50):
        errors = 0.9 * correct @ errors + 0.1 * start
        errors = errors.clip(-1, 1) if scale == "auto" else np.concatenate([start[:100], errors[100:]])
    if scale == "auto":
        scale = np.abs(start[:100]).sum(1).mean() / np.abs(errors).sum(1, keepdims=True).clip(1e-12)
        scale[scale > 1000] = 1
    smoothed = start = np.concatenate([one_hot, (probabilities + scale * errors)[100:]])
    for _ in range(50):
        smoothed = (0.6 * smooth @ smoothed + 0.4 * start).clip(0, 1)
    assert_close(trainer.tricks[0].postprocess(stage.problem, PREVIOUS).logits.exp(), smoothed, 1e-4)


def test_the_order_of_listing_does_not_matter(farhop):
    one, other = (farhop(*EASY, "model=sgc", "train.epochs=6", f"trick={t}") for t in ("[scr,rlu]", "[rlu,scr]"))
    assert one.folder.name == other.folder.name
    assert (one.folder / "metrics.jsonl").read_text() == (other.folder / "metrics.jsonl").read_text()


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        ("trick=[sle,rlu]", "rlu and sle cannot stack: both choose each stage's pseudo-labels"),
        ("trick=[scr,mcr]", "mcr and scr cannot stack"),
        ("trick=rlu model=label_propagation", "nothing to train"),
        ("trick=mcr trick.mcr.target=views", "A decay needs a teacher"),
        ("trick=scr trick.scr.nodes=reliable", "takes its nodes from rlu"),
        ("trick=scr trick.scr.nodes=previous_stage", "needs a trick with stages"),
        ("trick=distill trick.distill.teacher=gamlpp", "Did you mean gamlp?"),
        ("trick=distill trick.distill.teacher=.", "holds no finished run"),
        (
            "trick=distill trick.distill.teacher=gcn trick.distill.teacher_overrides=['model.hiden=3']",
            "Did you mean hidden?",
        ),
    ],
)
def test_senseless_stacks_are_refused_before_any_run(overrides, reason, farhop):
    run = farhop(*EASY, *overrides.split())
    assert reason in run.error
    assert not run.output.exists()


def agreement(one, other):
    classes = (load_file(run.folder / "scores.safetensors")["log_probabilities"].argmax(1) for run in (one, other))
    return torch.eq(*classes).float().mean()


def test_a_graph_free_student_learns_from_a_config_and_from_a_saved_run(farhop):
    # With this much noise, only the graph reveals the classes, and the student has to memorise them.
    common = *EASY, "dataset.noise=5", "train.epochs=80"
    student = *common, "model=mlp", "model.dropout=0", "model.hidden=256"
    teacher, alone = farhop(*common, "model=gcn", "model.hidden=8"), farhop(*student)
    by_name = farhop(
        *student, "trick=distill", "trick.distill.teacher=gcn", "trick.distill.teacher_overrides=['model.hidden=8']"
    )
    by_folder = farhop(*student, "trick=distill", f"trick.distill.teacher={teacher.folder}")
    for taught in (by_name, by_folder):
        assert taught.result["test"] > alone.result["test"] + 0.1
    assert agreement(by_name, by_folder) > 0.97

    leaking = farhop(*student, "dataset.train=0.3", "trick=distill", f"trick.distill.teacher={teacher.folder}")
    assert "another graph or other training labels" in leaking.error


def test_a_saved_teacher_must_cover_the_pool(farhop, tmp_path):
    write_ogb(tmp_path / "mirror", "ogbn-arxiv", DATASET)
    common = "dataset=ogbn-arxiv", "mirror=mirror", "model=sgc", "train.epochs=2"
    student = *common, "train.pool=all", "trick=distill", f"trick.distill.teacher={farhop(*common, output='t').folder}"
    assert "predictions=true" in farhop(*student).error
    farhop(*common, "predictions=true", output="t")
    assert json.loads((farhop(*student).folder / "result.json").read_text())["tricks"] == ["distill"]


def test_consistency_on_all_nodes_is_grands_loss():
    grand = "nodes=all target=views distance=squared perturbation=drop_node views=3 temperature=0.5 weight=0.7"
    settings = [f"trick.scr.{setting}" for setting in grand.split()]
    trainer, stage = begin("trick=scr", *settings, "train.pool=all", previous=None)
    torch.manual_seed(0)
    loss = loss_of_epoch(trainer, stage)
    torch.manual_seed(0)
    views = torch.stack([stage.view.logits(stage.model, NODES, stage.perturbation) for _ in range(3)])
    assert not torch.equal(views[0], views[1])
    target = F.normalize(views.softmax(2).mean(0) ** 2, p=1)
    supervised = sum(F.cross_entropy(view[:100], stage.classes) for view in views) / 3
    assert_close(loss, supervised + 0.7 * (views.softmax(2) - target).square().sum(2).mean())
