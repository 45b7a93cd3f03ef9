/* Who may, and who must, run inside a reservation. */
#include "core/check/checker.h"

#include <string.h>

static bool on_access_list(const char *list, const char *name)
{
    if (list_contains(list, "ALL"))
        return true;
    size_t wanted = strlen(name);
    while (wanted && *list) {
        size_t length = strcspn(list, ",");
        if (strncmp(list, name, wanted) == 0 &&
            (length == wanted || (length == wanted + 1 && strchr("+=-", list[wanted]))))
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}

/* "night" is a name for "night.3.0" too. */
static bool is_called(const char *full_name, const char *name)
{
    size_t length = name ? strlen(name) : 0;
    return length && strncmp(full_name, name, length) == 0 &&
           (full_name[length] == '\0' || full_name[length] == '.');
}

static const struct reservation *slurm_reservation(const struct snapshot *snapshot, name_id name)
{
    for (uint32_t i = 0; name && i < snapshot->reservation_count; i++)
        if (snapshot->reservations[i].origin == RESERVATION_SLURM &&
            snapshot->reservations[i].name == name)
            return &snapshot->reservations[i];
    return NULL;
}

int64_t check_seconds_of(const struct checker *checker, uint32_t index)
{
    const struct job *job = &checker->snapshot->jobs[index];
    int64_t granted = checker->plan->decisions[index].limit_seconds;
    if (job->state != JOB_PENDING || job->min_limit_seconds <= 0 ||
        job->min_limit_seconds > job->limit_seconds)
        return job->limit_seconds;
    return granted ? granted : job->min_limit_seconds;
}

bool check_time_limit(struct checker *checker, uint32_t index)
{
    const struct job *job = &checker->snapshot->jobs[index];
    const struct decision *decision = &checker->plan->decisions[index];
    int64_t start = decision->kind == DECISION_START ? checker->snapshot->now : decision->time;
    if (job->deadline_time && start + check_seconds_of(checker, index) > job->deadline_time)
        return check_fault(checker, index, "would end after its deadline");
    if (decision->limit_seconds && decision->limit_seconds != job->limit_seconds &&
        (job->min_limit_seconds <= 0 || decision->limit_seconds < job->min_limit_seconds ||
         decision->limit_seconds > job->limit_seconds))
        return check_fault(checker, index, "is given a time limit that it did not ask for");
    return true;
}

name_id check_reservation_of(const struct checker *checker, uint32_t index)
{
    const struct job *job = &checker->snapshot->jobs[index];
    name_id chosen = checker->plan->decisions[index].reservation;
    return job->state == JOB_PENDING && chosen ? chosen : job->request.reservation;
}

bool check_admits(const struct checker *checker, const struct reservation *reservation,
                  uint32_t index)
{
    const struct snapshot *snapshot = checker->snapshot;
    const struct job *job = &snapshot->jobs[index];
    const struct decision *decision = &checker->plan->decisions[index];

    /* Where Slurm's reservations overlap, Slurm decides whose jobs run. */
    name_id own = check_reservation_of(checker, index);
    if (reservation->origin == RESERVATION_SLURM)
        return slurm_reservation(snapshot, own) ||
               (!own && job->yield_seconds > 0 &&
                job->yield_seconds <= reservation->max_start_delay);
    if (job->flags & JOB_IGNORES_RESERVATIONS)
        return true;

    const char *name = snapshot_text(snapshot, reservation->name);
    if (is_called(name, snapshot_text(snapshot, job->request.reservation)) ||
        is_called(name, decision->credentials[CRED_QOS]->policy->reservation))
        return true;
    if (reservation->by_name)
        return false;
    for (int kind = 0; kind < CRED_KINDS; kind++)
        if (on_access_list(snapshot_text(snapshot, reservation->access[kind]),
                           decision->credentials[kind]->name))
            return true;
    return check_seconds_of(checker, index) <= reservation->max_job_seconds ||
           (decision->partition &&
            on_access_list(snapshot_text(snapshot, reservation->access[CRED_CLASS]),
                           decision->partition));
}

bool check_named_reservation(struct checker *checker, uint32_t index)
{
    const struct snapshot *snapshot = checker->snapshot;
    const struct decision *decision = &checker->plan->decisions[index];
    name_id asked = snapshot->jobs[index].request.reservation;
    const struct reservation *reservation =
        slurm_reservation(snapshot, check_reservation_of(checker, index));
    if (!reservation)
        return true;
    const char *name = snapshot_text(snapshot, reservation->name);
    if (asked ? asked != reservation->name && !list_contains(snapshot_text(snapshot, asked), name)
              : !reservation->magnetic)
        return check_fault(checker, index, "is put in reservation %s, which it did not name", name);
    if (reservation->flexible && !reservation->keeps_time)
        return true;

    int64_t start = decision->kind == DECISION_START ? snapshot->now : decision->time;
    bool in_time = false;
    for (const struct reservation *period = reservation;
         period < END_OF(snapshot->reservations, snapshot->reservation_count); period++)
        in_time |= period->name == reservation->name && period->origin == RESERVATION_SLURM &&
                   period->start_time <= start && start < period->end_time;
    if (!in_time)
        return check_fault(checker, index, "starts outside the time of reservation %s", name);

    uint32_t inside = 0;
    for (uint32_t i = 0; i < reservation->share_count; i++)
        inside += check_map_uses(&decision->map, reservation->shares[i].node);
    if (!reservation->flexible && reservation->share_count && inside < decision->map.count)
        return check_fault(checker, index, "is put on nodes outside reservation %s", name);
    return true;
}
