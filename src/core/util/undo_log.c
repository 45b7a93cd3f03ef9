#include "core/util/undo_log.h"

#include <string.h>

#include <wikisched/base/alloc.h>

/* This follows the saved bytes, so that the log can be read backwards. */
struct undo_entry {
    void *address;
    size_t size;
};

void undo_log_append(struct undo_log *log, void *address, size_t size)
{
    struct undo_entry entry = {address, size};
    size_t length = log->length + size + sizeof entry;
    if (length > log->capacity) {
        log->capacity = 2 * length;
        log->bytes = xrealloc(log->bytes, log->capacity, 1);
    }
    memcpy(log->bytes + log->length, address, size);
    memcpy(log->bytes + log->length + size, &entry, sizeof entry);
    log->length = length;
}

void undo_log_rewind(struct undo_log *log, size_t length)
{
    while (log->length > length) {
        struct undo_entry entry;
        memcpy(&entry, log->bytes + log->length - sizeof entry, sizeof entry);
        log->length -= sizeof entry + entry.size;
        memcpy(entry.address, log->bytes + log->length, entry.size);
    }
}
