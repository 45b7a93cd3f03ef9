/* Any bytes are read as a saved pass or refused. What is read can be planned, and saved again. */
#include <string.h>

#include <wikisched/config/config.h>
#include <wikisched/replay/replay.h>

#include "explain_all.h"
#include "memory_file.h"

static struct replay *read_bytes(const void *bytes, size_t size)
{
    struct text error = {0};
    FILE *file = fopen(memory_file(bytes, size), "r");
    struct replay *replay = replay_read(file, &error);
    fclose(file);
    if ((replay == NULL) != (error.length > 0))
        abort();
    free(error.data);
    return replay;
}

static void plan_and_save(const struct replay *replay, const struct config *config)
{
    struct plan *plan = plan_create(replay->snapshot, &config->policy);
    struct text words = {0};
    for (uint32_t job = 0; job < replay->snapshot->job_count; job++)
        reason_describe(&replay->decisions[job].reason, replay->snapshot->now, &words);
    explain_all(plan);
    free(words.data);
    char *text = replay_encode(plan, replay->config_text);
    struct replay *again = read_bytes(text, strlen(text));
    if (!again || again->snapshot->job_count != replay->snapshot->job_count)
        abort();
    replay_destroy(again);
    free(text);
    plan_destroy(plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct replay *replay = read_bytes(data, size);
    struct config *config = replay ? config_parse("saved", replay->config_text) : NULL;
    if (config && config->error_count == 0)
        plan_and_save(replay, config);
    config_destroy(config);
    replay_destroy(replay);
    return 0;
}
