# @package _global_
# An ensemble of as many models as the time allows, for a graph that nobody has tuned for
model:
  _target_: farhop.models.ensemble.Portfolio
  name: auto
  minutes: auto # for each seed: one, and more on a large graph. null for no limit
  # Models, and files in conf/preset. results/portfolio.py chose them, and their order
  members: [label_propagation, batched_gamlp, unit_gprgnn, trees, normed_sage, default_gbp, narrow_gcn, quick_mlp,
            linear_gamlp, sehgnn, many_labels, light_gprgnn, near_appnp, default_gprgnn, small_trees, residual_sage,
            deep_sage, taught_gbp, deep_gcn, jumping_gcn, loopless_gcn, one_hop_gcn, taught_gamlp]
  scouts: # quick members, each with the slower ones of its kind. The best scout's go first
    batched_gamlp: [sehgnn, many_labels]
    unit_gprgnn: [light_gprgnn, near_appnp, default_gprgnn]
    trees: [small_trees]
    normed_sage: [residual_sage, deep_sage]
    default_gbp: [taught_gbp]
    narrow_gcn: [deep_gcn, jumping_gcn]
    quick_mlp: [loopless_gcn, one_hop_gcn]
    linear_gamlp: [taught_gamlp]
  # No model's own name, or a user's list of members would lose that model.
  for_few_labels: [default_gbp, linear_gamlp, taught_gbp, taught_gamlp]
  follow_ups: # the blend decides whether they helped
    - trick=correct_smooth trick.correct_smooth.keep=last
    - trick=rlu trick.rlu.stages=2 trick.rlu.keep=last
  picks: 25
  folds: 10
