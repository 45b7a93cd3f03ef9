/* words.c - values that are keywords, names and lists. See restriction.h for unknown words. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <wikisched/base/slurm_gres.h>

#include "config/parse/restriction.h"
#include "config/parse/values.h"

#define LIST_SEPARATORS BLANKS ",:"

/* In the lists of flags, a value is enum policy_flag or'ed with the limits that do not apply. */
enum {
    KINDS_SHIFT = 16,
    LIMIT_KINDS_SHIFT = 22,
    EVERY_LIMIT = (1 << LIMIT_KINDS) - 1
};
#define IGNORES(kinds, limit_kinds)                                                                \
    ((kinds) << KINDS_SHIFT | (uint32_t)(limit_kinds) << LIMIT_KINDS_SHIFT)

const struct keyword job_flag_keywords[] = {
    {"PREEMPTOR", FLAG_PREEMPTOR, NULL},
    {"PREEMPTEE", FLAG_PREEMPTEE, NULL},
    {"DEDICATED", FLAG_DEDICATED, NULL},
    {"ADVRES", FLAG_USE_RESERVED, NULL},
    {"RESTARTABLE", 0, "Slurm's --requeue option decides whether a job may run again"},
    {"SUSPENDABLE", 0, "any PREEMPTEE may be suspended"},
    {0},
};

const struct keyword qos_flag_keywords[] = {
    {"PREEMPTOR", FLAG_PREEMPTOR, NULL},
    {"PREEMPTEE", FLAG_PREEMPTEE, NULL},
    {"PREEMPTSPV", FLAG_PREEMPT_OVER_SOFT_LIMIT, NULL},
    {"NOBF", FLAG_NO_BACKFILL, NULL},
    {"NORESERVATION", FLAG_NO_RESERVATION, NULL},
    {"RESERVEALWAYS", FLAG_RESERVE_ALWAYS, NULL},
    {"USERESERVED", FLAG_USE_RESERVED, NULL},
    {"DEDICATED", FLAG_DEDICATED, NULL},
    {"IGNJOBPERUSER", IGNORES(IN(CRED_USER), 1 << LIMIT_JOBS), NULL},
    {"IGNPROCPERUSER", IGNORES(IN(CRED_USER), 1 << LIMIT_CPUS), NULL},
    {"IGNNODEPERUSER", IGNORES(IN(CRED_USER), 1 << LIMIT_NODES), NULL},
    {"IGNPSPERUSER", IGNORES(IN(CRED_USER), 1 << LIMIT_CPU_SECONDS), NULL},
    {"IGNUSER", IGNORES(IN(CRED_USER), EVERY_LIMIT), NULL},
    {"IGNGROUP", IGNORES(IN(CRED_GROUP), EVERY_LIMIT), NULL},
    {"IGNACCOUNT", IGNORES(IN(CRED_ACCOUNT), EVERY_LIMIT), NULL},
    {"IGNSYSTEM", FLAG_IGNORE_SYSTEM_LIMITS, NULL},
    {"IGNALL", FLAG_IGNORE_SYSTEM_LIMITS | IGNORES(IN_CREDENTIALS, EVERY_LIMIT), NULL},
    {"IGNMAXJOB", 0, "the limit still applies; use OMAXJOB=UNLIMITED"},
    {"IGNJOBQUEUEDPERUSER", 0, "the limit still applies; use OMAXIJOB=UNLIMITED"},
    {"IGNSYSMAXPROC", 0, "the limit still applies; IGNSYSTEM removes all the SYSTEMMAX limits"},
    {"IGNSYSMAXTIME", 0, "the limit still applies; IGNSYSTEM removes all the SYSTEMMAX limits"},
    {"IGNSYSMAXPS", 0, "the limit still applies; IGNSYSTEM removes all the SYSTEMMAX limits"},
    {"NTR", 0, "it has no effect, as in Maui"},
    {"RUNNOW", 0, "it has no effect, as in Maui"},
    {"RESTARTPREEMPT", 0, "it has no effect, as in Maui"},
    {0},
};

static const struct keyword truths[] = {
    {"TRUE", true, NULL}, {"ON", true, NULL},     {"YES", true, NULL},
    {"1", true, NULL},    {"FALSE", false, NULL}, {"OFF", false, NULL},
    {"NO", false, NULL},  {"0", false, NULL},     {0},
};

const struct keyword *keyword_find(const struct keyword *keywords, const char *word)
{
    for (; keywords && keywords->word; keywords++)
        if (strcasecmp(keywords->word, word) == 0)
            return keywords;
    return NULL;
}

const char *keyword_suggestion(struct loader *loader, const struct keyword *keywords,
                               const char *word)
{
    const char **words = NULL;
    size_t count = 0;
    for (; keywords->word; keywords++)
        if (!keywords->caveat)
            *APPEND(words, count) = keywords->word;
    const char *text = suggestion(loader, word, words, count);
    free(words);
    return text;
}

/* Finds a keyword, and warns if it does not do what it did in Maui. */
static const struct keyword *accept_keyword(struct loader *loader,
                                            const struct assignment *assignment, const char *word)
{
    const struct keyword *found = keyword_find(assignment->parameter->keywords, word);
    if (found && found->caveat)
        warn_about(loader, assignment, "%s is not supported: %s", found->word, found->caveat);
    return found;
}

/* For a value that is one keyword: rejects the assignment if `word` is none. */
static const struct keyword *require_keyword(struct loader *loader, struct assignment *assignment,
                                             const char *word)
{
    const struct keyword *found = accept_keyword(loader, assignment, word);
    if (!found)
        reject_word(
            loader, assignment,
            loader_format(loader, "'%.80s' is unknown%s", word,
                          keyword_suggestion(loader, assignment->parameter->keywords, word)));
    return found;
}

/* For one of several keywords: the value of `word`, or 0 if it is unknown, which is reported. */
static uint32_t item_value(struct loader *loader, const struct assignment *assignment,
                           const char *word)
{
    const struct keyword *found = accept_keyword(loader, assignment, word);
    if (found)
        return found->value;
    /* A flag that is like none of ours is probably one of Moab's, and not a typing mistake. */
    const char *hint = keyword_suggestion(loader, assignment->parameter->keywords, word);
    report_unusable(loader, assignment->place,
                    *hint || assignment->parameter->keywords == day_keywords,
                    "%s: '%.80s' is unknown%s", assignment_name(loader, assignment), word, hint);
    return 0;
}

const char *keyword_word(const struct keyword *keywords, uint32_t value)
{
    while (keywords->value != value)
        keywords++;
    return keywords->word;
}

#define FOR_EACH_ITEM(item, loader, text, separators)                                              \
    for (char *state_,                                                                             \
         *(item) = strtok_r(arena_strdup((loader)->arena, text), separators, &state_);             \
         item; (item) = strtok_r(NULL, separators, &state_))

static void read_boolean(struct loader *loader, struct assignment *assignment)
{
    const struct keyword *found = keyword_find(truths, assignment->text);
    if (!found) {
        reject_word(loader, assignment,
                    loader_format(loader, "'%.80s' is neither TRUE nor FALSE", assignment->text));
        return;
    }
    assignment->value.truth = found->value;
    assignment->text = keyword_word(truths, found->value);
}

static void read_keyword(struct loader *loader, struct assignment *assignment)
{
    const struct keyword *found = require_keyword(loader, assignment, assignment->text);
    if (!found)
        return;
    assignment->value.narrow = found->value;
    assignment->text = keyword_word(assignment->parameter->keywords, found->value);
}

static void read_keyword_set(struct loader *loader, struct assignment *assignment)
{
    FOR_EACH_ITEM (item, loader, assignment->text, LIST_SEPARATORS)
        assignment->value.narrow |= item_value(loader, assignment, item);
}

static void read_text(struct loader *loader, struct assignment *assignment)
{
    (void)loader;
    assignment->value.text = assignment->text;
}

static char *name_list(struct loader *loader, struct assignment *assignment, const char *text)
{
    char *list = arena_alloc(loader->arena, strlen(text) + 1, 1), *end = list;
    FOR_EACH_ITEM (item, loader, text, LIST_SEPARATORS) {
        if (end > list)
            *end++ = ',';
        end = stpcpy(end, item);
    }
    if (!*list)
        reject(loader, assignment, "the list is empty");
    return list;
}

static void read_list(struct loader *loader, struct assignment *assignment)
{
    assignment->value.text = name_list(loader, assignment, assignment->text);
}

/* Maui and Moab can require or refuse a name with * and !. As plain names, they match nobody. */
static void read_access_names(struct loader *loader, struct assignment *assignment)
{
    read_list(loader, assignment);
    if (strpbrk(assignment->text, "*!"))
        warn_about(loader, assignment,
                   "* and ! are not supported: a name that contains one of them admits no job");
}

/* A QOS or feature may well be called "all", but among admins it means everyone. */
static void read_admins(struct loader *loader, struct assignment *assignment)
{
    char *list = name_list(loader, assignment, assignment->text);
    for (char *all = list; (all = strcasestr(all, "ALL")); all += 3)
        if ((all == list || all[-1] == ',') && (all[3] == ',' || all[3] == '\0'))
            memcpy(all, (char[]){'A', 'L', 'L'}, 3);
    assignment->value.text = list;
}

/* "gpu:4,gpu:a100:2". Slurm's own spelling, "gres/gpu=4", is read too. */
static void read_gres_limits(struct loader *loader, struct assignment *assignment)
{
    if (strcasecmp(assignment->text, "UNLIMITED") == 0 || strcmp(assignment->text, "-1") == 0)
        return;
    char *list = arena_alloc(loader->arena, strlen(assignment->text) + 1, 1), *end = list;
    FOR_EACH_ITEM (item, loader, assignment->text, BLANKS ",") {
        char *name = item + (strncasecmp(item, "gres/", strlen("gres/")) ? 0 : strlen("gres/"));
        char *last = strchr(name, '=') ? strchr(name, '=') : strrchr(name, ':');
        char *type = strchr(name, ':');
        uint64_t count;
        if (!last || last == name || type == name || last[-1] == ':' ||
            (type && type < last && memchr(type + 1, ':', (size_t)(last - type - 1))) ||
            !gres_read_count(last + 1, strlen(last + 1), &count)) {
            fail_about(loader, assignment, "'%.80s' is not like gpu:4 or gpu:a100:2", item);
            return;
        }
        *last = ':';
        end = stpcpy(stpcpy(end, end > list ? "," : ""), name);
    }
    if (!*list)
        fail_about(loader, assignment, "the list is empty");
    assignment->value.text = list;
}

static void read_qos_bucket(struct loader *loader, struct assignment *assignment)
{
    if (strcasecmp(assignment->text, "ALL") != 0)
        read_list(loader, assignment);
}

static void read_access_list(struct loader *loader, struct assignment *assignment)
{
    struct access_list *list = &assignment->value.access;
    char *text = arena_strdup(loader->arena, assignment->text), *last = text + strlen(text) - 1;
    list->mode = *last == '&' ? LIST_INTERSECT : *last == '^' ? LIST_ALONE : LIST_UNITE;
    if (list->mode != LIST_UNITE)
        *last = '\0';
    list->names = name_list(loader, assignment, text);
}

static void read_fairshare_policy(struct loader *loader, struct assignment *assignment)
{
    char *word = arena_strdup(loader->arena, assignment->text), *last = word + strlen(word) - 1;
    bool relative = *last == '%';
    if (relative)
        *last = '\0';
    const struct keyword *truth = keyword_find(truths, word);
    const char *meant = !truth ? word : truth->value ? "DEDICATEDPS" : "NONE";
    const struct keyword *found = require_keyword(loader, assignment, meant);
    if (!found)
        return;
    assignment->value.fairshare.metric = found->value;
    assignment->value.fairshare.relative = relative;
    assignment->text =
        loader_format(loader, "%s%s", keyword_word(assignment->parameter->keywords, found->value),
                      relative ? "%" : "");
}

static void store_fairshare_policy(const struct assignment *assignment, void *field)
{
    struct fairshare_policy *fairshare = field;
    fairshare->metric = assignment->value.fairshare.metric;
    fairshare->relative = assignment->value.fairshare.relative;
}

/* "COMBINED", or one word for each resource: "DEDICATED:PROC UTILIZED:MEM". */
static void read_availability(struct loader *loader, struct assignment *assignment)
{
    FOR_EACH_ITEM (item, loader, assignment->text, BLANKS ",") {
        char *resource = item;
        const struct keyword *found = require_keyword(loader, assignment, strsep(&resource, ":"));
        if (!found)
            return;
        if (!resource || strncasecmp(resource, "PROC", 4) == 0)
            assignment->value.truth = found->value;
        else if (found->value)
            warn_about(loader, assignment,
                       "%s:%.80s is not supported: only CPUs have a load, so DEDICATED is "
                       "used instead",
                       found->word, resource);
    }
}

/* In "USERESERVED:fast" a word that is not a flag names the reservation. */
static void read_qos_flags(struct loader *loader, struct assignment *assignment)
{
    struct qos_flags *flags = &assignment->value.qos_flags;
    uint32_t previous = 0;
    FOR_EACH_ITEM (item, loader, assignment->text, LIST_SEPARATORS) {
        if (previous == FLAG_USE_RESERVED && !keyword_find(qos_flag_keywords, item)) {
            flags->reservation = item;
            previous = 0;
            continue;
        }
        previous = item_value(loader, assignment, item);
        flags->flags |= previous & ((1U << KINDS_SHIFT) - 1);
        for (unsigned kind = 0; kind < CRED_KINDS; kind++)
            if ((previous >> KINDS_SHIFT) & IN(kind))
                flags->ignored_limit_kinds[kind] |= previous >> LIMIT_KINDS_SHIFT;
    }
}

static void store_qos_flags(const struct assignment *assignment, void *field)
{
    const struct qos_flags *flags = &assignment->value.qos_flags;
    struct credential_policy *qos = field;
    qos->flags |= flags->flags;
    qos->reservation = flags->reservation;
    memcpy(qos->ignored_limit_kinds, flags->ignored_limit_kinds, sizeof qos->ignored_limit_kinds);
}

const struct value_type type_boolean = {.read = read_boolean},
                        type_keyword = {.read = read_keyword}, type_name = {.read = read_text};

const struct value_type type_path = {.read = read_text, .takes_blanks = true},
                        type_key = {.read = read_text, .takes_blanks = true},
                        type_list = {.read = read_list, .takes_blanks = true},
                        type_access_names = {.read = read_access_names, .takes_blanks = true},
                        type_admins = {.read = read_admins, .takes_blanks = true},
                        type_qos_bucket = {.read = read_qos_bucket, .takes_blanks = true},
                        type_access_list = {.read = read_access_list, .takes_blanks = true},
                        type_keyword_set = {.read = read_keyword_set, .takes_blanks = true},
                        type_availability = {.read = read_availability, .takes_blanks = true};

const struct value_type type_gres_limits = {.read = read_gres_limits, .takes_blanks = true};
const struct value_type type_fairshare_policy = {.read = read_fairshare_policy,
                                                 .store = store_fairshare_policy};
const struct value_type type_qos_flags = {
    .read = read_qos_flags, .store = store_qos_flags, .takes_blanks = true};
