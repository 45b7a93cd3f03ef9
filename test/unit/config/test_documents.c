/* The manual and the samples, held against the parameter table and the parser. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/parse/parameters.h"
#include "unit/config/support.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

/* One tagged paragraph of the manual page. */
struct entry {
    char *section, *names, *text;
};

struct page {
    struct arena arena;
    struct entry *entries;
    size_t count;
};

static char *up_to(struct page *page, const char *start, const char *const *ends, size_t count)
{
    size_t length = strlen(start);
    for (size_t i = 0; i < count; i++) {
        const char *end = strstr(start + 1, ends[i]);
        if (end && (size_t)(end - start) < length)
            length = (size_t)(end - start);
    }
    return arena_strndup(&page->arena, start, length);
}

/* "A=,B" from the tag lines of an entry that begins ".B A=, B". */
static char *names_in(struct page *page, const char *entry)
{
    char *names = arena_alloc(&page->arena, strlen(entry) + 1, 1), *out = names;
    for (const char *at = entry; (at = strstr(at, "\n.B "));) {
        bool is_tag = strncmp(at - 3, ".TP", 3) == 0 || strncmp(at - 3, ".TQ", 3) == 0;
        for (at += 4; is_tag && *at != '\n'; at++)
            if (*at != ' ')
                *out++ = *at;
        if (is_tag)
            *out++ = ',';
    }
    return names;
}

static struct page read_page(void)
{
    static const char *const ends[] = {"\n.SH ", "\n.SS ", "\n.TP\n"};
    struct page page = {0};
    char *whole = read_whole(SOURCE_DIR "/docs/wikisched.conf.5");
    for (const char *at = whole; (at = strstr(at + 1, "\n.SH "));) {
        char *section = up_to(&page, at, ends, 1);
        for (const char *tag = section; (tag = strstr(tag + 1, "\n.TP\n"));) {
            char *text = up_to(&page, tag, ends, COUNT_OF(ends));
            *APPEND(page.entries, page.count) =
                (struct entry){section, names_in(&page, text), text};
        }
    }
    free(whole);
    return page;
}

static void free_page(struct page *page)
{
    arena_clear(&page->arena);
    free(page->entries);
}

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strstr(at + 1, word));)
        if (!strchr(NAME_LETTERS, at[-1]) && strspn(at + strlen(word), NAME_LETTERS) == 0)
            return true;
    return false;
}

static bool names_parameter(const struct entry *entry, const struct parameter *row,
                            enum scope scope)
{
    char name[64];
    const char *header = scope_header(scope);
    snprintf(name, sizeof name, "%s%s", row->name, header ? "=" : "");
    return list_contains(entry->names, name) && (!header || strstr(entry->section, header));
}

static void check_entry(const struct entry *entry, const struct parameter *row)
{
    const char *stated = strstr(entry->text, "Default: ");
    /* The folder for state is chosen when the program is built. */
    if (row->initial && *row->initial != '/') {
        size_t length = strlen(row->initial);
        const char *value = stated ? stated + strlen("Default: ") : "";
        cr_expect(strncmp(value, row->initial, length) == 0 && strspn(value + length, ".,") == 1,
                  "the default of %s is %s", row->name, row->initial);
    } else {
        cr_expect_null(stated, "%s has no default", row->name);
    }
    for (const struct keyword *keyword = row->keywords; keyword && keyword->word; keyword++)
        cr_expect(keyword->caveat || has_word(entry->text, keyword->word), "%s takes %s", row->name,
                  keyword->word);
}

Test(documents, the_manual_has_every_parameter_with_its_default_and_keywords)
{
    struct page page = read_page();
    for (const struct parameter *row = parameters; row < parameters + parameter_count; row++) {
        enum scope scope = __builtin_ctz(row->scopes);
        size_t i = 0;
        while (i < page.count && !names_parameter(&page.entries[i], row, scope))
            i++;
        if (i < page.count)
            check_entry(&page.entries[i], row);
        else
            cr_expect_fail("%s is not in wikisched.conf(5)", row->name);
    }
    free_page(&page);
}

Test(documents, the_manual_has_no_other_parameter)
{
    struct page page = read_page();
    cr_assert_gt(page.count, 50);
    for (size_t i = 0; i < page.count; i++) {
        for (char *state, *name = strtok_r(page.entries[i].names, ",=", &state); name;
             name = strtok_r(NULL, ",=", &state)) {
            bool known = false;
            for (enum scope scope = 0; scope < SCOPES; scope++)
                known |= parameter_find(scope, name) != NULL;
            cr_expect(known, "%s is not in the table", name);
        }
    }
    free_page(&page);
}

Test(documents, every_recipe_loads_without_a_diagnostic)
{
    char *page = read_whole(SOURCE_DIR "/docs/recipes.md");
    int count = 0;
    for (char *start = page, *end; (start = strstr(start, "```\n")); start = end + 3, count++) {
        end = strstr(start + 3, "```");
        cr_assert(end);
        *end = '\0';
        parse_clean(start + 3);
    }
    cr_expect_gt(count, 10);
    free(page);
}

Test(documents, every_sample_loads_without_a_diagnostic)
{
    glob_t samples;
    cr_assert_eq(glob(SOURCE_DIR "/conf/*.conf", 0, NULL, &samples), 0);
    for (size_t i = 0; i < samples.gl_pathc; i++) {
        char *text = read_whole(samples.gl_pathv[i]);
        parse_clean(text);
        free(text);
    }
    globfree(&samples);
}

Test(documents, the_main_sample_changes_no_default)
{
    char *text = read_whole(SOURCE_DIR "/conf/wikisched.conf");
    const struct config *sample = parse_clean(text), *empty = parse_clean("");
    cr_assert_eq(sample->value_count, empty->value_count);
    for (uint32_t i = 0; i < empty->value_count; i++) {
        const char *name = empty->values[i].name;
        /* These two name what the installation creates, and have no value of their own. */
        if (strcmp(name, "SERVERUSER") != 0 && strcmp(name, "LOGFILE") != 0)
            cr_expect_str_eq(sample->values[i].value, empty->values[i].value, "%s", name);
    }
    cr_expect(sample->policy.priority.follows_slurm && sample->policy.depth_follows_slurm);
    free(text);
}

Test(documents, the_main_sample_loads_with_its_examples_switched_on)
{
    char *text = read_whole(SOURCE_DIR "/conf/wikisched.conf");
    for (char *at = text; (at = strstr(at, "\n#")); at++)
        if (at[2] >= 'A' && at[2] <= 'Z')
            at[1] = ' ';
    cr_expect_eq(parse_clean(text)->policy.preempt, PREEMPT_SUSPEND);
    free(text);
}

Test(documents, files_from_real_sites_load_and_flatten_to_the_same_values)
{
    glob_t files;
    if (glob(SHARED_DIR "/site-configs/*.cfg", 0, NULL, &files) != 0)
        cr_skip_test("the site configurations are not beside this tree");
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct config *config = config_load(files.gl_pathv[i]);
        cr_expect_eq(config->error_count, 0, "%s", files.gl_pathv[i]);
        const struct config *again = parse(config->flattened);
        cr_assert_eq(again->value_count, config->value_count);
        for (uint32_t j = 0; j < config->value_count; j++)
            cr_expect_str_eq(again->values[j].value, config->values[j].value);
        config_destroy(config);
    }
    globfree(&files);
}
