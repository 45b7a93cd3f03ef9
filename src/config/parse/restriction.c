#include "config/parse/restriction.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <wikisched/base/text.h>

#include "config/parse/aliases.h"
#include "config/parse/values.h"

#define CONSEQUENCE "correct it or remove it, because jobs would run without this restriction"

static const char restrictions[] =
    "MAX* OMAX* SYSTEMMAX* NODEMAXLOAD NODELOADPOLICY NODEACCESSPOLICY NODESETPOLICY NODESETDELAY "
    "REJECTNEGPRIOJOBS QLIST QDEF PLIST PDEF JOBFLAGS QFLAGS QOSFLAGS FSTARGET ACCESS PARTITION "
    "HOSTLIST TASKCOUNT";

bool name_restricts_jobs(enum scope scope, const char *name)
{
    if (IN(scope) & (IN(SCOPE_RM) | IN(SCOPE_CLIENT) | IN(SCOPE_ADMIN) | IN(SCOPE_SCHED)))
        return false;
    /* Each attribute of a standing reservation says which jobs it keeps out, where or when. */
    if (scope == SCOPE_STANDING && parameter_find(scope, name))
        return true;
    return name_matches_any(restrictions, name);
}

bool text_restricts_jobs(enum scope scope, const char *text)
{
    char *copy = xstrdup(text), *rest = copy;
    bool found = false;
    for (const char *word; !found && (word = strsep(&rest, BLANKS "=,;[]"));)
        found = *word && name_restricts_jobs(scope, word);
    free(copy);
    return found;
}

void report_unusable(struct loader *loader, struct source_place place, bool restricts,
                     const char *format, ...)
{
    struct text cause = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vaddf(&cause, format, arguments);
    va_end(arguments);
    if (restricts && !loader->was_accepted)
        fail_at(loader, place, "%s; " CONSEQUENCE, cause.data);
    else
        warn_at(loader, place, "%s; it is ignored", cause.data);
    free(cause.data);
}

void reject_word(struct loader *loader, struct assignment *assignment, const char *cause)
{
    if (name_restricts_jobs(assignment->scope, assignment->parameter->name) &&
        !loader->was_accepted)
        fail_about(loader, assignment, "%s; " CONSEQUENCE, cause);
    else
        reject(loader, assignment, "%s", cause);
}
