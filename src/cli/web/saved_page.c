#include "cli/web/saved_page.h"

#include <stdlib.h>
#include <string.h>

/* These keep the file small enough to open. The plan is always whole. */
enum {
    MOST_LISTED_JOBS = 5000, /* of each standing */
    MOST_DETAILED_JOBS = 1000,
};

/* Takes over `question`. A refusal is saved too, for the page to show. */
static json_t *save(json_t *answers, const struct asker *asker, const char *key, json_t *question)
{
    char *text = answer_question(asker, question);
    json_t *pages = json_loads(text, 0, NULL), *last;
    if (!pages)
        fail("cannot read wikisched's answer");
    last = json_array_get(pages, json_array_size(pages) - 1);
    if (text_is(last, "error.code", "unreachable"))
        fail("wikisched does not answer: %s", text_at(last, "error.text"));
    json_object_set_new(answers, key, pages);
    json_decref(question);
    free(text);
    return pages;
}

/* Adds to `jobs`, by id, those of one standing. `user` may be NULL. Returns whether all fit. */
static bool list_jobs(struct call *call, json_t *jobs, const char *standing, const char *user)
{
    json_t *request = request_for("jobs"), *row;
    request_text(request, "standing", standing);
    request_text(request, "user", user);
    struct listing listing = listing_open(call, request, "jobs");
    for (int count = 0; (row = listing_next(&listing)) && count < MOST_LISTED_JOBS; count++)
        json_object_set(jobs, text_at(row, "id"), row);
    listing_close(&listing);
    return !row;
}

static void save_details(json_t *answers, const struct asker *asker, const json_t *job)
{
    const char *id = text_at(job, "id");
    char *job_key = xasprintf("job %s", id), *priority_key = xasprintf("priorities %s", id);
    save(answers, asker, job_key,
         json_pack("{ss ss sb}", "command", "job", "id", id, "name_nodes", true));
    if (text_is(job, "state", "pending"))
        save(answers, asker, priority_key,
             json_pack("{ss s[s]}", "command", "priorities", "ids", id));
    free(job_key);
    free(priority_key);
}

/* The user's own jobs get their details first, and waiting jobs before running ones. */
static void save_jobs(json_t *answers, struct call *call, const struct asker *asker)
{
    static const char *const standings[] = {"queued", "blocked", "active"};
    const char *user = text_at(asker->identity, "user"), *id;
    json_t *jobs = json_object(), *rows = json_array(), *job;
    bool whole = true;
    for (size_t i = 0; i < COUNT_OF(standings); i++)
        whole &= list_jobs(call, jobs, standings[i], NULL);
    for (size_t i = 0; !whole && i < COUNT_OF(standings); i++)
        list_jobs(call, jobs, standings[i], user);

    int detailed = 0;
    for (int own = 1; own >= 0; own--) {
        json_object_foreach (jobs, id, job)
            if (text_is(job, "user", user) == own && detailed++ < MOST_DETAILED_JOBS)
                save_details(answers, asker, job);
    }
    json_object_foreach (jobs, id, job)
        json_array_append(rows, job);
    json_object_set_new(answers, "jobs", json_pack("[{so sb}]", "jobs", rows, "whole", whole));
    json_decref(jobs);
}

json_t *collect_answers(struct call *call, const struct asker *asker)
{
    static const char *const commands[] = {"status", "plan", "partitions", "fairshare"};
    json_t *answers = json_object();
    save_jobs(answers, call, asker);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        save(answers, asker, commands[i], json_pack("{ss}", "command", commands[i]));
    save(answers, asker, "finished",
         json_pack("{ss ss}", "command", "finished", "user", text_at(asker->identity, "user")));
    save(answers, asker, "limits", json_pack("{ss sb}", "command", "limits", "slurm", true));
    const json_t *waits =
        save(answers, asker, "free table", json_pack("{ss sb}", "command", "free", "table", true));
    save(answers, asker, "free",
         json_pack("{ss sO*}", "command", "free", "partition",
                   field(json_array_get(waits, 0), "partition")));
    return answers;
}
