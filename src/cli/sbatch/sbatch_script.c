/* sbatch_script.c - finds the directives in a batch script, and splits them into words. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <wikisched/base/text_file.h>

#include "cli/sbatch/sbatch_reading.h"

#define BLANKS " \t\v\f"

enum {
    MOST_COMMANDS_BEFORE_FOREIGN = 100 /* how far sbatch looks for #PBS and #BSUB */
};

struct word_list {
    char **items;
    size_t count;
};

static struct word_list no_words(void)
{
    static char program[] = "sbatch";
    struct word_list words = {0};
    *APPEND(words.items, words.count) = program;
    return words;
}

/* Splits in place, up to a comment. Returns false if a quote is left open. */
static bool add_words(struct word_list *words, char *line)
{
    for (char *from = line; *(from += strspn(from, BLANKS)) && *from != '#';) {
        char *word = from, *to = from, quote = 0;
        for (; *from && (quote || !strchr(BLANKS "#", *from)); from++) {
            if (*from == '\\' && from[1])
                *to++ = *++from;
            else if (*from == quote)
                quote = 0;
            else if (!quote && (*from == '"' || *from == '\''))
                quote = *from;
            else if (*from != '\\')
                *to++ = *from;
        }
        bool goes_on = *from && *from != '#';
        *to = '\0';
        *APPEND(words->items, words->count) = word;
        if (quote || !goes_on)
            return !quote;
        from++;
    }
    return true;
}

/* What follows the mark, or NULL if the line does not start with it. */
static char *after_mark(char *line, const char *mark)
{
    return strncmp(line, mark, strlen(mark)) == 0 ? line + strlen(mark) : NULL;
}

static bool begins_next_component(const char *directive)
{
    directive += strspn(directive, BLANKS);
    size_t length = strcspn(directive, BLANKS);
    return (length == strlen("hetjob") && strncasecmp(directive, "hetjob", length) == 0) ||
           (length == strlen("packjob") && strncasecmp(directive, "packjob", length) == 0);
}

/* sbatch reads its own directives up to the first command. */
static void read_own_directives(struct sbatch_reading *reading, char *rest)
{
    struct word_list words = no_words();
    uint32_t number = 1, component = 0;
    bool past_first_command = false;
    for (char *line; (line = text_file_next_line(&rest)); number++) {
        char *start = line + strspn(line, BLANKS), *directive = after_mark(line, "#SBATCH");
        directive = directive ? directive : after_mark(line, "#SLURM");
        past_first_command |= *start && *start != '#';
        if (after_mark(start, "#SBATCH") && (past_first_command || start != line)) {
            if (json_array_size(reading->warnings) == 0)
                sbatch_warn(reading, "sbatch ignores the #SBATCH in line %u, which %s", number,
                            past_first_command ? "comes after a command" : "is indented");
        } else if (!directive || past_first_command) {
            continue;
        } else if (begins_next_component(directive)) {
            reading->has_more |= ++component > reading->component;
        } else if (component == reading->component && !add_words(&words, directive)) {
            sbatch_fail(reading, "line %u of the script has a quote that is not closed", number);
        }
    }
    sbatch_set_words(reading, words.items, words.count);
    free(words.items);
}

static bool read_foreign_directives(struct sbatch_reading *reading, char *rest, const char *mark,
                                    void (*set_words)(struct sbatch_reading *, char **, size_t))
{
    struct word_list words = no_words();
    uint32_t commands = 0;
    for (char *line;
         commands <= MOST_COMMANDS_BEFORE_FOREIGN && (line = text_file_next_line(&rest));) {
        commands += *line && *line != '#';
        if (after_mark(line, mark) && !add_words(&words, after_mark(line, mark)))
            sbatch_fail(reading, "a %s line has a quote that is not closed", mark);
    }
    set_words(reading, words.items, words.count);
    free(words.items);
    return words.count > 1;
}

void sbatch_set_script(struct sbatch_reading *reading, const char *script)
{
    struct arena *arena = &reading->arena;
    read_own_directives(reading, arena_strdup(arena, script));
    if (!sbatch_value(reading, "ignore-pbs") &&
        !read_foreign_directives(reading, arena_strdup(arena, script), "#BSUB",
                                 sbatch_set_bsub_words))
        read_foreign_directives(reading, arena_strdup(arena, script), "#PBS", sbatch_set_pbs_words);
}

void sbatch_gather_words(struct sbatch_reading *reading)
{
    const struct sbatch_input *input = reading->input;
    struct word_list words = no_words();
    char *rest = arena_strdup(&reading->arena, input->option_line ? input->option_line : "");
    for (char *part; (part = text_file_next_line(&rest));)
        if (!add_words(&words, part))
            sbatch_fail(reading, "the options have a quote that is not closed");
    for (size_t i = 0; i < input->later_word_count; i++)
        *APPEND(words.items, words.count) = input->later_words[i];
    reading->words = arena_copy(&reading->arena, words.items, words.count, sizeof *words.items);
    reading->word_count = words.count;
    free(words.items);
}
