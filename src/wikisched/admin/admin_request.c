#include "wikisched/admin/admin_request.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "wikisched/admin/admin_run.h"
#include "wikisched/loop/checkpoint.h"
#include "wikisched/loop/poller.h"

static const struct job *look_up(const struct cycle *cycle, struct admin_target *target)
{
    job_id id = target->outcome.job;
    uint32_t index;
    target->id = id;
    if (!cycle)
        return NULL;
    if (!cycle_find_job(cycle, id, &index))
        return cycle_find_stand_in(cycle, id, &index) ? &cycle->snapshot->jobs[index] : NULL;
    const struct job *job = &cycle->snapshot->jobs[index];
    target->whole_array = job_is_task(job->id) && job_array(job->id) == id;
    if (!target->whole_array)
        target->id = job->id;
    return job;
}

static void admit(struct admin_target *target)
{
    struct admin_run *admin_run = target->admin_run;
    struct daemon *daemon = admin_run->daemon;
    const struct job *job = look_up(daemon->cycle, target);
    struct short_text id = job_id_text(target->outcome.job);
    if (!job && !history_find(&daemon->history, target->id)) {
        admin_target_failed(target, "there is no job %s%s", id.text,
                            poller_is_stale(daemon) ? ", as of the last time that Slurm answered"
                                                    : "");
    } else if (!job || job->state == JOB_FINISHED) {
        admin_target_failed(target, "job %s has finished", id.text);
    } else {
        target->owner =
            arena_strdup(&admin_run->arena, snapshot_text(daemon->cycle->snapshot, job->user));
        if (!admin_run->request.admin && strcmp(target->owner, admin_run->request.author) != 0)
            admin_target_denied(target, "job %s belongs to %s", id.text,
                                admin_run->request.hides_owners ? "another user" : target->owner);
    }
}

static void set_paused(struct admin_target *target, bool paused)
{
    struct daemon *daemon = target->admin_run->daemon;
    if (!checkpoint_set_paused(daemon, paused)) {
        admin_target_failed(target, "cannot save the change: %s", store_error(daemon->store));
        return;
    }
    admin_target_done(target, paused ? "scheduling paused" : "scheduling continued");
}

static void change_reservations(struct admin_target *target)
{
    struct daemon *daemon = target->admin_run->daemon;
    const struct admin_request *request = &target->admin_run->request;
    struct text words = {0};
    bool done = false;
    if (!request->reservation.name || !*request->reservation.name)
        text_add(&words, "a reservation needs a name");
    else if (request->kind == ADMIN_UNRESERVE)
        done = reservations_remove(&daemon->reservations, daemon->store, request->reservation.name,
                                   &words);
    else if (!daemon->shown_cycle)
        text_add(&words, "the nodes are not known until Slurm has answered a poll");
    else
        done = reservations_make(&daemon->reservations, daemon->store, daemon->cycle,
                                 &request->reservation, &words);
    if (done) {
        admin_target_done(target, "%s", words.data);
        poller_start_over(daemon);
    } else {
        admin_target_failed(target, "%s", words.data);
    }
    free(words.data);
}

static void reload(struct admin_target *target)
{
    struct text report = {0};
    log_info("reload ordered by %s", target->admin_run->request.author);
    target->outcome.done =
        target->admin_run->daemon->hooks.reload(target->admin_run->daemon, &report);
    target->outcome.text = arena_strdup(&target->admin_run->arena, report.data);
    free(report.data);
}

static void carry_out_general(struct admin_run *admin_run)
{
    struct admin_target *target = admin_run->targets;
    enum admin_request_kind kind = admin_run->request.kind;
    if (kind == ADMIN_RELOAD) {
        reload(target);
    } else if (kind == ADMIN_STOP) {
        admin_target_done(target, "the scheduler is stopping");
        admin_run->daemon->hooks.stop(admin_run->daemon);
    } else if (kind == ADMIN_PAUSE || kind == ADMIN_CONTINUE) {
        set_paused(target, kind == ADMIN_PAUSE);
    } else {
        change_reservations(target);
    }
    if (target->outcome.done && kind != ADMIN_RELOAD)
        log_info("ordered by %s: %s", admin_run->request.author, target->outcome.text);
    admin_run_conclude(admin_run);
}

static bool is_modification(enum admin_request_kind kind)
{
    return kind == ADMIN_HOLD || kind == ADMIN_RELEASE || kind == ADMIN_PRIORITY ||
           kind == ADMIN_QOS;
}

static void carry_out(void *context)
{
    struct admin_run *admin_run = context;
    if (admin_run->daemon->stopping) {
        admin_run_answer(admin_run);
    } else if (!admin_request_is_on_jobs(admin_run->request.kind)) {
        carry_out_general(admin_run);
    } else {
        for (uint32_t i = 0; i < admin_run->request.job_count; i++)
            admit(&admin_run->targets[i]);
        if (is_modification(admin_run->request.kind))
            admin_modify_jobs(admin_run);
        else
            admin_job_control(admin_run);
    }
}

static void copy_text(struct admin_run *admin_run, const char **text)
{
    if (*text)
        *text = arena_strdup(&admin_run->arena, *text);
}

static void copy_request(struct admin_run *admin_run, const struct admin_request *request)
{
    struct admin_request *copy = &admin_run->request;
    *copy = *request;
    copy->jobs = NULL;
    if (request->all_jobs || !admin_request_is_on_jobs(request->kind))
        copy->job_count = 0;
    copy_text(admin_run, &copy->author);
    copy_text(admin_run, &copy->qos);
    copy_text(admin_run, &copy->nodes);
    copy_text(admin_run, &copy->reservation.name);
    copy_text(admin_run, &copy->reservation.nodes);
    for (size_t kind = 0; kind < CRED_KINDS; kind++)
        copy_text(admin_run, &copy->reservation.access[kind]);

    admin_run->target_count = copy->job_count ? copy->job_count : 1;
    admin_run->targets =
        arena_alloc(&admin_run->arena, admin_run->target_count, sizeof *admin_run->targets);
    for (uint32_t i = 0; i < admin_run->target_count; i++)
        admin_run->targets[i] = (struct admin_target){
            .admin_run = admin_run, .outcome.job = copy->job_count ? request->jobs[i] : 0};
    if (!copy->job_count && admin_request_is_on_jobs(request->kind) &&
        !(request->all_jobs && request->kind == ADMIN_RELEASE))
        admin_target_failed(admin_run->targets, "no job was named");
}

static bool is_known(const struct cycle *cycle, job_id id)
{
    uint32_t index;
    return cycle && (cycle_find_job(cycle, id, &index) || cycle_find_stand_in(cycle, id, &index));
}

/* The highest of the jobs named that the latest cycle lacks; 0 if it has them all. */
static job_id newest_unknown_job(struct admin_run *admin_run)
{
    job_id newest = 0;
    for (struct admin_target *target = admin_run->targets;
         target < END_OF(admin_run->targets, admin_run->request.job_count); target++)
        if (target->outcome.job > newest &&
            !is_known(admin_run->daemon->cycle, target->outcome.job))
            newest = target->outcome.job;
    return newest;
}

void admin_request_submit(struct daemon *daemon, const struct admin_request *request,
                          admin_request_callback *done, void *context)
{
    struct admin_run *admin_run = xcalloc(1, sizeof *admin_run);
    *admin_run = (struct admin_run){.daemon = daemon, .done = done, .context = context};
    copy_request(admin_run, request);
    DL_APPEND(daemon->admin_runs, admin_run);
    /* Commands depend on a job's present state, and any order may name a job that is brand new. */
    job_id unknown = newest_unknown_job(admin_run);
    if (unknown || (admin_request_is_on_jobs(request->kind) && !is_modification(request->kind)))
        daemon_await_job(daemon, unknown, carry_out, admin_run);
    else
        poller_call_soon(daemon, carry_out, admin_run);
}
