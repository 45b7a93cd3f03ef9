/* main.c - acts as wikiquery, wikictl or a Maui command, depending on the program's name. */
#include <string.h>

#include <wikisched/base/alloc.h>

#include "cli/common/commands.h"
#include "cli/common/terminal.h"

static const struct subcommand_set wikiquery = {
    .name = "wikiquery",
    .summary = "Ask wikisched what it is doing, and why.",
    .details = "To change anything, use wikictl.\n",
    .commands = (const struct command *const[]){&query_status, &query_jobs, &query_job, &query_try,
                                                &query_free, &query_nodes, &query_node,
                                                &query_partitions, &query_timeline, &query_web,
                                                &query_priority, &query_fairshare, &query_limits,
                                                &query_reservations, &query_config, &query_snapshot,
                                                &query_raw, &query_doctor, NULL},
};

static const struct subcommand_set wikictl = {
    .name = "wikictl",
    .summary = "Change what wikisched does. Each change is logged with its author.",
    .details = "Anyone may hold, release and cancel their own jobs. ADMIN2 may use every\n"
               "command on jobs, and ADMIN1 may use all commands. To see the state, use\n"
               "wikiquery.\n",
    .commands = (const struct command *const[]){&ctl_hold, &ctl_release, &ctl_priority, &ctl_qos,
                                                &ctl_run, &ctl_cancel, &ctl_suspend, &ctl_resume,
                                                &ctl_reserve, &ctl_unreserve, &ctl_pause,
                                                &ctl_continue, &ctl_reload, &ctl_stop, NULL},
};

static const struct command *const maui_commands[] = {
    &maui_showq,       &maui_checkjob,   &maui_checknode,  &maui_showstart, &maui_showbf,
    &maui_showres,     &maui_setres,     &maui_releaseres, &maui_diagnose,  &maui_sethold,
    &maui_releasehold, &maui_setspri,    &maui_setqos,     &maui_runjob,    &maui_canceljob,
    &maui_schedctl,    &maui_showconfig, &maui_showstats,
};

int main(int argc, char **argv)
{
    terminal_start();
    const char *name = argc > 0 ? basename(argv[0]) : "";
    for (size_t i = 0; i < COUNT_OF(maui_commands); i++) {
        if (strcmp(name, maui_commands[i]->name) == 0) {
            set_program_title(name, NULL);
            print_errors_like_maui();
            return command_main(maui_commands[i], argc, argv);
        }
    }
    return strcmp(name, wikictl.name) == 0 ? subcommand_main(&wikictl, &wikiquery, argc, argv)
                                           : subcommand_main(&wikiquery, &wikictl, argc, argv);
}
