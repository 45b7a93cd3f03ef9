#include "upkeep.h"

#include <time.h>

#include "controller.h"
#include "log.h"
#include "mirror.h"
#include "repair.h"
#include "starts.h"
#include "worker.h"

enum {
    CHORES_AT_ONCE = 2,
    RETRY_MS = 1000,
    /* A running job gets its gate back once starts have paused, or at the latest after this. */
    REGATE_CALM_MS = 1000,
    REGATE_LATEST_MS = 30000,
    /* Every write makes slurmctld log, save its state and run a pass, so they come in bursts. */
    NOTES_PER_BURST = 25,
    NOTE_BURST_MS = 5000,
    NOTE_ECHO_MS = NOTE_BURST_MS + 2000,
    LONGEST_NOTE = 200,
};

struct note {
    uint32_t number;
    char *text;
    UT_hash_handle hh;
};

/* The quick ones go by the mirror, and save reading the job again. */
enum chore_kind {
    CHORE_REPAIR,
    CHORE_RECALL,     /* the text is the comment that an admin has overwritten */
    CHORE_NOTE,       /* the text is why the job waits */
    CHORE_QUICK_GATE, /* the text is the job's own licences */
    CHORE_QUICK_NOTE, /* the text is the whole comment */
};

struct chore {
    struct upkeep *upkeep; /* NULL while the slot is free */
    uint32_t number;
    struct job_name name;
    enum chore_kind kind;
    char *text;
    int error;
};

struct sweep {
    enum gate_state gate;
    char **fences;
    size_t fence_count;
    int error;
};

struct upkeep {
    struct bridge *bridge;
    struct chore chores[CHORES_AT_ONCE];

    uint32_t *repairs; /* job numbers; the round ends at `repair_count` */
    size_t next_repair, repair_count;
    uint32_t *repaired;
    size_t repaired_count;
    uint64_t round_ticket; /* a reading that shows what the last round did */
    uint64_t round_due, starts_seen_at, regated_at;

    struct note *notes;
    unsigned notes_left;
    uint64_t burst_due;

    struct sweep sweep;
    bool sweeping, tried_gate;
    uint64_t sweep_due;
};

static void do_sweep(void *context)
{
    struct sweep *sweep = &((struct upkeep *)context)->sweep;
    if (sweep->gate == GATE_WRONG)
        sweep->error = controller_delete_reservation(GATE_RESERVATION);
    if (sweep->gate == GATE_EXPIRING)
        sweep->error = controller_renew_gate();
    else if (sweep->gate != GATE_CLOSED && !sweep->error)
        sweep->error = controller_create_gate();
    for (size_t i = 0; i < sweep->fence_count; i++) {
        controller_delete_reservation(sweep->fences[i]);
        free(sweep->fences[i]);
    }
    free(sweep->fences);
}

static void on_sweep_shown(void *context, __attribute__((unused)) int error)
{
    struct upkeep *upkeep = context;
    upkeep->sweeping = false;
}

static void on_swept(void *context)
{
    struct upkeep *upkeep = context;
    const struct sweep *sweep = &upkeep->sweep;
    if (sweep->error)
        log_error("cannot keep up the reservation %s, without which jobs start unscheduled: %s",
                  GATE_RESERVATION, slurm_strerror(sweep->error));
    else if (sweep->gate < GATE_EXPIRING)
        log_info("made the reservation %s", GATE_RESERVATION);
    upkeep->tried_gate = true;
    upkeep->sweep_due = sweep->error || sweep->fence_count ? now_ms() + RETRY_MS : 0;
    mirror_refresh(upkeep->bridge->mirror, false, on_sweep_shown, upkeep);
}

static void tend_reservations(struct upkeep *upkeep, const struct view *view)
{
    const struct table *reservations = view->reservations;
    if (upkeep->sweeping || now_ms() < upkeep->sweep_due)
        return;
    struct sweep sweep = {.gate = view->site->has_gate_license ? reservations->gate : GATE_CLOSED};
    for (size_t i = 0; i < reservations->fence_count; i++) {
        if (!starts_own_fence(upkeep->bridge->starts, reservations->fences[i]))
            *APPEND(sweep.fences, sweep.fence_count) = xstrdup(reservations->fences[i]);
    }
    if (sweep.gate == GATE_CLOSED && !sweep.fence_count) {
        upkeep->tried_gate = true;
        return;
    }
    upkeep->sweep = sweep;
    upkeep->sweeping = true;
    worker_run(LANE_COMMAND, do_sweep, on_swept, upkeep);
}

static void add_repairs(struct upkeep *upkeep, const struct job_table *jobs, bool urgent)
{
    const struct bridge *bridge = upkeep->bridge;
    for (const struct job_entry *job = jobs->suspects; job; job = job->next_suspect) {
        if ((job->state == JOB_PENDING || job->comment_lost) == urgent &&
            job_table_find(jobs, job->name) == job && !starts_hold(bridge->starts, job))
            *APPEND(upkeep->repairs, upkeep->repair_count) = job->number;
    }
}

static bool chores_are_idle(const struct upkeep *upkeep)
{
    for (size_t i = 0; i < CHORES_AT_ONCE; i++) {
        if (upkeep->chores[i].upkeep)
            return false;
    }
    return true;
}

static void begin_round(struct upkeep *upkeep, const struct view *view)
{
    uint64_t now = now_ms();
    if (!starts_are_idle(upkeep->bridge->starts))
        upkeep->starts_seen_at = now;
    if (upkeep->next_repair < upkeep->repair_count || !chores_are_idle(upkeep) ||
        !mirror_has(upkeep->bridge->mirror, upkeep->round_ticket) || now < upkeep->round_due ||
        !view->site->has_gate_license)
        return;
    free(upkeep->repairs);
    upkeep->repairs = NULL;
    upkeep->next_repair = upkeep->repair_count = 0;
    add_repairs(upkeep, view->jobs, true);
    if (now > upkeep->starts_seen_at + REGATE_CALM_MS ||
        now > upkeep->regated_at + REGATE_LATEST_MS) {
        add_repairs(upkeep, view->jobs, false);
        upkeep->regated_at = now;
    }
}

static void do_chore(void *context)
{
    struct chore *chore = context;
    struct job_name name = {chore->number, NO_TASK};
    switch (chore->kind) {
    case CHORE_REPAIR:
        chore->error = repair_job(name, chore->upkeep->bridge->settings);
        break;
    case CHORE_QUICK_GATE:
        chore->error = repair_gate(chore->name, chore->text);
        break;
    case CHORE_RECALL:
        chore->error = repair_lost_comment(name, chore->text);
        break;
    case CHORE_NOTE:
        chore->error = repair_waiting_text(name, chore->text);
        break;
    case CHORE_QUICK_NOTE:
        chore->error = repair_replace_comment(name, chore->text);
        break;
    }
}

static void hand_out_chores(struct upkeep *upkeep);

static void on_chore_done(void *context)
{
    struct chore *chore = context;
    struct upkeep *upkeep = chore->upkeep;
    struct mirror *mirror = upkeep->bridge->mirror;
    bool noted = chore->kind == CHORE_NOTE || chore->kind == CHORE_QUICK_NOTE;
    if (chore->error)
        log_error("cannot %s: %s", noted ? "write a job's reason" : "gate or restore a job",
                  slurm_strerror(chore->error));
    if (noted) {
        mirror_expect_echo(mirror, NOTE_ECHO_MS);
    } else {
        *APPEND(upkeep->repaired, upkeep->repaired_count) = chore->number;
        upkeep->round_due = chore->error ? now_ms() + RETRY_MS : upkeep->round_due;
    }
    free(chore->text);
    *chore = (struct chore){0};
    starts_advance(upkeep->bridge->starts);
    hand_out_chores(upkeep);
    if (upkeep->repaired_count && chores_are_idle(upkeep)) {
        for (size_t i = 0; i < upkeep->repaired_count; i++)
            upkeep->round_ticket = mirror_reread(mirror, upkeep->repaired[i]);
        free(upkeep->repaired);
        upkeep->repaired = NULL;
        upkeep->repaired_count = 0;
    }
}

static const struct job_entry *find_job(const struct upkeep *upkeep, struct job_name name)
{
    return job_table_find(mirror_view(upkeep->bridge->mirror)->jobs, name);
}

/* A job has one writer at a time. */
static bool is_free(const struct upkeep *upkeep, const struct job_entry *job)
{
    return !starts_hold(upkeep->bridge->starts, job) && !upkeep_holds(upkeep, job->name);
}

static const struct job_entry *take_repair(struct upkeep *upkeep)
{
    while (upkeep->next_repair < upkeep->repair_count) {
        const struct job_entry *job =
            find_job(upkeep, (struct job_name){upkeep->repairs[upkeep->next_repair++], NO_TASK});
        if (job && is_free(upkeep, job))
            return job;
    }
    return NULL;
}

/* Takes the oldest note whose job no one is writing to. Returns its job number, or 0. */
static uint32_t pop_note(struct upkeep *upkeep, char **text)
{
    for (struct note *note = upkeep->notes; note; note = note->hh.next) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that HASH_DEL moves the head */
        uint32_t number = note->number;
        const struct job_entry *job = find_job(upkeep, (struct job_name){number, NO_TASK});
        if (job && !is_free(upkeep, job))
            continue;
        *text = note->text;
        HASH_DEL(upkeep->notes, note);
        free(note);
        return number;
    }
    return 0;
}

static const struct job_entry *take_note(struct upkeep *upkeep, char **text)
{
    if (upkeep->notes && now_ms() >= upkeep->burst_due) {
        upkeep->notes_left = NOTES_PER_BURST;
        upkeep->burst_due = now_ms() + NOTE_BURST_MS;
    }
    for (uint32_t number; upkeep->notes_left && (number = pop_note(upkeep, text));) {
        const struct job_entry *job = find_job(upkeep, (struct job_name){number, NO_TASK});
        if (job && job->state == JOB_PENDING) {
            upkeep->notes_left--;
            return job;
        }
        free(*text);
    }
    return NULL;
}

static void choose_repair(struct chore *chore, const struct job_entry *job)
{
    const struct bridge *bridge = chore->upkeep->bridge;
    if (job->comment_lost) {
        chore->kind = CHORE_RECALL;
        chore->text = comment_format(&job->comment);
    } else if (job->state == JOB_RUNNING &&
               repair_next_step(job, bridge->settings) == REPAIR_GATE &&
               !mirror_is_behind(bridge->mirror)) {
        chore->kind = CHORE_QUICK_GATE;
        chore->text = xstrdup(job->licenses);
    } else {
        chore->kind = CHORE_REPAIR;
    }
}

/* The mirror may lack the last note, a repair, or the splitting of an array; but it hears of any
 * other change to the comment. */
static void quicken_note(struct chore *chore, const struct job_entry *job)
{
    struct comment comment = job->comment;
    if (comment.stage != COMMENT_UNTOUCHED || job->cron || *job->waiting_tasks ||
        !strcmp(comment.waiting, chore->text) || mirror_is_behind(chore->upkeep->bridge->mirror))
        return;
    char *waiting = chore->text;
    comment.waiting = waiting;
    chore->kind = CHORE_QUICK_NOTE;
    chore->text = comment_format(&comment);
    free(waiting);
}

static void hand_out_chores(struct upkeep *upkeep)
{
    for (size_t i = 0; i < CHORES_AT_ONCE && !mirror_error(upkeep->bridge->mirror); i++) {
        struct chore *chore = &upkeep->chores[i];
        if (chore->upkeep)
            continue;
        char *note = NULL;
        const struct job_entry *job = take_repair(upkeep);
        if (!job && !(job = take_note(upkeep, &note)))
            return;
        *chore = (struct chore){upkeep, job->number, job->name, CHORE_NOTE, note, 0};
        if (note)
            quicken_note(chore, job);
        else
            choose_repair(chore, job);
        worker_run(LANE_UPKEEP, do_chore, on_chore_done, chore);
    }
}

struct upkeep *upkeep_create(struct bridge *bridge)
{
    struct upkeep *upkeep = xcalloc(1, sizeof *upkeep);
    upkeep->bridge = bridge;
    return upkeep;
}

void upkeep_advance(struct upkeep *upkeep)
{
    const struct view *view = mirror_view(upkeep->bridge->mirror);
    if (upkeep->bridge->read_only || mirror_error(upkeep->bridge->mirror))
        return;
    tend_reservations(upkeep, view);
    begin_round(upkeep, view);
    hand_out_chores(upkeep);
}

bool upkeep_has_tried_gate(const struct upkeep *upkeep)
{
    return upkeep->tried_gate;
}

bool upkeep_holds(const struct upkeep *upkeep, struct job_name name)
{
    for (size_t i = 0; i < CHORES_AT_ONCE; i++) {
        const struct chore *chore = &upkeep->chores[i];
        if (chore->upkeep &&
            ((chore->name.number == name.number && chore->name.task == name.task) ||
             chore->number == name.number))
            return true;
    }
    return false;
}

static char *note_text(const struct wiki_note *note)
{
    struct text text = {0};
    char stamp[32];
    struct tm local;
    time_t start = note->start_time;
    text_addf(&text, "%.*s", LONGEST_NOTE, or_empty(note->reason));
    if (start && localtime_r(&start, &local) && strftime(stamp, sizeof stamp, "%FT%T", &local))
        text_addf(&text, "%sstart %s", text.length ? "; " : "", stamp);
    return text_take(&text);
}

void upkeep_set_note(struct upkeep *upkeep, struct job_name name, const struct wiki_note *note)
{
    const struct job_entry *job = find_job(upkeep, name);
    if (!job || job->state != JOB_PENDING)
        return;
    struct note *queued;
    HASH_FIND(hh, upkeep->notes, &job->number, sizeof job->number, queued);
    if (!queued) {
        queued = xcalloc(1, sizeof *queued);
        queued->number = job->number;
        HASH_ADD(hh, upkeep->notes, number, sizeof queued->number, queued);
    }
    free(queued->text);
    queued->text = note_text(note);
}
