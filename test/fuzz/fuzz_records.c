/* Any list is read in each form or refused. What is read can be written and read back, and makes a
 * snapshot whose maps are in order and that can be planned. */
#include <stdlib.h>
#include <string.h>

#include <wikisched/config/config.h>

#include "explain_all.h"
#include "inputs.h"
#include "link/cache/record_cache.h"
#include "link/stock/dependency.h"
#include "link/stock/slurm_1_1.h"

static char *write_all(const struct wiki_records *records)
{
    struct wiki_list list = {0};
    for (size_t i = 0; i < records->count; i++)
        wiki_list_add(&list, &records->items[i]);
    return wiki_list_take(&list, "");
}

static void write_and_read_back(const struct wiki_records *records)
{
    struct wiki_records copies = {0};
    char *first = write_all(records);
    if (wiki_list_parse(first + strlen(" ARG="), &copies))
        abort();
    char *second = write_all(&copies);
    if (strcmp(first, second) != 0)
        abort();
    free(first);
    free(second);
    wiki_records_clear(&copies);
}

static enum parent_state any_parent(void *context, uint32_t number)
{
    (void)context;
    return (enum parent_state)(number % (PARENT_FAILED + 1));
}

static bool never_first(void *context)
{
    (void)context;
    return false;
}

static void make_snapshot(const struct wiki_records *records, bool from_stock)
{
    struct record_cache *cache = record_cache_create(from_stock);
    for (size_t i = 0; i < records->count; i++)
        record_cache_put(cache, &records->items[i]);
    struct snapshot *snapshot = record_cache_snapshot(cache, 1800000000, (struct special_tasks){0});
    record_cache_destroy(cache);
    for (uint32_t i = 0; i < snapshot->job_count; i++) {
        const struct job *job = &snapshot->jobs[i];
        const struct node_share *shares = job->map.shares;
        for (uint32_t j = 0; j < job->map.count; j++)
            if (shares[j].node >= snapshot->node_count ||
                (j && shares[j].node <= shares[j - 1].node))
                abort();
        if (job->id == 0 || job->limit_seconds <= 0)
            abort();
        dependency_judge(snapshot_text(snapshot, job->dependency),
                         &(struct dependency_facts){any_parent, never_first, NULL});
    }
    static struct config *config;
    config = config ? config : config_parse("fuzz", "");
    struct plan *plan = plan_create(snapshot, &config->policy);
    explain_all(plan);
    plan_destroy(plan);
    snapshot_destroy(snapshot);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size);
    spoil_long_ranges(text, 1);

    struct wiki_records records = {0};
    wiki_stock_parse(text, WIKI_NODE, &(struct wiki_stock_style){.brief = true}, &records);
    wiki_stock_parse(text, WIKI_JOB, &(struct wiki_stock_style){.brief = size % 2}, &records);
    wiki_stock_salvage(text, &records);
    struct squeue_scan scan = {.jobs = &(struct scanned_job){.number = 1, .nodes = "n[1-2]"},
                               .count = 1};
    char *old_jobs = slurm_1_1_jobs(text, &scan), *old_nodes = slurm_1_1_nodes(text);
    if (strcmp(old_nodes, text) != 0)
        wiki_stock_parse(old_nodes, WIKI_NODE, &(struct wiki_stock_style){0}, &records);
    if (strcmp(old_jobs, text) != 0)
        wiki_stock_parse(old_jobs, WIKI_JOB, &(struct wiki_stock_style){0}, &records);
    free(old_jobs);
    free(old_nodes);
    bool from_stock = records.count > 0;
    wiki_list_parse(text, &records);
    write_and_read_back(&records);
    make_snapshot(&records, from_stock);
    wiki_records_clear(&records);
    free(text);
    return 0;
}
