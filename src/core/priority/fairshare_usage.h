/* fairshare_usage.h - what the two halves of fairshare.h share. */
#ifndef WIKISCHED_CORE_PRIORITY_FAIRSHARE_USAGE_H
#define WIKISCHED_CORE_PRIORITY_FAIRSHARE_USAGE_H

#include <uthash.h>

#include <wikisched/core/fairshare.h>

enum {
    LEDGER_KINDS = FAIRSHARE_TOTAL + 1
};

struct account {
    enum credential_kind kind;
    const char *name;
    struct window *windows; /* those with usage, oldest first */
    uint32_t window_count;
    bool unsaved;
    struct account *next_unsaved;
    UT_hash_handle hh;
};

struct fairshare {
    struct arena arena; /* accounts and their names */
    struct account *accounts[LEDGER_KINDS];
    struct account *unsaved;
    struct tab *tabs, *last_found;
    uint64_t pass;
    int64_t charged_until; /* 0: nothing has been charged yet */
};

/* fairshare_usage.c */
bool fairshare_is_on(const struct fairshare_policy *policy);
/* Opens one if there is none. */
struct account *ledger_account(struct fairshare *ledger, enum credential_kind kind,
                               const char *name);
/* Adds `rate` for each second to those of `accounts` that are not NULL. */
void ledger_charge(struct fairshare *ledger, const struct fairshare_policy *policy,
                   struct account *const accounts[LEDGER_KINDS], double rate, int64_t from,
                   int64_t until);
void ledger_list_usages(const struct fairshare *ledger, const struct fairshare_policy *policy,
                        struct snapshot *snapshot);

/* fairshare_charge.c. Closes those that no pass from this one on has seen. */
void tabs_drop_before(struct fairshare *ledger, uint64_t pass);

#endif
