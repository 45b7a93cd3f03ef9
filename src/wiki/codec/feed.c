#include <wikisched/wiki/feed.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uthash.h>
#include <utlist.h>
#include <uv.h>

#include "wiki/codec/wire_fields.h"

enum {
    DEFAULT_PAGE_BYTES = 1 << 20,
    LARGEST_PAGE_BYTES = 16 << 20,
    MOST_PAGE_RECORDS = 100000,
    /* Beyond this many more removals than records, a full read is the cheaper way to catch up. */
    SPARE_REMOVALS = 4096,
};

struct entry {
    struct entry *prev, *next; /* by serial */
    uint64_t serial;           /* of its last change */
    char *text;
    size_t length;
    enum wiki_kind kind;
    bool gone, seen;
    UT_hash_handle hh;
    char key[];
};

struct wiki_feed {
    uint64_t epoch;
    uint64_t serial;
    uint64_t forgotten; /* removals up to this serial are no longer known */
    struct entry *by_key[WIKI_KINDS];
    struct entry *oldest;
    size_t count, gone_count;
    struct text scratch;
};

/* A client has the changes up to `serial`, and holds nothing that was removed by `floor`. The two
 * differ only on the pages of a full read. */
struct cursor {
    uint64_t epoch, serial, floor;
};

struct wiki_feed *wiki_feed_create(void)
{
    struct wiki_feed *feed = xcalloc(1, sizeof *feed);
    feed->epoch = uv_hrtime() ^ (uint64_t)getpid() << 40;
    return feed;
}

static void forget(struct wiki_feed *feed, struct entry *entry)
{
    HASH_DEL(feed->by_key[entry->kind], entry);
    DL_DELETE(feed->oldest, entry);
    feed->count--;
    feed->gone_count -= entry->gone;
    free(entry->text);
    free(entry);
}

void wiki_feed_destroy(struct wiki_feed *feed)
{
    if (!feed)
        return;
    while (feed->oldest)
        forget(feed, feed->oldest);
    free(feed->scratch.data);
    free(feed);
}

static struct entry *find(const struct wiki_feed *feed, enum wiki_kind kind, const char *key)
{
    struct entry *entry;
    HASH_FIND(hh, feed->by_key[kind], key, (unsigned)strlen(key), entry);
    return entry;
}

static struct entry *add(struct wiki_feed *feed, enum wiki_kind kind, const char *key)
{
    size_t length = strlen(key);
    struct entry *entry = xcalloc(1, sizeof *entry + length + 1);
    memcpy(entry->key, key, length);
    entry->kind = kind;
    HASH_ADD_KEYPTR(hh, feed->by_key[kind], entry->key, (unsigned)length, entry);
    DL_APPEND(feed->oldest, entry);
    feed->count++;
    return entry;
}

static bool update(struct wiki_feed *feed, struct entry *entry, const struct wiki_record *record)
{
    struct text *text = &feed->scratch;
    text->length = 0;
    record_write(text, record);
    if (entry->text && entry->length == text->length &&
        memcmp(entry->text, text->data, text->length) == 0)
        return false;
    free(entry->text);
    entry->text = xstrdup(text->data);
    entry->length = text->length;
    feed->gone_count = feed->gone_count - entry->gone + record->gone;
    entry->gone = record->gone;
    entry->serial = ++feed->serial;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): utlist
    DL_DELETE(feed->oldest, entry);
    DL_APPEND(feed->oldest, entry);
    return true;
}

bool wiki_feed_put(struct wiki_feed *feed, const struct wiki_record *record)
{
    const char *key = record->key ? record->key : "";
    struct entry *entry = find(feed, record->kind, key);
    if (!entry)
        entry = add(feed, record->kind, key);
    entry->seen = true;
    return update(feed, entry, record);
}

static void forget_old_removals(struct wiki_feed *feed)
{
    size_t allowed = feed->count - feed->gone_count + SPARE_REMOVALS;
    if (feed->gone_count <= allowed)
        return;
    for (struct entry *entry = feed->oldest, *next; entry && feed->gone_count > allowed / 2;
         entry = next) {
        next = entry->next;
        if (entry->gone) {
            feed->forgotten = entry->serial;
            forget(feed, entry);
        }
    }
}

bool wiki_feed_sweep(struct wiki_feed *feed, enum wiki_kind kind)
{
    bool removed = false;
    for (struct entry *entry = feed->by_key[kind]; entry; entry = entry->hh.next) {
        if (!entry->seen && !entry->gone)
            removed |= update(feed, entry,
                              &(struct wiki_record){.kind = kind, .key = entry->key, .gone = true});
        entry->seen = false;
    }
    forget_old_removals(feed);
    return removed;
}

static bool read_cursor(const struct wiki_feed *feed, const char *text, struct cursor *cursor)
{
    uint64_t *parts[] = {&cursor->epoch, &cursor->serial, &cursor->floor};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char *end;
        if (!text)
            return false;
        *parts[i] = strtoull(text, &end, 16);
        text = *end == '.' ? end + 1 : NULL;
    }
    return cursor->epoch == feed->epoch && cursor->floor >= feed->forgotten &&
           cursor->serial <= cursor->floor && cursor->floor <= feed->serial;
}

bool wiki_feed_has_news(const struct wiki_feed *feed, const char *cursor)
{
    struct cursor known;
    return !read_cursor(feed, cursor, &known) || known.serial < feed->serial;
}

static const struct entry *first_after(const struct wiki_feed *feed, uint64_t serial)
{
    const struct entry *entry = feed->oldest;
    if (!entry || entry->serial > serial)
        return entry;
    entry = entry->prev; /* the newest */
    while (entry->serial > serial)
        entry = entry->prev;
    return entry->next;
}

char *wiki_feed_answer(const struct wiki_feed *feed, const struct wiki_message *request,
                       int64_t now)
{
    int64_t page_bytes = DEFAULT_PAGE_BYTES;
    wiki_number(request, "PAGE", &page_bytes);
    if (page_bytes < 1 || page_bytes > LARGEST_PAGE_BYTES)
        return wiki_status_body(WIKI_SC_BAD_REQUEST, "PAGE must be 1 to %d", LARGEST_PAGE_BYTES);
    struct cursor cursor;
    bool full = !read_cursor(feed, wiki_value(request, "CURSOR"), &cursor);
    if (full)
        cursor = (struct cursor){feed->epoch, 0, feed->serial};

    struct wiki_list list = {0};
    const struct entry *entry = first_after(feed, cursor.serial);
    for (; entry && list.text.length < (size_t)page_bytes && list.count < MOST_PAGE_RECORDS;
         entry = entry->next) {
        cursor.serial = entry->serial;
        if (entry->gone && entry->serial <= cursor.floor)
            continue;
        text_add(&list.text, "#");
        text_add_bytes(&list.text, entry->text, entry->length);
        list.count++;
    }
    if (!entry)
        cursor.serial = feed->serial;
    if (cursor.floor < cursor.serial)
        cursor.floor = cursor.serial;

    char *head = xasprintf(
        "SC=0 EXT=%d TIME=%" PRId64 " CURSOR=%" PRIx64 ".%" PRIx64 ".%" PRIx64 " FULL=%d MORE=%d",
        WIKI_EXTENSION, now, cursor.epoch, cursor.serial, cursor.floor, full, entry != NULL);
    char *body = wiki_list_take(&list, head);
    free(head);
    return body;
}
