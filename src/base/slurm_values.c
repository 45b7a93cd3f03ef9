#include <wikisched/base/slurm_values.h>

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <wikisched/base/alloc.h>

#define DIGITS "0123456789"

enum {
    MOST_DIGITS = 10
};

/* `unit` is the power of 1,024 in which the result counts, and a bare number too. */
static bool read_scaled(const char *text, int unit, uint32_t *result)
{
    static const char suffixes[] = "KMGTP";
    char *end;
    double value = strtod(text, &end);
    if (!isdigit((unsigned char)*text) || end != text + strspn(text, DIGITS "."))
        return false;
    if (*end) {
        const char *suffix = strchr(suffixes, toupper((unsigned char)*end));
        if (!suffix || (end[1] && strcasecmp(end + 1, "B") != 0))
            return false;
        value = ceil(ldexp(value, 10 * ((int)(suffix - suffixes) + 1 - unit)));
    }
    if (value > UINT32_MAX || value != floor(value))
        return false;
    *result = (uint32_t)value;
    return true;
}

bool slurm_count(const char *text, uint32_t *count)
{
    return read_scaled(text, 0, count);
}

bool slurm_megabytes(const char *text, uint32_t *megabytes)
{
    return read_scaled(text, 2, megabytes);
}

static bool read_digits(const char **text, int64_t *number)
{
    size_t length = strspn(*text, DIGITS);
    *number = strtoll(*text, NULL, 10);
    *text += length;
    return length > 0 && length <= MOST_DIGITS;
}

bool slurm_duration(const char *text, int64_t *seconds)
{
    static const int64_t units[] = {86400, 3600, 60, 1};
    *seconds = 0;
    if (strcasecmp(text, "UNLIMITED") == 0 || strcasecmp(text, "INFINITE") == 0)
        return true;
    size_t unit = strchr(text, '-') ? 0 : strchr(text, ':') != strrchr(text, ':') ? 1 : 2;
    for (; unit < COUNT_OF(units); unit++, text++) {
        int64_t number;
        if (!read_digits(&text, &number))
            return false;
        *seconds += number * units[unit];
        if (*text != (unit == 0 ? '-' : ':'))
            return *text == '\0';
    }
    return false;
}

bool slurm_date(const char *text, int64_t *time)
{
    const char *rest = text;
    if (read_digits(&rest, time) && *rest == '\0')
        return true;
    struct tm parts = {.tm_isdst = -1};
    rest = strptime(text, "%Y-%m-%d", &parts);
    if (!rest || (toupper((unsigned char)*rest) != 'T' && *rest != ' '))
        return false;
    rest = strptime(rest + 1, "%H:%M:%S", &parts);
    int day = parts.tm_mday;
    return rest && *rest == '\0' && (*time = mktime(&parts)) > 0 && parts.tm_mday == day;
}
