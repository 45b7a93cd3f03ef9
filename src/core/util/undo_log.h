/* undo_log.h - the old contents of memory, kept so that changes can be taken back. */
#ifndef WIKISCHED_CORE_UTIL_UNDO_LOG_H
#define WIKISCHED_CORE_UTIL_UNDO_LOG_H

#include <stdbool.h>
#include <stddef.h>

/* A zeroed log is empty and does not record. Its owner frees `bytes`. */
struct undo_log {
    char *bytes;
    size_t length, capacity;
    bool recording;
};

void undo_log_append(struct undo_log *log, void *address, size_t size);

/* Call this before changing the memory, which must stay allocated while it is in the log. */
static inline void undo_log_save(struct undo_log *log, void *address, size_t size)
{
    if (log->recording)
        undo_log_append(log, address, size);
}

/* Restores everything that was saved since the log had this length, newest first. */
void undo_log_rewind(struct undo_log *log, size_t length);

#endif
