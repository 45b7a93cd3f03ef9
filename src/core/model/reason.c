#include <wikisched/core/reason.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/model/limit_reason.h"

static const struct {
    const char *name, *summary;
    enum reason_group group;
} reasons[] = {
#define X(constant, name, group, summary) {name, summary, GROUP_##group},
    REASON_TABLE(X)
#undef X
};

const char *reason_name(enum reason_code code)
{
    return reasons[code].name;
}

const char *reason_summary(enum reason_code code)
{
    return reasons[code].summary;
}

enum reason_group reason_group(enum reason_code code)
{
    return reasons[code].group;
}

static const struct {
    const char *running, *waiting, *unit;
} limit_kinds[LIMIT_KINDS] = {
    [LIMIT_JOBS] = {"MAXJOB", "MAXIJOB", "job"},
    [LIMIT_CPUS] = {"MAXPROC", "MAXIPROC", "CPU"},
    [LIMIT_NODES] = {"MAXNODE", "MAXINODE", "node"},
    [LIMIT_PE] = {"MAXPE", "MAXIPE", "PE"},
    [LIMIT_MEMORY_MB] = {"MAXMEM", "MAXIMEM", "MB"},
    [LIMIT_CPU_SECONDS] = {"MAXPS", "MAXIPS", "CPU-second"},
    [LIMIT_SECONDS] = {"MAXWC", "MAXIWC", NULL},
};

const char *limit_parameter(enum limit_kind limit_kind, bool waiting)
{
    return waiting ? limit_kinds[limit_kind].waiting : limit_kinds[limit_kind].running;
}

static struct short_text amount(enum limit_kind limit_kind, int64_t count)
{
    if (limit_kind == LIMIT_SECONDS)
        return duration_text(count);
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%" PRId64 " %s%s", count, limit_kinds[limit_kind].unit,
             count == 1 || limit_kind == LIMIT_MEMORY_MB ? "" : "s");
    return out;
}

static const char *is_or_are(int64_t count)
{
    return count == 1 ? "is" : "are";
}

static void add_name(struct text *out, const char *before, const char *name)
{
    if (!name || !*name)
        return;
    text_add(out, before);
    text_add_printable(out, name);
}

static bool is_about(const struct reason *reason, const char *parameter)
{
    return reason->parameter && strcmp(reason->parameter, parameter) == 0;
}

/* The names of wikisched's settings are in capitals, and those of slurm.conf are not. */
static bool is_slurms(const char *parameter)
{
    return parameter && strpbrk(parameter, "abcdefghijklmnopqrstuvwxyz");
}

static void add_credential(struct text *out, const struct reason *reason)
{
    if (!reason->name)
        return;
    text_addf(out, " for %s%s", reason->per_user ? "each user in " : "",
              is_slurms(reason->parameter) ? "partition" : credential_kind_name(reason->kind));
    add_name(out, " ", reason->name);
}

static void describe_limit(const struct reason *reason, int64_t now, struct text *out)
{
    if (reason->tres) {
        limit_reason_describe(reason, now, out);
        return;
    }
    bool waiting = reason->code == REASON_WAITING_LIMIT;
    text_addf(out, "%s%s", reason->soft ? "the soft limit " : "",
              reason->parameter ? reason->parameter : limit_parameter(reason->limit_kind, waiting));
    add_credential(out, reason);
    text_addf(out, " allows %s", amount(reason->limit_kind, reason->allowed).text);
    if (reason->code == REASON_JOB_LIMIT || reason->parameter) {
        text_addf(out, ", but this job needs %s", amount(reason->limit_kind, reason->wanted).text);
        return;
    }
    text_addf(out, ", and %s %s %s", amount(reason->limit_kind, reason->used).text,
              reason->time                          ? "will be"
              : reason->limit_kind == LIMIT_SECONDS ? "is already"
              : reason->used == 1                   ? "is already"
                                                    : "are already",
              waiting                            ? "waiting"
              : reason->limit_kind == LIMIT_JOBS ? "running"
                                                 : "in use");
    if (reason->time)
        text_addf(out, " in %s", duration_text(reason->time - now).text);
    if (reason->limit_kind != LIMIT_JOBS)
        text_addf(out, "; this job needs %s more", amount(reason->limit_kind, reason->wanted).text);
}

static void add_license_need(const struct reason *reason, struct text *out)
{
    text_addf(out, "it needs %" PRId64 " license%s", reason->wanted,
              reason->wanted == 1 ? "" : "s");
    add_name(out, " of ", reason->name);
}

static void describe_shortfall(const struct reason *reason, struct text *out)
{
    if (is_about(reason, ABOUT_LICENSES)) {
        text_add(out, "it can never run: ");
        add_license_need(reason, out);
        text_addf(out, ", but the cluster has %" PRId64, reason->allowed);
        return;
    }
    bool for_now = reason->code == REASON_NODES_UNAVAILABLE;
    text_add(out,
             reason->code == REASON_NEVER_FITS ? "it can never run" : reason_summary(reason->code));
    if (is_about(reason, ABOUT_NODES_TOGETHER)) {
        text_addf(out, ": no set of %s has %s", for_now ? "nodes that are up" : "suitable nodes",
                  reason->name);
        return;
    }
    if (is_about(reason, ABOUT_SLURMS_ANSWER))
        text_addf(out, ": Slurm cannot place it on the nodes %s",
                  for_now ? "that are up" : "that it may use");
    else if (is_about(reason, ABOUT_CONTIGUOUS_NODES))
        text_addf(out, ": too few contiguous nodes are %s", for_now ? "up" : "suitable");
    else if (reason->limit_kind == LIMIT_SECONDS)
        text_addf(out, ": its time limit is %s, but at most %s is available",
                  duration_text(reason->wanted).text, duration_text(reason->allowed).text);
    else if (is_about(reason, ABOUT_REQUIRED_NODES))
        text_addf(out, ": a node in its --nodelist %s",
                  for_now ? "is down or drained" : "cannot run it");
    else if (reason->allowed)
        text_addf(out, ": it needs %s, but only %s %s %s",
                  amount(reason->limit_kind, reason->wanted).text,
                  amount(reason->limit_kind, reason->allowed).text, is_or_are(reason->allowed),
                  for_now ? "suitable and up" : "suitable");
    else
        text_addf(out, ": it needs %s, but no node is %s",
                  amount(reason->limit_kind, reason->wanted).text,
                  for_now ? "suitable and up" : "suitable");
    add_name(out, " in reservation ", reason->name);
}

static void describe_reservation(const struct reason *reason, int64_t now, struct text *out)
{
    if (is_about(reason, ABOUT_REQUIRED_RESERVATION)) {
        text_add(out, "it is waiting for resources in its reservation");
        add_name(out, " ", reason->name);
    } else if (reason->time > now) {
        add_name(out, "it would overlap reservation ", reason->name);
        text_addf(out, ", which starts in %s", duration_text(reason->time - now).text);
    } else {
        add_name(out, "the suitable free nodes are in reservation ", reason->name);
    }
}

static void describe_queued(const struct reason *reason, int64_t now, struct text *out)
{
    struct short_text other = job_id_text(reason->other_job);
    struct short_text wait = duration_text(reason->time - now);
    switch (reason->code) {
    case REASON_RESOURCES:
        if (is_about(reason, ABOUT_COMPLETE_WAIT)) {
            text_add(out,
                     "nothing starts until the jobs that have just ended are gone (CompleteWait)");
            break;
        }
        if (is_about(reason, ABOUT_SWITCHES)) {
            text_addf(out,
                      "the free nodes are under more switches than --switches=%" PRId64
                      " allows, and it waits up to %s more for others",
                      reason->allowed, wait.text);
            break;
        }
        text_addf(out, "it needs %s", amount(LIMIT_CPUS, reason->wanted).text);
        if (reason->gpus)
            text_addf(out, " and %" PRId64 " GPU%s", reason->gpus, reason->gpus == 1 ? "" : "s");
        text_add(out, ", and not enough resources are free on suitable nodes");
        if (reason->used)
            text_addf(out, "; %s %s ahead of it in the queue",
                      amount(LIMIT_JOBS, reason->used).text, is_or_are(reason->used));
        break;
    case REASON_PRIORITY:
        text_addf(out, "it would delay job %s, which has nodes reserved to start in %s", other.text,
                  wait.text);
        break;
    case REASON_RESERVATION:
        describe_reservation(reason, now, out);
        break;
    case REASON_VICTIM_CLAIM:
        text_addf(out, "it would keep suspended job %s from resuming in %s", other.text, wait.text);
        break;
    case REASON_LICENSES:
        add_license_need(reason, out);
        text_addf(out, ", and %" PRId64 " of %" PRId64 " %s in use%s", reason->used,
                  reason->allowed, is_or_are(reason->used),
                  reason->used + reason->wanted <= reason->allowed ? "; others are reserved" : "");
        break;
    case REASON_NO_BACKFILL:
        text_addf(out,
                  "job %s is waiting for the same nodes, and %s does not let this job start first",
                  other.text, reason->parameter);
        break;
    case REASON_BACKFILL_DEPTH:
        text_addf(out,
                  "BACKFILLDEPTH limits backfill to %s, and this job is further back in the queue",
                  amount(LIMIT_JOBS, reason->allowed).text);
        break;
    case REASON_PREEMPT_MEMORY:
        text_addf(out,
                  "it needs %s of memory, and suspending other jobs would not free their memory",
                  amount(LIMIT_MEMORY_MB, reason->wanted).text);
        break;
    case REASON_PREEMPT_GRES:
        text_add(out, "it needs GRES");
        add_name(out, " ", reason->name);
        text_add(out, ", and suspending other jobs would not free their GRES");
        break;
    case REASON_SUSPENDED:
        text_add(out, "it was suspended, and resumes when its CPUs are free");
        if (reason->other_job)
            text_addf(out, ": job %s is using them for up to %s", other.text, wait.text);
        break;
    default:
        text_add(out, reason_summary(reason->code));
    }
}

void reason_describe(const struct reason *reason, int64_t now, struct text *out)
{
    const char *summary = reason_summary(reason->code);
    switch (reason->code) {
    case REASON_JOB_LIMIT:
        text_add(out, "it can never run: ");
        describe_limit(reason, now, out);
        break;
    case REASON_LIMIT:
    case REASON_WAITING_LIMIT:
        describe_limit(reason, now, out);
        break;
    case REASON_NEVER_FITS:
    case REASON_NODES_UNAVAILABLE:
    case REASON_NEEDS_RESERVATION:
        describe_shortfall(reason, out);
        break;
    case REASON_COMPONENTS:
        text_add(out, reason->parameter
                          ? "each of its components needs nodes of its own, and too few suit them"
                          : reason_summary(reason->code));
        break;
    case REASON_PARTITION_CLOSED:
        add_name(out, "it can never run: ", reason->parameter);
        add_name(out, " of partition ", reason->name);
        text_add(out, " does not admit it");
        break;
    case REASON_BAD_REQUEST:
        add_name(out, "it can never run: ", reason->name);
        break;
    case REASON_FAIRSHARE_CAP:
        text_addf(out, "the fairshare cap of %s", credential_kind_name(reason->kind));
        add_name(out, " ", reason->name);
        text_addf(out,
                  " is %" PRId64 "%s; its usage is %" PRId64 "%s, and would be %" PRId64
                  "%s with this job",
                  reason->allowed, reason->parameter, reason->used, reason->parameter,
                  reason->wanted, reason->parameter);
        break;
    case REASON_NEGATIVE_PRIORITY:
        text_addf(out, "its priority is %" PRId64 ", and REJECTNEGPRIOJOBS is set", reason->used);
        break;
    case REASON_USER_HOLD:
    case REASON_ADMIN_HOLD:
        text_addf(out, "%s; use '%s release' to release it", summary, reason->parameter);
        break;
    case REASON_BEGIN_TIME:
        text_addf(out, "its begin time is in %s", duration_text(reason->time - now).text);
        break;
    case REASON_ARRAY_THROTTLE:
        text_add(out, summary);
        break;
    default:
        if (reason_group(reason->code) == GROUP_QUEUED) {
            describe_queued(reason, now, out);
            break;
        }
        text_add(out, summary);
        add_name(out, ": ", reason->name);
        if (reason->time)
            text_addf(out, "; wikisched will try again in %s",
                      duration_text(reason->time - now).text);
    }
}
