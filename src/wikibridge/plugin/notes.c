#include "wikibridge/plugin/notes.h"

#include "wikibridge/plugin/pending.h"

static bool replace(char **field, const char *text)
{
    text = text && *text ? text : NULL;
    if (!xstrcmp(*field, text))
        return false;
    xfree(*field);
    *field = xstrdup(text);
    return true;
}

void job_note_set(struct job_note *note, time_t start_time, uint32_t reason, const char *text,
                  const char *nodes)
{
    note->start_time = start_time;
    note->reason = reason_is_schedulers(reason) ? reason : WAIT_RESOURCES;
    replace(&note->text, text);
    replace(&note->nodes, nodes);
}

void job_note_clear(struct job_note *note)
{
    job_note_set(note, 0, WAIT_NO_REASON, NULL, NULL);
}

bool job_note_show(const struct job_note *note, job_record_t *job)
{
    /* A requeued job keeps the start of its last run until that has completed. */
    if (IS_JOB_COMPLETING(job))
        return false;
    time_t start_time = job->priority ? note->start_time : 0;
    bool changed = job->start_time != start_time;
    job->start_time = start_time;
    changed |= replace(&job->sched_nodes, job->priority ? note->nodes : NULL);
    if (reason_is_schedulers(job->state_reason)) {
        changed |= job->state_reason != note->reason;
        job->state_reason = note->reason;
        changed |= replace(&job->state_desc, note->text);
    }
    return changed;
}
