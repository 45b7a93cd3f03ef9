#include <wikisched/base/alloc.h>

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ARENA_BLOCK_BYTES = 64 * 1024,
    ARENA_ALIGNMENT = 8,
    FIRST_ARRAY_ITEMS = 4
};

struct arena_block {
    struct arena_block *older;
    max_align_t data[];
};

static void *checked(void *memory)
{
    if (!memory) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *xrealloc(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size));
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *xasprintf(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

/* Rounds up to three significant bits, so at most a quarter is spare. */
static size_t capacity_for(size_t count)
{
    size_t step = FIRST_ARRAY_ITEMS;
    while (count > 8 * step)
        step *= 2;
    return count ? (count + step - 1) & ~(step - 1) : step;
}

void *array_create(size_t count, size_t size)
{
    return xrealloc(NULL, capacity_for(count), size);
}

void *array_grow(void *items, size_t count, size_t size)
{
    bool full = count % FIRST_ARRAY_ITEMS == 0 && count == capacity_for(count);
    return !items || full ? xrealloc(items, capacity_for(count + 1), size) : items;
}

static char *add_block(struct arena *arena, size_t bytes)
{
    struct arena_block *block = checked(malloc(sizeof *block + bytes));
    block->older = arena->blocks;
    arena->blocks = block;
    return (char *)block->data;
}

static void *take(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > (size_t)-1 / 2)
        return checked(NULL);
    bytes = (bytes + ARENA_ALIGNMENT - 1) & ~(size_t)(ARENA_ALIGNMENT - 1);
    if (bytes > ARENA_BLOCK_BYTES / 4)
        return add_block(arena, bytes);
    if (!arena->next || bytes > arena->left) {
        arena->next = add_block(arena, ARENA_BLOCK_BYTES);
        arena->left = ARENA_BLOCK_BYTES;
    }
    char *memory = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return memory;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    return memset(take(arena, count, size), 0, count * size);
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = take(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    char *copy = memcpy(take(arena, length + 1, 1), text, length);
    copy[length] = '\0';
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_strndup(arena, text, strlen(text));
}

void arena_clear(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->older;
        free(block);
    }
    *arena = (struct arena){0};
}
