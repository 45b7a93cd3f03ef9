/* fairshare_usage.h - what the two halves of fairshare.h share. */
#ifndef WIKISCHED_CORE_PRIORITY_FAIRSHARE_USAGE_H
#define WIKISCHED_CORE_PRIORITY_FAIRSHARE_USAGE_H

#include <uthash.h>

#include <wikisched/core/fairshare.h>

enum {
    USAGE_KINDS = FAIRSHARE_TOTAL + 1
};

struct cred_usage {
    enum credential_kind kind;
    const char *name;
    struct window *windows; /* those with usage, oldest first */
    uint32_t window_count;
    bool unsaved;
    struct cred_usage *next_unsaved;
    UT_hash_handle hh;
};

struct fairshare {
    struct arena arena; /* usage records and their names */
    struct cred_usage *cred_usages[USAGE_KINDS];
    struct cred_usage *unsaved;
    struct job_charge *job_charges, *last_found;
    uint64_t pass;
    int64_t charged_until; /* 0: nothing has been charged yet */
};

/* fairshare_usage.c */
bool fairshare_is_on(const struct fairshare_policy *policy);
/* Opens one if there is none. */
struct cred_usage *fairshare_usage_for(struct fairshare *fairshare, enum credential_kind kind,
                                       const char *name);
/* Adds `rate` for each second to those of `cred_usages` that are not NULL. */
void fairshare_usage_add(struct fairshare *fairshare, const struct fairshare_policy *policy,
                         struct cred_usage *const cred_usages[USAGE_KINDS], double rate,
                         int64_t from, int64_t until);
void fairshare_usage_list(const struct fairshare *fairshare, const struct fairshare_policy *policy,
                          struct snapshot *snapshot);

/* fairshare_charge.c. Closes those that no pass from this one on has seen. */
void fairshare_charge_drop_before(struct fairshare *fairshare, uint64_t pass);

#endif
