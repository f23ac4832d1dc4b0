# @package _global_
# An ensemble of as many models as the time allows, for a graph that nobody has tuned for
model:
  _target_: farhop.models.ensemble.Portfolio
  name: auto
  minutes: 10 # for each seed; null for no limit
  members: [trees, label_propagation, few_labels, gcn, many_labels, own_features, sage, gbp, mlp,
            residual_sage, residual_gcn, gprgnn, wide_gcn, grand, deep_gcnii, deep_gcn]
  for_few_labels: []
  follow_ups: [trick=correct_smooth, trick=rlu, trick=scr]
  picks: 25
  folds: 10
  named:
    gcn: gcn auto.tries=1
    sage: sage auto.tries=1
    few_labels: gamlp auto.tries=1
    many_labels: gamlp auto.tries=1 auto.candidates.few_labels=null
    own_features: gamlp auto.candidates.few_labels=null auto.candidates.many_labels=null
    residual_sage: >-
      sage auto.tries=1
      model.layers=4 model.residual=true model.norm=layer model.output_layer=true model.dropout=0.2
      model.input_dropout=0.0 train.lr=0.003 train.weight_decay=5e-5 train.epochs=500 train.patience=100
    residual_gcn: >-
      gcn auto.tries=1
      model.layers=4 model.hidden=128 model.residual=true model.norm=batch model.output_layer=true model.dropout=0.2
      model.input_dropout=0.0 train.weight_decay=0.0 train.epochs=500 train.patience=100
    wide_gcn: >-
      gcn auto.tries=1
      model.layers=3 model.hidden=256 model.output_layer=true model.dropout=0.7 model.input_dropout=0.0
      train.lr=0.002 train.epochs=500 train.patience=100
    grand: >-
      gbp model.hops=8 model.hop_weight=0.05555556 model.hidden=32 model.input_dropout=0.5 features.scaling=l1
      trick=scr trick.scr.nodes=all trick.scr.target=views trick.scr.perturbation=drop_node trick.scr.views=4
      train.weight_decay=5e-4 train.epochs=1000 train.batch_size=null train.pool=all train.select=loss
      train.patience=200 train.patience_on=either
    deep_gcnii: >-
      gcnii model.layers=32 model.dropout=0.6 features.scaling=l1 train.epochs=1000 train.select=loss
    deep_gcn: >-
      gcn auto.tries=1
      model.layers=12 model.residual=true model.norm=batch model.output_layer=true model.dropout=0.2
      model.input_dropout=0.0 train.weight_decay=0.0 train.epochs=2000 train.patience=300
