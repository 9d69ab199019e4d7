#!/bin/sh -e
/bin/rm -rf --one-file-system "/local/scratch/${SLURM_JOB_ID:?}"
