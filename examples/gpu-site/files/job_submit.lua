-- An interactive job holds its GPUs while nobody types, so it gets a working day at most.
local LONGEST_INTERACTIVE_MINUTES = 8 * 60

function slurm_job_submit(job, partitions, uid)
    local is_interactive = job.script == nil or job.script == ""
    if is_interactive and job.time_limit ~= slurm.NO_VAL and job.time_limit > LONGEST_INTERACTIVE_MINUTES then
        slurm.log_user("An interactive job may last 8 hours. Use sbatch.")
        return slurm.ERROR
    end
    return slurm.SUCCESS
end

function slurm_job_modify(job, record, partitions, uid)
    return slurm.SUCCESS
end
