#include "wikisim/engine/skip_pass.h"

static bool has_limits(const struct limits *limits)
{
    for (unsigned limit_kind = 0; limit_kind < LIMIT_KINDS; limit_kind++)
        if (limits->running[limit_kind].set || limits->waiting[limit_kind].set)
            return true;
    return false;
}

static bool is_plain(const struct credential_policy *credential)
{
    return !(credential->flags & FLAG_PREEMPTOR) && !has_limits(&credential->limits) &&
           !has_limits(&credential->per_user) && !has_limits(&credential->overrides) &&
           credential->named_user_count == 0 &&
           credential->priority.target_kind != TARGET_CAP_PERCENT &&
           credential->priority.target_kind != TARGET_CAP_ABSOLUTE;
}

bool full_pass_is_idle(const struct policy *policy)
{
    for (unsigned kind = 0; kind < CRED_KINDS; kind++) {
        if (!is_plain(&policy->default_credentials[kind]))
            return false;
        for (uint32_t i = 0; i < policy->credential_count[kind]; i++)
            if (!is_plain(&policy->credentials[kind][i]))
                return false;
    }
    return is_plain(&policy->system) && policy->reservation != RESERVE_HIGHEST &&
           !policy->priority.reject_negative;
}
