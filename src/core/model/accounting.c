#include <wikisched/core/accounting.h>

#include <stddef.h>

const struct association *accounting_association(const struct accounting *accounting, uint32_t id)
{
    uint32_t low = 0, high = accounting->association_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (accounting->associations[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    bool found = low < accounting->association_count && accounting->associations[low].id == id;
    return found ? &accounting->associations[low] : NULL;
}

const struct slurm_qos *accounting_qos(const struct accounting *accounting, name_id name)
{
    for (uint32_t i = 0; name && i < accounting->qos_count; i++)
        if (accounting->qos[i].name == name)
            return &accounting->qos[i];
    return NULL;
}

const struct slurm_user *accounting_user(const struct accounting *accounting, name_id name)
{
    for (uint32_t i = 0; name && i < accounting->user_count; i++)
        if (accounting->users[i].name == name)
            return &accounting->users[i];
    return NULL;
}

const struct association *accounting_association_for(const struct accounting *accounting,
                                                     name_id user, name_id account,
                                                     name_id partition)
{
    const struct association *found = NULL;
    for (uint32_t i = 0; user && i < accounting->association_count; i++) {
        const struct association *own = &accounting->associations[i];
        if (own->user == user && (account ? own->account == account : own->is_default) &&
            (own->partition ? own->partition == partition : !found))
            found = own;
    }
    return found;
}
