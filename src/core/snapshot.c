#include <wikisched/core/snapshot.h>

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

job_id job_id_plain(uint32_t number)
{
    return (job_id)number << 32;
}

job_id job_id_task(uint32_t array_number, uint32_t index)
{
    return job_id_plain(array_number) | (index + 1);
}

static bool read_number(const char **text, uint32_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    unsigned long long value = strtoull(*text, &end, 10);
    *text = end;
    *number = (uint32_t)value;
    return value < UINT32_MAX;
}

job_id job_id_parse(const char *text)
{
    uint32_t number, index;
    if (!read_number(&text, &number) || number == 0)
        return 0;
    if (*text == '\0')
        return job_id_plain(number);
    if (*text++ != '_' || !read_number(&text, &index) || *text != '\0')
        return 0;
    return job_id_task(number, index);
}

struct short_text job_id_text(job_id id)
{
    struct short_text out;
    uint32_t number = (uint32_t)(id >> 32), task = (uint32_t)id;
    if (task)
        snprintf(out.text, sizeof out.text, "%" PRIu32 "_%" PRIu32, number, task - 1);
    else
        snprintf(out.text, sizeof out.text, "%" PRIu32, number);
    return out;
}

const char *credential_kind_name(enum credential_kind kind)
{
    static const char *const names[CRED_KINDS] = {"user", "group", "account", "class", "qos"};
    return names[kind];
}

int64_t job_run_seconds(const struct job *job, int64_t now)
{
    int64_t until = now;
    if (job->state == JOB_SUSPENDED && job->suspend_time)
        until = job->suspend_time;
    else if (job->state == JOB_FINISHED && job->end_time)
        until = job->end_time;
    int64_t seconds = until - job->start_time - job->suspended_seconds;
    return job->state != JOB_PENDING && seconds > 0 ? seconds : 0;
}

struct snapshot *snapshot_create(void)
{
    struct snapshot *snapshot = xcalloc(1, sizeof *snapshot);
    snapshot->names = names_create();
    return snapshot;
}

void snapshot_destroy(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    names_destroy(snapshot->names);
    arena_clear(&snapshot->arena);
    free(snapshot->nodes);
    free(snapshot->partitions);
    free(snapshot->jobs);
    free(snapshot->reservations);
    free(snapshot->licenses);
    free(snapshot->usages);
    free(snapshot);
}
