#!/bin/sh
# Starts Slurm in the current folder, and then runs the arguments. Call it in new network and process namespaces:
# Slurm listens on every address there is, and its daemons then end with the command.
set -eu
here=$PWD/slurm
mkdir -p "$here/state" "$here/spool"
ip link set lo up
# Slurm resolves no name unless there is an address besides 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

export SLURM_CONF="$here/slurm.conf"
cat > "$SLURM_CONF" <<END
ClusterName=farhop
SlurmctldHost=$(hostname -s)(127.0.0.1)
# A requeued job waits until its credential has expired.
AuthInfo=socket=$here/munge,cred_expire=5
StateSaveLocation=$here/state
SlurmdSpoolDir=$here/spool
SlurmctldPidFile=$here/slurmctld.pid
SlurmdPidFile=$here/slurmd.pid
SlurmctldLogFile=$here/slurmctld.log
SlurmdLogFile=$here/slurmd.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=sched_interval=2,batch_sched_delay=1
SlurmdParameters=config_overrides
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=8 RealMemory=8000
PartitionName=all Nodes=ALL Default=YES
END

mungekey --keyfile="$here/key"
munged --force --key-file="$here/key" --socket="$here/munge" --pid-file="$here/munged.pid" \
    --log-file="$here/munged.log" --seed-file="$here/seed"
slurmctld
slurmd
timeout 60 sh -c 'until sinfo --noheader --format=%t | grep -qx idle; do sleep 0.2; done'
"$@"
