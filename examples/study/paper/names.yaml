# @package _global_
report:
  names:
    gated: GatedHops (ours)
    gcn: GCN
    sgc: SGC
    cora: Cora
    citeseer: Citeseer
    gated model.gate=false: Without the gate
    gated model.gate=true: With the gate
    transform.edge_noise.share: Share of edges moved
  order: [sgc, gcn, gated]
