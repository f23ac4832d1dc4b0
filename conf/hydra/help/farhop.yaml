app_name: farhop
header: ""
footer: ""
template: |
  farhop trains any dataset x model x stack of tricks, over seeds, and says how good the result is.

    farhop dataset=cora model=gamlp trick=rlu runs=10
    farhop dataset=cora model=sagn 'trick=[rlu,scr]' trick.rlu.threshold=0.9
    farhop -m dataset=cora,pubmed model=gamlp,gcn 'trick=none,rlu,[rlu,scr]' runs=5
    farhop experiment=ogbn-products/gamlp_rlu
    farhop task=report       rank and compare the runs in outputs/
    farhop task=list         every dataset, model, trick, experiment and task
    farhop --hydra-help      Hydra's own flags

  Override any of these settings as key=value. They follow the dataset, model and trick you name.

  $CONFIG
