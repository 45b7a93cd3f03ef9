/* ctl.c - wikictl's commands. Each has the name of the control request that it sends. */
#include "cli/common/admin_call.h"
#include "cli/common/commands.h"

static int run_on_jobs(struct call *call)
{
    return admin_call_on_jobs(call, request_for(call->command->name), 0);
}

static int run_on_scheduler(struct call *call)
{
    return admin_call(call, request_for(call->command->name));
}

const struct command ctl_hold = {
    .name = "hold",
    .operands = "ID...",
    .summary = "keep waiting jobs from starting",
    .details = "You may hold your own jobs. An admin may hold any job, and then only an admin\n"
               "can release it. An array's job id means all its tasks. Release this hold with\n"
               "'wikictl release'.\n",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_on_jobs,
};

static int run_release(struct call *call)
{
    bool all = option_given(call, "all");
    if (all == (call->operand_count > 0))
        fail_usage("expected either ID... or --all");
    json_t *request = request_for("release");
    request_flag(request, "all", all);
    return admin_call_on_jobs(call, request, 0);
}

const struct command ctl_release = {
    .name = "release",
    .synonyms = "unhold",
    .operands = "ID...",
    .summary = "release held jobs",
    .details = "When an admin releases a job, this also ends the deferral or batch hold that\n"
               "follows a refused start. To release a hold made with sbatch or scontrol, use\n"
               "'scontrol release'.\n",
    .options =
        (const struct option_spec[]){{"all", 'a', NULL, "every job that you may release"}, {0}},
    .most_operands = ANY_NUMBER,
    .run = run_release,
};

static int run_priority(struct call *call)
{
    bool top = option_given(call, "top"), set = option_given(call, "set");
    if (!option_chosen(call, 4))
        fail_usage("give one of --top, --add N, --set N and --clear");
    json_t *request = request_for("priority");
    request_flag(request, "absolute", top || set);
    request_number(request, "priority",
                   top   ? 1
                   : set ? option_number(call, "set", 1, MOST_PRIORITY)
                         : option_number(call, "add", -MOST_PRIORITY, MOST_PRIORITY));
    return admin_call_on_jobs(call, request, 0);
}

const struct command ctl_priority = {
    .name = "priority",
    .synonyms = "boost,top,setspri",
    .operands = "ID...",
    .summary = "raise or lower the priority of waiting jobs",
    .details = "This replaces any earlier change. 'wikiquery priority' shows the result.\n"
               "\n"
               "Examples:\n"
               "  wikictl priority 12 --top\n"
               "  wikictl priority 12 13 --add -500\n",
    .options =
        (const struct option_spec[]){{"top", 0, NULL, "put them ahead of all ordinary jobs"},
                                     {"set", 0, "N", "the same, highest N first; --top is --set 1"},
                                     {"add", 0, "N", "add N points, which may be negative"},
                                     {"clear", 0, NULL, "go back to the computed priority"},
                                     {0}},
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_priority,
};

static int run_qos(struct call *call)
{
    bool clear = option_given(call, "clear");
    if (!clear && call->operand_count < 2)
        fail_usage("expected QOS ID..., or --clear ID...");
    json_t *request = request_for("qos");
    request_text(request, "qos", clear ? "" : call->operands[0]);
    return admin_call_on_jobs(call, request, !clear);
}

const struct command ctl_qos = {
    .name = "qos",
    .operands = "QOS ID...",
    .summary = "give jobs another QOS",
    .details = "The QOS does not have to be in the owner's QLIST.\n",
    .options =
        (const struct option_spec[]){
            {"clear", 0, NULL, "restore the original QOS; omit the QOS argument"}, {0}},
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_qos,
};

const struct command ctl_run = {
    .name = "run",
    .synonyms = "start",
    .operands = "ID...",
    .summary = "start jobs now, ignoring priorities and limits",
    .details = "The nodes must have enough free resources. If a job cannot start, the command\n"
               "says why, and the job keeps waiting.\n",
    .options = (const struct option_spec[]){{"nodes", 'w', "LIST", "use only these nodes"},
                                            {"in-reservations", 'x', NULL,
                                             "also use nodes that wikisched has reserved"},
                                            {0}},
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = admin_call_run,
};

const struct command ctl_cancel = {
    .name = "cancel",
    .synonyms = "kill,delete",
    .operands = "ID...",
    .summary = "cancel jobs",
    .details = "You may cancel your own jobs, and an admin may cancel any job. An array's job\n"
               "id means all its tasks.\n",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_on_jobs,
};

const struct command ctl_suspend = {
    .name = "suspend",
    .operands = "ID...",
    .summary = "suspend running jobs until 'wikictl resume'",
    .details = "Other jobs may then use their CPUs, but not their memory or GPUs.\n",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_on_jobs,
};

const struct command ctl_resume = {
    .name = "resume",
    .operands = "ID...",
    .summary = "resume suspended jobs, as soon as their CPUs are free",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_on_jobs,
};

static int run_reserve(struct call *call)
{
    static const char *const access[][2] = {{"users", "user"},
                                            {"groups", "group"},
                                            {"accounts", "account"},
                                            {"partitions", "class"},
                                            {"qos", "qos"}};
    if (!option_given(call, "nodes") && !option_given(call, "count"))
        fail_usage("choose the nodes with --nodes LIST, --nodes ALL or --count N");
    if (!option_given(call, "duration") && !option_given(call, "end"))
        fail_usage("give --duration or --end; for no end, use '--duration INFINITY'");
    json_t *request = request_for("reserve");
    request_text(request, "name", call->operands[0]);
    request_option(request, call, "nodes");
    request_number(request, "node_count", option_number(call, "count", 1, INT32_MAX));
    request_number(request, "cpus_per_node", option_number(call, "cpus", 1, INT32_MAX));
    request_period(request, call, false);
    for (size_t i = 0; i < COUNT_OF(access); i++)
        request_text(request, access[i][1], option_text(call, access[i][0]));
    return admin_call(call, request);
}

const struct command ctl_reserve = {
    .name = "reserve",
    .operands = "NAME",
    .summary = "keep nodes free for maintenance, or for some users",
    .details = "If you list no users, groups, accounts, partitions or QOSs, no job may use the\n"
               "nodes. Running jobs are not affected. A TIME is now, +1:00:00, 18:00, 'tomorrow\n"
               "8:00' or 2027-01-31T18:00. A LENGTH is 2:00:00, 90m, 8h, 2d or INFINITY.\n"
               "'wikiquery reservations' and 'wikiquery timeline' show the result.\n"
               "\n"
               "Examples:\n"
               "  wikictl reserve maint --nodes ALL --start 'tomorrow 8:00' --duration 4h\n"
               "  wikictl reserve course --count 2 --end 18:00 --groups students\n",
    .options =
        (const struct option_spec[]){{"nodes", 'w', "LIST", "these nodes, such as n[1-4], or ALL"},
                                     {"count", 'N', "N", "only the N least busy of these nodes"},
                                     {"cpus", 'c', "N", "only N CPUs on each"},
                                     {"start", 's', "TIME", "from this time instead of now"},
                                     {"end", 'e', "TIME", "until this time"},
                                     {"duration", 'd', "LENGTH", "or for this long"},
                                     {"users", 'u', "LIST", "allow jobs of these users"},
                                     {"groups", 'g', "LIST", "allow jobs of these groups"},
                                     {"accounts", 'A', "LIST", "allow jobs of these accounts"},
                                     {"partitions", 'p', "LIST", "allow jobs of these partitions"},
                                     {"qos", 'q', "LIST", "allow jobs with these QOSs"},
                                     {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run_reserve,
};

static int run_unreserve(struct call *call)
{
    json_t *request = request_for("unreserve");
    request_text(request, "name", call->operands[0]);
    return admin_call(call, request);
}

const struct command ctl_unreserve = {
    .name = "unreserve",
    .operands = "NAME",
    .summary = "end a reservation that 'wikictl reserve' made",
    .least_operands = 1,
    .most_operands = 1,
    .run = run_unreserve,
};

const struct command ctl_pause = {
    .name = "pause",
    .summary = "stop starting and preempting jobs until 'wikictl continue'",
    .details = "Running jobs continue, and users may still submit jobs. wikisched stays paused\n"
               "after a restart.\n",
    .run = run_on_scheduler,
};

const struct command ctl_continue = {
    .name = "continue",
    .synonyms = "unpause",
    .summary = "schedule again after 'wikictl pause'",
    .run = run_on_scheduler,
};

const struct command ctl_stop = {
    .name = "stop",
    .summary = "stop the daemon",
    .details = "Running jobs continue, but wikisched starts no jobs until it is started again.\n",
    .run = run_on_scheduler,
};

const struct command ctl_reload = {
    .name = "reload",
    .synonyms = "reconfigure",
    .summary = "read wikisched.conf again",
    .details = "Prints any warnings. If the file has an error, the old policy stays in force.\n",
    .run = run_on_scheduler,
};
