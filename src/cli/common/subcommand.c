/* subcommand.c - a program whose first word chooses one of its commands. */
#include <stdio.h>
#include <string.h>

#include <wikisched/core/snapshot.h>

#include "cli/common/command.h"

static void print_subcommands(const struct subcommand_set *subcommands, FILE *out)
{
    fprintf(out, "Usage: %s COMMAND [OPTION]... [--json] [--config FILE]\n%s\n\n",
            subcommands->name, subcommands->summary);
    for (const struct command *const *each = subcommands->commands; *each; each++) {
        int width =
            fprintf(out, "  %s %s", (*each)->name, (*each)->operands ? (*each)->operands : "");
        fprintf(out, "%*s%s\n", width < 20 ? 22 - width : 2, "", (*each)->summary);
    }
    fprintf(out, "\n%sFor details, use '%s COMMAND --help'.\n", subcommands->details,
            subcommands->name);
}

static const struct command *find_command(const struct subcommand_set *subcommands,
                                          const char *name)
{
    const struct command *const *each = subcommands->commands;
    while (*each && strcmp((*each)->name, name) != 0)
        each++;
    return *each;
}

static _Noreturn void refuse_command(const struct subcommand_set *subcommands,
                                     const struct subcommand_set *sibling, const char *word)
{
    const char **names = NULL;
    size_t count = 0;
    for (const struct command *const *each = subcommands->commands; *each; each++)
        *APPEND(names, count) = (*each)->name;
    const char *likely = closest_word(word, names, count);
    for (const struct command *const *each = subcommands->commands; *each; each++)
        if ((*each)->synonyms && list_contains((*each)->synonyms, word))
            likely = (*each)->name;
    if (find_command(sibling, word))
        fail_usage("there is no command '%s'; did you mean '%s %s'?", word, sibling->name, word);
    if (likely)
        fail_usage("there is no command '%s'; did you mean '%s'?", word, likely);
    if (job_id_parse(word) && find_command(subcommands, "job"))
        fail_usage("there is no command '%s'; did you mean 'job %s'?", word, word);
    fail_usage("there is no command '%s'", word);
}

/* Common options may come before the command. Returns argc if there is none. */
static int command_position(int argc, char **argv)
{
    int position = 1;
    while (position < argc && argv[position][0] == '-')
        position += strcmp(argv[position], "--config") == 0 ? 2 : 1;
    return position < argc ? position : argc;
}

static int run_without_command(const struct subcommand_set *subcommands, int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--version") == 0)
            show_version();
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0 ||
            strcmp(argv[i], "help") == 0) {
            print_subcommands(subcommands, stdout);
            return EXIT_DONE;
        }
    }
    print_subcommands(subcommands, stderr);
    return EXIT_USAGE;
}

int subcommand_main(const struct subcommand_set *subcommands, const struct subcommand_set *sibling,
                    int argc, char **argv)
{
    set_program_title(subcommands->name, NULL);
    int position = command_position(argc, argv);
    bool wants_help = position < argc && strcmp(argv[position], "help") == 0;
    position += wants_help;
    if (position == argc)
        return run_without_command(subcommands, argc, argv);
    const struct command *command = find_command(subcommands, argv[position]);
    if (!command)
        refuse_command(subcommands, sibling, argv[position]);

    set_program_title(subcommands->name, command->name);
    if (wants_help)
        show_help(command);
    memmove(argv + 1, argv, (size_t)position * sizeof *argv);
    return command_main(command, argc - 1, argv + 1);
}
