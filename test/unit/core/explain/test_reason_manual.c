#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include <wikisched/core/reason.h>

Test(reason, the_manual_lists_every_code)
{
    FILE *file = fopen(SOURCE_DIR "/docs/reasons.md", "r");
    cr_assert_not_null(file);
    char *manual = NULL;
    size_t size = 0;
    cr_assert_gt(getdelim(&manual, &size, '\0', file), 0);
    for (enum reason_code code = 0; code < REASON_CODES; code++) {
        char *quoted = xasprintf("`%s`", reason_name(code));
        cr_expect_not_null(strstr(manual, quoted), "%s is missing", quoted);
        free(quoted);
    }
    free(manual);
    fclose(file);
}
