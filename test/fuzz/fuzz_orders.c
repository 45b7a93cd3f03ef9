/* The bridge's state file, and then a request on each line, against a made-up cluster. Every reply
 * can be read, and so can the state file that the bridge leaves. */
#include <wikisched/wiki/event.h>

#include "inputs.h"
#include "unit/wikibridge/fake_backend.c" /* NOLINT(bugprone-suspicious-include) */

enum {
    MOST_REQUESTS = 8
};

/* INITIALIZE names a port for events. These take the library's place, so that nothing is sent. */
struct wiki_notifier *wiki_notifier_create(uv_loop_t *loop, const char *host,
                                           const char *backup_host, uint16_t port)
{
    (void)loop, (void)host, (void)backup_host, (void)port;
    return NULL;
}

void wiki_notify(struct wiki_notifier *notifier, enum wiki_event event)
{
    (void)notifier, (void)event;
}

void wiki_notifier_close(struct wiki_notifier *notifier)
{
    (void)notifier;
}

static void check_reply(void)
{
    struct wiki_message message = {0};
    if (fake.reply && wiki_reply_parse(fake.reply, &message))
        abort();
    wiki_message_clear(&message);
}

static void serve(const char *request)
{
    ask(request);
    while (fake.answered_count < fake.unanswered_count)
        fake_answer(fake.answered_count % 3 ? 0 : -913, WIKI_REFUSAL_PASSING, "busy");
    check_reply();
    /* This ends a wait for an event. */
    for (int second = 0; !fake.reply && second <= 60; second++)
        publisher_tick(fake.bridge.publisher);
    if (!fake.reply)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size), *rest = text;
    spoil_long_ranges(text, 2);
    scratch_write("wiki2_scheduler", next_section(&rest));
    fake = (struct fake_cluster){0};
    snprintf(fake.folder, sizeof fake.folder, "%s", scratch_folder());
    fake_open("ExcludePartitions=own HidePartitionJobs=secret");
    bool was_unreadable = fake.state.is_unreadable;
    fake_put("node=n1;CPUS=8;#node=n2;CPUS=8;#partition=batch;NODES=n[1-2];#"
             "job=1;TASKS=6;PARTITIONS=batch;#job=2;ARRAY=2;ARRAYTASKS=1-9;PARTITIONS=batch;#"
             "job=3;PARTITIONS=secret;#job=4;HETJOB=4;HETSIZE=2;#job=5;HETJOB=4;HETOFFSET=1;#"
             "job=7;STATE=running;SHARE=n1|2|2|100||;#job=8;STATE=suspended;SHARE=n2|1|1|||;");
    for (int i = 0; rest && i < MOST_REQUESTS; i++)
        serve(strsep(&rest, "\n"));

    struct bridge_state saved = bridge_state_load(fake.folder);
    if (saved.is_unreadable && !was_unreadable)
        abort();
    bridge_state_clear(&saved);
    fake_forget();
    free(text);
    return 0;
}
