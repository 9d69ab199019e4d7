#!/bin/sh -e
# For compiled kernels and downloads. It comes after scratch.sh, whose folder it needs.
/bin/mkdir "/local/scratch/$SLURM_JOB_ID/cache"
/bin/chown -h "$SLURM_JOB_UID" "/local/scratch/$SLURM_JOB_ID/cache"
