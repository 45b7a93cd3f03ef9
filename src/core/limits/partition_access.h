/* partition_access.h - AllowGroups, AllowAccounts, DenyAccounts, AllowQos and DenyQos. */
#ifndef WIKISCHED_CORE_LIMITS_PARTITION_ACCESS_H
#define WIKISCHED_CORE_LIMITS_PARTITION_ACCESS_H

#include <wikisched/core/snapshot.h>

struct partition_user {
    name_id group, allowed_groups, account, qos;
    const struct association *association; /* may be NULL */
};

/* Returns the setting that closes the partition to this user, or NULL if it is open. */
const char *partition_closed_by(const struct snapshot *snapshot, const struct partition *partition,
                                const struct partition_user *user);

#endif
