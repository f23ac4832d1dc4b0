# Jobs as Ray tasks
_target_: hydra_plugins.farhop.RayLauncher
address: null # a running cluster's, or auto; null starts Ray on this machine's loopback
cpus: null # for the Ray that is started here; null is all
cpus_per_job: 1
gpus_per_job: auto # 1 if there are any; a fraction shares a card
retries: 3 # after a worker dies
