#include "wikisched/loop/job_notes.h"

#include <stdlib.h>
#include <sys/param.h>

#include <wikisched/core/explain.h>

#include "wikisched/dispatch/heartbeat.h"
#include "wikisched/loop/note_text.h"

enum {
    MOST_PER_REQUEST = 2000,
    MOST_BYTES_PER_REQUEST = 1 << 20,
    SLICE_MS = 4, /* the loop has clients to answer */
    PAUSE_MS = 1,
    /* The rest after a round is a multiple of its work, between these bounds. */
    REST_PER_WORK = 20,
    SHORTEST_REST_MS = 250,
    LONGEST_REST_MS = 2000,
    /* An estimate is sent again when it has moved by this fraction of the wait. */
    ESTIMATE_PRECISION = 100,
    /* Further back in the queue, one early end would otherwise send all notes again. */
    MOST_PRECISE_JOBS = 10000,
    ROUGH_PRECISION = 10,
};

struct job_notes {
    uv_timer_t timer; /* for the next slice of a round */
    bool is_outdated; /* another round is needed after this one */
    bool in_round, sending;
    uint32_t cursor; /* an index into the jobs of whichever cycle is the latest */
    double work_seconds;
    int64_t next_round_ms;

    int64_t epoch;
    uint32_t generation; /* changes when Slurm may lack notes that were sent */
    double allowance;    /* of notes, under JOBNOTERATE */

    struct link_note *batch;
    uint32_t batch_count;
    size_t batch_bytes;
    struct arena arena;
};

static uint32_t digest_of(const struct job_notes *notes, const struct link_note *note)
{
    const char *const texts[] = {note->slurm_reason, note->reason, note->nodes};
    uint32_t digest = notes->generation;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        unsigned hash = 0;
        if (texts[i])
            HASH_VALUE(texts[i], (unsigned)strlen(texts[i]), hash);
        digest = digest * 31 + hash;
    }
    return digest ? digest : 1;
}

static void examine(struct daemon *daemon, uint32_t index)
{
    struct job_notes *notes = daemon->job_notes;
    const struct cycle *cycle = daemon->shown_cycle;
    const struct snapshot *snapshot = cycle->snapshot;
    const struct job *job = &snapshot->jobs[index];
    const struct decision *decision = &cycle->plan->decisions[index];
    bool starts = decision->kind == DECISION_START;
    if (job->state != JOB_PENDING || (starts && !daemon->paused) ||
        !cycle_job_leads_record(cycle, job))
        return;

    struct arena scratch = {0};
    struct explanation expected = {0};
    if (!daemon->paused)
        expected = plan_estimate(cycle->plan, index, &scratch);
    struct link_note note =
        note_text_compose(cycle->plan, index, &expected, daemon->paused, &scratch);
    uint32_t digest = note.reason || note.start_time ? digest_of(notes, &note) : 0;

    struct job_record *record = job_records_find(&daemon->records, job->id);
    int precision = decision->position <= MOST_PRECISE_JOBS ? ESTIMATE_PRECISION : ROUGH_PRECISION;
    int64_t tolerance = note.start_time == expected.times.promise
                            ? 0
                            : MAX(note.start_time - snapshot->now, 0) / precision;
    if (record ? digest != record->note_digest ||
                     llabs(note.start_time - record->noted_start_time) > tolerance
               : digest != 0) {
        record = job_records_for_job(&daemon->records, snapshot, job);
        record->note_digest = digest;
        record->noted_start_time = note.start_time;
        note.slurm_reason = arena_strdup(&notes->arena, note.slurm_reason ? note.slurm_reason : "");
        note.reason = arena_strdup(&notes->arena, note.reason ? note.reason : "");
        note.nodes = arena_strdup(&notes->arena, note.nodes ? note.nodes : "");
        notes->batch_bytes += strlen(note.reason) + strlen(note.nodes);
        notes->allowance--;
        *APPEND(notes->batch, notes->batch_count) = note;
    }
    arena_clear(&scratch);
}

static void run_slice(uv_timer_t *timer);

static void go_on(struct job_notes *notes)
{
    if (notes->sending || (!notes->in_round && !notes->is_outdated) ||
        uv_is_active((uv_handle_t *)&notes->timer))
        return;
    int64_t pause_ms = notes->in_round ? PAUSE_MS : MAX(notes->next_round_ms - clock_ms(), 0);
    uv_timer_start(&notes->timer, run_slice, (uint64_t)pause_ms, 0);
}

static void on_outcome(void *context, const struct link_outcome *outcome)
{
    struct daemon *daemon = context;
    struct job_notes *notes = daemon->job_notes;
    notes->sending = false;
    if (outcome->result != LINK_DONE) {
        if (outcome->result == LINK_REFUSED)
            log_warning("the bridge refused the reasons for squeue: %s", outcome->text);
        notes->generation++;
        notes->is_outdated = true;
        notes->in_round = false;
        notes->next_round_ms = clock_ms() + LONGEST_REST_MS;
    }
    go_on(notes);
}

static bool batch_is_full(const struct job_notes *notes)
{
    return notes->allowance < 1 || notes->batch_count == MOST_PER_REQUEST ||
           notes->batch_bytes >= MOST_BYTES_PER_REQUEST;
}

/* When it cannot go on, the next plan or tick tries again. */
static void run_slice(uv_timer_t *timer)
{
    struct daemon *daemon = timer->data;
    struct job_notes *notes = daemon->job_notes;
    int64_t epoch;
    /* A plan that is being made may start jobs, so it goes first. */
    bool plan_is_due = daemon->pipeline && daemon->cycle == daemon->shown_cycle;
    if (!daemon->shown_cycle || plan_is_due || !daemon_may(daemon, ACT_INFORM) ||
        !heartbeat_epoch(daemon, &epoch) || notes->allowance < 1)
        return;
    if (!notes->in_round) {
        notes->in_round = true;
        notes->is_outdated = false;
        notes->cursor = 0;
        notes->work_seconds = 0;
        notes->generation += epoch != notes->epoch;
        notes->epoch = epoch;
    }

    double began = clock_seconds();
    int64_t until_ms = clock_ms() + SLICE_MS;
    uint32_t job_count = daemon->shown_cycle->snapshot->job_count;
    while (notes->cursor < job_count && !batch_is_full(notes) && clock_ms() < until_ms)
        examine(daemon, notes->cursor++);
    notes->work_seconds += clock_seconds() - began;
    if (notes->cursor >= job_count) {
        int64_t rest_ms = (int64_t)(1000 * REST_PER_WORK * notes->work_seconds);
        log_detail(LOG_PASSES, "worked out the notes for squeue in %.3f s", notes->work_seconds);
        notes->in_round = false;
        notes->next_round_ms = clock_ms() + MIN(MAX(rest_ms, SHORTEST_REST_MS), LONGEST_REST_MS);
    }

    if (notes->batch_count && (!notes->in_round || batch_is_full(notes))) {
        link_send_notes(daemon->link, notes->batch, notes->batch_count, on_outcome, daemon);
        notes->sending = true;
        notes->batch_count = 0;
        notes->batch_bytes = 0;
        arena_clear(&notes->arena);
    }
    uv_update_time(&daemon->loop);
    go_on(notes);
}

void job_notes_new_plan(struct daemon *daemon)
{
    daemon->job_notes->is_outdated = true;
    go_on(daemon->job_notes);
}

void job_notes_go_on(struct daemon *daemon)
{
    go_on(daemon->job_notes);
}

void job_notes_tick(struct daemon *daemon)
{
    struct job_notes *notes = daemon->job_notes;
    double per_second = daemon_settings(daemon)->notes_per_minute / 60.0;
    notes->allowance = per_second > 0 ? MIN(notes->allowance + per_second, MAX(per_second, 1)) : 0;
    int64_t epoch;
    if (heartbeat_epoch(daemon, &epoch) && epoch != notes->epoch)
        notes->is_outdated = true;
    go_on(notes);
}

void job_notes_open(struct daemon *daemon)
{
    daemon->job_notes = xcalloc(1, sizeof *daemon->job_notes);
    uv_timer_init(&daemon->loop, &daemon->job_notes->timer);
    daemon->job_notes->timer.data = daemon;
    job_notes_tick(daemon);
}

static void free_notes(uv_handle_t *timer)
{
    struct job_notes *notes = ((struct daemon *)timer->data)->job_notes;
    arena_clear(&notes->arena);
    free(notes->batch);
    free(notes);
}

void job_notes_close(struct daemon *daemon)
{
    uv_close((uv_handle_t *)&daemon->job_notes->timer, free_notes);
}
