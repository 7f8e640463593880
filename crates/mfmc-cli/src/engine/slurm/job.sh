#!/bin/sh
# One task of a job array. The arguments are the mfmc program and the array's folder.
exec "$1" task "$2" "$SLURM_ARRAY_TASK_ID" >"$2/$SLURM_ARRAY_TASK_ID.log" 2>&1
