#include "config/parse/duration.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <wikisched/config/config.h>

#define DIGITS "0123456789"

bool is_infinity(const char *text)
{
    return strcasecmp(text, "INFINITY") == 0 || strcasecmp(text, "UNLIMITED") == 0;
}

static enum duration_form parse_with_unit(const char *text, double *seconds)
{
    static const char units[] = "smhd";
    static const double unit_seconds[] = {1, 60, 3600, 86400};
    size_t length = strspn(text, DIGITS ".");
    char *end;
    *seconds = strtod(text, &end);
    if (length == 0 || end != text + length)
        return FORM_MALFORMED;
    if (!*end)
        return FORM_PLAIN;
    const char *unit = strchr(units, tolower((unsigned char)*end));
    if (!unit || end[1])
        return FORM_MALFORMED;
    *seconds *= unit_seconds[unit - units];
    return unit == units ? FORM_PLAIN : FORM_WITH_UNIT;
}

static enum duration_form parse_fields(const char *text, double *seconds)
{
    static const double field_seconds[] = {86400, 3600, 60, 1};
    double fields[COUNT_OF(field_seconds)];
    size_t count = 0;
    bool has_days = false;
    for (;; text++) {
        size_t length = strspn(text, DIGITS);
        if (length == 0 || length > 15 || count == COUNT_OF(fields))
            return FORM_MALFORMED;
        fields[count++] = (double)strtoll(text, NULL, 10);
        text += length;
        if (!*text)
            break;
        has_days |= *text == '-';
        if (*text != ':' && (*text != '-' || count > 1))
            return FORM_MALFORMED;
    }
    has_days |= count == COUNT_OF(fields);
    *seconds = 0;
    for (size_t i = 0; i < count; i++)
        *seconds += fields[i] * field_seconds[i + !has_days];
    return count == 2 && !has_days ? FORM_HOURS_MINUTES : FORM_PLAIN;
}

enum duration_form parse_duration(const char *text, double *seconds)
{
    enum duration_form form =
        strpbrk(text, ":-") ? parse_fields(text, seconds) : parse_with_unit(text, seconds);
    return form != FORM_MALFORMED && *seconds <= LARGEST_NUMBER ? form : FORM_MALFORMED;
}

bool config_parse_duration(const char *text, int64_t *seconds)
{
    double parsed = (double)TIME_NEVER;
    if (!is_infinity(text) && parse_duration(text, &parsed) == FORM_MALFORMED)
        return false;
    *seconds = (int64_t)parsed;
    return true;
}
