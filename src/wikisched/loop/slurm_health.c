#include "wikisched/loop/slurm_health.h"

#include <stdlib.h>
#include <string.h>

#include <wikisched/config/slurm_settings.h>

#include "wikisched/loop/clock_jump.h"
#include "wikisched/util/daemonize.h"

enum {
    NOTABLE_SKEW_SECONDS = 10,
};

void slurm_health_poll_failed(struct daemon *daemon, const char *error)
{
    daemon->status.counters.failed_polls++;
    daemon->outage_time = clock_wall();
    if (!daemon->poll_error || strcmp(error, daemon->poll_error) != 0) {
        log_error("cannot poll Slurm, and will keep trying: %s", error);
        daemonize_notify("STATUS=cannot poll Slurm; see the log");
    }
    replace_text(&daemon->poll_error, error);
}

static void note_contact(struct daemon *daemon, const struct link_status *link, uint32_t failures)
{
    log_forget_repeats();
    if (daemon->status.last_good_poll_time)
        log_info("Slurm answers again on %s, after %u failed poll%s", link->host, failures,
                 failures == 1 ? "" : "s");
    else if (link->peer == LINK_PEER_STOCK)
        log_info("connected to Slurm's own wiki2 plugin on %s", link->host);
    else
        log_info("connected to wikibridge and Slurm %s on %s", link->slurm_version, link->host);
    daemonize_notify("STATUS=scheduling");
    replace_text(&daemon->poll_error, NULL);
    daemon->contact_ms = clock_ms();
}

static void note_problem(struct daemon *daemon, const struct link_status *link)
{
    const char *problem = link->problem;
    if (!*problem && link->read_only && !daemon_in_shadow(daemon))
        problem = "the bridge is read-only, so wikisched cannot start jobs; set SERVERMODE TEST if "
                  "it should only watch";
    if (!*problem && llabs(link->clock_skew_seconds) >= NOTABLE_SKEW_SECONDS)
        problem =
            "the clocks of this host and of slurmctld's host differ; synchronize them with NTP";
    if (*problem && (!daemon->link_problem || strcmp(problem, daemon->link_problem) != 0))
        log_warning("%s", problem);
    replace_text(&daemon->link_problem, problem);
}

/* Each is logged when it is first lost: at start-up, or after either side's settings changed. */
static void note_lost_settings(struct daemon *daemon, const struct link_status *link)
{
    struct arena arena = {0};
    struct text lost = {0};
    size_t count;
    const struct setting_verdict *verdicts =
        slurm_settings_judge(daemon_config(daemon), link->settings, &arena, &count);
    for (size_t i = 0; i < count; i++) {
        if (verdicts[i].fate != SETTING_NOT_KEPT)
            continue;
        size_t start = lost.length;
        text_addf(&lost, ";%s;", verdicts[i].setting);
        if (!daemon->lost_settings || !strstr(daemon->lost_settings, lost.data + start))
            log_warning("Slurm's %s is not kept: %s", verdicts[i].setting, verdicts[i].text);
    }
    replace_text(&daemon->lost_settings, lost.data);
    free(lost.data);
    arena_clear(&arena);
}

bool slurm_health_poll_succeeded(struct daemon *daemon, uint32_t failures)
{
    struct link_status link = link_status(daemon->link);
    bool is_new = daemon->poll_error || !daemon->status.last_good_poll_time;
    if (is_new)
        note_contact(daemon, &link, failures);
    note_problem(daemon, &link);
    note_lost_settings(daemon, &link);
    daemon->clock_skew_seconds = clock_jump_follow_slurm(daemon, link.clock_skew_seconds);
    daemon->status.last_good_poll_time = clock_wall();
    return is_new;
}
