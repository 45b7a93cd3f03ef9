/* command.h - each command is a table, which drives both its option parsing and its --help. */
#ifndef WIKISCHED_CLI_COMMON_COMMAND_H
#define WIKISCHED_CLI_COMMON_COMMAND_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "cli/common/errors.h"

#define ANY_NUMBER INT_MAX

struct option_spec {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* what --help calls it; NULL if it takes none; "[=x]" if it may take one */
    const char *help;  /* NULL: accepted, but not listed */
};

struct call;

struct command {
    const char *name;
    const char *synonyms; /* comma-separated words for which it is suggested; or NULL */
    const char *operands;
    const char *summary;
    const char *details;               /* or NULL */
    const struct option_spec *options; /* ends with a zeroed one; or NULL */
    int least_operands, most_operands;
    bool options_first; /* the first operand ends them, as for sbatch */
    int (*run)(struct call *call);
};

/* wikiquery or wikictl. */
struct subcommand_set {
    const char *name;
    const char *summary, *details;
    const struct command *const *commands; /* ends with NULL */
};

/* One use of a command. */
struct call {
    const struct command *command;
    const char **values; /* one for each of its options */
    char **operands;
    int operand_count;
    bool json;
    const char *config_path;
    struct config *config; /* loaded when first needed */
    bool warned_stale;
    void (*on_daemon_down)(struct call *call); /* runs before the error; may be NULL */
};

/* argv[0] is not read. */
int command_main(const struct command *command, int argc, char **argv);
/* `sibling` is searched when the user asks for a command that `subcommands` does not have. */
int subcommand_main(const struct subcommand_set *subcommands, const struct subcommand_set *sibling,
                    int argc, char **argv);

_Noreturn void show_help(const struct command *command);
_Noreturn void show_version(void);

/* As getopt_long's has_arg. */
int option_takes(const struct option_spec *option);

/* NULL if the option was not given, and "" if it was but has no value. */
const char *option_text(const struct call *call, const char *name);
bool option_given(const struct call *call, const char *name);
/* Which of the first `count` options was given; NULL if none. Giving two is a usage error. */
const char *option_chosen(const struct call *call, size_t count);
/* 0 if it was not given. */
int64_t option_number(const struct call *call, const char *name, int64_t least, int64_t most);
/* For an operand; `what` names it in the error. */
int64_t number_or_exit(const char *text, const char *what, int64_t least, int64_t most);

/* A file that the user named for output; "-" is standard output. A failure ends the program. */
FILE *output_open(const char *path);
void output_close(FILE *file, const char *path);

#endif
