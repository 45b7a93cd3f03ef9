/* Names during an outage of the directory server, and the masking of private names. */
#include <criterion/criterion.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/private_data.h>
#include <wikisched/base/user_names.h>

static char *name_in_directory; /* NULL while it is down */

int __wrap_getpwuid_r(uid_t uid, struct passwd *entry, const char *buffer, size_t size,
                      struct passwd **found)
{
    (void)uid, (void)buffer, (void)size;
    entry->pw_name = name_in_directory;
    *found = name_in_directory ? entry : NULL;
    return 0;
}

Test(user_names, a_failed_look_up_keeps_the_name_and_is_soon_tried_again)
{
    char ann[] = "ann", anna[] = "anna";
    struct user_names names = {.lifetime_seconds = 600};
    cr_expect_str_eq(user_name_of(&names, 7, 1000), "7");
    name_in_directory = ann;
    cr_expect_str_eq(user_name_of(&names, 7, 1030), "ann");
    name_in_directory = NULL;
    cr_expect_str_eq(user_name_of(&names, 7, 2000), "ann");
    name_in_directory = anna;
    cr_expect_str_eq(user_name_of(&names, 7, 2001), "ann");
    cr_expect_str_eq(user_name_of(&names, 7, 2030), "anna");
    name_in_directory = ann;
    cr_expect_str_eq(user_name_of(&names, 7, 2600), "anna");
    user_names_clear(&names);
}

static bool is_twelve(void *context, const char *id)
{
    (void)context;
    return strcmp(id, "12") == 0;
}

Test(private_data, only_ids_and_whole_names_are_masked)
{
    char *text =
        mask_job_ids("job 12, 3 jobs, job 120; jobs 4_1, 12 and 5; 2 CPUs", is_twelve, NULL);
    cr_expect_str_eq(text,
                     "job 12, 3 jobs, job (private); jobs (private), 12 and (private); 2 CPUs");
    free(text);
    text = mask_reservation("reservation a, reservation ab, reservation a", "a");
    cr_expect_str_eq(text, "reservation (private), reservation ab, reservation (private)");
    free(text);
}
