# @package _global_
# An ensemble of as many models as the time allows, for a graph that nobody has tuned for
model:
  _target_: farhop.models.ensemble.Portfolio
  name: auto
  minutes: 10 # for each seed; null for no limit
  # Models, and files in conf/preset. Chosen by results/portfolio.py
  members: [label_propagation, many_labels, trees, default_gprgnn, taught_gbp, consistent_gcn, default_gbp, unit_gat,
            near_appnp, taught_gamlp, shallow_sage, residual_gcn, mlp, residual_sage, deep_gat, small_trees,
            loopless_gcn, deep_gcn, jumping_gcn]
  # No model's own name, or a user's list of members would lose that model.
  for_few_labels: [default_gprgnn, taught_gbp, consistent_gcn, default_gbp, unit_gat, near_appnp, taught_gamlp]
  follow_ups: [{trick: correct_smooth}, {trick: rlu}, {trick: scr}]
  picks: 25
  folds: 10
