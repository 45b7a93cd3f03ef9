#include "wikisched/loop/note_text.h"

#include <stdlib.h>
#include <string.h>

#include <wikisched/base/hostlist.h>
#include <wikisched/base/private_data.h>

/* The word that Slurm's own scheduler would show, or the nearest one. NULL if Slurm knows the
 * reason itself. */
static const char *slurm_word(const struct decision *decision)
{
    switch (decision->reason.code) {
    case REASON_NONE:
    case REASON_USER_HOLD:
    case REASON_ADMIN_HOLD:
    case REASON_BATCH_HOLD:
    case REASON_DEPENDENCY:
    case REASON_DEPENDENCY_NEVER:
    case REASON_BEGIN_TIME:
    case REASON_SLURM:
        return NULL;
    case REASON_RESOURCES:
        return decision->leads_partition || !decision->reason.used ? "Resources" : "Priority";
    case REASON_PREEMPT_MEMORY:
    case REASON_PREEMPT_GRES:
    case REASON_PREEMPTING:
    case REASON_VICTIM_CLAIM:
    case REASON_NEVER_FITS:
    case REASON_BAD_REQUEST:
    case REASON_DEFERRED:
    case REASON_SLURM_NO_ROOM:
    case REASON_ASKING_SLURM:
    case REASON_SLURM_DECLINES:
    case REASON_SUSPEND_FAILED:
        return "Resources";
    case REASON_LICENSES:
        return "Licenses";
    case REASON_RESERVATION:
    case REASON_NEEDS_RESERVATION:
    case REASON_NODES_UNAVAILABLE:
        return "ReqNodeNotAvail";
    default:
        return "Priority";
    }
}

static void add_name(struct text *text, const char *before, const char *name)
{
    if (!name || !*name)
        return;
    text_add(text, before);
    text_add_printable(text, name);
}

static void explain(const struct reason *reason, int64_t now, struct text *text)
{
    switch (reason->code) {
    case REASON_PARTITION_CLOSED:
    case REASON_JOB_LIMIT:
    case REASON_NEVER_FITS:
    case REASON_BAD_REQUEST:
        reason_describe(reason, now, text);
        break;
    case REASON_LIMIT:
    case REASON_WAITING_LIMIT:
        /* What is used changes often, and each new note costs slurmctld. */
        if (reason->tres) {
            reason_name_tres_limit(reason, text);
            break;
        }
        text_addf(text, "the limit %s",
                  reason->parameter
                      ? reason->parameter
                      : limit_parameter(reason->limit_kind, reason->code == REASON_WAITING_LIMIT));
        if (reason->name && *reason->name)
            text_addf(text, " for %s%s", reason->per_user ? "each user in " : "",
                      credential_kind_name(reason->kind));
        add_name(text, " ", reason->name);
        text_add(text, " is reached");
        break;
    case REASON_RESERVATION:
    case REASON_LICENSES:
        text_add(text, reason_summary(reason->code));
        add_name(text, ": ", reason->name);
        break;
    default:
        text_add(text, reason_summary(reason->code));
    }
}

static const char *keep(char *text, struct arena *arena)
{
    const char *copy = arena_strdup(arena, text);
    free(text);
    return copy;
}

/* Whoever sees the job reads its note, so the note names nothing that is private to others. */
static char *public_explanation(const struct snapshot *snapshot, const struct job *job,
                                struct reason reason)
{
    if (reason.code == REASON_RESERVATION && snapshot->private_data & PRIVATE_RESERVATIONS &&
        reason.name &&
        !list_contains(snapshot_text(snapshot, job->request.reservation), reason.name))
        reason.name = NULL;
    struct text text = {0};
    explain(&reason, snapshot->now, &text);
    char *sentence = text_take(&text);
    if (!(snapshot->private_data & PRIVATE_JOBS))
        return sentence;
    char *masked = mask_job_ids(sentence, NULL, NULL);
    free(sentence);
    return masked;
}

struct link_note note_text_compose(const struct plan *plan, uint32_t index,
                                   const struct explanation *expected, bool paused,
                                   struct arena *arena)
{
    const struct snapshot *snapshot = plan->snapshot;
    const struct decision *decision = &plan->decisions[index];
    struct link_note note = {.job = snapshot->jobs[index].id, .slurm_reason = slurm_word(decision)};
    if (decision->reason.tres && strcmp(decision->reason.parameter, GRES_LIMIT_PARAMETER) != 0) {
        struct text word = {0};
        reason_add_slurm_limit_word(&decision->reason, &word);
        note.slurm_reason = keep(text_take(&word), arena);
    }
    if (paused &&
        (decision->kind == DECISION_START || reason_group(decision->reason.code) == GROUP_QUEUED)) {
        note.slurm_reason = "Priority";
        note.reason = "an admin has paused scheduling";
    } else if (note.slurm_reason) {
        note.reason =
            keep(public_explanation(snapshot, &snapshot->jobs[index], decision->reason), arena);
    }

    if (!expected->times.likely)
        return note;
    const char **hosts = arena_alloc(arena, expected->map.count, sizeof *hosts);
    for (uint32_t i = 0; i < expected->map.count; i++)
        hosts[i] = snapshot_text(snapshot, snapshot->nodes[expected->map.shares[i].node].name);
    note.start_time = expected->times.likely;
    note.nodes = keep(hostlist_compress(hosts, expected->map.count), arena);
    return note;
}
