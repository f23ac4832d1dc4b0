# What results/stacks.py tries. The spaces are in Hydra's grammar, and a trick's keys are drawn only when the trick is.
families:
  grand:
    fixed: >-
      gbp model.input_dropout=0.0 trick.scr.nodes=all trick.scr.target=views trick.scr.perturbation=drop_node
      train.epochs=1500 train.batch_size=null train.pool=all train.select=loss train.patience=100 train.patience_on=either
    space:
      trick: choice(scr, [scr,correct_smooth])
      features.scaling: choice(l1, l2)
      model.hops: range(2, 11)
      model.hop_weight: tag(log, interval(0.03, 0.4))
      model.hidden: choice(32, 64)
      model.dropout: range(0.2, 0.85, 0.1)
      model.late_norm: choice(false, true)
      train.lr: tag(log, interval(0.01, 0.1))
      train.weight_decay: tag(log, interval(2e-4, 5e-3))
      trick.scr.views: range(2, 5)
      trick.scr.rate: range(0.4, 0.85, 0.1)
      trick.scr.temperature: interval(0.15, 0.7)
      trick.scr.weight: interval(0.4, 1.5)
      trick.correct_smooth.scale: choice(0)
      trick.correct_smooth.smooth_alpha: interval(0.1, 0.8)
  appnp:
    fixed: >-
      appnp trick.scr.nodes=all trick.scr.target=views trick.scr.perturbation=drop_node trick.scr.views=2
      train.epochs=800 train.pool=all train.select=loss train.patience=100 train.patience_on=either
    space:
      trick: choice(scr, [rlu,scr])
      features.scaling: choice(l1, l2)
      model.hops: range(2, 13)
      model.alpha: interval(0.03, 0.3)
      model.dropout: range(0.1, 0.75, 0.1)
      model.input_dropout: range(0.0, 0.75, 0.1)
      model.edge_dropout: choice(0.0, 0.2)
      train.lr: tag(log, interval(0.01, 0.05))
      train.weight_decay: tag(log, interval(2e-4, 3e-3))
      trick.scr.rate: range(0.2, 0.65, 0.1)
      trick.scr.temperature: interval(0.15, 0.7)
      trick.scr.weight: interval(0.4, 1.5)
      trick.rlu.stages: choice(2)
      trick.rlu.threshold: interval(0.5, 0.9)
      trick.rlu.weight: tag(log, interval(0.05, 1))
  gbp:
    fixed: gbp train.patience=50
    space:
      trick: choice(rlu, scr, [rlu,scr], [rlu,scr,correct_smooth])
      features.scaling: choice(none, l2)
      model.hidden: choice(64, 128)
      model.alpha: tag(log, interval(0.05, 0.4))
      model.exponent: choice(0.3, 0.4, 0.5)
      model.dropout: range(0.0, 0.85, 0.1)
      model.input_dropout: range(0.0, 0.85, 0.1)
      train.lr: tag(log, interval(0.005, 0.05))
      train.weight_decay: tag(log, interval(2e-4, 0.01))
      trick.rlu.stages: range(2, 4)
      trick.rlu.threshold: interval(0.5, 0.9)
      trick.rlu.temperature: interval(0.3, 1)
      trick.rlu.weight: tag(log, interval(0.1, 2))
      trick.scr.weight: tag(log, interval(0.05, 1.5))
      trick.scr.temperature: interval(0.3, 0.8)
      trick.correct_smooth.scale: choice(0)
      trick.correct_smooth.smooth_alpha: interval(0.1, 0.8)
  gamlp:
    fixed: >-
      gamlp auto.tries=1 model.labels=none model.residual=false model.encoders=shared train.validate_every=2
    space:
      trick: choice(rlu, scr, [rlu,scr])
      features.scaling: choice(none, l2)
      model.hops: range(3, 13)
      model.hidden: choice(32, 64)
      model.score_activation: choice(sigmoid, leaky_relu)
      model.dropout: range(0.1, 0.75, 0.1)
      model.input_dropout: range(0.2, 0.85, 0.1)
      model.attention_dropout: range(0.2, 0.85, 0.1)
      train.lr: tag(log, interval(0.004, 0.02))
      train.weight_decay: tag(log, interval(1e-3, 0.05))
      trick.rlu.stages: choice(2)
      trick.rlu.threshold: interval(0.5, 0.9)
      trick.rlu.temperature: interval(0.3, 1)
      trick.rlu.weight: tag(log, interval(0.1, 2))
      trick.scr.weight: tag(log, interval(0.1, 1.5))
      trick.scr.temperature: interval(0.3, 0.8)

# The experiments `grand`, `gamlp_rlu` and `gbp_stack`, in the form that an ensemble's member has.
known:
  cora:
    grand: >-
      gbp model.hops=8 model.hop_weight=0.05555556 model.hidden=32 model.input_dropout=0.5 features.scaling=l1
      trick=scr trick.scr.nodes=all trick.scr.target=views trick.scr.perturbation=drop_node trick.scr.views=4
      train.weight_decay=5e-4 train.epochs=5000 train.batch_size=null train.pool=all train.select=loss
      train.patience=200 train.patience_on=either
    gamlp: gamlp auto.tries=1 trick=rlu trick.rlu.keep=last
  citeseer:
    grand: >-
      gbp model.hops=2 model.hop_weight=0.16666667 model.hidden=32 model.input_dropout=0.0 model.dropout=0.2
      features.scaling=l1 trick=scr trick.scr.nodes=all trick.scr.target=views trick.scr.perturbation=drop_node
      trick.scr.views=2 trick.scr.temperature=0.3 trick.scr.weight=0.7 train.weight_decay=5e-4 train.epochs=5000
      train.batch_size=null train.pool=all train.select=loss train.patience=200 train.patience_on=either
    gbp: >-
      gbp model.hidden=256 model.alpha=0.309 trick=[rlu,scr,correct_smooth] trick.rlu.threshold=0.584
      trick.rlu.temperature=0.382 trick.rlu.weight=0.157 trick.scr.weight=1.03 trick.scr.temperature=0.415
      trick.scr.threshold=0.711 trick.scr.final_threshold=0.492 trick.correct_smooth.scale=0
      trick.correct_smooth.correct_alpha=0.841 trick.correct_smooth.smooth_alpha=0.262
      trick.correct_smooth.smooth_operator=da train.lr=0.00652 train.weight_decay=0.00845 train.patience=50
  pubmed:
    grand: >-
      gbp model.hops=5 model.hop_weight=0.08333333 model.hidden=32 model.input_norm=true model.late_norm=true
      model.input_dropout=0.6 model.dropout=0.8 features.scaling=l1 trick=scr trick.scr.nodes=all
      trick.scr.target=views trick.scr.perturbation=drop_node trick.scr.views=4 trick.scr.temperature=0.2 train.lr=0.2
      train.weight_decay=5e-4 train.epochs=5000 train.batch_size=null train.pool=all train.select=loss
      train.patience=100 train.patience_on=either
    gbp: >-
      gbp model.hidden=128 model.alpha=0.0974 model.exponent=0.3 model.dropout=0.0 trick=[rlu,scr,correct_smooth]
      trick.rlu.threshold=0.813 trick.rlu.temperature=0.383 trick.rlu.weight=2 trick.scr.weight=0.0502
      trick.scr.temperature=0.498 trick.scr.threshold=0.522 trick.scr.final_threshold=0.221
      trick.correct_smooth.scale=1 trick.correct_smooth.correct_alpha=0.367 trick.correct_smooth.smooth_alpha=0.124
      trick.correct_smooth.smooth_operator=dad train.lr=0.0346 train.weight_decay=0.000796 train.patience=50
