#!/bin/bash -l
# shellcheck disable=SC2154
# The server. A site puts Jupyter on the PATH here, as with `module load jupyter`.

# OnDemand submits with --export=NONE. srun would inherit that, and start programs without a PATH.
export SLURM_EXPORT_ENV=ALL

cd || exit
# Requests come through OnDemand's proxy, under its name. The token still guards them.
exec jupyter lab --no-browser --ip="$host" --port="$port" --port-retries=0 \
	--ServerApp.base_url="/node/$host/$port/" --ServerApp.allow_remote_access=True --ServerApp.allow_origin='*'
