/* maui_reservations.c - showres, setres and releaseres. */
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/hostlist.h>

#include "cli/common/admin_call.h"
#include "cli/common/commands.h"
#include "cli/maui/maui.h"

/* Maui's id for a one-off reservation is its name and ".0"; SYSTEM.1 has its serial already. */
static const char *serial_for(const char *name)
{
    return strncmp(name, "SYSTEM.", 7) == 0 ? "" : ".0";
}

static char *reservation_id(const json_t *row)
{
    const char *name = text_at(row, "name");
    return xasprintf("%s%s", name, text_is(row, "origin", "admin") ? serial_for(name) : "");
}

static char *without_serial(const char *id)
{
    size_t length = strlen(id);
    return xstrndup(id, length > 2 && strcmp(id + length - 2, ".0") == 0 ? length - 2 : length);
}

static bool is_wanted(const char *id, const char *wanted)
{
    size_t length = wanted ? strlen(wanted) : 0;
    return !wanted || (strncmp(id, wanted, length) == 0 && (!id[length] || id[length] == '.'));
}

/* A job that holds nodes, or is promised them, is a reservation too. */
static void print_reservation(const char *id, const char *type, char state, const json_t *row,
                              const char *start_key, int64_t now)
{
    int64_t start = integer_at(row, start_key);
    printf("%-18s %5s %c %11s %11s %11s %4" PRId64 "/%-4" PRId64 " %s\n", id, type, state,
           duration_text(start - now).text, maui_offset(row, "end_time", now).text,
           maui_offset(row, "end_time", start).text, integer_at(row, "nodes"),
           integer_at(row, "cpus"), maui_time_text(start).text);
}

static int64_t print_job_reservations(struct call *call, const char *wanted, bool silently)
{
    int64_t count = 0;
    json_t *request = request_for("jobs");
    request_flag(request, "booked", true);
    struct listing jobs = listing_open(call, request, "jobs");
    for (const json_t *job; (job = listing_next(&jobs));) {
        if (!is_wanted(text_at(job, "id"), wanted))
            continue;
        count++;
        if (!silently)
            print_reservation(text_at(job, "id"), "Job", *maui_job_state(job), job, "start.time",
                              jobs.now);
    }
    listing_close(&jobs);
    return count;
}

static int64_t print_other_reservations(struct call *call, const char *wanted, bool silently)
{
    int64_t count = 0;
    struct listing reservations = listing_open(call, request_for("reservations"), "reservations");
    for (const json_t *row; (row = listing_next(&reservations));) {
        char *id = reservation_id(row);
        count += is_wanted(id, wanted);
        if (is_wanted(id, wanted) && !silently)
            print_reservation(id, "User", '-', row, "start_time", reservations.now);
        free(id);
    }
    listing_close(&reservations);
    return count;
}

int maui_show_reservations(struct call *call, const char *name)
{
    if (call->json)
        return show_listing(call, request_for("reservations"), "reservations", NULL);
    bool summary = option_given(call, "summary");
    if (!summary)
        printf("Reservations\n\n%-18s %5s %s %11s %11s %11s %6s    %s\n\n", "ReservationID", "Type",
               "S", "Start", "End", "Duration", "N/P", "StartTime");
    int64_t jobs = print_job_reservations(call, name, summary);
    int64_t others = print_other_reservations(call, name, summary);
    if (name && !jobs && !others)
        fail("cannot locate reservation '%s'", name);
    if (summary)
        printf("Reservation Summary\n\nJob Reservations:  %" PRId64 "\nUser Reservations: %" PRId64
               "\n",
               jobs, others);
    printf("\n%s located\n", count_text(jobs + others, "reservation").text);
    return EXIT_DONE;
}

static void print_reservations_by_node(struct call *call, struct listing *nodes)
{
    char *wanted = call->operand_count ? without_serial(call->operands[0]) : NULL;
    int64_t count = 0;
    printf("reservations on %s\n\n%-20s %5s %18s %10s %4s %11s %11s  %s\n\n",
           maui_time_text(nodes->now).text, "NodeName", "Type", "ReservationID", "JobState", "Task",
           "Start", "Duration", "StartTime");
    for (const json_t *node, *booking; (node = listing_next(nodes));) {
        EACH_ITEM (booking, field(node, "bookings")) {
            int64_t start = integer_at(booking, "start_time");
            bool job = !text_is(booking, "kind", "reservation");
            if (!start || !is_wanted(text_at(booking, "id"), wanted))
                continue;
            printf("%-20s %5s %18s %10s %4" PRId64 " %11s %11s  %s\n", text_at(node, "name"),
                   job ? "Job" : "User", text_at(booking, "id"),
                   !job                                  ? "N/A"
                   : text_is(booking, "kind", "running") ? "Running"
                                                         : "Idle",
                   integer_at(booking, "cpus"), duration_text(start - nodes->now).text,
                   maui_offset(booking, "end_time", start).text, maui_time_text(start).text);
            count++;
        }
    }
    printf("\n%s located\n", count_text(count, "node reservation").text);
    free(wanted);
}

static int run_showres(struct call *call)
{
    if (!option_given(call, "nodes"))
        return maui_show_reservations(call, call->operands[0]);
    json_t *request = request_for("nodes");
    request_flag(request, "bookings", true);
    return show_listing(call, request, "nodes", print_reservations_by_node);
}

const struct command maui_showres = {
    .name = "showres",
    .operands = "[ID]",
    .summary = "list reservations, those of jobs included; see also 'wikiquery reservations'",
    .options = (const struct option_spec[]){{"nodes", 'n', NULL, "list them node by node"},
                                            {"summary", 's', NULL, "only count them"},
                                            {0}},
    .most_operands = 1,
    .run = run_showres,
};

/* The nodes whose names match any operand, as Maui matches them: anywhere in the name. */
static char *matching_nodes(struct call *call)
{
    struct text words = {0};
    for (int i = 0; i < call->operand_count; i++)
        text_addf(&words, "%s%s", i ? "|" : "", call->operands[i]);
    char *pattern = text_take(&words);
    for (char *comma = pattern; !strchr(pattern, '{') && (comma = strchr(comma, ','));)
        *comma = '|';
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB | REG_ICASE) != 0)
        fail_usage("'%s' is not a regular expression", pattern);

    struct arena arena = {0};
    const char **names = NULL;
    size_t count = 0;
    struct listing nodes = listing_open(call, request_for("nodes"), "nodes");
    for (const json_t *node; (node = listing_next(&nodes));)
        if (regexec(&compiled, text_at(node, "name"), 0, NULL, 0) == 0)
            *APPEND(names, count) = arena_strdup(&arena, text_at(node, "name"));
    listing_close(&nodes);
    if (!count)
        fail("no node matches '%s'", pattern);
    char *list = hostlist_compress(names, count);
    regfree(&compiled);
    arena_clear(&arena);
    free(names);
    free(pattern);
    return list;
}

static void request_reserved_nodes(json_t *request, struct call *call)
{
    const char *first = call->operands[0];
    if (strncmp(first, "TASKS==", 7) == 0 || strncmp(first, "TASKS>=", 7) == 0) {
        request_number(request, "node_count", number_or_exit(first + 7, "TASKS", 1, INT32_MAX));
        return;
    }
    char *list = strcmp(first, "ALL") == 0 ? xstrdup(first) : matching_nodes(call);
    request_text(request, "nodes", list);
    free(list);
}

/* SYSTEM, or if that is taken SYSTEM.1, SYSTEM.2, ... */
static char *unused_name(struct call *call)
{
    json_t *taken = json_object();
    struct listing reservations = listing_open(call, request_for("reservations"), "reservations");
    for (const json_t *row; (row = listing_next(&reservations));)
        request_flag(taken, text_at(row, "name"), true);
    listing_close(&reservations);
    char *name = xstrdup("SYSTEM");
    for (unsigned serial = 1; json_object_get(taken, name); serial++) {
        free(name);
        name = xasprintf("SYSTEM.%u", serial);
    }
    json_decref(taken);
    return name;
}

static int run_setres(struct call *call)
{
    static const char *const kinds[] = {"user", "group", "account", "class", "qos"};
    json_t *request = request_for("reserve");
    request_period(request, call, true);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        char *list = option_given(call, kinds[i]) ? xstrdup(option_text(call, kinds[i])) : NULL;
        for (char *colon = list; colon && (colon = strchr(colon, ':'));)
            *colon = ',';
        request_text(request, kinds[i], list);
        free(list);
    }
    request_reserved_nodes(request, call);
    char *name =
        option_given(call, "name") ? xstrdup(option_text(call, "name")) : unused_name(call);
    request_text(request, "name", name);
    int status = admin_call(call, request);
    if (status == EXIT_DONE && !call->json)
        printf("reservation '%s%s' created\n", name, serial_for(name));
    free(name);
    return status;
}

const struct command maui_setres = {
    .name = "setres",
    .operands = "ALL|REGEX...|TASKS==N",
    .summary = "reserve nodes; see also 'wikictl reserve'",
    .details = "A TIME is HH:MM:SS_MO/DD/YY or +DURATION. Without --end or --duration, the\n"
               "reservation never ends. A REGEX matches anywhere in a name, so n1 also matches\n"
               "n10; write '^n1$' to avoid that. TASKS==N reserves N whole nodes.\n",
    .options =
        (const struct option_spec[]){{"start", 's', "TIME", "from this time instead of now"},
                                     {"end", 'e', "TIME", "until this time"},
                                     {"duration", 'd', "DURATION", "or for this long"},
                                     {"name", 'n', "NAME", "its id is NAME.0; by default SYSTEM.0"},
                                     {"user", 'u', "LIST", "allow jobs of these users"},
                                     {"group", 'g', "LIST", "allow jobs of these groups"},
                                     {"account", 'a', "LIST", "allow jobs of these accounts"},
                                     {"class", 'c', "LIST", "allow jobs of these classes"},
                                     {"qos", 'q', "LIST", "allow jobs with these QOSs"},
                                     {0}},
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_setres,
};

static int run_releaseres(struct call *call)
{
    int status = EXIT_DONE;
    for (int i = 0; i < call->operand_count; i++) {
        char *name = without_serial(call->operands[i]);
        json_t *request = request_for("unreserve");
        request_text(request, "name", name);
        status |= admin_call(call, request);
        free(name);
    }
    return status;
}

const struct command maui_releaseres = {
    .name = "releaseres",
    .operands = "ID...",
    .summary = "end reservations; see also 'wikictl unreserve'",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_releaseres,
};
