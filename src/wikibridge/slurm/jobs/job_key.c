/* A checksum of all that Slurm's selector reads of a job, also of what the scheduler never sees.
 * Jobs with the same one share Slurm's answers, so an array of thousands is asked about once. */
#include "wikibridge/slurm/jobs/job_table.h"

#include <string.h>

int64_t job_request_key(const job_info_t *job, const struct job_entry *entry)
{
    const uint64_t numbers[] = {
        job->user_id,
        job->group_id,
        job->time_limit,
        job->time_min,
        entry->shape.min_nodes,
        entry->shape.max_nodes,
        job->num_tasks,
        job->num_cpus,
        job->cpus_per_task,
        job->pn_min_cpus,
        job->pn_min_memory,
        job->pn_min_tmp_disk,
        job->ntasks_per_node,
        job->ntasks_per_board,
        job->ntasks_per_socket,
        job->ntasks_per_core,
        job->ntasks_per_tres,
        job->boards_per_node,
        job->sockets_per_board,
        job->sockets_per_node,
        job->cores_per_socket,
        job->threads_per_core,
        job->core_spec,
        job->contiguous,
        job->shared,
        job->reboot,
        job->req_switch,
        job->wait4switch,
        job->bitflags & (GRES_ENFORCE_BIND | GRES_DISABLE_BIND | SPREAD_JOB | USE_MIN_NODES |
                         JOB_NTASKS_SET | JOB_CPUS_SET),
    };
    const char *const texts[] = {
        job->partition,
        job->account,
        job->qos,
        job->resv_name,
        job->features,
        job->prefer,
        job->req_nodes,
        job->exc_nodes,
        job->licenses,
        job->mcs_label,
        job->network,
        job->cpus_per_tres,
        job->mem_per_tres,
        job->tres_per_job,
        job->tres_per_node,
        job->tres_per_socket,
        job->tres_per_task,
        job->tres_bind,
#if SLURM_SINCE(23, 2)
        job->extra,
        job->job_size_str,
#endif
    };
    unsigned high = 0, low = 0;
    HASH_VALUE(numbers, sizeof numbers, low);
    uint64_t key = low;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = or_empty(texts[i]);
        HASH_VALUE(text, (unsigned)strlen(text), high);
        key = (key ^ high) * UINT64_C(0x9e3779b97f4a7c15);
        key ^= key >> 32;
    }
    /* Not 0, and short enough for a number on the wire. */
    return (int64_t)(key >> 8) + 1;
}
