#!/bin/sh
# One task of a job array. The arguments are the array's folder and the command that runs a task.
folder=$1
shift
exec "$@" "$folder" "$SLURM_ARRAY_TASK_ID" >"$folder/$SLURM_ARRAY_TASK_ID.log" 2>&1
