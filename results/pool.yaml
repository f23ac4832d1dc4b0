# The members that portfolio.py chooses from. A name that conf/model/auto.yaml has too must mean the same there.
trees: trees
small_trees: trees model.hops=4 model.leaves=7 train.lr=0.03 train.weight_decay=15
label_propagation: label_propagation
mlp: mlp
default_gbp: gbp
default_gprgnn: gprgnn
linkx: linkx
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
deep_gcn: >-
  gcn auto.tries=1
  model.layers=12 model.residual=true model.norm=batch model.output_layer=true model.dropout=0.2
  model.input_dropout=0.0 train.weight_decay=0.0 train.epochs=2000 train.patience=300
deep_gat: >-
  gat auto.tries=1
  model.layers=8 model.hidden=64 model.heads=1 model.residual=true model.norm=batch model.output_layer=true
  model.activation=relu model.init=pyg model.dropout=0.2 model.input_dropout=0.0 model.attention_dropout=0.0
  train.lr=0.01 train.weight_decay=0.0 train.epochs=800 train.patience=100
wide_sage: >-
  sage auto.tries=1
  model.hidden=256 model.residual=true model.norm=layer model.output_layer=true model.input_dropout=0.0
  features.scaling=l1 train.lr=0.002 train.weight_decay=5e-4 train.epochs=500 train.patience=100
shallow_sage: >-
  sage auto.tries=1
  model.output_layer=true model.dropout=0.2 model.input_dropout=0.6 train.lr=0.03 train.weight_decay=0.01
  train.patience=50
jumping_gcn: >-
  jknet auto.tries=1
  model.layers=4 model.hidden=128 model.dropout=0.2 model.input_dropout=0.0 train.lr=0.008 train.weight_decay=2e-5
  train.epochs=400 train.patience=80
labelled_sagn: >-
  sagn auto.tries=1
  model.hops=4 model.dropout=0.2 model.input_dropout=0.0 model.attention_dropout=0.2 model.labels=cross_fitted
far_gamlp: >-
  gamlp auto.tries=1
  model.hops=12 model.residual=true model.dropout=0.1 model.input_dropout=0.0 model.attention_dropout=0.0
  model.labels=cross_fitted train.lr=0.005 train.weight_decay=5e-5
loopless_gcn: >-
  gcn auto.tries=1
  model.self_loops=false model.norm=batch model.output_layer=true model.dropout=0.0 model.input_dropout=0.0
  train.lr=0.005 train.weight_decay=0.0 train.epochs=500 train.patience=100
unit_gat: >-
  gat auto.tries=1 model.hidden=16 model.input_dropout=0.7 features.scaling=l1 train.lr=0.01
taught_gamlp: gamlp auto.tries=1 trick=rlu trick.rlu.keep=last
taught_gbp: >-
  gbp model.hidden=128 model.alpha=0.2 trick=[rlu,scr] trick.rlu.threshold=0.6 trick.rlu.temperature=0.4
  train.weight_decay=5e-3 train.patience=50
consistent_appnp: >-
  appnp model.hops=8 model.edge_dropout=0.0 features.scaling=l2
  trick=scr trick.scr.nodes=all trick.scr.target=views trick.scr.perturbation=drop_node trick.scr.views=2
  trick.scr.temperature=0.4 train.weight_decay=1e-3 train.epochs=600 train.pool=all train.select=loss
  train.patience=100 train.patience_on=either
near_appnp: >-
  appnp model.hops=3 model.alpha=0.2 model.edge_dropout=0.0 model.input_dropout=0.2 model.dropout=0.2
  features.scaling=l2
  trick=scr trick.scr.nodes=all trick.scr.target=views trick.scr.perturbation=drop_node trick.scr.views=2
  trick.scr.temperature=0.3 trick.scr.weight=0.7 train.weight_decay=2e-3 train.epochs=600 train.pool=all
  train.select=loss train.patience=100 train.patience_on=either
consistent_gcn: >-
  gcn auto.tries=1 features.scaling=l2
  trick=scr trick.scr.nodes=all trick.scr.target=views trick.scr.perturbation=drop_node trick.scr.views=2
  trick.scr.temperature=0.4 train.weight_decay=1e-3 train.epochs=600 train.pool=all train.select=loss
  train.patience=100 train.patience_on=either
