/* maui_control.c - Maui's commands that change jobs or the scheduler. */
#include <string.h>

#include "cli/common/admin_call.h"
#include "cli/common/commands.h"

static int run_sethold(struct call *call)
{
    json_t *request = request_for("hold");
    request_flag(request, "batch", option_given(call, "batch"));
    return admin_call_on_jobs(call, request, 0);
}

const struct command maui_sethold = {
    .name = "sethold",
    .operands = "ID...",
    .summary = "hold jobs; see also 'wikictl hold'",
    .options = (const struct option_spec[]){{"batch", 'b', NULL, "make it a batch hold"}, {0}},
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_sethold,
};

static int run_releasehold(struct call *call)
{
    json_t *request = request_for("release");
    bool all = call->operand_count == 1 && strcmp(call->operands[0], "ALL") == 0;
    request_flag(request, "all", all);
    return all ? admin_call(call, request) : admin_call_on_jobs(call, request, 0);
}

const struct command maui_releasehold = {
    .name = "releasehold",
    .operands = "ID...|ALL",
    .summary = "release held and deferred jobs; see also 'wikictl release'",
    .options =
        (const struct option_spec[]){{"all", 'a', NULL, "release every kind of hold (the default)"},
                                     {"batch", 'b', NULL, "the same as --all"},
                                     {0}},
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_releasehold,
};

static int run_setspri(struct call *call)
{
    bool relative = option_given(call, "relative");
    int64_t priority =
        number_or_exit(call->operands[0], "PRIORITY", relative ? -MOST_PRIORITY : 0, MOST_PRIORITY);
    json_t *request = request_for("priority");
    request_number(request, "priority", priority);
    request_flag(request, "absolute", !relative && priority);
    return admin_call_on_jobs(call, request, 1);
}

const struct command maui_setspri = {
    .name = "setspri",
    .operands = "PRIORITY ID...",
    .summary = "put jobs ahead of all ordinary ones; see also 'wikictl priority'",
    .details = "A PRIORITY of 0 goes back to the computed priority.\n",
    .options =
        (const struct option_spec[]){
            {"relative", 'r', NULL, "add PRIORITY to the computed one instead"}, {0}},
    .least_operands = 2,
    .most_operands = ANY_NUMBER,
    .run = run_setspri,
};

static int run_setqos(struct call *call)
{
    json_t *request = request_for("qos");
    request_text(request, "qos", call->operands[0]);
    return admin_call_on_jobs(call, request, 1);
}

const struct command maui_setqos = {
    .name = "setqos",
    .operands = "QOS ID...",
    .summary = "give jobs another QOS; see also 'wikictl qos'",
    .least_operands = 2,
    .most_operands = ANY_NUMBER,
    .run = run_setqos,
};

const struct command maui_runjob = {
    .name = "runjob",
    .operands = "ID...",
    .summary = "start jobs now; see also 'wikictl run'",
    .options =
        (const struct option_spec[]){{"force", 'f', NULL, "ignore limits (the default)"},
                                     {"in-reservations", 'x', NULL, "also ignore reservations"},
                                     {"nodes", 'n', "LIST", "use only these nodes"},
                                     {0}},
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = admin_call_run,
};

static int run_canceljob(struct call *call)
{
    return admin_call_on_jobs(call, request_for("cancel"), 0);
}

const struct command maui_canceljob = {
    .name = "canceljob",
    .operands = "ID...",
    .summary = "cancel jobs; see also 'wikictl cancel'",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_canceljob,
};

/* Each option has the name of the control request that it sends. */
static const struct option_spec schedctl_options[] = {
    {"pause", 's', NULL, "stop scheduling"},
    {"continue", 'r', NULL, "resume scheduling"},
    {"reload", 'R', NULL, "read the configuration again"},
    {"stop", 'k', NULL, "stop the daemon"},
    {0},
};

static int run_schedctl(struct call *call)
{
    const char *chosen = option_chosen(call, COUNT_OF(schedctl_options) - 1);
    if (!chosen)
        fail_usage("give one of -s, -r, -R and -k");
    return admin_call(call, request_for(chosen));
}

const struct command maui_schedctl = {
    .name = "schedctl",
    .summary = "pause, resume, reload or end the scheduler; see also 'wikictl pause'",
    .options = schedctl_options,
    .run = run_schedctl,
};
