#include "core/resources/licenses.h"

#include <string.h>

#include "core/resources/trial.h"

enum {
    STEP_COUNT = STEP_TIME + 1,
    STEP_WIDTH
};

static void add_stock(struct licenses *licenses, struct cluster *cluster, name_id word,
                      name_id reservation, int64_t total)
{
    const name_id key[] = {word, reservation};
    bool is_new;
    struct license_stock *stock =
        cluster_memo_get(cluster, &licenses->stocks, key, sizeof key, sizeof *stock, &is_new);
    stock->name = names_text(cluster->names, word);
    stock->total = total;
    profile_init(&stock->free, &cluster->arena, (int64_t[]){cluster->now, total}, STEP_WIDTH, 1);
}

static struct license_stock *find_stock(const struct licenses *licenses, name_id word,
                                        name_id reservation)
{
    const name_id key[] = {word, reservation};
    return memo_find(&licenses->stocks, key, sizeof key);
}

static void change(struct cluster *cluster, struct license_stock *stock, int64_t count,
                   int64_t start, int64_t end, int sign)
{
    undo_log_save(&cluster->trials.log, stock->free.cells,
                  (size_t)stock->free.steps * STEP_WIDTH * sizeof *stock->free.cells);
    TRIAL_SAVE(cluster, stock->free);
    profile_change(&stock->free, &cluster->arena, start, end, (int64_t[]){0, count}, sign);
    if (sign > 0)
        trial_note_release(cluster, NO_NODE);
}

static void set_aside(struct licenses *licenses, struct cluster *cluster,
                      const struct reservation *reservation)
{
    const struct resources *held = cluster_resources(cluster, reservation->licenses, NO_NAME);
    for (const struct resource *item = held->items; item < END_OF(held->items, held->count);
         item++) {
        struct license_stock *stock = find_stock(licenses, item->word, NO_NAME);
        if (!stock)
            continue;
        change(cluster, stock, item->count, reservation->start_time, reservation->end_time, -1);
        if (find_stock(licenses, item->word, reservation->name)) /* from an earlier period */
            continue;
        add_stock(licenses, cluster, item->word, reservation->name, item->count);
        change(cluster, find_stock(licenses, item->word, reservation->name), item->count,
               cluster->now, reservation->start_time, -1);
    }
}

void licenses_init(struct licenses *licenses, struct cluster *cluster)
{
    const struct snapshot *snapshot = cluster->snapshot;
    *licenses = (struct licenses){0};
    for (uint32_t i = 0; i < snapshot->license_count; i++) {
        const char *name = cluster_text(cluster, snapshot->licenses[i].name);
        add_stock(licenses, cluster,
                  cluster_intern(cluster, (struct text_span){name, strlen(name)}), NO_NAME,
                  snapshot->licenses[i].count);
    }
    for (uint32_t i = 0; i < snapshot->reservation_count; i++)
        if (snapshot->reservations[i].licenses && snapshot->reservations[i].end_time > cluster->now)
            set_aside(licenses, cluster, &snapshot->reservations[i]);
}

uint32_t licenses_count_choices(const char *list)
{
    uint32_t bars = 0;
    for (; *list; list++)
        bars += *list == '|';
    return bars ? bars + 1 : 0;
}

static void add_need(const struct licenses *licenses, struct license_needs *needs, name_id word,
                     name_id reservation, int64_t count)
{
    struct license_stock *stock = find_stock(licenses, word, reservation);
    if (!stock)
        stock = find_stock(licenses, word, NO_NAME);
    if (stock && count)
        needs->items[needs->count++] = (struct license_need){stock, count};
}

const struct license_needs *licenses_needed(struct licenses *licenses, struct cluster *cluster,
                                            const struct request *request, uint32_t choice)
{
    static const struct license_needs none;
    if (!request->licenses)
        return &none;
    const uint32_t key[] = {request->licenses, request->reservation, choice};
    bool is_new;
    struct {
        uint32_t key[COUNT_OF(key)];
        struct license_needs needs;
    } *known = cluster_memo_get(cluster, &licenses->needs, key, sizeof key, sizeof *known, &is_new);
    struct license_needs *needs = &known->needs;
    if (!is_new)
        return needs;
    const char *list = cluster_text(cluster, request->licenses);
    uint32_t choices = licenses_count_choices(list);
    const struct resources *wanted =
        cluster_resources(cluster, choices ? NO_NAME : request->licenses, NO_NAME);
    needs->items = arena_alloc(&cluster->arena, wanted->count + choices, sizeof *needs->items);
    for (uint32_t i = 0; i < wanted->count; i++)
        add_need(licenses, needs, wanted->items[i].word, request->reservation,
                 wanted->items[i].count);
    for (uint32_t i = 1; i <= choices; i++) {
        struct text_span item = {list, strcspn(list, "|")};
        list += item.length + (i < choices);
        struct counted counted = counted_read(item);
        if (!choice || choice == i)
            add_need(licenses, needs, cluster_intern(cluster, counted.name), request->reservation,
                     counted.count);
    }
    return needs;
}

void licenses_change(struct cluster *cluster, const struct license_needs *needs, int64_t start,
                     int64_t end, int sign)
{
    for (uint32_t i = 0; i < needs->count; i++)
        change(cluster, needs->items[i].stock, needs->items[i].count, start, end, sign);
}

static int64_t earliest(const struct license_need *select, int64_t from, int64_t seconds)
{
    return profile_earliest(&select->stock->free, STEP_COUNT, select->count, from, seconds);
}

const struct license_need *licenses_lacking(const struct license_needs *needs, int64_t start,
                                            int64_t seconds)
{
    for (uint32_t i = 0; i < needs->count; i++)
        if (earliest(&needs->items[i], start, seconds) > start)
            return &needs->items[i];
    return NULL;
}

int64_t licenses_earliest(const struct license_needs *needs, int64_t from, int64_t seconds)
{
    const struct license_need *lacking;
    while (from < TIME_NEVER && (lacking = licenses_lacking(needs, from, seconds)))
        from = earliest(lacking, from, seconds);
    return from;
}

bool licenses_overdrawn(const struct license_needs *needs)
{
    for (uint32_t i = 0; i < needs->count; i++) {
        const struct profile *free = &needs->items[i].stock->free;
        for (uint32_t index = 1; index < free->steps; index++)
            if (profile_step(free, index)[STEP_COUNT] < min64(free->cells[STEP_COUNT], 0))
                return true;
    }
    return false;
}

int64_t license_free_now(const struct license_stock *stock)
{
    return max64(stock->free.cells[STEP_COUNT], 0);
}
