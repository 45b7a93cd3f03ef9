#include "link/stock/dependency.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_kind(const char *text, const char *kind)
{
    size_t length = strcspn(text, ":,?");
    return length == strlen(kind) && strncasecmp(text, kind, length) == 0;
}

static enum dependency_state judge_parent(const char *clause, enum parent_state parent)
{
    bool wants_success = is_kind(clause, "afterok"), wants_failure = is_kind(clause, "afternotok");
    if (parent == PARENT_WAITING || parent == PARENT_STARTED) {
        bool wants_end = wants_success || wants_failure || is_kind(clause, "afterany");
        bool wants_start = is_kind(clause, "after") && parent == PARENT_WAITING;
        return wants_end || wants_start ? DEPENDENCY_UNMET : DEPENDENCY_MET;
    }
    return (wants_success && parent == PARENT_FAILED) ||
                   (wants_failure && parent == PARENT_SUCCEEDED)
               ? DEPENDENCY_NEVER
               : DEPENDENCY_MET;
}

struct dependency_result {
    bool any_will_do, started;
    enum dependency_state state;
};

static void weigh(struct dependency_result *verdict, enum dependency_state state)
{
    if (!verdict->started ||
        (verdict->any_will_do ? state < verdict->state : state > verdict->state))
        verdict->state = state;
    verdict->started = true;
}

static void weigh_parents(struct dependency_result *verdict, const char *clause,
                          const struct dependency_facts *facts)
{
    for (const char *text = clause; *(text += strcspn(text, ":,?")) == ':';) {
        char *end;
        unsigned long long number = strtoull(++text, &end, 10);
        bool one_task = end[0] == '_' && end[1] != '*';
        weigh(verdict, one_task || number > UINT32_MAX
                           ? DEPENDENCY_MET
                           : judge_parent(clause, facts->parent(facts->context, (uint32_t)number)));
    }
}

enum dependency_state dependency_judge(const char *text, const struct dependency_facts *facts)
{
    struct dependency_result verdict = {.any_will_do = strchr(text, '?') != NULL};
    while (*text) {
        if (is_kind(text, "singleton"))
            weigh(&verdict,
                  facts->is_first_of_its_name(facts->context) ? DEPENDENCY_MET : DEPENDENCY_UNMET);
        else
            weigh_parents(&verdict, text, facts);
        text += strcspn(text, ",?");
        text += *text != '\0';
    }
    return verdict.state;
}
