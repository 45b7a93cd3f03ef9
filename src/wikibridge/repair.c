#include "repair.h"

#include "controller.h"
#include "plugins/gate.h"

enum {
    MOST_STEPS = 4
};

static bool is_owed_nice(const struct job_entry *job)
{
    return job->comment.stage == COMMENT_RESTORED && job->comment.saved.nice;
}

enum repair_step repair_next_step(const struct job_entry *job, const struct settings *settings)
{
    bool pending = job->state == JOB_PENDING, exempt = job_entry_is_exempt(job, settings);
    if (job->cron || (!pending && job->state != JOB_RUNNING))
        return REPAIR_NOTHING;
    if (!job->gated && !exempt)
        return REPAIR_GATE;
    if (!pending)
        return REPAIR_NOTHING;
    if (job->comment.stage == COMMENT_STARTED)
        return REPAIR_RESTORE;
    if (is_owed_nice(job) && job->priority)
        return REPAIR_NICE;
    return job->gated && exempt ? REPAIR_UNGATE : REPAIR_NOTHING;
}

/* Slurm makes this complaint after it has made the change. */
static int update(job_desc_msg_t *change)
{
    int error = controller_update(change);
    return error == ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE ? 0 : error;
}

static int update_with_comment(job_desc_msg_t *change, const struct comment *comment)
{
    change->admin_comment = comment_format(comment);
    int error = update(change);
    free(change->admin_comment);
    return error;
}

static int set_gate(const char *id, const char *licenses, bool gated)
{
    job_desc_msg_t change = controller_change(id);
    change.licenses = gate_rewrite(licenses, gated);
    int error = change.licenses ? update(&change) : ENOMEM;
    free(change.licenses);
    return error;
}

static void restore_shape(const struct job_entry *job, job_desc_msg_t *change)
{
    const struct shape *asked = &job->asked, *current = &job->current;
    change->req_nodes = (char *)asked->nodes;
    if (strcmp(asked->excluded, current->excluded) != 0)
        change->exc_nodes = (char *)asked->excluded;
    change->partition = (char *)asked->partitions;
    change->min_nodes = asked->min_nodes;
    change->max_nodes = asked->max_nodes;
    if (SLURM_IMPLIES_MAX_NODES && !asked->max_nodes && asked->tasks > asked->min_nodes)
        change->max_nodes = asked->tasks;
    change->min_cpus = asked->cpus;
    change->pn_min_cpus = (uint16_t)asked->cpus_per_node;
    /* Any word of the least nodes makes Slurm raise an overcommitted job's CPUs to its tasks. */
    if (asked->cpus < asked->tasks && asked->min_nodes == current->min_nodes)
        change->min_nodes = NO_VAL;
    /* A job that gave no number of tasks shows its nodes instead, and must not be given one. */
    if (asked->tasks != current->tasks && (asked->tasks != asked->min_nodes || job->counts_tasks))
        change->num_tasks = asked->tasks;
}

static int restore(const struct job_entry *job, bool whole_shape)
{
    job_desc_msg_t change = controller_change(job->id);
    struct comment comment = job->comment;
    comment.saved = job->asked;
    if (whole_shape)
        restore_shape(job, &change);
    /* Either of these would release a held job. */
    if (job->priority > START_PRIORITY_FLOOR)
        change.priority = INFINITE;
    if (job->priority && job->asked.nice != job->current.nice)
        change.nice = (uint32_t)((int64_t)NICE_OFFSET + job->asked.nice);
    if (job->priority || job->asked.nice == job->current.nice)
        comment.saved.nice = 0;
    bool may_hide_max_nodes = job->restart_count || SLURM_IMPLIES_MAX_NODES;
    comment.stage = may_hide_max_nodes || comment.saved.nice ? COMMENT_RESTORED : COMMENT_UNTOUCHED;
    return update_with_comment(&change, &comment);
}

static int take_step(const struct job_entry *job, enum repair_step step)
{
    if (step == REPAIR_GATE || step == REPAIR_UNGATE)
        return set_gate(job->id, job->licenses, step == REPAIR_GATE);
    return restore(job, step == REPAIR_RESTORE);
}

/* These say that the job moved on between the read and the step. */
static bool was_overtaken(int error)
{
    return error == ESLURM_JOB_FINISHED || error == ESLURM_ALREADY_DONE ||
           error == ESLURM_JOB_NOT_PENDING || error == ESLURM_JOB_NOT_PENDING_NOR_RUNNING;
}

static int unless_moot(int error)
{
    return error == ESLURM_INVALID_JOB_ID || was_overtaken(error) ? 0 : error;
}

static int repair(struct job_name name, const struct settings *settings, bool if_waiting)
{
    struct arena arena = {0};
    int error = 0;
    for (int steps = 0; steps < MOST_STEPS && (!error || was_overtaken(error)); steps++) {
        struct job_entry job;
        if ((error = job_entry_load(&arena, name, &job, NULL, NULL)))
            break;
        enum repair_step step = repair_next_step(&job, settings);
        if (step == REPAIR_NOTHING || (job.state == JOB_PENDING && !if_waiting))
            break;
        error = take_step(&job, step);
        if (!error && job.state == JOB_RUNNING)
            break;
    }
    arena_clear(&arena);
    return error == ESLURM_INVALID_JOB_ID ? 0 : error;
}

int repair_job(struct job_name name, const struct settings *settings)
{
    return repair(name, settings, true);
}

int repair_running_job(struct job_name name, const struct settings *settings)
{
    return repair(name, settings, false);
}

int repair_gate(struct job_name name, const char *licenses)
{
    return unless_moot(set_gate(job_name_text(name).text, licenses, true));
}

int repair_replace_comment(struct job_name name, const char *text)
{
    struct short_text id = job_name_text(name);
    job_desc_msg_t change = controller_change(id.text);
    change.admin_comment = (char *)text;
    return unless_moot(update(&change));
}

int repair_lost_comment(struct job_name name, const char *remembered)
{
    struct arena arena = {0};
    struct job_entry job;
    int error = job_entry_load(&arena, name, &job, NULL, NULL);
    if (!error && job.comment.stage == COMMENT_UNTOUCHED) {
        job_desc_msg_t change = controller_change(job.id);
        struct comment comment = comment_parse(&arena, remembered);
        comment.other = job.comment.other;
        error = update_with_comment(&change, &comment);
    }
    arena_clear(&arena);
    return unless_moot(error);
}

int repair_waiting_text(struct job_name name, const char *text)
{
    struct arena arena = {0};
    struct job_entry job;
    int error = job_entry_load(&arena, name, &job, NULL, NULL);
    if (!error && job.state == JOB_PENDING && !job.cron && strcmp(job.comment.waiting, text) != 0) {
        job_desc_msg_t change = controller_change(job.id);
        job.comment.waiting = text;
        error = update_with_comment(&change, &job.comment);
    }
    arena_clear(&arena);
    return unless_moot(error);
}
