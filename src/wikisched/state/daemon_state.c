/* Read access to the daemon's state, and the one place that decides what the daemon may do. */
#include "wikisched/state/daemon_private.h"

uv_loop_t *daemon_loop(struct daemon *daemon)
{
    return &daemon->loop;
}

const struct config *daemon_config(const struct daemon *daemon)
{
    return daemon->config->config;
}

bool daemon_is_active(const struct daemon *daemon)
{
    return lease_is_held(daemon->lease);
}

struct cycle *daemon_cycle(struct daemon *daemon)
{
    return daemon->shown_cycle;
}

const struct fairshare_row *daemon_fairshare_rows(struct daemon *daemon,
                                                  const struct fairshare_policy *policy,
                                                  int64_t now, uint32_t *count, struct arena *arena)
{
    uv_mutex_lock(&daemon->fairshare_lock);
    const struct fairshare_row *rows = fairshare_rows(daemon->fairshare, policy, now, count, arena);
    uv_mutex_unlock(&daemon->fairshare_lock);
    return rows;
}

void daemon_predict(struct daemon *daemon, const char *user, struct job *job)
{
    uv_mutex_lock(&daemon->fairshare_lock);
    predictor_predict(daemon->predictor, user, job);
    uv_mutex_unlock(&daemon->fairshare_lock);
}

const struct job_history *daemon_job_history(const struct daemon *daemon, job_id id)
{
    return history_find(&daemon->history, id);
}

void daemon_each_finished_job(const struct daemon *daemon,
                              void (*visit)(void *context, const struct job_history *job),
                              void *context)
{
    history_each_finished(&daemon->history, visit, context);
}

const char *daemon_why_not(const struct daemon *daemon, enum daemon_act act)
{
    if (daemon_in_shadow(daemon))
        return "SERVERMODE is TEST, so nothing in Slurm is changed";
    if (daemon->stopping)
        return "the scheduler is stopping";
    if (!daemon_is_active(daemon))
        return "another wikisched has taken over";
    if (act == ACT_SCHEDULE && daemon->paused)
        return "scheduling is paused; use 'wikictl continue' to go on";
    if (act == ACT_INFORM) {
        struct link_status link = link_status(daemon->link);
        if (link.peer != LINK_PEER_BRIDGE || link.read_only || daemon->poll_error)
            return "there is no bridge that takes notes, holds and heartbeats";
    }
    return NULL;
}
