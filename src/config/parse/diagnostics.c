/* diagnostics.c - collect warnings and errors, and hand them over in the order of the file. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "config/parse/loader.h"

enum {
    MOST_DIAGNOSTICS = 10000,
    LONGEST_MESSAGE = 500,
};

struct pending_diagnostic {
    struct config_diagnostic diagnostic;
    uint32_t order, sequence;
};

/* Sets `string`, which the caller frees, from the function's own arguments. */
#define FORMAT_ARGUMENTS(string, format)                                                           \
    do {                                                                                           \
        struct text formatted = {0};                                                               \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        text_vaddf(&formatted, format, arguments);                                                 \
        va_end(arguments);                                                                         \
        (string) = formatted.data;                                                                 \
    } while (0)

char *loader_keep(struct loader *loader, char *text)
{
    char *kept = arena_strdup(loader->arena, text);
    free(text);
    return kept;
}

char *loader_format(struct loader *loader, const char *format, ...)
{
    char *text;
    FORMAT_ARGUMENTS(text, format);
    return loader_keep(loader, text);
}

static const char *printable(struct loader *loader, const char *untrusted)
{
    return loader_keep(loader, printable_copy(untrusted));
}

static void append(struct loader *loader, struct source_place place, bool is_error,
                   const char *message)
{
    struct config_diagnostic diagnostic = {
        .is_error = is_error,
        .file = place.file,
        .line = place.line,
        .message = printable(loader, message),
    };
    const char *line = place.line ? loader_format(loader, ":%u", place.line) : "";
    diagnostic.text = loader_format(loader, "%s%s: %s: %s", printable(loader, place.file), line,
                                    is_error ? "error" : "warning", diagnostic.message);
    uint32_t sequence = loader->diagnostic_count;
    *APPEND(loader->diagnostics, loader->diagnostic_count) =
        (struct pending_diagnostic){diagnostic, place.order, sequence};
    loader->config->error_count += is_error;
}

bool diagnostics_full(const struct loader *loader)
{
    return loader->diagnostic_count >= MOST_DIAGNOSTICS;
}

/* Frees `message`. However many warnings there are, the first error gets through. */
static void add(struct loader *loader, struct source_place place, bool is_error, char *message)
{
    if (strlen(message) > LONGEST_MESSAGE)
        memcpy(message + LONGEST_MESSAGE - 3, "...", 4);
    if (!diagnostics_full(loader) || (is_error && loader->config->error_count == 0))
        append(loader, place, is_error, message);
    free(message);
}

static void add_about(struct loader *loader, const struct assignment *about, bool is_error,
                      char *message)
{
    add(loader, about->place, is_error,
        xasprintf("%s: %s", assignment_name(loader, about), message));
    free(message);
}

void warn_at(struct loader *loader, struct source_place place, const char *format, ...)
{
    char *message;
    FORMAT_ARGUMENTS(message, format);
    add(loader, place, false, message);
}

void fail_at(struct loader *loader, struct source_place place, const char *format, ...)
{
    char *message;
    FORMAT_ARGUMENTS(message, format);
    add(loader, place, true, message);
}

void warn_about(struct loader *loader, const struct assignment *about, const char *format, ...)
{
    if (diagnostics_full(loader))
        return;
    char *message;
    FORMAT_ARGUMENTS(message, format);
    add_about(loader, about, false, message);
}

void fail_about(struct loader *loader, struct assignment *about, const char *format, ...)
{
    char *message;
    FORMAT_ARGUMENTS(message, format);
    add_about(loader, about, true, message);
    about->rejection = "";
}

void reject(struct loader *loader, struct assignment *assignment, const char *format, ...)
{
    char *message;
    FORMAT_ARGUMENTS(message, format);
    assignment->rejection = loader_keep(loader, message);
}

const char *suggestion(struct loader *loader, const char *word, const char *const *candidates,
                       size_t count)
{
    const char *closest = diagnostics_full(loader) ? NULL : closest_word(word, candidates, count);
    return closest ? loader_format(loader, " (did you mean %s?)", closest) : "";
}

static int compare_diagnostics(const void *left, const void *right)
{
    const struct pending_diagnostic *a = left, *b = right;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return a->sequence < b->sequence ? -1 : a->sequence > b->sequence;
}

void diagnostics_publish(struct loader *loader)
{
    if (diagnostics_full(loader))
        append(loader, (struct source_place){loader->config->path, 0, UINT32_MAX}, false,
               loader_format(loader, "only the first %d findings are listed", MOST_DIAGNOSTICS));
    if (loader->diagnostic_count == 0)
        return;

    qsort(loader->diagnostics, loader->diagnostic_count, sizeof *loader->diagnostics,
          compare_diagnostics);
    struct config_diagnostic *diagnostics =
        arena_alloc(loader->arena, loader->diagnostic_count, sizeof *diagnostics);
    for (uint32_t i = 0; i < loader->diagnostic_count; i++)
        diagnostics[i] = loader->diagnostics[i].diagnostic;
    loader->config->diagnostics = diagnostics;
    loader->config->diagnostic_count = loader->diagnostic_count;
}
