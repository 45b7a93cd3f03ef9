/* Requests that change only the scheduler's records: hold, release, priority and QOS. */
#include <stdlib.h>
#include <string.h>

#include "wikisched/admin/admin_run.h"

struct marking {
    struct record_changes changes;
    /* By id, so that a request that names a thousand arrays walks the records once. */
    struct job_record **releasable;
    uint32_t releasable_count;
};

static struct stored_extras *begin_change(struct admin_target *target, struct marking *marking)
{
    struct job_record *record =
        job_records_get(&target->admin_run->daemon->records, target->id, target->owner);
    record_changes_add(&marking->changes, record);
    return &job_record_ext_mut(record)->saved;
}

static void hold(struct admin_target *target, struct marking *marking)
{
    const struct admin_request *request = &target->admin_run->request;
    const struct job *job = cycle_job(target->admin_run->daemon->cycle, target->id);
    begin_change(target, marking)->holds |= !request->admin       ? HOLD_OWNER
                                            : request->batch_hold ? HOLD_BATCH
                                                                  : HOLD_ADMIN;
    if (job && job->state != JOB_PENDING)
        admin_target_done(
            target, "held; it has already started, so the hold applies only if it is requeued");
    else
        admin_target_done(target, "held");
}

static bool may_release(const struct admin_request *request, const struct job_record *record)
{
    const struct stored_extras *saved = &record->ext->saved;
    if (request->admin)
        return saved->holds || saved->deferred_until > clock_wall();
    return saved->holds & HOLD_OWNER && strcmp(record->user, request->author) == 0;
}

static int compare_records(const void *left, const void *right)
{
    job_id a = (*(struct job_record *const *)left)->id,
           b = (*(struct job_record *const *)right)->id;
    return (a > b) - (a < b);
}

static void find_releasable(struct admin_run *admin_run, struct marking *marking)
{
    for (struct job_record *record = admin_run->daemon->records.table; record;
         record = record->hh.next)
        if (may_release(&admin_run->request, record))
            *APPEND(marking->releasable, marking->releasable_count) = record;
    if (marking->releasable_count)
        qsort(marking->releasable, marking->releasable_count, sizeof *marking->releasable,
              compare_records);
}

/* Releases the jobs with ids from `first` to `last`, and returns how many there were. */
static uint32_t release_between(const struct admin_request *request, job_id first, job_id last,
                                struct marking *marking)
{
    uint32_t at = 0, count = 0;
    for (uint32_t end = marking->releasable_count; at < end;) {
        uint32_t middle = at + (end - at) / 2;
        if (marking->releasable[middle]->id < first)
            at = middle + 1;
        else
            end = middle;
    }
    for (; at < marking->releasable_count && marking->releasable[at]->id <= last; at++) {
        struct job_record *record = marking->releasable[at];
        if (!may_release(request, record))
            continue;
        record_changes_add(&marking->changes, record);
        struct stored_extras *saved = &job_record_ext_mut(record)->saved;
        saved->holds &= request->admin ? 0 : ~HOLD_OWNER;
        if (request->admin)
            saved->deferred_until = saved->deferrals = 0;
        count++;
    }
    return count;
}

static void release(struct admin_target *target, struct marking *marking)
{
    struct admin_run *admin_run = target->admin_run;
    struct job_records *records = &admin_run->daemon->records;
    struct short_text id = job_id_text(target->id);
    const struct job_record *array =
        job_is_task(target->id) ? job_records_find(records, job_array(target->id)) : NULL;
    if (!admin_run->request.admin && (job_records_holds(records, target->id) & ~HOLD_OWNER)) {
        admin_target_denied(target, "only an admin may release the hold on job %s", id.text);
        return;
    }
    if (array && array->ext->saved.holds) {
        admin_target_failed(target, "the whole array of job %s is held; use 'wikictl release %s'",
                            id.text, job_id_text(job_array(target->id)).text);
        return;
    }
    job_id last = target->whole_array ? target->id | UINT32_MAX : target->id;
    bool released = release_between(&admin_run->request, target->id, last, marking) > 0;
    const struct job *job = cycle_job(admin_run->daemon->cycle, target->id);
    bool held_in_slurm = job && (job->blocks & (BLOCK_SLURM_USER_HOLD | BLOCK_SLURM_ADMIN_HOLD));
    if (held_in_slurm && released)
        admin_target_done(
            target,
            "released in wikisched, but it also has a hold in Slurm; use 'scontrol release %s'",
            id.text);
    else if (held_in_slurm)
        admin_target_failed(target,
                            "job %s is held in Slurm, not in wikisched; use 'scontrol release %s'",
                            id.text, id.text);
    else
        admin_target_done(target, released ? "released" : "not held");
}

static void set_priority(struct admin_target *target, struct marking *marking)
{
    const struct admin_request *request = &target->admin_run->request;
    struct stored_extras *saved = begin_change(target, marking);
    saved->priority = request->priority;
    saved->priority_is_absolute = request->absolute;
    if (request->absolute)
        admin_target_done(target, "given system priority %d", request->priority);
    else if (request->priority)
        admin_target_done(target, "given a priority adjustment of %+d", request->priority);
    else
        admin_target_done(target, "given its own priority back");
}

static void set_qos(struct admin_target *target, struct marking *marking)
{
    const char *qos = target->admin_run->request.qos;
    bool clear = !qos || !*qos;
    replace_text(&begin_change(target, marking)->qos, clear ? NULL : qos);
    if (clear)
        admin_target_done(target, "given its own QOS back");
    else
        admin_target_done(target, "given QOS %s", qos);
}

static void announce(struct admin_target *target)
{
    struct admin_run *admin_run = target->admin_run;
    struct job_record *record = job_records_find(&admin_run->daemon->records, target->id);
    if (admin_run->request.all_jobs)
        log_info("ordered by %s: %s", admin_run->request.author, target->outcome.text);
    else if (record)
        history_add(&admin_run->daemon->history, target->id, "%s, by order of %s",
                    target->outcome.text, admin_run->request.author);
}

void admin_modify_jobs(struct admin_run *admin_run)
{
    static void (*const markers[])(struct admin_target *, struct marking *) = {
        [ADMIN_HOLD] = hold,
        [ADMIN_RELEASE] = release,
        [ADMIN_PRIORITY] = set_priority,
        [ADMIN_QOS] = set_qos,
    };
    struct marking marking = {0};
    if (admin_run->request.kind == ADMIN_RELEASE)
        find_releasable(admin_run, &marking);
    for (struct admin_target *target = admin_run->targets;
         target < END_OF(admin_run->targets, admin_run->target_count); target++) {
        if (target->outcome.text)
            continue;
        if (admin_run->request.all_jobs) {
            uint32_t count = release_between(&admin_run->request, 0, UINT64_MAX, &marking);
            admin_target_done(target, "%u job%s released", count, count == 1 ? "" : "s");
        } else {
            markers[admin_run->request.kind](target, &marking);
        }
    }
    free(marking.releasable);
    bool changed = marking.changes.count > 0;
    if (record_changes_commit(&marking.changes, admin_run) && changed)
        for (uint32_t i = 0; i < admin_run->target_count; i++)
            if (admin_run->targets[i].outcome.done)
                announce(&admin_run->targets[i]);
    admin_run_conclude(admin_run);
}
