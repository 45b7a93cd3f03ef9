#include "cli/common/command.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/config/config.h>

enum {
    OPERAND = 1,        /* getopt's code for one */
    FIRST_OPTION = 256, /* our code for the first option that has no letter */
    HELP_COLUMN = 30,
};

static const struct option_spec common_options[] = {
    {"json", 0, NULL, "print JSON"},
    {"config", 0, "FILE", "use FILE, not $WIKISCHED_CONF or the default"},
    {"help", 'h', NULL, "show this help"},
    {"version", 0, NULL, "show the version"},
    {0},
};

enum common_option {
    COMMON_JSON,
    COMMON_CONFIG,
    COMMON_HELP,
    COMMON_VERSION,
    COMMON_OPTIONS
};

static size_t count_options(const struct option_spec *options)
{
    size_t count = 0;
    while (options && options[count].name)
        count++;
    return count;
}

int option_takes(const struct option_spec *option)
{
    if (!option->value)
        return no_argument;
    bool is_optional = strcmp(option->value, "[") == 0 || strncmp(option->value, "[=", 2) == 0;
    return is_optional ? optional_argument : required_argument;
}

static void print_options(const struct option_spec *options)
{
    for (const struct option_spec *option = options; option && option->name; option++) {
        if (!option->help)
            continue;
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        width += printf("--%s", option->name);
        if (option->value)
            width +=
                printf("%s%s", option_takes(option) == optional_argument ? "" : " ", option->value);
        printf("%*s%s\n", width < HELP_COLUMN - 1 ? HELP_COLUMN - width : 2, "", option->help);
    }
}

void show_help(const struct command *command)
{
    printf("Usage: %s [OPTION]...%s%s\n%c%s.\n\n", program_title(), command->operands ? " " : "",
           command->operands ? command->operands : "", toupper(*command->summary),
           command->summary + 1);
    print_options(command->options);
    print_options(common_options);
    if (command->details)
        printf("\n%s", command->details);
    leave(EXIT_DONE);
}

void show_version(void)
{
    printf("%.*s (%s) %s\n", (int)strcspn(program_title(), " "), program_title(), PACKAGE_NAME,
           PACKAGE_VERSION);
    leave(EXIT_DONE);
}

/* A command's options and the common ones, as getopt_long takes them. */
struct grammar {
    struct option *options;
    size_t own_count, count;
    struct text letters;
};

static struct grammar grammar_of(const struct command *command)
{
    struct grammar grammar = {.own_count = count_options(command->options)};
    grammar.count = grammar.own_count + COMMON_OPTIONS;
    grammar.options = xcalloc(grammar.count + 1, sizeof *grammar.options);
    text_add(&grammar.letters, "-:");
    for (size_t i = 0; i < grammar.count; i++) {
        const struct option_spec *spec =
            i < grammar.own_count ? &command->options[i] : &common_options[i - grammar.own_count];
        int takes = option_takes(spec);
        grammar.options[i] = (struct option){spec->name, takes, NULL,
                                             spec->letter ? spec->letter : FIRST_OPTION + (int)i};
        if (spec->letter)
            text_addf(&grammar.letters, "%c%.*s", spec->letter, takes, "::");
    }
    return grammar;
}

static _Noreturn void refuse_option(const struct grammar *grammar, const char *word)
{
    if (strncmp(word, "--", 2) != 0)
        fail_usage("there is no option -%c", optopt);
    const char **names = xcalloc(grammar->count, sizeof *names);
    for (size_t i = 0; i < grammar->count; i++)
        names[i] = grammar->options[i].name;
    char *name = xstrndup(word + 2, strcspn(word + 2, "="));
    const char *likely = closest_word(name, names, grammar->count);
    if (optopt)
        fail_usage("--%s takes no value", name);
    if (likely)
        fail_usage("there is no option --%s; did you mean --%s?", name, likely);
    fail_usage("there is no option --%s", name);
}

static void take_option(struct call *call, const struct grammar *grammar, int code)
{
    size_t index = 0;
    while (grammar->options[index].val != code)
        index++;
    if (index < grammar->own_count)
        call->values[index] = optarg ? optarg : "";
    else if (index - grammar->own_count == COMMON_JSON)
        call->json = true;
    else if (index - grammar->own_count == COMMON_CONFIG)
        call->config_path = optarg;
    else if (index - grammar->own_count == COMMON_HELP)
        show_help(call->command);
    else
        show_version();
}

static bool is_negative_number(const char *word)
{
    return word && word[0] == '-' && isdigit((unsigned char)word[1]);
}

static void read_words(struct call *call, int argc, char **argv)
{
    struct grammar grammar = grammar_of(call->command);
    call->values = xcalloc(grammar.count, sizeof *call->values);
    call->operands = xcalloc((size_t)argc + 1, sizeof *call->operands);
    optind = 0;
    getopt_long(1, argv, grammar.letters.data, grammar.options, NULL); /* only resets getopt */
    while (optind < argc && !(call->operand_count && call->command->options_first)) {
        if (is_negative_number(argv[optind])) {
            call->operands[call->operand_count++] = argv[optind++];
            continue;
        }
        int code = getopt_long(argc, argv, grammar.letters.data, grammar.options, NULL);
        if (code == -1)
            break;
        if (code == OPERAND)
            call->operands[call->operand_count++] = optarg;
        else if (code == '?')
            refuse_option(&grammar, argv[optind - 1]);
        else if (code == ':')
            fail_usage("%s needs a value", argv[optind - 1]);
        else
            take_option(call, &grammar, code);
    }
    for (; optind < argc; optind++) {
        call->json |= call->command->options_first && strcmp(argv[optind], "--json") == 0;
        call->operands[call->operand_count++] = argv[optind];
    }
    free(grammar.options);
    free(grammar.letters.data);
}

int command_main(const struct command *command, int argc, char **argv)
{
    struct call call = {.command = command};
    read_words(&call, argc, argv);
    if (call.operand_count < command->least_operands)
        fail_usage("an argument is missing; expected %s", command->operands);
    if (call.operand_count > command->most_operands)
        fail_usage("unexpected argument '%s'", call.operands[command->most_operands]);
    int status = command->run(&call);
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write the output: %s", strerror(errno));
    config_destroy(call.config);
    free(call.values);
    free(call.operands);
    return status;
}

const char *option_text(const struct call *call, const char *name)
{
    for (size_t i = 0; i < count_options(call->command->options); i++)
        if (strcmp(call->command->options[i].name, name) == 0)
            return call->values[i];
    return NULL;
}

bool option_given(const struct call *call, const char *name)
{
    return option_text(call, name) != NULL;
}

const char *option_chosen(const struct call *call, size_t count)
{
    const char *chosen = NULL;
    for (size_t i = 0; i < count; i++) {
        if (chosen && call->values[i])
            fail_usage("give only one of --%s and --%s", chosen, call->command->options[i].name);
        if (call->values[i])
            chosen = call->command->options[i].name;
    }
    return chosen;
}

int64_t number_or_exit(const char *text, const char *what, int64_t least, int64_t most)
{
    char *end = NULL;
    int64_t number = strtoll(text, &end, 10);
    if (end == text || *end || number < least || number > most)
        fail_usage("%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'", what,
                   least, most, text);
    return number;
}

int64_t option_number(const struct call *call, const char *name, int64_t least, int64_t most)
{
    const char *text = option_text(call, name);
    char what[64];
    snprintf(what, sizeof what, "--%s", name);
    return text ? number_or_exit(text, what, least, most) : 0;
}

FILE *output_open(const char *path)
{
    FILE *file = strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
    if (!file)
        fail("cannot write %s: %s", path, strerror(errno));
    return file;
}

void output_close(FILE *file, const char *path)
{
    if (ferror(file) || (file != stdout && fclose(file) != 0))
        fail("cannot write %s: %s", path, strerror(errno));
}
