#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/text_file.h>

#include "replay/json_layouts.h"
#include "unit/core/support/site.h"

static struct text error;

static struct replay *read_text(const char *text, size_t length)
{
    FILE *file = length ? fmemopen((void *)text, length, "r") : fopen("/dev/null", "r");
    free(text_take(&error));
    struct replay *replay = replay_read(file, &error);
    fclose(file);
    return replay;
}

#define POLICY                                                                                     \
    SUSPEND_SETUP "USERCFG[cat] MAXJOB=0\nFSPOLICY DEDICATEDPS\nFSUSERWEIGHT 1\nUSERCFG[DEFAULT] " \
                  "FSTARGET=10\n"

/* A pass that starts, preempts, promises and blocks. */
static const char *saved_pass(void)
{
    site_open(POLICY);
    NODES("n[1-3]", .cpus = 4, .memory = 8 * GB, .features = "a,b", .gres = "gpu:2", .load = -1);
    PARTITION("batch", "n[1-3]", .max_seconds = DAY);
    RESERVE("maint", "n3", .start = DAY, .users = "root");
    site_add_license("matlab", 2);
    site_add_usage("ann", 1.0 / 3);
    site_add_usage("bob", 1e15);
    RUNNING("n1*4", .qos = "lo", .age = 100);
    RUNNING("n2*4,n3*3", .memory = GB);
    SUBMIT(.tasks = 4, .qos = "hi");
    SUBMIT(.tasks = 12, .partition = "batch", .age = 77);
    SUBMIT(.user = "bob", .licenses = "matlab", .gres = "gpu:1", .limit = MINUTE);
    SUBMIT(.user = "cat");
    struct job *odd = job_at(SUBMIT(.blocks = BLOCK_SLURM_USER_HOLD | BLOCK_BATCH_HOLD));
    odd->id = job_id_task(99, 0);
    odd->name = named("not \xff UTF-8, \"quoted\"\n");
    struct plan *plan = plan_create(site.snapshot, &site.config->policy);
    char *text = replay_encode(plan, site.config->flattened);
    plan_destroy(plan);
    return site_keep(&(struct text){.data = text, .length = strlen(text)});
}

Test(replay, plans_the_same_and_saves_the_same_again)
{
    const char *text = saved_pass();
    struct replay *replay = read_text(text, strlen(text));
    cr_assert_not_null(replay, "%s", error.data);
    struct config *config = config_parse("saved", replay->config_text);
    struct plan *plan = plan_create(replay->snapshot, &config->policy);
    unsigned decision_kinds = 0;
    for (uint32_t i = 0; i < replay->snapshot->job_count; i++) {
        cr_expect(replay_same_decision(&plan->decisions[i], &replay->decisions[i]), "job %u", i);
        decision_kinds |= 1U << plan->decisions[i].kind;
    }
    cr_expect_geq(__builtin_popcount(decision_kinds), 5);
    cr_expect_not(replay_same_outcome(&plan->decisions[2], &replay->decisions[3]));
    cr_expect_str_eq(snapshot_text(replay->snapshot, replay->snapshot->jobs[6].name),
                     "not \xff UTF-8, \"quoted\"\n");
    cr_expect_eq(replay->snapshot->usages[0].amount, 1.0 / 3);
    char *again = replay_encode(plan, replay->config_text);
    cr_expect_str_eq(again, text);
    free(again);
    plan_destroy(plan);
    config_destroy(config);
    replay_destroy(replay);
}

static size_t width_of(const struct json_field *field)
{
    switch (field->type) {
    case FIELD_RETIRED:
        return 0;
    case FIELD_BOOL:
        return sizeof(bool);
    case FIELD_I64:
    case FIELD_TIME:
    case FIELD_REAL:
    case FIELD_JOB:
        return sizeof(int64_t);
    case FIELD_TEXT:
    case FIELD_LIST:
        return sizeof(void *);
    case FIELD_OBJECT:
        return field->layout->size;
    default:
        return sizeof(uint32_t);
    }
}

/* A gap that alignment does not explain is a member that the tables have missed. */
static void expect_covered(const struct json_layout *layout, size_t size)
{
    char *covered = xcalloc(layout->size, 1);
    for (const struct json_field *field = layout->fields;
         field < layout->fields + layout->field_count; field++) {
        memset(covered + field->offset, 1, width_of(field));
        if (field->type == FIELD_LIST)
            memset(covered + field->count_offset, 1, sizeof(uint32_t));
        if (field->layout && field->offset < size)
            expect_covered(field->layout, field->layout->size);
    }
    for (size_t at = 0; at < size; at++) {
        size_t gap = 0;
        while (at + gap < size && !covered[at + gap])
            gap++;
        cr_expect(gap == 0 || (gap < 8 && (at + gap) % (gap < 4 ? 4 : 8) == 0),
                  "byte %zu of a %s is not saved", at, layout->name);
        at += gap;
    }
    free(covered);
}

Test(replay, saves_every_member_of_the_snapshot)
{
    const struct json_layout *layouts[] = {&node_layout, &partition_layout, &license_layout,
                                           &reservation_layout, &usage_layout};
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        expect_covered(layouts[i], layouts[i]->size);
    expect_covered(&job_layout, sizeof(struct job));
}

Test(replay, reads_the_keys_and_flags_that_only_release_0_1_wrote)
{
    const char *text =
        "{\"format\":\"wikisched-snapshot\",\"version\":1,\"now\":5,\"needs_fences\":true,"
        "\"allocates_by_tasks\":true}\n"
        "{\"record\":\"job\",\"id\":\"1\",\"request\":{\"flags\":[\"spread\",\"slurm_order\"]}}\n"
        "{\"record\":\"end\",\"records_before\":2}\n";
    struct replay *replay = read_text(text, strlen(text));
    cr_assert_not_null(replay, "%s", error.data);
    cr_expect(replay->snapshot->srun_deals_tasks);
    cr_expect_eq(replay->snapshot->jobs[0].request.flags, REQUEST_SPREAD);
    replay_destroy(replay);
}

/* A later release may save more keys, but must lose none. */
static void expect_kept(json_t *old, json_t *new, const char *name)
{
    if (!json_is_object(old)) {
        cr_expect(json_equal(old, new), "\"%s\" was lost or changed", name);
        return;
    }
    const char *key;
    json_t *value;
    json_object_foreach (old, key, value)
        expect_kept(value, json_object_get(new, key), key);
}

/* Release 0.1.0 saved this file on Slurm 22.05. Never edit it or make it again. */
Test(replay, opens_a_version_1_file_whole_and_plans_the_same)
{
    char *text = text_file_read(SOURCE_DIR "/test/unit/replay/pass-version-1.json", 1 << 20);
    cr_assert_not_null(text);
    struct replay *replay = read_text(text, strlen(text));
    cr_assert_not_null(replay, "%s", error.data);
    cr_assert_eq(replay->snapshot->job_count, 17);
    struct config *config = config_parse("saved", replay->config_text);
    cr_assert_eq(config->error_count, 0);
    struct plan *plan = plan_create(replay->snapshot, &config->policy);
    for (uint32_t i = 0; i < replay->snapshot->job_count; i++)
        cr_expect(replay_same_decision(&plan->decisions[i], &replay->decisions[i]), "job %u", i);

    char *again = replay_encode(plan, replay->config_text), *old_rest = text, *new_rest = again;
    for (char *line; (line = strsep(&old_rest, "\n")) && *line;) {
        json_t *old = json_loads(line, 0, NULL),
               *new = json_loads(strsep(&new_rest, "\n"), 0, NULL);
        cr_assert(old && new, "%s", line);
        json_object_del(old, "version");
        expect_kept(old, new, "record");
        json_decref(old);
        json_decref(new);
    }
    free(again);
    free(text);
    plan_destroy(plan);
    config_destroy(config);
    replay_destroy(replay);
}

Test(replay, refuses_a_file_cut_anywhere)
{
    const char *text = saved_pass();
    for (size_t length = 0; length + 1 < strlen(text); length++) {
        cr_assert_null(read_text(text, length), "accepted %zu bytes", length);
        cr_assert(strstr(error.data, length ? "cut short" : "empty"), "%zu: %s", length,
                  error.data);
    }
}

#define HEAD "{\"format\":\"wikisched-snapshot\",\"version\":1,\"now\":1800000000}\n"
#define NODE "{\"record\":\"node\",\"name\":\"n1\",\"cpus\":4}\n"
#define JOB(more) "{\"record\":\"job\",\"id\":\"7\"" more "}\n"
#define END(count) "{\"record\":\"end\",\"records_before\":" #count "}\n"

Test(replay, says_what_is_wrong)
{
    static const char *const cases[][2] = {
        {"BACKFILLPOLICY NONE\n", "record 1: this is not JSON"},
        {"{\"jobs\":[]}", "not a file that `wikiquery snapshot` saved"},
        {"{\"format\":\"wikisched-snapshot\",\"version\":3}",
         "version is 3, and this release reads up to 2"},
        {HEAD "{\"record\":\"rack\"}", "record 2: \"record\" names no kind"},
        {HEAD "{\"record\":\"node\",\"cpus\":-1}", "\"cpus\" must be a whole number"},
        {HEAD "{\"record\":\"node\",\"cpu\\u001b\":1}", "a node has no \"cpu\\x1"},
        {HEAD "{\"record\":\"node\",\"cpus\":4294967295}", "no node has so many"},
        {HEAD NODE JOB(",\"state\":\"zombie\""), "record 3: \"state\" must be a word"},
        {HEAD NODE JOB(",\"map\":[{\"node\":1}]"), "the index of a node listed earlier"},
        {HEAD JOB(",\"map\":[{\"tasks\":1}]"), "with a \"node\""},
        {HEAD NODE JOB(",\"map\":[{\"node\":0},{\"node\":0}]"), "each once"},
        {HEAD "{\"record\":\"job\"}", "needs an \"id\""},
        {HEAD JOB("") JOB("") END(3), "job 7 is listed twice"},
        {HEAD NODE NODE END(3), "node n1 is listed twice"},
        {HEAD NODE END(3), "is 3, but 2 came before it"},
        {HEAD END(1) NODE, "text follows the end"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_expect_null(read_text(cases[i][0], strlen(cases[i][0])));
        cr_expect(error.data && strstr(error.data, cases[i][1]), "%s: %s", cases[i][1], error.data);
    }
}

Test(replay, reads_a_file_that_an_editor_has_laid_out_anew)
{
    const char text[] =
        "\xEF\xBB\xBF" HEAD "\r\n{\r\n  \"record\": \"node\",\r\n  \"cpus\": 4\r\n}" END(2) "\r\n";
    struct replay *replay = read_text(text, strlen(text));
    cr_assert_not_null(replay, "%s", error.data);
    cr_expect_eq(replay->snapshot->nodes[0].cpus, 4);
    replay_destroy(replay);
}
