/* inputs.h - turns a fuzzer's bytes into texts and files. */
#ifndef TEST_FUZZ_INPUTS_H
#define TEST_FUZZ_INPUTS_H

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/text.h>

/* An input that stands for several texts has a form feed between them. "" when none is left. */
static inline char *next_section(char **rest)
{
    static char nothing[1];
    return *rest ? strsep(rest, "\f") : nothing;
}

/* Ranges that are within the limits take seconds to expand under the sanitizers. This spoils those
 * that end in more than `most_digits` digits, unless they are too long to be accepted. */
static inline void spoil_long_ranges(char *text, size_t most_digits)
{
    for (char *at = text; (at = strchr(at, '-')); at++) {
        size_t digits = strspn(at + 1, "0123456789");
        if (digits > most_digits && digits < 8)
            *at = '_';
    }
}

static inline const char *scratch_folder(void);

static inline void scratch_clear(void)
{
    DIR *folder = opendir(scratch_folder());
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

static inline void scratch_remove(void)
{
    scratch_clear();
    rmdir(scratch_folder());
}

/* It is in memory, so that fsync costs nothing. */
static inline const char *scratch_folder(void)
{
    static char path[] = "/dev/shm/wikisched-fuzz-XXXXXX";
    static bool is_made;
    if (!is_made && (!mkdtemp(path) || atexit(scratch_remove) != 0))
        abort();
    is_made = true;
    return path;
}

/* Returns the file's path, which lasts until the next call. */
static inline const char *scratch_write(const char *name, const char *text)
{
    static char path[128];
    snprintf(path, sizeof path, "%s/%s", scratch_folder(), name);
    FILE *file = fopen(path, "we");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        abort();
    return path;
}

#endif
