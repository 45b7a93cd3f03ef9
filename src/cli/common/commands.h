/* commands.h - every command that this program offers, under any of its names. */
#ifndef WIKISCHED_CLI_COMMON_COMMANDS_H
#define WIKISCHED_CLI_COMMON_COMMANDS_H

#include "cli/common/command.h"

extern const struct command query_status, query_jobs, query_job, query_try, query_free, query_nodes,
    query_node, query_partitions, query_timeline, query_priority, query_fairshare, query_limits,
    query_reservations, query_config, query_snapshot, query_raw, query_doctor, query_web;

extern const struct command ctl_hold, ctl_release, ctl_priority, ctl_qos, ctl_run, ctl_cancel,
    ctl_suspend, ctl_resume, ctl_reserve, ctl_unreserve, ctl_pause, ctl_continue, ctl_reload,
    ctl_stop;

extern const struct command maui_showq, maui_checkjob, maui_checknode, maui_showstart, maui_showbf,
    maui_showres, maui_setres, maui_releaseres, maui_diagnose, maui_sethold, maui_releasehold,
    maui_setspri, maui_setqos, maui_runjob, maui_canceljob, maui_schedctl, maui_showconfig,
    maui_showstats;

#endif
