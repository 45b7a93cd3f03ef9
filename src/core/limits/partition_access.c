#include "core/limits/partition_access.h"

#include <string.h>

#include "core/util/lists.h"

static bool names(const struct snapshot *snapshot, name_id list, name_id name)
{
    return name && list_contains(snapshot_text(snapshot, list), snapshot_text(snapshot, name));
}

static bool shares_a_group(const struct snapshot *snapshot, name_id allowed, name_id groups)
{
    const char *own = snapshot_text(snapshot, groups);
    for (struct text_span group; list_next(&own, &group);) {
        const char *list = snapshot_text(snapshot, allowed);
        for (struct text_span item; list_next(&list, &item);)
            if (item.length == group.length && memcmp(item.text, group.text, item.length) == 0)
                return true;
    }
    return false;
}

static bool names_account(const struct snapshot *snapshot, name_id list,
                          const struct partition_user *user)
{
    const struct accounting *accounting = &snapshot->accounting;
    const struct association *association =
        accounting->settings.flags & ACCOUNTING_HAS_SUBACCOUNTS ? user->association : NULL;
    /* The count ends a circle, which a saved pass could have. */
    for (uint32_t left = accounting->association_count; association && left; left--) {
        if (names(snapshot, list, association->account))
            return true;
        association = accounting_association(accounting, association->parent_id);
    }
    return names(snapshot, list, user->account);
}

const char *partition_closed_by(const struct snapshot *snapshot, const struct partition *partition,
                                const struct partition_user *user)
{
    if (partition->allow_groups && !names(snapshot, partition->allow_groups, user->group) &&
        !shares_a_group(snapshot, partition->allow_groups, user->allowed_groups))
        return "AllowGroups";
    /* The releases that cover subaccounts test accounts only if they enforce associations. */
    uint32_t flags = snapshot->accounting.settings.flags;
    if (!(flags & ACCOUNTING_HAS_SUBACCOUNTS) || flags & ACCOUNTING_HAS_ASSOCIATIONS) {
        if (partition->allow_accounts && !names_account(snapshot, partition->allow_accounts, user))
            return "AllowAccounts";
        if (!partition->allow_accounts && partition->deny_accounts &&
            names_account(snapshot, partition->deny_accounts, user))
            return "DenyAccounts";
    }
    if (partition->allow_qos)
        return names(snapshot, partition->allow_qos, user->qos) ? NULL : "AllowQos";
    return partition->deny_qos && names(snapshot, partition->deny_qos, user->qos) ? "DenyQos"
                                                                                  : NULL;
}
