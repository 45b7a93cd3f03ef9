/* maui_priority.c - diagnose -p: a group of columns for each component, and in it one per part. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/maui/maui.h"

enum {
    CELL_COLUMNS = 5
};

/* One cell of each row: a component's own, and then one for each of its parts. */
struct column {
    const char *component, *part; /* the part is NULL in the component's own */
    double weight;
    double sum; /* of the sizes of its points, over all jobs */
};

struct columns {
    struct column *items;
    size_t count;
    double total;
};

static struct columns columns_of(json_t *weights)
{
    struct columns columns = {0};
    const char *name, *part_name;
    json_t *component, *part;
    json_object_foreach (weights, name, component) {
        *APPEND(columns.items, columns.count) =
            (struct column){name, NULL, real_at(component, "weight"), 0};
        json_object_foreach (field(component, "parts"), part_name, part)
            *APPEND(columns.items, columns.count) =
                (struct column){name, part_name, real_at(part, "weight"), 0};
    }
    return columns;
}

/* Cut to width, as Maui's are. */
static void print_cell(const struct columns *columns, size_t index, const char *text)
{
    bool own = !columns->items[index].part;
    bool last = index + 1 == columns->count || !columns->items[index + 1].part;
    printf("%s%*.*s%s",
           !own    ? ""
           : index ? " "
                   : "  ",
           CELL_COLUMNS, CELL_COLUMNS, text,
           own    ? "("
           : last ? ")"
                  : ":");
}

static void print_number_cell(const struct columns *columns, size_t index, double number,
                              int decimals)
{
    char text[32];
    snprintf(text, sizeof text, "%.*f", decimals, number);
    /* A number that loses whole digits would mislead. */
    if (strcspn(text, ".") > CELL_COLUMNS)
        snprintf(text, sizeof text, "%.0fe%d", number / pow(10, floor(log10(fabs(number))) - 1),
                 (int)floor(log10(fabs(number))) - 1);
    print_cell(columns, index, text);
}

static void print_titles(const struct columns *columns)
{
    static const char *const titles[][2] = {
        {"credential", "Cred"}, {"fairshare", "FS"},     {"service", "Serv"},
        {"target", "Targ"},     {"resource", "Res"},     {"user", "User"},
        {"group", "Group"},     {"account", "Accnt"},    {"class", "Class"},
        {"qos", "QOS"},         {"queue_time", "QTime"}, {"xfactor", "XFctr"},
        {"bypass", "Bypas"},    {"soft_limit", "SPVio"}, {"nodes", "Node"},
        {"cpus", "Proc"},       {"memory", "Mem"},       {"disk", "Disk"},
        {"walltime", "WTime"},  {"cpu_seconds", "PS"},   {"pe", "PE"},
        {"user_cpus", "UProc"}, {"user_jobs", "UJob"},   {"width_time", "Width"},
        {"smallness", "Small"}, {"slurm", "Slurm"},      {"priority", "Prio"},
        {"percent", "Pct"},
    };
    printf("%-20s %11s", "Job", "PRIORITY*");
    for (size_t i = 0; i < columns->count; i++) {
        const char *name =
            columns->items[i].part ? columns->items[i].part : columns->items[i].component;
        print_cell(columns, i, maui_word(titles, COUNT_OF(titles), name, name));
    }
    printf("\n%20s %10s ", "Weights", "--------");
    for (size_t i = 0; i < columns->count; i++)
        print_number_cell(columns, i, columns->items[i].weight,
                          columns->items[i].weight != floor(columns->items[i].weight) ? 3 : 0);
    puts("\n");
}

static double points_in(const json_t *job, const struct column *column)
{
    const json_t *component = field(field(job, "components"), column->component);
    return real_at(column->part ? field(field(component, "parts"), column->part) : component,
                   "points");
}

static void print_job(struct columns *columns, const json_t *job)
{
    double whole = 0, component_weight = 1;
    for (size_t i = 0; i < columns->count; i++)
        whole += columns->items[i].part ? 0 : fabs(points_in(job, &columns->items[i]));
    columns->total += whole;

    bool by_admin = json_is_true(field(job, "system_priority"));
    printf("%-20s %10.0f%c", text_at(job, "id"), real_at(job, by_admin ? "priority" : "total"),
           by_admin ? '*' : ' ');
    for (size_t i = 0; i < columns->count; i++) {
        struct column *column = &columns->items[i];
        double points = points_in(job, column);
        component_weight = column->part ? component_weight : column->weight;
        column->sum += fabs(column->part ? points * component_weight : points);
        print_number_cell(columns, i, column->part ? points : percent_of(fabs(points), whole), 1);
    }
    putchar('\n');
}

void maui_print_priorities(struct call *call, struct listing *jobs)
{
    struct columns columns = columns_of(field(jobs->head, "weights"));
    puts("diagnosing job priority information (partition: ALL)\n");
    print_titles(&columns);
    for (const json_t *job; (job = listing_next(jobs));)
        if (!call->operand_count || text_is(job, "id", call->operands[0]))
            print_job(&columns, job);
    printf("\n%-20s %10s ", "Percent Contribution", "--------");
    for (size_t i = 0; i < columns.count; i++)
        print_number_cell(&columns, i, percent_of(columns.items[i].sum, columns.total), 1);
    puts("\n\n* indicates system prio set on job");
    free(columns.items);
}
