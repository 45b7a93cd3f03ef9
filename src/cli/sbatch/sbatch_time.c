/* sbatch_time.c - Slurm's ways to write a time, turned into those that parse_time reads. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "cli/common/time_parse.h"
#include "cli/sbatch/sbatch_reading.h"

#define DIGITS "0123456789"

/* "now+90", "now-1hour", "now+2days". */
static bool parse_offset(const char *text, int64_t now, int64_t *time)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = {
        {"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}, {"weeks", 604800}};
    if (strncasecmp(text, "now", 3) != 0 || (text[3] != '+' && text[3] != '-'))
        return false;
    size_t digits = strspn(text + 4, DIGITS);
    const char *unit = text + 4 + digits;
    for (size_t i = 0; digits && digits < 10 && i < COUNT_OF(units); i++) {
        if (strncasecmp(units[i].name, unit, strlen(unit)) == 0) {
            *time = now + strtoll(text + 3, NULL, 10) * units[i].seconds;
            return *time > 0;
        }
    }
    return false;
}

/* Takes a prefix of `*text` that has one of the formats, which end with NULL. */
static bool take_any(const char **text, const char *const *formats, struct tm *fields)
{
    for (; *formats; formats++) {
        struct tm read = *fields;
        const char *rest = strptime(*text, *formats, &read);
        if (rest && (!*rest || !strchr(DIGITS ":/.", *rest))) {
            *text = rest;
            *fields = read;
            return true;
        }
    }
    return false;
}

static bool take_time_of_day(const char **text, struct tm *fields)
{
    static const char *const formats[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M", NULL};
    static const struct {
        const char *name;
        int hour;
    } names[] = {{"midnight", 0}, {"elevenses", 11}, {"noon", 12}, {"fika", 15}, {"teatime", 16}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strncasecmp(*text, names[i].name, strlen(names[i].name)) == 0) {
            *text += strlen(names[i].name);
            fields->tm_hour = names[i].hour;
            return true;
        }
    }
    return take_any(text, formats, fields);
}

bool sbatch_parse_time(const char *text, int64_t now, int64_t *time)
{
    static const char *const dates[] = {"%Y-%m-%d", "%m/%d/%y", "%m.%d.%y", "%m/%d",
                                        "%m.%d",    "%m%d%y",   "%m%d",     NULL};
    if (parse_offset(text, now, time) || parse_time(text, now, time))
        return true;
    struct tm fields = {.tm_year = -1};
    const char *day = "";
    bool timed = false, dated = false;
    for (; *text; text += strspn(text, " -T")) {
        if (!timed && take_time_of_day(&text, &fields))
            timed = true;
        else if (!dated && take_any(&text, dates, &fields))
            dated = true;
        else if (!dated && strncasecmp(text, "tomorrow", strlen("tomorrow")) == 0)
            text += strlen(day = "tomorrow");
        else if (!dated && strncasecmp(text, "today", strlen("today")) == 0)
            text += strlen(day = "today");
        else
            return false;
    }
    char plain[64];
    int length = snprintf(plain, sizeof plain, "%s%s", day, *day ? " " : "");
    strftime(plain + length, sizeof plain - (size_t)length,
             !dated                ? "%T"
             : fields.tm_year >= 0 ? "%FT%T"
                                   : "%T_%m/%d",
             &fields);
    return (timed || dated) && parse_time(plain, now, time);
}
