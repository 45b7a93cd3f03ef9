/* numbers.c - values that are numbers, sizes and durations. A malformed one is an error. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "config/parse/duration.h"
#include "config/parse/values.h"

#define LARGEST_COUNT 2e9
/* A century is long enough to mean "forever", and is safe to add to a date or turn into
 * milliseconds. */
#define LONGEST_SECONDS (100.0 * 365 * 86400)
#define MEGABYTE (1024.0 * 1024)

typedef bool quantity_reader(struct loader *loader, struct assignment *assignment, const char *text,
                             double *quantity);

static bool parse_number(const char *text, double *number)
{
    char *end;
    *number = strtod(text, &end);
    return end != text && !*end && isfinite(*number);
}

static bool read_number(struct loader *loader, struct assignment *assignment, const char *text,
                        double *number)
{
    if (!parse_number(text, number)) {
        fail_about(loader, assignment, "'%.80s' is not a number", text);
        return false;
    }
    const char *digits = text + strspn(text, "+-");
    if (digits[0] == '0' && !digits[strspn(digits, "01234567")] && fabs(*number) >= 8) {
        *number = (double)strtoll(text, NULL, 8);
        warn_about(loader, assignment, "%.80s is read as octal, as in Maui, so %.15g is used", text,
                   *number);
    }
    return true;
}

/* A number of `unit` bytes, or one with K, M, G or T after it. */
static bool read_size(struct loader *loader, struct assignment *assignment, const char *text,
                      double unit, double *size)
{
    static const char prefixes[] = "KMGT";
    char *end;
    double number = strtod(text, &end);
    const char *prefix =
        end != text && *end ? strchr(prefixes, toupper((unsigned char)*end)) : NULL;
    if (!prefix || !isfinite(number) || (end[1] && strcasecmp(end + 1, "B") != 0))
        return read_number(loader, assignment, text, size);
    *size = ldexp(number, 10 * (int)(prefix + 1 - prefixes)) / unit;
    if (*size != number)
        warn_about(loader, assignment, "%.80s is read as %.15g; Maui would ignore the unit", text,
                   *size);
    return true;
}

static bool read_megabytes(struct loader *loader, struct assignment *assignment, const char *text,
                           double *megabytes)
{
    return read_size(loader, assignment, text, MEGABYTE, megabytes);
}

static bool read_seconds(struct loader *loader, struct assignment *assignment, const char *text,
                         double *seconds)
{
    bool negative = *text == '-';
    enum duration_form form = parse_duration(text + negative, seconds);
    if (form == FORM_MALFORMED) {
        fail_about(loader, assignment, "'%.80s' is not a duration; write seconds or [DD:]HH:MM:SS",
                   text);
        return false;
    }
    *seconds = negative ? -*seconds : *seconds;
    struct short_text meaning = duration_text((int64_t)*seconds);
    if (form == FORM_HOURS_MINUTES && assignment->parameter->type != &type_time_of_period)
        warn_about(loader, assignment, "%s is read as hours and minutes (%s), as in Maui", text,
                   meaning.text);
    else if (form == FORM_WITH_UNIT)
        warn_about(loader, assignment, "%.80s is read as %s; Maui would ignore the unit", text,
                   meaning.text);
    return true;
}

static double whole(struct loader *loader, const struct assignment *assignment, double number)
{
    if (number != trunc(number))
        warn_about(loader, assignment, "%.15g is not a whole number; %.15g is used instead", number,
                   trunc(number));
    return trunc(number);
}

static double most_of(const struct parameter *parameter, double type_most)
{
    return parameter->most != 0 ? parameter->most : type_most;
}

/* Brings a number into the parameter's range. In Maui's files -1 stands for "not set". */
static double bounded(struct loader *loader, struct assignment *assignment, double number,
                      double type_most)
{
    const struct parameter *parameter = assignment->parameter;
    double inside = fmin(fmax(number, parameter->least), most_of(parameter, type_most));
    if (inside != number && number < 0) {
        reject(loader, assignment, "%.80s means that no value is set", assignment->text);
    } else if (inside != number) {
        warn_about(loader, assignment, "%.80s is out of range; %.15g is used instead",
                   assignment->text, inside);
        assignment->text = loader_format(loader, "%.15g", inside);
    }
    return inside;
}

static void set_integer(struct loader *loader, struct assignment *assignment, double number,
                        double type_most)
{
    number = whole(loader, assignment, bounded(loader, assignment, number, type_most));
    if (assignment->parameter->size == sizeof(uint32_t))
        assignment->value.narrow = (uint32_t)number;
    else
        assignment->value.wide = (int64_t)number;
}

static void read_count(struct loader *loader, struct assignment *assignment)
{
    double number = most_of(assignment->parameter, LARGEST_COUNT);
    if (is_infinity(assignment->text) || read_number(loader, assignment, assignment->text, &number))
        set_integer(loader, assignment, number, LARGEST_COUNT);
}

static void read_real(struct loader *loader, struct assignment *assignment)
{
    double number;
    if (read_number(loader, assignment, assignment->text, &number))
        assignment->value.real = bounded(loader, assignment, number, LARGEST_NUMBER);
}

static void read_real_or_duration(struct loader *loader, struct assignment *assignment)
{
    double number;
    quantity_reader *read = parse_number(assignment->text, &number) ? read_number : read_seconds;
    if (read(loader, assignment, assignment->text, &number))
        assignment->value.real = bounded(loader, assignment, number, LARGEST_NUMBER);
}

static void read_port(struct loader *loader, struct assignment *assignment)
{
    double number;
    if (!read_number(loader, assignment, assignment->text, &number))
        return;
    if (number > UINT16_MAX || number != trunc(number))
        fail_about(loader, assignment, "%.80s is not a port number", assignment->text);
    else if (number < assignment->parameter->least)
        reject(loader, assignment, "%.80s means that no value is set", assignment->text);
    else
        assignment->value.narrow = (uint32_t)number;
}

static void read_bytes(struct loader *loader, struct assignment *assignment)
{
    double bytes;
    if (read_size(loader, assignment, assignment->text, 1, &bytes))
        set_integer(loader, assignment, bytes, LARGEST_NUMBER);
}

static void read_duration(struct loader *loader, struct assignment *assignment)
{
    double seconds = most_of(assignment->parameter, LONGEST_SECONDS);
    if (is_infinity(assignment->text) ||
        read_seconds(loader, assignment, assignment->text, &seconds))
        set_integer(loader, assignment, seconds, LONGEST_SECONDS);
}

/* Also "MON:08:00:00", for a week. */
static void read_time_of_period(struct loader *loader, struct assignment *assignment)
{
    const char *text = assignment->text;
    size_t length = strcspn(text, ":");
    const struct keyword *day =
        keyword_find(day_keywords, arena_strndup(loader->arena, text, length));
    double seconds;
    if (!day || day->value == EVERY_DAY || !text[length])
        read_duration(loader, assignment);
    else if (read_seconds(loader, assignment, text + length + 1, &seconds))
        set_integer(loader, assignment, seconds + (double)((day - day_keywords) * DAY_SECONDS), 0);
}

/* A duration in an access list, where Maui lets a mark follow it. */
static void read_admitted_duration(struct loader *loader, struct assignment *assignment)
{
    const char *text = assignment->text;
    size_t length = strlen(text) - 1;
    if (length > 0 && strchr("*+=-", text[length])) {
        warn_about(loader, assignment,
                   "a %c after the value is not supported: any job this short is admitted, and so "
                   "is any job in the other lists",
                   text[length]);
        assignment->text = arena_strndup(loader->arena, text, length);
    }
    read_duration(loader, assignment);
}

static void read_delay_is_set(struct loader *loader, struct assignment *assignment)
{
    double seconds = LONGEST_SECONDS;
    if (is_infinity(assignment->text) ||
        read_seconds(loader, assignment, assignment->text, &seconds))
        assignment->value.truth = seconds != 0;
}

/* One half of "soft,hard". No limit at all is LARGEST_NUMBER. */
static bool read_bound(struct loader *loader, struct assignment *assignment, const char *text,
                       quantity_reader *read, int64_t *bound)
{
    double number = -1;
    if (!is_infinity(text) && !read(loader, assignment, text, &number))
        return false;
    number = number < 0 ? LARGEST_NUMBER : fmin(number, LARGEST_NUMBER);
    *bound = (int64_t)whole(loader, assignment, number);
    return true;
}

static void read_limit(struct loader *loader, struct assignment *assignment, quantity_reader *read)
{
    struct limit *limit = &assignment->value.limit;
    char *hard = arena_strdup(loader->arena, assignment->text), *soft = strsep(&hard, ",");
    if (!*soft || (hard && !*hard)) {
        fail_about(
            loader, assignment,
            "'%.80s' needs a number on each side of the comma; write one limit, or SOFT,HARD",
            assignment->text);
        return;
    }
    if (!read_bound(loader, assignment, soft, read, &limit->soft))
        return;
    limit->hard = limit->soft;
    if (hard && !read_bound(loader, assignment, hard, read, &limit->hard))
        return;

    const char *name = assignment->parameter->name;
    if (limit->soft > limit->hard) {
        warn_about(loader, assignment,
                   "the soft limit is higher than the hard limit; %s is used for both", hard);
        limit->soft = limit->hard;
    } else if (limit->soft < limit->hard && strstr(name, "MAXI")) {
        warn_about(loader, assignment, "waiting jobs have no soft limit; only %s is used", hard);
    }
    if (limit->hard == 0)
        warn_about(loader, assignment,
                   "a limit of 0 blocks every job; write UNLIMITED for no limit");
    /* An unlimited override must still be set, to replace the limits of others. */
    limit->set = limit->soft < (int64_t)LARGEST_NUMBER || name[0] == 'O';
}

static void read_limit_count(struct loader *loader, struct assignment *assignment)
{
    read_limit(loader, assignment, read_number);
}

static void read_limit_seconds(struct loader *loader, struct assignment *assignment)
{
    read_limit(loader, assignment, read_seconds);
}

static void read_limit_megabytes(struct loader *loader, struct assignment *assignment)
{
    read_limit(loader, assignment, read_megabytes);
}

static void read_fairshare_target(struct loader *loader, struct assignment *assignment)
{
    static const char marks[] = "+-%^";
    static const enum fairshare_target kinds[] = {TARGET_FLOOR, TARGET_CEILING, TARGET_CAP_PERCENT,
                                                  TARGET_CAP_ABSOLUTE};
    char *text = arena_strdup(loader->arena, assignment->text), *last = text + strlen(text) - 1;
    const char *mark = strchr(marks, *last);
    if (mark)
        *last = '\0';
    double amount;
    if (!read_number(loader, assignment, text, &amount))
        return;

    enum fairshare_target kind = mark ? kinds[mark - marks] : TARGET_EXACT;
    if (amount <= 0)
        reject(loader, assignment, "%.80s means that no target is set", assignment->text);
    else if (amount > 100 && kind != TARGET_CAP_ABSOLUTE)
        warn_about(loader, assignment, "a share of %.15g percent can never be reached", amount);
    assignment->value.target.kind = kind;
    assignment->value.target.amount = fmin(amount, LARGEST_NUMBER);
}

static void store_fairshare_target(const struct assignment *assignment, void *field)
{
    struct credential_priority *priority = field;
    priority->target_kind = assignment->value.target.kind;
    priority->target = assignment->value.target.amount;
}

/* "PROCS:2;MEM:1024", where -1 or ALL is all that the node has. */
static void read_task_size(struct loader *loader, struct assignment *assignment)
{
    struct task_size *size = &assignment->value.task_size;
    char *state, *item = strtok_r(arena_strdup(loader->arena, assignment->text), ";,+", &state);
    for (; item; item = strtok_r(NULL, ";,+", &state)) {
        const char *name = strsep(&item, ":=");
        bool is_cpus = strcasecmp(name, "PROCS") == 0 || strcasecmp(name, "PROC") == 0;
        if (!item || (!is_cpus && strcasecmp(name, "MEM") != 0)) {
            warn_about(loader, assignment, "%.80s is ignored: only PROCS:n and MEM:n are reserved",
                       name);
            continue;
        }
        double amount = -1;
        quantity_reader *read = is_cpus ? read_number : read_megabytes;
        if (strcasecmp(item, "ALL") != 0 && !read(loader, assignment, item, &amount))
            return;
        amount = whole(loader, assignment, fmin(fmax(amount, 0), LARGEST_COUNT));
        *(is_cpus ? &size->cpus : &size->memory_mb) = (uint32_t)amount;
    }
    if (size->cpus == 0 && size->memory_mb > 0)
        warn_about(loader, assignment,
                   "without PROCS:n, each task reserves a whole node and MEM is ignored");
}

const struct value_type type_count = {.read = read_count}, type_real = {.read = read_real},
                        type_real_or_duration = {.read = read_real_or_duration},
                        type_port = {.read = read_port}, type_bytes = {.read = read_bytes},
                        type_duration = {.read = read_duration},
                        type_time_of_period = {.read = read_time_of_period},
                        type_admitted_duration = {.read = read_admitted_duration},
                        type_delay_is_set = {.read = read_delay_is_set},
                        type_limit = {.read = read_limit_count},
                        type_limit_seconds = {.read = read_limit_seconds},
                        type_limit_megabytes = {.read = read_limit_megabytes},
                        type_task_size = {.read = read_task_size};

const struct value_type type_fairshare_target = {.read = read_fairshare_target,
                                                 .store = store_fairshare_target};
