# The defaults that the code had when format 1 was released. runner/config/identity.py hashes these settings where
# format 1 did, and leaves later ones out while they are at their defaults. Never add to this file or change it.
train: {fanouts: null, select: score, patience_on: selected}
finetune: {freeze: false, other_features: false}
split.auto: {kind: auto, seed: null, inductive: null, hide_valid: false, label_fraction: 1.0}
split.public: {kind: public, seed: null, inductive: null, hide_valid: false, label_fraction: 1.0}
split.fixed: {kind: fixed, seed: null, inductive: null, hide_valid: false, label_fraction: 1.0}
split.random: {kind: random, seed: null, inductive: null, hide_valid: false, label_fraction: 1.0, train: 0.6, valid: 0.2,
  test: null, stratified: false}
split.per_class: {kind: per_class, seed: null, inductive: null, hide_valid: false, label_fraction: 1.0}
split.planetoid: {kind: planetoid, seed: null, inductive: null, hide_valid: false, label_fraction: 1.0, count_unlabelled: false}
split.time: {kind: time, seed: null, inductive: null, hide_valid: false, label_fraction: 1.0}
farhop.data.loaders.dgl_csv.CSVFolder:
  label: null
  split_column: null
  features: null
  ignore: []
  numbers: []
  categories: []
  texts: []
  vectors: []
  text_model: null
  max_columns: auto
  feature_rows: auto
  unlabelled: []
  label_separator: auto
  label_spelling: refuse
  unknown_nodes: refuse
  encoding: utf-8
  decimal: auto
  path: null
  node_type: null
  fill: null
farhop.data.loaders.geom_gcn.load: {index_width: null}
farhop.data.loaders.npz.load_heterophilous: {metric: accuracy, generated: false}
farhop.data.loaders.npz.load_sparse: {split_url: null, split_sha256: ''}
farhop.data.loaders.ogb.load: {url: null}
farhop.data.loaders.ogb_typed.load: {url: null}
farhop.data.loaders.planetoid.load: {splits_url: '', splits_sha256: null, times_url: '', times_sha256: ''}
farhop.data.loaders.table.Tables:
  label: null
  split_column: null
  features: null
  ignore: []
  numbers: []
  categories: []
  texts: []
  vectors: []
  text_model: null
  max_columns: auto
  feature_rows: auto
  unlabelled: []
  label_separator: auto
  label_spelling: refuse
  unknown_nodes: refuse
  encoding: utf-8
  decimal: auto
  nodes: null
  edges: null
  id: null
  source: null
  target: null
  directed: false
  separator: null
farhop.models.fixed_hops.GBP: {hop_weight: null, input_dropout: null, input_norm: false, late_norm: false}
farhop.models.fixed_hops.MLP: {late_norm: false}
farhop.models.gamlp.GAMLP: {subsets: 8, subset_seed: 0, subset_init: mean, train_label_reference: true, encoders: separate}
farhop.models.message_passing.GCN: {input_layer: false, output_layer: false, residual: false, norm: none, activation: relu}
farhop.models.message_passing.GraphSAGE: {input_layer: false, output_layer: false, residual: false, norm: none,
  activation: relu}
farhop.models.restarts.GCNII: {starred: false}
farhop.models.sagn.SAGN: {subsets: 8, subset_seed: 0, subset_init: mean}
farhop.runner.tricks.consistency.Consistency: {ramp_decay: true}
farhop.runner.tricks.correct_smooth.CorrectAndSmooth: {keep: last}
farhop.runner.tricks.distill.Distill: {keep: last}
farhop.runner.tricks.pseudo_labels.RLU: {keep: last, label_input: true}
farhop.runner.tricks.pseudo_labels.SLE: {keep: last}
