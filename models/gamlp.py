"""GAMLP."""

from typing import Any, Literal

from torch import Tensor, nn

from farhop.data import FarhopError, Schema
from farhop.models import ops
from farhop.models.blocks import InitialResidualPerceptron, Perceptron, new_slope, xavier
from farhop.models.hop_attention import HopScorer, ScoreActivation, weighted_sum
from farhop.models.hop_encoders import HopEncoders, SharedHopEncoder
from farhop.models.inputs import HopInputs, MetapathInputs
from farhop.models.label_branches import LabelAttention, LabelBranch, label_inputs, side_by_side
from farhop.models.metapaths import Metapaths, metapath_inputs
from farhop.models.nars import SubsetInit, SubsetMixer, Subsets, choose_subsets
from farhop.models.ops.fused import RELU
from farhop.models.probes import AttentionProbe
from farhop.models.settings import DropRate, Hops, OneOrMore, Share, Size, TwoOrMore


class GAMLP(nn.Module):
    r"""The model of `"Graph Attention Multi-Layer Perceptron" <https://arxiv.org/abs/2108.10097>`_, as its
    authors' program computes it.

    .. math::
        H_k &= \mathrm{MLP}_k(\mathrm{Drop}(T^k X)), \qquad k = 0, \dots, K \\
        Z &= \sum_k \mathrm{Drop}(\mathrm{softmax}_k(e_k)) \, H_k \\
        \mathrm{logits} &= \mathrm{RMLP}(Z) + \mathrm{MLP}(\mathrm{Drop}(T^L Y))

    Args:
        hops, operator: :math:`K` and :math:`T`.
        hidden: The width of every hidden layer.
        encoders: `shared` makes every :math:`\mathrm{MLP}_k` the same affine map. That mixes the raw hops, as the
            paper's equations do, and suits few labels.
        attention: What :math:`e_k` scores a hop against: the earlier hops (`recursive`), a vector computed
            from all hops (`jk`), or the limit of :math:`T^k X` (`smoothing`). The last has no official
            program; here it scores the raw hops.
        score_activation: Applied to each score before the softmax.
        residual: Replace :math:`Z` by :math:`\mathrm{Drop}(\mathrm{PReLU}(Z + X W))`.
        initial_residual: :math:`\alpha` of :class:`InitialResidualPerceptron`.
        output_layers, reference_layers: The depths of RMLP and of the network behind the JK reference.
        batch_norm: `all` as published, `hidden` to leave the logits unnormalised, or `none`.
        labels: The label branch. `attention` selects the paper's second version.
        label_hops, label_operator, label_folds: :math:`L`, its operator, and the folds of `cross_fitted`.
        label_layers, label_reference_layers: The depths of the label MLP and of its JK reference.
        train_label_reference: The authors' ogbn-papers100M program leaves that network at its random weights.
        subsets, subset_seed, subset_init: On a typed graph, the relation subsets of :class:`SubsetMixer`.
        metapaths: With `subsets=metapaths`, at most so many metapaths of up to :math:`K` steps take the hops' place.
            They have no `operator`, their `shared` encoders are an affine map each, and labels are always cross-fitted.

    Shapes:
        hops (K + 1, B, F), followed by the limit for `smoothing`; labels (label hops, B, C); output (B, C)
    """

    def __init__(
        self,
        num_features: int,
        num_classes: int,
        graph_schema: Schema | None = None,
        *,
        hops: Hops,
        operator: str,
        hidden: Size,
        attention: Literal["recursive", "jk", "smoothing"],
        score_activation: ScoreActivation,
        residual: bool,
        initial_residual: Share,
        output_layers: TwoOrMore,
        reference_layers: TwoOrMore,
        batch_norm: Literal["all", "hidden", "none"],
        dropout: DropRate,
        input_dropout: DropRate,
        attention_dropout: DropRate,
        labels: LabelBranch,
        label_hops: OneOrMore,
        label_operator: str,
        label_folds: TwoOrMore,
        label_layers: OneOrMore,
        label_reference_layers: OneOrMore,
        label_dropout: DropRate,
        subsets: Subsets | Literal["metapaths"] = 8,
        metapaths: Metapaths = 12,
        subset_seed: int = 0,
        subset_init: SubsetInit = "mean",
        train_label_reference: bool = True,
        encoders: Literal["separate", "shared"] = "separate",
    ) -> None:
        super().__init__()
        self.inputs: HopInputs | MetapathInputs
        chosen = None if subsets == "metapaths" else choose_subsets(graph_schema, subsets, subset_seed)
        if graph_schema and subsets == "metapaths":
            steps = 0 if labels == "none" else label_hops
            self.inputs = metapath_inputs(graph_schema, metapaths, hops, steps, label_folds)
            if not (widths := list(self.inputs.widths)):
                raise FarhopError("No metapath reaches a type with features. Raise model.hops, or use model=sehgnn.")
            label_hops = len(self.inputs.labels)
            labels = "none" if not label_hops else "attention" if labels == "attention" else "cross_fitted"
        else:
            wanted = label_inputs(labels, label_hops, label_operator, label_folds)
            self.inputs = HopInputs(hops, operator, limit=attention == "smoothing", labels=wanted, subsets=chosen)
            widths = [num_features] * (hops + 1)
        if graph_schema and subsets and attention == "smoothing":
            raise FarhopError("model.attention=smoothing needs one limit for all hops. Add model.subsets=null.")
        self.mixer = SubsetMixer(hops, len(chosen), num_features, subset_init, gain=1) if chosen else None
        self.attention, self.residual = attention, residual
        self.dropout, self.input_dropout = dropout, input_dropout
        self.attention_dropout, self.label_dropout = attention_dropout, label_dropout
        is_jk = attention == "jk"

        def mlp(in_width: int, out_width: int, layers: int) -> Perceptron:
            return Perceptron(in_width, hidden, out_width, layers, dropout, batch_norm=batch_norm != "none", prelu=True)

        def rmlp(in_width: int, out_width: int, layers: int) -> InitialResidualPerceptron:
            normed = {"all": layers, "hidden": layers - 1, "none": 0}[batch_norm]
            return InitialResidualPerceptron(in_width, hidden, out_width, layers, dropout, initial_residual, normed)

        self.encoders = (
            SharedHopEncoder(num_features, hidden)
            if encoders == "shared" and isinstance(self.inputs, HopInputs)
            else HopEncoders(mlp(width, hidden, 1 if encoders == "shared" else 2) for width in widths)
        )
        self.scorer = HopScorer(num_features if attention == "smoothing" else hidden, score_activation)
        self.probe = AttentionProbe("hop" if isinstance(self.inputs, HopInputs) else "metapath")
        self.reference = rmlp(len(widths) * hidden, hidden, reference_layers) if is_jk else None
        # These two exist even without `residual`, and published parameter counts include them.
        self.shortcut = nn.Linear(widths[0], hidden, bias=not is_jk)
        self.slope = RELU if is_jk and labels == "attention" else new_slope()
        if not is_jk:
            xavier(self.scorer)
            xavier(self.shortcut)
        self.output = rmlp(hidden, num_classes, output_layers)

        self.label_attention = None
        if labels == "attention":
            reference = mlp(label_hops * num_classes, num_classes, label_reference_layers) if is_jk else None
            if reference is not None:
                reference.requires_grad_(train_label_reference)
            scorer = HopScorer(num_classes, score_activation)
            self.label_attention = LabelAttention(
                num_classes, label_hops, scorer, reference, dropout, attention_dropout
            )
        label_width = num_classes * (label_hops if labels == "cross_fitted" else 1)
        self.label_output = None if labels == "none" else mlp(label_width, num_classes, label_layers)

    @property
    def readout(self) -> nn.Module:
        return self.output

    def forward(self, hops: Any, labels: Tensor | None = None) -> Tensor:
        hops = self.mixer(hops) if self.mixer else hops
        limit = hops[-1]
        if isinstance(self.inputs, MetapathInputs):
            hops = [ops.dropout(hop, self.input_dropout, self.training) for hop in hops]
        else:
            hops = ops.dropout(hops[: self.inputs.hops + 1], self.input_dropout, self.training)
        z = self._attend(hops, limit)  # (B, hidden)
        if self.residual:
            z = self._activate(ops.linear(hops[0], self.shortcut.weight, self.shortcut.bias), skip=z)
        logits = self.output(z)
        if self.label_output is None or labels is None:
            return logits
        labels = ops.dropout(labels, self.label_dropout, self.training)
        return logits + self.label_output((self.label_attention or side_by_side)(labels))

    def _attend(self, hops: Tensor, limit: Tensor) -> Tensor:
        encoded = self.encoders(hops)
        if self.reference is not None:
            stacked = encoded.stacked()  # (B, K + 1, hidden)
            weights = self.scorer.against(self._activate(self.reference(stacked.flatten(1))), stacked)
            return weighted_sum(ops.dropout(self.probe(weights), self.attention_dropout, self.training), stacked)
        if self.attention == "smoothing":
            weights = self.scorer.against(limit, hops.transpose(0, 1))
        else:
            weights = self.scorer.recursive(encoded.dot(self.scorer.halves), self.attention_dropout)
        return encoded.mix(self.probe(weights), self.attention_dropout)

    def _activate(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        return ops.norm_act_drop(x, None, self.slope, self.dropout, self.training, skip)
