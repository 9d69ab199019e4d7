#!/bin/sh -e
# Each job gets a folder on the node's own disk.
/usr/bin/install -d -m 700 -o "$SLURM_JOB_UID" "/local/scratch/$SLURM_JOB_ID"
