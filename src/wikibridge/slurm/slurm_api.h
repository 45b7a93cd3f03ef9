/* slurm_api.h - libslurm's header, with the differences between its releases evened out. */
#ifndef WIKIBRIDGE_SLURM_SLURM_API_H
#define WIKIBRIDGE_SLURM_SLURM_API_H

#include <stdlib.h>
#include <string.h>

#define SLURM_BACKWARD_COMPAT
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#include <wikisched/base/alloc.h>

#define SLURM_SINCE(year, month) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(year, month, 0))

/* From this release on, Slurm allocates cores for a job's tasks, and not for its CPUs. */
#define SLURM_ALLOCATES_BY_TASKS (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(24, 11, 1))

#define SLURM_FILLS_CORES (SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(23, 2, 5))

/* Exported, but not declared in the public header. */
const char *slurm_job_state_string(uint32_t state);
void slurm_xfree(void **pointer);
void slurm_free_job_info_members(job_info_t *job);
void slurm_free_will_run_response_msg(void *message);
#if SLURM_SINCE(24, 5)
const char *slurm_job_state_reason_string(enum job_state_reason reason);
#else
const char *slurm_job_reason_string(enum job_state_reason reason);
#define slurm_job_state_reason_string slurm_job_reason_string
#endif

#ifndef PREEMPT_MODE_PRIORITY
#define PREEMPT_MODE_PRIORITY 0
#endif

#ifdef CR_MEMORY
#define SELECT_MEMORY CR_MEMORY
#define SELECT_SOCKET CR_SOCKET
#define SELECT_LLN CR_LLN
#define SELECT_PACK_NODES CR_PACK_NODES
#define SELECT_ONE_TASK_PER_CORE CR_ONE_TASK_PER_CORE
#endif

#if !SLURM_SINCE(26, 5)
#define slurm_free_conf slurm_free_ctl_conf
#endif

#ifdef JOB_IMPLICIT_MAX_NODES
#define SLURM_IMPLIES_MAX_NODES 1
#else
#define SLURM_IMPLIES_MAX_NODES 0
#define JOB_IMPLICIT_MAX_NODES 0
#endif

/* Slurm writes "not given" and "unlimited" as the largest values; here both become 0. */
static inline uint32_t given16(uint16_t value)
{
    return value >= NO_VAL16 ? 0 : value;
}

static inline uint32_t given32(uint32_t value)
{
    return value >= NO_VAL ? 0 : value;
}

static inline const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* A copy that outlives Slurm's message. Accepts NULL. */
static inline const char *keep(struct arena *arena, const char *text)
{
    return text && *text ? arena_strdup(arena, text) : "";
}

#endif
