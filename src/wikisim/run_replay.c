/* run_replay.c - plan a saved pass again, and set the result beside what was saved. */
#include <stdlib.h>
#include <string.h>

#include <wikisched/core/check.h>
#include <wikisched/replay/replay.h>

#include "wikisim/options.h"
#include "wikisim/report/report.h"

struct comparison {
    const struct replay *saved;
    const struct plan *plan;
    bool is_what_if; /* under another policy, where numbers differ as a matter of course */
    uint32_t *jobs;  /* those to list, by id */
    uint32_t job_count, difference_count;
};

static bool differs(const struct comparison *comparison, uint32_t job)
{
    const struct decision *saved = &comparison->saved->decisions[job];
    const struct decision *made = &comparison->plan->decisions[job];
    return comparison->is_what_if ? !replay_same_outcome(saved, made)
                                  : !replay_same_decision(saved, made);
}

/* Under the saved policy the whole plan is shown; under another, what it changes. */
static bool is_listed(const struct comparison *comparison, uint32_t job)
{
    return differs(comparison, job) ||
           (!comparison->is_what_if && comparison->plan->decisions[job].kind != DECISION_NONE);
}

static int compare_ids(const void *left, const void *right, void *jobs)
{
    job_id a = ((const struct job *)jobs)[*(const uint32_t *)left].id;
    job_id b = ((const struct job *)jobs)[*(const uint32_t *)right].id;
    return (a > b) - (a < b);
}

static void list_jobs(struct comparison *comparison)
{
    const struct snapshot *snapshot = comparison->saved->snapshot;
    comparison->jobs = xcalloc(snapshot->job_count, sizeof *comparison->jobs);
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        if (is_listed(comparison, i))
            comparison->jobs[comparison->job_count++] = i;
        comparison->difference_count += differs(comparison, i);
    }
    qsort_r(comparison->jobs, comparison->job_count, sizeof *comparison->jobs, compare_ids,
            snapshot->jobs);
}

static const char *node_name(const struct snapshot *snapshot, const struct node_share *share)
{
    return snapshot_text(snapshot, snapshot->nodes[share->node].name);
}

static char *reason_text(const struct snapshot *snapshot, const struct decision *decision)
{
    struct text text = {0};
    if (decision->reason.code != REASON_NONE)
        reason_describe(&decision->reason, snapshot->now, &text);
    return text_take(&text);
}

static json_t *decision_json(const struct snapshot *snapshot, const struct decision *decision)
{
    json_t *map = json_object();
    for (uint32_t i = 0; i < decision->map.count; i++) {
        char *name = printable_copy(node_name(snapshot, &decision->map.shares[i]));
        json_object_set_new(map, name, json_integer(decision->map.shares[i].tasks));
        free(name);
    }
    char *text = reason_text(snapshot, decision);
    json_t *json = json_pack(
        "{ss sI so* so? so s{ssss}}", "decision", replay_decision_name(decision->kind), "position",
        (json_int_t)decision->position, "priority", json_real(decision->priority), "time",
        decision->time ? json_integer(decision->time) : NULL, "task_map", map, "reason", "code",
        reason_name(decision->reason.code), "text", text);
    json_object_set_new(json, "provisional", json_boolean(decision->provisional));
    free(text);
    return json;
}

static void print_as_json(const struct comparison *comparison)
{
    const struct snapshot *snapshot = comparison->saved->snapshot;
    json_t *jobs = json_array();
    for (uint32_t i = 0; i < comparison->job_count; i++) {
        uint32_t job = comparison->jobs[i];
        json_t *json = json_pack("{ss}", "id", job_id_text(snapshot->jobs[job].id).text);
        json_object_update_new(json, decision_json(snapshot, &comparison->plan->decisions[job]));
        if (differs(comparison, job))
            json_object_set_new(json, "saved",
                                decision_json(snapshot, &comparison->saved->decisions[job]));
        json_array_append_new(jobs, json);
    }
    print_json(json_pack("{sI sb sI so}", "time", (json_int_t)snapshot->now, "identical",
                         comparison->difference_count == 0, "differences",
                         (json_int_t)comparison->difference_count, "jobs", jobs),
               stdout);
}

static void print_decision(const struct snapshot *snapshot, const char *label, const char *side,
                           const struct decision *decision)
{
    enum {
        NODES_SHOWN = 8
    };
    struct text line = {0};
    text_addf(&line, "%-12s %s%s%s", label, side, decision->provisional ? "provisional " : "",
              decision->kind == DECISION_NONE ? "left alone"
                                              : replay_decision_name(decision->kind));
    if (decision->time > snapshot->now && decision->time < TIME_NEVER)
        text_addf(&line, decision->kind == DECISION_PREEMPT ? " for %s" : " in %s",
                  duration_text(decision->time - snapshot->now).text);
    for (uint32_t i = 0; i < decision->map.count && i < NODES_SHOWN; i++) {
        text_add(&line, i ? "," : " on ");
        text_add_printable(&line, node_name(snapshot, &decision->map.shares[i]));
        text_addf(&line, "*%u", decision->map.shares[i].tasks);
    }
    if (decision->map.count > NODES_SHOWN)
        text_addf(&line, " and %u more", decision->map.count - NODES_SHOWN);
    char *reason = reason_text(snapshot, decision);
    if (*reason)
        text_addf(&line, " (%s): %s", reason_name(decision->reason.code), reason);
    if (*side)
        text_addf(&line, " [priority %.2f]", decision->priority);
    puts(line.data);
    free(reason);
    free(line.data);
}

static void print_as_lines(const struct comparison *comparison)
{
    const struct snapshot *snapshot = comparison->saved->snapshot;
    for (uint32_t i = 0; i < comparison->job_count; i++) {
        uint32_t job = comparison->jobs[i];
        struct short_text id = job_id_text(snapshot->jobs[job].id);
        bool both = differs(comparison, job);
        if (both)
            print_decision(snapshot, id.text, "saved: ", &comparison->saved->decisions[job]);
        print_decision(snapshot, both ? "" : id.text, both ? "now:   " : "",
                       &comparison->plan->decisions[job]);
    }
    if (comparison->difference_count)
        printf("The plan differs from the saved one for %u of %u jobs.\n",
               comparison->difference_count, snapshot->job_count);
    else if (comparison->is_what_if)
        puts("This policy would do nothing differently.");
    else
        puts("The plan and its reasons are identical to the saved ones.");
}

static void replace_standing_reservations(struct snapshot *snapshot, const struct config *config)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < snapshot->reservation_count; i++)
        if (snapshot->reservations[i].origin != RESERVATION_STANDING)
            snapshot->reservations[kept++] = snapshot->reservations[i];
    snapshot->reservation_count = kept;
    config_add_standing_reservations(config, snapshot);
}

static int compare(const struct replay *saved, const struct config *config, bool is_what_if,
                   bool json)
{
    if (is_what_if)
        replace_standing_reservations(saved->snapshot, config);
    struct plan *plan = plan_create(saved->snapshot, &config->policy);
    struct comparison comparison = {.saved = saved, .plan = plan, .is_what_if = is_what_if};
    list_jobs(&comparison);
    if (json)
        print_as_json(&comparison);
    else
        print_as_lines(&comparison);
    struct text complaint = {0};
    uint32_t job;
    bool safe = plan_check(plan, &complaint, &job);
    if (!safe)
        fprintf(stderr, "wikisim: the checker rejects this plan: %s\n", complaint.data);
    free(complaint.data);
    free(comparison.jobs);
    plan_destroy(plan);
    return safe && (is_what_if || comparison.difference_count == 0) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static struct replay *read_saved_pass(const char *path)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file) {
        fail_on_file(path);
        return NULL;
    }
    struct text error = {0};
    text_add_printable(&error, path);
    text_add(&error, ": ");
    struct replay *saved = replay_read(file, &error);
    if (!saved)
        fail_with(&error);
    free(error.data);
    fclose(file);
    return saved;
}

int run_replay(const struct sim_options *options, struct config *const *configs)
{
    struct replay *saved = read_saved_pass(options->replay_path);
    if (!saved)
        return EXIT_FAILURE;
    int status = EXIT_FAILURE;
    if (options->config_count) {
        status = compare(saved, configs[0], true, options->json);
    } else {
        struct config *config = config_parse_saved("the saved configuration", saved->config_text);
        config_print_diagnostics(config, false, stderr);
        if (config->error_count == 0)
            status = compare(saved, config, false, options->json);
        config_destroy(config);
    }
    replay_destroy(saved);
    return status;
}
