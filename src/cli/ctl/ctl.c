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
    .details = "You may hold your own jobs. An admin may hold any, and only an admin lifts that\n"
               "hold. An array's number stands for all its tasks. This hold is wikisched's own:\n"
               "'scontrol release' does not lift it.\n",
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
    .summary = "lift holds",
    .details = "An admin's release also ends the deferral or batch hold that follows a refused\n"
               "start. A hold made with sbatch or scontrol is Slurm's: lift it with 'scontrol\n"
               "release'.\n",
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
    .summary = "boost or lower waiting jobs",
    .details = "Each use replaces the one before. 'wikiquery priority' shows the result.\n"
               "\n"
               "Examples:\n"
               "  wikictl priority 12 --top\n"
               "  wikictl priority 12 13 --add -500\n",
    .options =
        (const struct option_spec[]){{"top", 0, NULL, "put them ahead of all ordinary jobs"},
                                     {"set", 0, "N", "likewise, in order of N; --top is --set 1"},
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
    .details = "Their owner needs no access to it (QLIST).\n",
    .options =
        (const struct option_spec[]){{"clear", 0, NULL, "go back to their own; give no QOS"}, {0}},
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_qos,
};

const struct command ctl_run = {
    .name = "run",
    .synonyms = "start",
    .operands = "ID...",
    .summary = "start jobs now, past the queue and the limits",
    .details = "The nodes must have room. If a job cannot start, it says why and waits as\n"
               "before.\n",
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
    .details = "You may cancel your own jobs, and an admin any. An array's number stands for\n"
               "all its tasks.\n",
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
        fail_usage("say which nodes, with --nodes LIST, --nodes ALL or --count N");
    if (!option_given(call, "duration") && !option_given(call, "end"))
        fail_usage("say for how long, with --duration or --end; '--duration INFINITY' never ends");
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
    .details = "With no list of who may enter, nobody may. Running jobs are left alone. A TIME\n"
               "is now, +1:00:00, 18:00, 'tomorrow 8:00' or 2027-01-31T18:00. A LENGTH is\n"
               "2:00:00, 90m, 8h, 2d or INFINITY. 'wikiquery reservations' and 'wikiquery\n"
               "timeline' show the result.\n"
               "\n"
               "Examples:\n"
               "  wikictl reserve maint --nodes ALL --start 'tomorrow 8:00' --duration 4h\n"
               "  wikictl reserve course --count 2 --end 18:00 --groups students\n",
    .options =
        (const struct option_spec[]){{"nodes", 'w', "LIST", "these nodes, such as n[1-4], or ALL"},
                                     {"count", 'N', "N", "only N of them, the least busy"},
                                     {"cpus", 'c', "N", "only N CPUs on each"},
                                     {"start", 's', "TIME", "from this time instead of now"},
                                     {"end", 'e', "TIME", "until this time"},
                                     {"duration", 'd', "LENGTH", "or for this long"},
                                     {"users", 'u', "LIST", "let these users in"},
                                     {"groups", 'g', "LIST", "let these groups in"},
                                     {"accounts", 'A', "LIST", "let these accounts in"},
                                     {"partitions", 'p', "LIST", "let these partitions' jobs in"},
                                     {"qos", 'q', "LIST", "let jobs with these QOSs in"},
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
    .summary = "start and preempt nothing until 'wikictl continue'",
    .details = "Running jobs go on, and users may still submit. The pause outlasts a restart.\n",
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
    .summary = "end the daemon",
    .details = "Running jobs go on, but none starts until wikisched is started again.\n",
    .run = run_on_scheduler,
};

const struct command ctl_reload = {
    .name = "reload",
    .synonyms = "reconfigure",
    .summary = "read wikisched.conf again",
    .details = "Prints any warnings. If the file has an error, the old policy stays in force.\n",
    .run = run_on_scheduler,
};
