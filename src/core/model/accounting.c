#include <wikisched/core/accounting.h>

#include <stddef.h>

const struct association *accounting_association(const struct accounting *accounting, uint32_t id)
{
    const struct association *all = accounting->associations;
    uint32_t count = accounting->association_count;
    if (count == 0 || id > all[count - 1].id || id == 0)
        return NULL;
    /* Ids are spread about evenly, so a search from the proportional place touches few records. */
    uint32_t low = (uint32_t)((uint64_t)(id - 1) * count / all[count - 1].id), high = low;
    for (uint64_t step = 1; low > 0 && all[low].id > id; step *= 2)
        low = step < low ? low - (uint32_t)step : 0;
    for (uint64_t step = 1; all[high].id < id; step *= 2)
        high = step < count - high ? high + (uint32_t)step : count - 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (all[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return all[low].id == id ? &all[low] : NULL;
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
