/* query_try.c - wikiquery try: sbatch's options, and a script's #SBATCH lines, as a trial job. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <wikisched/base/text_file.h>

#include "cli/common/commands.h"
#include "cli/common/default_user.h"
#include "cli/common/job_text.h"
#include "cli/common/terminal.h"
#include "cli/sbatch/sbatch.h"

/* NULL if `path` is. */
static char *read_script(const char *path)
{
    char *text = path ? text_file_read(path, SBATCH_MOST_SCRIPT_BYTES) : NULL;
    if (path && !text)
        fail("cannot read the batch script %s: %s", path, text_file_problem(errno));
    return text;
}

static void print_request(const char *label, const json_t *job)
{
    char *asked = request_options_text(field(job, "request"));
    char *map = task_map_text(field(job, "task_map"));
    bool shows_map = *map && !field(job, "reason");
    print_field(label, PLAIN, "%s%s%s%s%s", asked, *asked ? ", " : "", time_limit_phrase(job).text,
                shows_map ? ", on " : "", shows_map ? map : "");
    free(map);
    free(asked);
}

static void print_trial(struct call *call, const json_t *trial)
{
    (void)call;
    const json_t *component;
    EACH_ITEM (component, field(trial, "components"))
        print_request(component_index ? "and" : "Request", component);
    if (!field(trial, "components"))
        print_request("Request", trial);
    print_outlook(trial);
}

static int run_try(struct call *call)
{
    if (option_given(call, "version"))
        show_version();
    if (option_given(call, "usage"))
        show_help(call->command);
    size_t later = sbatch_count_later_words(call->operands);
    char *script = read_script(call->operands[later]);
    json_t *read = sbatch_read(&(struct sbatch_input){.script = script,
                                                      .is_local = true,
                                                      .values = call->values,
                                                      .later_words = call->operands,
                                                      .later_word_count = later,
                                                      .now = time(NULL)});
    free(script);
    if (field(read, "error"))
        fail_usage("%s", text_at(read, "error"));
    const json_t *warning;
    EACH_ITEM (warning, field(read, "warnings"))
        print_error("%s", json_string_value(warning));

    json_t *request = request_for("try");
    json_object_update(request, field(read, "request"));
    request_identity(request, json_string_value(field(read, "request.user")),
                     json_string_value(field(read, "request.group")));
    request_flag(request, "name_nodes", option_given(call, "verbose"));
    json_decref(read);
    return show_answer(call, request, print_trial);
}

const struct command query_try = {
    .name = "try",
    .operands = "[SCRIPT]",
    .summary = "show where and when a job would start, if submitted",
    .details = "These are the most common options, and all others of sbatch work too. A SCRIPT's\n"
               "#SBATCH lines and the SBATCH_ variables are read as sbatch reads them.\n"
               "\n"
               "Example:\n"
               "  wikiquery try -N2 -n5 -t 1:00:00\n",
    .options = sbatch_options,
    .most_operands = ANY_NUMBER,
    .options_first = true,
    .run = run_try,
};
