/* Whether a partition admits a job's group, account and QOS. */
#include "core/check/checker.h"

/* Whether any word of `words` is in `list`, or with `wanted` false, whether any is not. */
static bool any_listed(const char *words, const char *list, bool wanted)
{
    while (*words) {
        struct word word = check_take_word(&words, ",");
        bool listed = false;
        for (const char *rest = list; *rest && !listed; rest += *rest == ',')
            listed = check_same_word(word, check_take_word(&rest, ","));
        if (listed == wanted)
            return true;
        words += *words == ',';
    }
    return false;
}

bool check_has_qos_flag(const struct checker *checker, uint32_t job, enum slurm_qos_flag flag)
{
    const struct snapshot *snapshot = checker->snapshot;
    const char *names = snapshot_text(snapshot, job_slurm_qos(&snapshot->jobs[job]));
    for (uint32_t i = 0; i < snapshot->accounting.qos_count; i++) {
        const struct slurm_qos *qos = &snapshot->accounting.qos[i];
        if (qos->flags & flag && list_contains(names, snapshot_text(snapshot, qos->name)))
            return true;
    }
    return false;
}

static bool account_is_listed(const struct snapshot *snapshot, const struct job *job, name_id list)
{
    const struct accounting *accounting = &snapshot->accounting;
    const char *accounts = snapshot_text(snapshot, list);
    bool listed = any_listed(snapshot_text(snapshot, job->account), accounts, true);
    uint32_t id = accounting->settings.flags & ACCOUNTING_HAS_SUBACCOUNTS ? job->association : 0;
    for (uint32_t steps = 0; !listed && steps < accounting->association_count; steps++) {
        const struct association *association = accounting_association(accounting, id);
        if (!association)
            break;
        listed = any_listed(snapshot_text(snapshot, association->account), accounts, true);
        id = association->parent_id;
    }
    return listed;
}

bool check_partition_admits(const struct checker *checker, uint32_t index,
                            const struct partition *partition)
{
    const struct snapshot *snapshot = checker->snapshot;
    const struct job *job = &snapshot->jobs[index];
    const char *groups = snapshot_text(snapshot, partition->allow_groups);
    const char *qos = snapshot_text(snapshot, job_slurm_qos(job));
    uint32_t flags = snapshot->accounting.settings.flags;
    bool tests_accounts =
        flags & ACCOUNTING_HAS_ASSOCIATIONS || !(flags & ACCOUNTING_HAS_SUBACCOUNTS);

    if (*groups && !any_listed(snapshot_text(snapshot, job->group), groups, true) &&
        !any_listed(snapshot_text(snapshot, job->allowed_groups), groups, true))
        return false;
    if (tests_accounts && (partition->allow_accounts
                               ? !account_is_listed(snapshot, job, partition->allow_accounts)
                               : partition->deny_accounts &&
                                     account_is_listed(snapshot, job, partition->deny_accounts)))
        return false;
    if (partition->allow_qos)
        return any_listed(qos, snapshot_text(snapshot, partition->allow_qos), true);
    return !*qos || any_listed(qos, snapshot_text(snapshot, partition->deny_qos), false);
}
