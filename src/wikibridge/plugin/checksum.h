/* checksum.h - tells whether fields of a record have changed, without keeping a copy of them. */
#ifndef WIKIBRIDGE_PLUGIN_CHECKSUM_H
#define WIKIBRIDGE_PLUGIN_CHECKSUM_H

#include "wikibridge/plugin/slurmctld.h"

#define uthash_malloc(size) xmalloc(size)
#define uthash_free(block, size) xfree_ptr(block)
#include <uthash.h>

static inline uint64_t mix(uint64_t checksum, uint64_t value)
{
    checksum = (checksum ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return checksum ^ checksum >> 32;
}

/* A text may be NULL. */
static inline uint64_t mix_all(uint64_t checksum, const uint64_t *numbers, size_t number_count,
                               const char *const *texts, size_t text_count)
{
    for (size_t i = 0; i < number_count; i++)
        checksum = mix(checksum, numbers[i]);
    for (size_t i = 0; i < text_count; i++) {
        unsigned hash = 0;
        if (texts[i])
            HASH_VALUE(texts[i], (unsigned)strlen(texts[i]), hash);
        checksum = mix(checksum, hash);
    }
    return checksum;
}

#endif
