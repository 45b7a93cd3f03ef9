/* doctor_ports.c - checks of the two ports between wikisched and Slurm. */
#include <stdlib.h>
#include <time.h>

#include <wikisched/wiki/event.h>
#include <wikisched/wiki/record.h>

#include "cli/doctor/doctor.h"

enum {
    NOTABLE_SKEW_SECONDS = 10
};

static void check_clock(struct checkup *checkup, const struct wiki_answer *answer)
{
    const char *fix = "synchronize both clocks with NTP (timedatectl set-ntp true)";
    int64_t skew = answer->server_time ? llabs(answer->server_time - time(NULL)) : 0;
    if (answer->failure && answer->status == WIKI_SC_CLOCK_SKEW)
        report(checkup, "clock", HEALTH_FAILED, fix, "%s", answer->error);
    else if (!answer->server_time)
        report(checkup, "clock", HEALTH_SKIPPED, NULL, "Slurm's reply does not contain its time");
    else if (skew >= NOTABLE_SKEW_SECONDS)
        report(checkup, "clock", answer->failure ? HEALTH_FAILED : HEALTH_WARNING, fix,
               "Slurm's clock and this one differ by %s", duration_text(skew).text);
    else
        report(checkup, "clock", HEALTH_OK, NULL, "this clock is within %d seconds of Slurm's",
               NOTABLE_SKEW_SECONDS);
}

static const char *key_fix(const struct rm_settings *rm)
{
    if (rm->auth == RM_AUTH_MUNGE)
        return "both hosts need the same munge.key, and RMCFG SLURMUSER= must be the bridge's "
               "user; "
               "Slurm's own plugin needs AUTHTYPE=CHECKSUM";
    return "CLIENTCFG[RM:name] CSKEY= must equal AuthKey in wiki.conf; with wikibridge, prefer "
           "AUTHTYPE=MUNGE";
}

static void check_key(struct checkup *checkup, const struct wiki_answer *answer, int64_t status)
{
    const struct rm_settings *rm = &checkup->settings->rm;
    if (answer->failure && answer->status == WIKI_SC_CLOCK_SKEW)
        report(checkup, "key", HEALTH_SKIPPED, NULL, "the clocks must agree first");
    else if (status == WIKI_SC_FORBIDDEN)
        report(checkup, "key", HEALTH_WARNING,
               "run this as the daemon's user; if you did, add that user to AuthUsers in wiki.conf",
               "the signature is valid, but the bridge does not accept commands from this user");
    else if (answer->failure || status == WIKI_SC_BAD_SIGNATURE)
        report(checkup, "key", HEALTH_FAILED, key_fix(rm), "%s",
               answer->failure ? answer->error : answer->body);
    else if (rm->auth == RM_AUTH_NONE)
        report(checkup, "key", HEALTH_WARNING, "set RMCFG AUTHTYPE=MUNGE or CHECKSUM",
               "requests are not signed");
    else
        report(checkup, "key", HEALTH_OK, NULL, "Slurm accepts our %s, and we accept its reply",
               rm->auth == RM_AUTH_MUNGE ? "MUNGE signature" : "checksum");
}

static void check_bridge(struct checkup *checkup, const char *list)
{
    struct wiki_records records = {0};
    wiki_list_parse(list ? list : "", &records);
    bool shadow = checkup->settings->mode == MODE_TEST;
    for (size_t i = 0; i < records.count; i++) {
        const struct wiki_cluster *cluster = &records.items[i].cluster;
        if (records.items[i].kind != WIKI_CLUSTER)
            continue;
        free(checkup->slurm_settings);
        checkup->slurm_settings = xstrdup(cluster->settings);
        if (*cluster->problem)
            report(checkup, "bridge", HEALTH_FAILED, NULL, "%s", cluster->problem);
        else if (cluster->flags & WIKI_CLUSTER_READ_ONLY && !shadow)
            report(checkup, "bridge", HEALTH_FAILED,
                   "set SERVERMODE TEST, or let slurmctld start the bridge",
                   "it runs with --read-only, so it starts no jobs");
        else
            report(checkup, "bridge", HEALTH_OK, NULL, "it is connected to Slurm %s",
                   cluster->slurm_version);
    }
    wiki_records_clear(&records);
}

static void judge_answer(struct checkup *checkup, const struct wiki_answer *answer)
{
    struct wiki_message reply = {0};
    int64_t status = answer->status;
    if (!answer->failure && !wiki_reply_parse(answer->body, &reply))
        wiki_number(&reply, "SC", &status);
    checkup->stock_plugin = !answer->failure && status == WIKI_SC_BAD_REQUEST;
    checkup->bridge_answers = !answer->failure && status == WIKI_SC_OK;
    const struct rm_settings *rm = &checkup->settings->rm;
    if (status == WIKI_SC_STARTING_UP)
        report(checkup, "wiki port", HEALTH_FAILED, "start slurmctld, or wait until it has started",
               "%s", answer->failure ? answer->error : answer->body);
    else
        report(checkup, "wiki port", HEALTH_OK, NULL, "%s answers on %s:%u",
               checkup->stock_plugin     ? "Slurm's own plugin"
               : checkup->bridge_answers ? "wikibridge"
                                         : "a server",
               rm->host, rm->port);
    check_key(checkup, answer, status);
    check_clock(checkup, answer);
    if (checkup->bridge_answers)
        check_bridge(checkup, wiki_value(&reply, "ARG"));
    wiki_message_clear(&reply);
}

void check_wiki_port(struct checkup *checkup)
{
    const struct settings *settings = checkup->settings;
    /* Slurm's own plugin checks the signature and then refuses this, which tells the two apart. */
    struct wiki_answer answer =
        call_slurm_port(settings, settings->rm.host, "CMD=GETSTATE EXT=1 PAGE=4096");
    if (answer.failure == WIKI_CANNOT_SIGN)
        report(checkup, "wiki port", HEALTH_SKIPPED, NULL, "this check needs a working MUNGE");
    else if (answer.failure == WIKI_UNREACHABLE)
        report(
            checkup, "wiki port", HEALTH_FAILED,
            settings->mode == MODE_TEST
                ? "run 'wikibridge --read-only' on the controller; RMCFG HOST and PORT must name it"
                : "start slurmctld with SchedulerType=sched/wiki2; RMCFG HOST and PORT must name "
                  "it",
            "%s", answer.error);
    else if (answer.failure == WIKI_TIMED_OUT)
        report(checkup, "wiki port", HEALTH_FAILED,
               "check whether slurmctld hangs (scontrol ping) or a firewall drops the connection",
               "%s", answer.error);
    else
        judge_answer(checkup, &answer);
    wiki_answer_clear(&answer);
}

static void ignore_event(void *context, enum wiki_event event)
{
    (void)context, (void)event;
}

/* Why the port cannot be listened on, which the caller frees; NULL if it can. */
static char *try_to_listen(const struct rm_settings *rm)
{
    uv_loop_t loop;
    char *error = NULL;
    uv_loop_init(&loop);
    wiki_event_close(wiki_event_listen(&loop, rm->event_address, (uint16_t)rm->event_port,
                                       ignore_event, NULL, &error));
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return error;
}

void check_event_port(struct checkup *checkup)
{
    const struct rm_settings *rm = &checkup->settings->rm;
    if (!rm->event_port) {
        report(checkup, "event port", HEALTH_WARNING,
               "set RMCFG EPORT=15017, and EPort=15017 in wiki.conf",
               "no event port is set, so a new job waits for the next poll");
        return;
    }
    char *error = try_to_listen(rm);
    if (checkup->daemon_answers && !error)
        report(checkup, "event port", HEALTH_WARNING, "restart wikisched, or run this on its host",
               "nothing listens on %s:%u", rm->event_address, rm->event_port);
    else if (checkup->daemon_answers || !error)
        report(checkup, "event port", HEALTH_OK, NULL, "%s:%u is %s", rm->event_address,
               rm->event_port, error ? "open" : "free for wikisched");
    else
        report(checkup, "event port", checkup->munge_works ? HEALTH_FAILED : HEALTH_SKIPPED,
               "stop the program that uses the port, such as Maui, or change RMCFG EPORT and "
               "wiki.conf's EPort",
               "%s", error);
    free(error);
}
