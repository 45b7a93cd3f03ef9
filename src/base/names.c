#include <wikisched/base/names.h>

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include <wikisched/base/alloc.h>

struct entry {
    name_id id;
    UT_hash_handle hh;
};

struct names {
    struct arena arena;
    struct entry *by_text;
    const char **texts;
    uint32_t count;
    const struct names *base; /* has the ids below first_id; may be NULL */
    name_id first_id;
};

struct names *names_create(void)
{
    struct names *names = xcalloc(1, sizeof *names);
    *APPEND(names->texts, names->count) = "";
    return names;
}

static name_id add(struct names *names, const char *text)
{
    struct entry *entry = arena_alloc(&names->arena, 1, sizeof *entry);
    const char *copy = arena_strdup(&names->arena, text);
    entry->id = names_count(names);
    *APPEND(names->texts, names->count) = copy;
    HASH_ADD_KEYPTR(hh, names->by_text, copy, (unsigned)strlen(copy), entry);
    return entry->id;
}

struct names *names_copy(const struct names *names)
{
    struct names *copy = names_create();
    for (name_id id = 1; id < names_count(names); id++)
        add(copy, names_text(names, id));
    return copy;
}

struct names *names_extend(const struct names *base)
{
    struct names *names = xcalloc(1, sizeof *names);
    names->base = base;
    names->first_id = names_count(base);
    return names;
}

void names_destroy(struct names *names)
{
    if (!names)
        return;
    HASH_CLEAR(hh, names->by_text);
    arena_clear(&names->arena);
    free(names->texts);
    free(names);
}

name_id names_find(const struct names *names, const char *text)
{
    struct entry *entry = NULL;
    if (text && *text)
        HASH_FIND(hh, names->by_text, text, (unsigned)strlen(text), entry);
    if (entry)
        return entry->id;
    return names->base ? names_find(names->base, text) : NO_NAME;
}

name_id names_intern(struct names *names, const char *text)
{
    if (!text || !*text)
        return NO_NAME;
    name_id id = names_find(names, text);
    return id != NO_NAME ? id : add(names, text);
}

const char *names_text(const struct names *names, name_id id)
{
    while (id < names->first_id)
        names = names->base;
    return names->texts[id - names->first_id];
}

uint32_t names_count(const struct names *names)
{
    return names->first_id + names->count;
}
