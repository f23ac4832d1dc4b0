# @package _global_
# An ensemble of as many models as the time allows, for a graph that nobody has tuned for
model:
  _target_: farhop.models.ensemble.Portfolio
  name: auto
  minutes: 10 # for each seed; null for no limit
  # Chosen by results/portfolio.py
  members: [trees, label_propagation, many_labels, default_gprgnn, taught_gbp, consistent_gcn, default_gbp, unit_gat,
            near_appnp, taught_gamlp, shallow_sage, residual_gcn, mlp, residual_sage, deep_gat, small_trees,
            loopless_gcn, deep_gcn, jumping_gcn]
  # No model's own name, or a user's list of members would lose that model.
  for_few_labels: [default_gprgnn, taught_gbp, consistent_gcn, default_gbp, unit_gat, near_appnp, taught_gamlp]
  follow_ups: [trick=correct_smooth, trick=rlu, trick=scr]
  picks: 25
  folds: 10
  # Stored runs repeat by these names, so none may change or go.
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
    default_gprgnn: gprgnn
    taught_gbp: >-
      gbp model.hidden=128 model.alpha=0.2 trick=[rlu,scr] trick.rlu.threshold=0.6 trick.rlu.temperature=0.4
      train.weight_decay=5e-3 train.patience=50
    consistent_gcn: >-
      gcn auto.tries=1 features.scaling=l2
      trick=scr trick.scr.nodes=all trick.scr.target=views trick.scr.perturbation=drop_node trick.scr.views=2
      trick.scr.temperature=0.4 train.weight_decay=1e-3 train.epochs=600 train.pool=all train.select=loss
      train.patience=100 train.patience_on=either
    default_gbp: gbp
    unit_gat: >-
      gat auto.tries=1 model.hidden=16 model.input_dropout=0.7 features.scaling=l1 train.lr=0.01
    near_appnp: >-
      appnp model.hops=3 model.alpha=0.2 model.edge_dropout=0.0 model.input_dropout=0.2 model.dropout=0.2
      features.scaling=l2
      trick=scr trick.scr.nodes=all trick.scr.target=views trick.scr.perturbation=drop_node trick.scr.views=2
      trick.scr.temperature=0.3 trick.scr.weight=0.7 train.weight_decay=2e-3 train.epochs=600 train.pool=all
      train.select=loss train.patience=100 train.patience_on=either
    taught_gamlp: gamlp auto.tries=1 trick=rlu trick.rlu.keep=last
    shallow_sage: >-
      sage auto.tries=1
      model.output_layer=true model.dropout=0.2 model.input_dropout=0.6 train.lr=0.03 train.weight_decay=0.01
      train.patience=50
    deep_gat: >-
      gat auto.tries=1
      model.layers=8 model.hidden=64 model.heads=1 model.residual=true model.norm=batch model.output_layer=true
      model.activation=relu model.init=pyg model.dropout=0.2 model.input_dropout=0.0 model.attention_dropout=0.0
      train.lr=0.01 train.weight_decay=0.0 train.epochs=800 train.patience=100
    small_trees: trees model.hops=4 model.leaves=7 train.lr=0.03 train.weight_decay=15
    loopless_gcn: >-
      gcn auto.tries=1
      model.self_loops=false model.norm=batch model.output_layer=true model.dropout=0.0 model.input_dropout=0.0
      train.lr=0.005 train.weight_decay=0.0 train.epochs=500 train.patience=100
    jumping_gcn: >-
      jknet auto.tries=1
      model.layers=4 model.hidden=128 model.dropout=0.2 model.input_dropout=0.0 train.lr=0.008 train.weight_decay=2e-5
      train.epochs=400 train.patience=80
