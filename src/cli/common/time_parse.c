#include "cli/common/time_parse.h"

#include <string.h>
#include <strings.h>
#include <time.h>

#include <wikisched/base/slurm_values.h>
#include <wikisched/config/config.h>

/* Reads a prefix of `*text` into `fields`, changing neither unless it matches. */
static bool take(const char **text, const char *format, struct tm *fields)
{
    struct tm read = *fields;
    const char *rest = strptime(*text, format, &read);
    if (rest) {
        *text = rest;
        *fields = read;
    }
    return rest != NULL;
}

static bool take_word(const char **text, const char *word)
{
    bool found = strncasecmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

static bool take_clock(const char **text, struct tm *fields)
{
    return take(text, "%H:%M:%S", fields) || take(text, "%H:%M", fields);
}

/* timegm would turn 31 February into March. */
static bool is_real_date(struct tm fields)
{
    int day = fields.tm_mday;
    fields.tm_sec = 0;
    timegm(&fields);
    return fields.tm_mday == day;
}

static int64_t local_seconds(struct tm fields)
{
    fields.tm_isdst = -1;
    return mktime(&fields);
}

static bool take_maui_date(const char **text, struct tm *fields, int64_t now)
{
    if (take(text, "_%m/%d/", fields))
        return strlen(*text) > 2 ? take(text, "%Y", fields) : take(text, "%y", fields);
    if (!take(text, "_%m/%d", fields))
        return false;
    fields->tm_year += local_seconds(*fields) + 86400 <= now;
    return true;
}

static bool parse_calendar_time(const char *text, int64_t now, int64_t *time)
{
    struct tm fields = {0};
    localtime_r(&(time_t){now}, &fields);
    fields.tm_hour = fields.tm_min = fields.tm_sec = 0;

    bool tomorrow = take_word(&text, "tomorrow"), dated = true;
    if (tomorrow || take_word(&text, "today") || take(&text, "%Y-%m-%d", &fields)) {
        text += *text == 'T' || *text == ' ';
        take_clock(&text, &fields);
    } else {
        bool timed = take_clock(&text, &fields);
        dated = take_maui_date(&text, &fields, now);
        if (!timed && !dated)
            return false;
    }
    if (*text || !is_real_date(fields))
        return false;
    fields.tm_mday += tomorrow || (!dated && local_seconds(fields) < now);
    *time = local_seconds(fields);
    return *time > 0;
}

static bool is_bare_number(const char *text)
{
    return !text[strspn(text, "0123456789")];
}

bool parse_time(const char *text, int64_t now, int64_t *time)
{
    const char *rest = text;
    int64_t seconds = 0;
    if (!take_word(&rest, "now") && *rest != '+')
        return parse_calendar_time(text, now, time);
    if (*rest && (*rest != '+' || !config_parse_duration(rest + 1, &seconds) || seconds < 0 ||
                  seconds >= TIME_NEVER))
        return false;
    *time = now + seconds;
    return true;
}

bool parse_sbatch_duration(const char *text, int64_t *seconds)
{
    if (!slurm_duration(text, seconds))
        return false;
    *seconds = (*seconds + 59) / 60 * 60;
    return true;
}

bool parse_megabytes(const char *text, int64_t *megabytes)
{
    uint32_t number = 0;
    bool valid = !strchr(text, '.') && slurm_megabytes(text, &number) && number <= INT32_MAX;
    *megabytes = number;
    return valid;
}

int64_t option_time(const struct call *call, const char *name, int64_t now)
{
    const char *text = option_text(call, name);
    int64_t time = 0;
    if (text && !parse_time(text, now, &time))
        fail_usage("--%s: '%s' is not a time such as now, +2:00:00, 18:00, 'tomorrow 8:00' or "
                   "2027-01-31T18:00",
                   name, text);
    return time;
}

int64_t option_duration(const struct call *call, const char *name, bool bare_seconds)
{
    const char *text = option_text(call, name);
    int64_t seconds = 0;
    if (text && (!config_parse_duration(text, &seconds) || seconds <= 0))
        fail_usage("--%s: '%s' is not a length of time such as 2:00:00, 90m, 8h or 2d", name, text);
    if (text && !bare_seconds && is_bare_number(text))
        fail_usage("--%s: the number needs a unit: write %ss, %sm or %sh", name, text, text, text);
    return seconds;
}
