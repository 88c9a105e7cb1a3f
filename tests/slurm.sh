#!/usr/bin/env bash
# Start or stop a one-node Slurm on loopback, as root, with Debian's slurmctld, slurmd, slurm-client and munge.
# The node claims two GPUs that it does not have, so that jobs' requests for them are real.
set -euo pipefail
CONF=/etc/slurm STATE=/var/tmp/avlearn-slurm MARK="ClusterName=avlearn-test"

if [[ -e $CONF/slurm.conf ]] && ! grep -qx "$MARK" $CONF/slurm.conf; then
    echo "$CONF/slurm.conf belongs to a real cluster. Run this on another machine." >&2
    exit 1
fi

case ${1:-} in
start)
    mkdir -p $CONF $STATE/{spool,saved} /run/munge
    host=$(hostname -s)
    cat >$CONF/slurm.conf <<CONFIG
$MARK
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
StateSaveLocation=$STATE/saved
SlurmdSpoolDir=$STATE/spool
SlurmctldPidFile=$STATE/slurmctld.pid
SlurmdPidFile=$STATE/slurmd.pid
SlurmctldLogFile=$STATE/slurmctld.log
SlurmdLogFile=$STATE/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MinJobAge=43200
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=8 RealMemory=128000 Gres=gpu:2
PartitionName=test Nodes=ALL Default=YES
CONFIG
    printf 'Name=gpu File=/dev/%s\n' zero full >$CONF/gres.conf
    munged --force --pid-file $STATE/munged.pid --log-file $STATE/munged.log
    slurmctld -c
    slurmd
    for _ in $(seq 60); do
        [[ $(sinfo -h -o %t) == idle ]] && exit
        sleep 0.5
    done
    echo "The node did not come up; see the logs in $STATE." >&2
    exit 1
    ;;
stop)
    scancel --me || true
    for daemon in slurmd slurmctld munged; do pkill --pidfile $STATE/$daemon.pid || true; done
    sleep 2
    rm -rf $STATE $CONF/slurm.conf $CONF/gres.conf
    ;;
*)
    echo "usage: $0 start|stop" >&2
    exit 2
    ;;
esac
