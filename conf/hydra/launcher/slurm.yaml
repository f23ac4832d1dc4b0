# A Slurm job array through submitit, requeued on pre-emption and at its time limit
defaults:
  - submitit_slurm
name: farhop
cpus_per_task: 4
mem_gb: 16
timeout_min: 240
max_num_timeout: 20
signal_delay_s: 300 # must cover an epoch and a save
setup:
  - export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
  - export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK # from Slurm 22.05, srun may not inherit it
