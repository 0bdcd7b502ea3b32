#!/usr/bin/env bash
# Runs `mink-openset train` with these arguments, after installing the package if that is needed.
# With several GPUs or nodes it goes through torchrun; docs/clusters.md lists the variables.
set -euo pipefail
# shellcheck source=tools/env.sh
source "$(dirname "$0")/env.sh"
use_environment ""

nodes=${NNODES:-${SLURM_STEP_NUM_NODES:-1}}
if [[ -z ${NPROC_PER_NODE:-} ]] && command -v nvidia-smi >/dev/null; then
    NPROC_PER_NODE=$("$PYTHON" -c 'import torch; print(torch.cuda.device_count() or 1)')
fi

launch=()
if ((nodes > 1)); then
    launch=(--nnodes "$nodes" --node-rank "${NODE_RANK:-${SLURM_NODEID:?set NODE_RANK, from 0}}"
        --master-addr "${MASTER_ADDR:?set it to the address of node 0}"
        --master-port "${MASTER_PORT:-29500}")
elif ((${NPROC_PER_NODE:-1} > 1)); then
    launch=(--standalone --local-addr 127.0.0.1)
else
    exec "$PYTHON" -m mink_openset train "$@"
fi
exec "$PYTHON" -m torch.distributed.run "${launch[@]}" --nproc-per-node "${NPROC_PER_NODE:-1}" \
    -m mink_openset train "$@"
