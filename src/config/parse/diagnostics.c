/* diagnostics.c - collect warnings and errors, and hand them over in the order of the file. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "config/parse/loader.h"

enum {
    MOST_FINDINGS = 10000,
    LONGEST_MESSAGE = 500,
};

struct pending_finding {
    struct config_finding finding;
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

static void append(struct loader *loader, struct place place, bool is_error, const char *message)
{
    struct config_finding finding = {
        .is_error = is_error,
        .file = place.file,
        .line = place.line,
        .message = printable(loader, message),
    };
    const char *line = place.line ? loader_format(loader, ":%u", place.line) : "";
    finding.text = loader_format(loader, "%s%s: %s: %s", printable(loader, place.file), line,
                                 is_error ? "error" : "warning", finding.message);
    uint32_t sequence = loader->finding_count;
    *APPEND(loader->findings, loader->finding_count) =
        (struct pending_finding){finding, place.order, sequence};
    loader->config->error_count += is_error;
}

bool findings_full(const struct loader *loader)
{
    return loader->finding_count >= MOST_FINDINGS;
}

/* Frees `message`. However many warnings there are, the first error gets through. */
static void add(struct loader *loader, struct place place, bool is_error, char *message)
{
    if (strlen(message) > LONGEST_MESSAGE)
        memcpy(message + LONGEST_MESSAGE - 3, "...", 4);
    if (!findings_full(loader) || (is_error && loader->config->error_count == 0))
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

void warn_at(struct loader *loader, struct place place, const char *format, ...)
{
    char *message;
    FORMAT_ARGUMENTS(message, format);
    add(loader, place, false, message);
}

void fail_at(struct loader *loader, struct place place, const char *format, ...)
{
    char *message;
    FORMAT_ARGUMENTS(message, format);
    add(loader, place, true, message);
}

void warn_about(struct loader *loader, const struct assignment *about, const char *format, ...)
{
    if (findings_full(loader))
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
    const char *closest = findings_full(loader) ? NULL : closest_word(word, candidates, count);
    return closest ? loader_format(loader, " (did you mean %s?)", closest) : "";
}

static int compare_findings(const void *left, const void *right)
{
    const struct pending_finding *a = left, *b = right;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return a->sequence < b->sequence ? -1 : a->sequence > b->sequence;
}

void findings_publish(struct loader *loader)
{
    if (findings_full(loader))
        append(loader, (struct place){loader->config->path, 0, UINT32_MAX}, false,
               loader_format(loader, "only the first %d findings are listed", MOST_FINDINGS));
    if (loader->finding_count == 0)
        return;

    qsort(loader->findings, loader->finding_count, sizeof *loader->findings, compare_findings);
    struct config_finding *findings =
        arena_alloc(loader->arena, loader->finding_count, sizeof *findings);
    for (uint32_t i = 0; i < loader->finding_count; i++)
        findings[i] = loader->findings[i].finding;
    loader->config->findings = findings;
    loader->config->finding_count = loader->finding_count;
}
