#include "cli/common/errors.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <wikisched/base/text.h>

static char title[64] = PACKAGE_NAME;
static bool maui_manner;

void set_program_title(const char *program, const char *command)
{
    snprintf(title, sizeof title, "%s%s%s", program, command ? " " : "", command ? command : "");
}

const char *program_title(void)
{
    return title;
}

/* Avoids exit(), at which a leak checker would report the memory that the caller still holds. */
void leave(enum exit_status status)
{
    fflush(stdout);
    _Exit((int)status);
}

void print_errors_like_maui(void)
{
    maui_manner = true;
}

static void print_complaint(bool is_error, const char *format, va_list arguments)
{
    struct text line = {0};
    text_add_message(&line, format, arguments);
    fflush(stdout);
    fprintf(stderr, "%s:%s%s\n",
            !maui_manner ? title
            : is_error   ? "ERROR"
                         : "WARNING",
            maui_manner ? "  " : " ", line.data);
    free(line.data);
}

void print_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_complaint(false, format, arguments);
    va_end(arguments);
}

void report_failure(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_complaint(true, format, arguments);
    va_end(arguments);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_complaint(true, format, arguments);
    va_end(arguments);
    leave(EXIT_FAILED);
}

void fail_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_complaint(true, format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try '%s --help'.\n", title);
    leave(EXIT_USAGE);
}
