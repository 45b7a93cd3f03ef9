/* doctor.c - wikiquery doctor, and the checks of our own side. */
#include "cli/doctor/doctor.h"

#include <munge.h>
#include <stdarg.h>
#include <stdlib.h>

#include "cli/common/commands.h"
#include "cli/common/terminal.h"

static const struct {
    const char *name, *mark;
    enum colour colour;
} healths[] = {
    [HEALTH_OK] = {"ok", "ok", GREEN},
    [HEALTH_SKIPPED] = {"skipped", "skip", DIM},
    [HEALTH_WARNING] = {"warning", "warn", YELLOW},
    [HEALTH_FAILED] = {"failed", "FAIL", RED},
};

void report(struct checkup *checkup, const char *check, enum health health, const char *fix,
            const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_message(&text, format, arguments);
    va_end(arguments);
    json_array_append_new(checkup->findings,
                          json_pack("{ss ss ss ss?}", "check", check, "result",
                                    healths[health].name, "text", text.data, "fix", fix));
    if (checkup->prints) {
        printf("%s%-4s%s  %-13s  %s\n", paint(healths[health].colour), healths[health].mark,
               paint(PLAIN), check, text.data);
        if (fix)
            printf("%21s%s-> %s%s\n", "", paint(BOLD), fix, paint(PLAIN));
        fflush(stdout);
    }
    free(text.data);
    checkup->worst = health > checkup->worst ? health : checkup->worst;
}

static void check_configuration(struct checkup *checkup, const struct config *config)
{
    for (uint32_t i = 0; i < config->diagnostic_count; i++)
        if (config->diagnostics[i].is_error)
            report(checkup, "configuration", HEALTH_FAILED,
                   "correct the file, or name another with --config or WIKISCHED_CONF", "%s",
                   config->diagnostics[i].text);
    if (config->error_count)
        return;
    if (config->diagnostic_count)
        report(checkup, "configuration", HEALTH_WARNING, "run 'wikisched --check' for details",
               "%s has %s", config->path, count_text(config->diagnostic_count, "warning").text);
    else
        report(checkup, "configuration", HEALTH_OK, NULL, "%s", config->path);
}

static void check_munge(struct checkup *checkup)
{
    munge_ctx_t context = munge_ctx_create();
    if (checkup->settings->munge_socket)
        munge_ctx_set(context, MUNGE_OPT_SOCKET, checkup->settings->munge_socket);
    char *credential = NULL;
    munge_err_t fault = munge_encode(&credential, context, NULL, 0);
    if (fault == EMUNGE_SUCCESS)
        fault = munge_decode(credential, context, NULL, NULL, NULL, NULL);
    checkup->munge_works = fault == EMUNGE_SUCCESS;
    if (checkup->munge_works)
        report(checkup, "munge", HEALTH_OK, NULL, "munged can encode and decode credentials");
    else
        report(checkup, "munge", HEALTH_FAILED,
               slurm_signs_without_munge()
                   ? "Slurm uses auth/slurm, but wikisched needs MUNGE: install it, and run munged "
                     "with one key on the controller and on each host where wikiquery is used"
                   : "start munged (systemctl start munge), or set MUNGESOCKET to its socket",
               "%s", munge_ctx_strerror(context));
    free(credential);
    munge_ctx_destroy(context);
}

static void judge_status(struct checkup *checkup, const json_t *status)
{
    if (field(status, "store_error"))
        report(checkup, "daemon", HEALTH_FAILED,
               "free some disk space in STATEDIR, or correct its permissions",
               "it cannot save its state: %s", text_at(status, "store_error"));
    else if (field(status, "poll_error"))
        report(checkup, "daemon", HEALTH_FAILED, "see the checks below; it recovers by itself",
               "it runs, but cannot read Slurm: %s", text_at(status, "poll_error"));
    else if (flag_at(status, "paused"))
        report(checkup, "daemon", HEALTH_WARNING, "run 'wikictl continue'", "scheduling is paused");
    else
        report(checkup, "daemon", HEALTH_OK, NULL, "wikisched %s answers on %s:%u",
               text_at(status, "version"), checkup->settings->server_host,
               checkup->settings->server_port);
}

static void check_daemon(struct checkup *checkup)
{
    if (!checkup->munge_works) {
        report(checkup, "daemon", HEALTH_SKIPPED, NULL, "this check needs a working MUNGE");
        return;
    }
    json_t *request = request_for("status");
    struct wiki_answer answer = call_control_port(checkup->settings, request);
    json_t *status = answer.failure ? NULL : json_loads(answer.body, 0, NULL);
    checkup->daemon_answers = status != NULL;
    if (status)
        judge_status(checkup, status);
    else if (answer.failure == WIKI_UNREACHABLE)
        report(checkup, "daemon", HEALTH_WARNING, "start it (systemctl start wikisched)",
               "wikisched is not running: %s", answer.error);
    else
        report(checkup, "daemon", HEALTH_FAILED,
               "check that SERVERHOST, SERVERPORT and SERVERUSER match the daemon's settings, and "
               "read its log",
               "%s", answer.error ? answer.error : "its answer is not JSON");
    json_decref(status);
    json_decref(request);
    wiki_answer_clear(&answer);
}

static int run_doctor(struct call *call)
{
    call->config = config_load(config_locate(call->config_path));
    struct checkup checkup = {.settings = &call->config->settings,
                              .config = call->config,
                              .findings = json_array(),
                              .prints = !call->json};
    check_configuration(&checkup, call->config);
    if (!call->config->error_count) {
        check_munge(&checkup);
        check_daemon(&checkup);
        check_wiki_port(&checkup);
        check_event_port(&checkup);
        check_slurm_files(&checkup);
        check_slurm_settings(&checkup);
    }
    free(checkup.slurm_settings);
    bool ok = checkup.worst != HEALTH_FAILED;
    json_t *answer = json_pack("{sb so}", "ok", ok, "checks", checkup.findings);
    if (call->json)
        print_json(answer);
    json_decref(answer);
    return ok ? EXIT_DONE : EXIT_FAILED;
}

const struct command query_doctor = {
    .name = "doctor",
    .synonyms = "check,diagnose",
    .summary = "check the installation, and say how to fix problems",
    .details = "Checks the configuration, MUNGE, the daemon, Slurm's wiki port, the key, the\n"
               "clocks, the event port, slurm.conf and wiki.conf. Then it lists each of Slurm's\n"
               "scheduling settings that the site uses, as kept or not kept. It works while the\n"
               "daemon is down, and changes nothing. Run it on the daemon's host, as the\n"
               "daemon's user or as root. It exits with status 1 if a check fails.\n",
    .run = run_doctor,
};
