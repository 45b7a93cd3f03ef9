#include "wikibridge/common/bridge_log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <wikisched/base/text.h>

enum {
    LONGEST_LINE = 1000,
    REPEAT_SECONDS = 60,
};

static bool with_times = true;

void log_without_times(void)
{
    with_times = false;
}

static void write_line(const char *level, const char *message)
{
    struct text line = {0};
    char stamp[32];
    struct tm local;
    time_t now = time(NULL);
    if (with_times && strftime(stamp, sizeof stamp, "%F %T ", localtime_r(&now, &local)))
        text_add(&line, stamp);
    text_add(&line, level);
    text_add_printable(&line, message);
    text_add(&line, "\n");
    fputs(line.data, stderr);
    free(line.data);
}

void log_info(const char *format, ...)
{
    char message[LONGEST_LINE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    write_line("", message);
}

void log_error(const char *format, ...)
{
    static char last[LONGEST_LINE];
    static time_t last_time;
    char message[LONGEST_LINE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!strcmp(message, last) && labs(time(NULL) - last_time) < REPEAT_SECONDS)
        return;
    memcpy(last, message, sizeof last);
    last_time = time(NULL);
    write_line("error: ", message);
}
