/* fairshare.h - what each credential has used, window by window.
 *
 * Each pass calls fairshare_fill before planning and fairshare_track after. A job is charged for
 * the seconds that it has run, in the windows where it ran them. The fairshare usage holds no
 * policy, so a new FSINTERVAL, FSDEPTH or FSDECAY applies to past usage too. With FSPOLICY off it
 * charges nothing. It keeps no pointer to a snapshot, plan or policy. */
#ifndef WIKISCHED_CORE_FAIRSHARE_H
#define WIKISCHED_CORE_FAIRSHARE_H

#include <wikisched/core/plan.h>

/* The kind, with the name "", under which everyone's usage is added up. */
#define FAIRSHARE_TOTAL CRED_KINDS

struct fairshare;

struct fairshare *fairshare_create(void);
/* Accepts NULL. */
void fairshare_destroy(struct fairshare *ledger);

/* Charges the jobs that it tracks up to snapshot->now, then replaces the snapshot's usages and
 * total_usage. Users and the like whose names the snapshot lacks are left out. */
void fairshare_fill(struct fairshare *ledger, const struct fairshare_policy *policy,
                    struct snapshot *snapshot);

/* Tracks the plan's started and starting jobs from here on. One that it did not know, finished or
 * not, is charged for what it ran since the last call: that covers a time with no daemon. */
void fairshare_track(struct fairshare *ledger, const struct plan *plan);

/* For when the clock has jumped to `now`: nothing before that time is charged any more. */
void fairshare_skip_to(struct fairshare *ledger, int64_t now);
/* Charges for a job that no snapshot has shown. A credential that it lacks is "". */
void fairshare_charge_run(struct fairshare *ledger, const struct policy *policy,
                          const char *const credentials[CRED_KINDS], uint32_t cpus, int64_t from,
                          int64_t until);

/* What a credential used in one window, undecayed. Kind, name and start_time are its key. */
struct fairshare_entry {
    enum credential_kind kind; /* or FAIRSHARE_TOTAL */
    const char *name;
    int64_t start_time;
    double amount;
};

typedef void fairshare_visitor(void *context, const struct fairshare_entry *entry);

/* To save the fairshare usage, write these entries and fairshare_charged_until in one transaction,
 * and call fairshare_mark_saved once it is committed. Takes time in proportion to what changed. */
void fairshare_each_unsaved(const struct fairshare *ledger, fairshare_visitor *visit,
                            void *context);
void fairshare_mark_saved(struct fairshare *ledger);
int64_t fairshare_charged_until(const struct fairshare *ledger);
/* Entries that start before this no longer count, and may be deleted from storage. */
int64_t fairshare_horizon(const struct fairshare_policy *policy, int64_t now);

/* To load saved usage. Entries may come in any order; the name is copied. */
void fairshare_restore(struct fairshare *ledger, const struct fairshare_entry *entry);
void fairshare_restore_charged_until(struct fairshare *ledger, int64_t time);

/* One credential's usage, for display. */
struct fairshare_row {
    enum credential_kind kind; /* or FAIRSHARE_TOTAL */
    const char *name;
    double usage;          /* decayed */
    const double *windows; /* policy->depth undecayed amounts, the current window first */
};

/* The total first, then each credential with usage, by kind and name. All lives in `arena`. */
const struct fairshare_row *fairshare_rows(const struct fairshare *ledger,
                                           const struct fairshare_policy *policy, int64_t now,
                                           uint32_t *count, struct arena *arena);

#endif
