/* folder.h - a temporary folder for each test. */
#ifndef WIKISCHED_TEST_FOLDER_H
#define WIKISCHED_TEST_FOLDER_H

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include <wikisched/base/text.h>

static char folder[] = "/tmp/wikisched-test-XXXXXX";

static inline void folder_make(void)
{
    cr_assert_not_null(mkdtemp(folder));
}

static inline int remove_entry(const char *path, const struct stat *status, int kind,
                               struct FTW *place)
{
    return remove(path);
}

static inline void folder_remove(void)
{
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* The text of a file in it, valid until the next call; empty if there is none. */
static inline const char *folder_read(const char *name)
{
    static char text[1 << 16];
    snprintf(text, sizeof text, "%s/%s", folder, name);
    FILE *file = fopen(text, "r");
    text[file ? fread(text, 1, sizeof text - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
    return text;
}

#endif
