/* What each command shows to a caller from whom Slurm keeps things private. */
#include <criterion/criterion.h>
#include <string.h>

#include <wikisched/config/config.h>

#include "cli/common/json_fields.h"
#include "unit/control/fake_daemon.h"
#include "wikisched/control/answers/answers.h"
#include "wikisched/control/http/metrics.h"

/* Numbers that no system gives a name, so each is also the user's name and group. */
enum {
    OPERATOR = 3000002,
    OBSERVER,
    USER,
    SLURM_USER,
};

/* Everything that belongs to others has "secret" in its name, and their jobs are 7771 to 7773. */
static const char policy[] = "ADMIN2 3000002\nADMIN3 ALL\nFSPOLICY DEDICATEDPS\n"
                             "USERCFG[secretuser] MAXJOB=9\nGROUPCFG[secretgroup] MAXJOB=9\n"
                             "ACCOUNTCFG[secretaccount] MAXJOB=9\nCLASSCFG[secretpart] MAXJOB=9\n"
                             "CLASSCFG[batch] MAXPROC=20 MAXJOB[USER:secretuser]=9\n"
                             "QUEUETIMEWEIGHT 1\n";

static struct daemon *server;
static json_t *answers; /* all of a test's, to free at its end */

static void give_to_another(struct snapshot *snapshot, struct job *job, uint32_t number)
{
    job->id = job_id_plain(number);
    job->name = snapshot_intern(snapshot, "secretname");
    job->user = snapshot_intern(snapshot, "secretuser");
    job->group = snapshot_intern(snapshot, "secretgroup");
    job->account = snapshot_intern(snapshot, "secretaccount");
    job->submit_time -= 1000;
}

/* Job 7771 runs, 7772 has a promise, and 7773 is in a hidden partition. The user's job 4 would
 * delay 7772, job 5 is at a limit that 7771 fills, and job 6 would overlap a reservation. */
static struct snapshot *shared_cluster(uint32_t private_data)
{
    struct snapshot *snapshot = fake_snapshot(2, 5);
    snapshot->private_data = private_data;
    snapshot->slurm_uid = SLURM_USER;
    static const uint32_t hidden_nodes[] = {4};
    *APPEND(snapshot->nodes, snapshot->node_count) =
        (struct node){.name = snapshot_intern(snapshot, "secretnode"), .cpus = 4};
    *APPEND(snapshot->partitions, snapshot->partition_count) =
        (struct partition){.name = snapshot_intern(snapshot, "secretpart"),
                           .hidden = true,
                           .nodes = hidden_nodes,
                           .node_count = 1};
    snapshot->reservations[0].name = snapshot_intern(snapshot, "secretresv");
    snapshot->reservations[0].access[CRED_USER] = snapshot_intern(snapshot, "secretuser");

    struct job *jobs = snapshot->jobs;
    for (uint32_t i = 0; i < 3; i++)
        give_to_another(snapshot, &jobs[i], 7771 + i);
    jobs[1].request.min_nodes = jobs[1].request.max_nodes = jobs[1].request.tasks = 3;
    jobs[1].request.cpus_per_task = 4;
    jobs[1].request.excluded_nodes = snapshot_intern(snapshot, "n4");
    jobs[2].request = (struct request){.tasks = 1, .partitions = snapshot->partitions[1].name};
    jobs[2].blocks = BLOCK_SLURM_USER_HOLD;
    for (uint32_t i = 3; i < 6; i++) {
        jobs[i].user = jobs[i].group = snapshot_intern(snapshot, "3000004");
        jobs[i].account = snapshot_intern(snapshot, "own");
        jobs[i].limit_seconds = 86400;
        if (i != 4)
            jobs[i].request =
                (struct request){.tasks = 1,
                                 .partitions = snapshot->partitions[0].name,
                                 .required_nodes = snapshot_intern(snapshot, i == 3 ? "n3" : "n4")};
    }
    return snapshot;
}

static void start(struct snapshot *snapshot)
{
    server = fake_daemon_create(policy);
    answers = json_array();
    cr_assert_eq(server->config->error_count, 0);
    if (snapshot)
        fake_daemon_publish(server, snapshot);
}

static void finish(void)
{
    json_decref(answers);
    fake_daemon_destroy(server);
}

TestSuite(privacy, .fini = finish);

/* `more` is further members, with ' for ". */
static json_t *ask(uid_t uid, const char *command, const char *more)
{
    char *body = xasprintf("{'version':1,'command':'%s'%s%s}", command, *more ? "," : "", more);
    for (char *quote = body; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *answer = fake_daemon_ask(server, uid, body, strlen(body));
    cr_assert(json_is_object(answer), "no JSON for %s", body);
    json_array_append_new(answers, answer);
    free(body);
    return answer;
}

static bool mentions(const json_t *answer, const char *word)
{
    char *text = json_dumps(answer, JSON_COMPACT);
    bool found = strstr(text, word) != NULL;
    free(text);
    return found;
}

static bool tells_secrets(const json_t *answer)
{
    return mentions(answer, "secret") || mentions(answer, "\"777") || mentions(answer, " 777") ||
           mentions(answer, "\"ann\"");
}

/* A new command needs a row here. If its answer can name others' jobs, users, accounts, partitions,
 * nodes or reservations, ask so that it does, and set `has_secrets`. */
static const struct {
    const char *command, *arguments;
    bool has_secrets; /* in an operator's answer */
} questions[] = {
    {"status", "", false},
    {"config", "", true},
    {"finished", "", true},
    {"jobs", "", true},
    {"jobs", "'user':'secretuser'", true},
    {"job", "'id':'4','name_nodes':true", true},
    {"job", "'id':'5'", true},
    {"job", "'id':'6'", true},
    {"job", "'id':'999999'", true},
    {"nodes", "'bookings':true", true},
    {"plan", "", true},
    {"queue", "'count':50", true},
    {"queue", "'count':50,'search':'secret','sort':'user'", true},
    {"partitions", "", true},
    {"reservations", "", true},
    {"priorities", "", true},
    {"fairshare", "", true},
    {"limits", "", true},
    {"try", "'required_nodes':'n3','time_limit_seconds':86400,'name_nodes':true", true},
    {"free", "", true},
    {"free", "'table':true", true},
    {"free", "'per_node':true", true},
    {"snapshot", "", true},
    /* The cluster tests see what real orders answer. */
    {"hold", "'ids':['4']", false},
    {"release", "'ids':['4']", false},
    {"cancel", "'ids':['4']", false},
    {"priority", "'ids':['4']", false},
    {"qos", "'ids':['4'],'qos':'high'", false},
    {"run", "'ids':['4']", false},
    {"suspend", "'ids':['4']", false},
    {"resume", "'ids':['4']", false},
    {"reserve", "'name':'x'", false},
    {"unreserve", "'name':'x'", false},
    {"pause", "", false},
    {"continue", "", false},
    {"reload", "", false},
    {"stop", "", false},
};

Test(privacy, every_command_is_in_the_table)
{
    start(NULL);
    size_t count;
    const struct control_command *commands = control_commands(&count);
    for (size_t i = 0; i < count; i++) {
        bool found = false;
        for (size_t k = 0; k < COUNT_OF(questions); k++)
            found |= strcmp(questions[k].command, commands[i].name) == 0;
        cr_expect(found, "add '%s' to the questions in %s", commands[i].name, __FILE__);
    }
}

Test(privacy, no_answer_tells_a_user_what_is_private)
{
    start(NULL);
    const uint32_t settings[] = {PRIVATE_JOBS | PRIVATE_RESERVATIONS, PRIVATE_ANYTHING};
    for (size_t k = 0; k < COUNT_OF(settings); k++) {
        fake_daemon_publish(server, shared_cluster(settings[k]));
        for (size_t i = 0; i < COUNT_OF(questions); i++) {
            const char *command = questions[i].command, *arguments = questions[i].arguments;
            json_t *answer = ask(USER, command, arguments);
            cr_expect_not(tells_secrets(answer), "%s %s tells a secret", command, arguments);
            cr_expect_not(text_is(answer, "error.code", "bad_request"), "%s %s: %s", command,
                          arguments, text_at(answer, "error.text"));
            cr_expect_eq(tells_secrets(ask(OPERATOR, command, arguments)), questions[i].has_secrets,
                         "%s %s, asked by an operator", command, arguments);
        }
    }
}

Test(privacy, a_private_job_is_like_one_that_does_not_exist)
{
    start(shared_cluster(PRIVATE_JOBS));
    cr_expect_str_eq(text_at(ask(USER, "job", "'id':'7771'"), "error.text"),
                     "there is no job 7771 that you may see, or it finished long ago");
    cr_expect_str_eq(text_at(ask(USER, "job", "'id':'7779'"), "error.text"),
                     "there is no job 7779 that you may see, or it finished long ago");
    cr_expect_str_eq(text_at(ask(USER, "priorities", "'ids':['7772']"), "error.code"), "not_found");
    cr_expect_eq(json_array_size(field(ask(USER, "jobs", ""), "jobs")), 3);
}

Test(privacy, a_private_reservation_is_like_one_that_does_not_exist)
{
    start(shared_cluster(PRIVATE_RESERVATIONS));
    cr_expect_str_eq(text_at(ask(USER, "try", "'reservation':'secretresv'"), "error.text"),
                     "there is no reservation secretresv that you may use");
    cr_expect_str_eq(text_at(ask(USER, "try", "'reservation':',absent'"), "error.text"),
                     "there is no reservation absent that you may use");
    cr_expect_null(field(ask(OPERATOR, "try", "'reservation':'secretresv'"), "error"));
}

static int64_t nodes_judged(uid_t uid)
{
    json_t *verdicts = field(ask(uid, "job", "'id':'4'"), "node_verdicts");
    int64_t count = 0;
    for (size_t i = 0; i < json_array_size(verdicts); i++)
        count += integer_at(json_array_get(verdicts, i), "nodes");
    return count;
}

Test(privacy, an_explanation_counts_only_the_nodes_that_are_shown)
{
    start(shared_cluster(0));
    cr_expect_eq(nodes_judged(OPERATOR), 5);
    cr_expect_eq(nodes_judged(USER), 4);
    fake_daemon_publish(server, shared_cluster(PRIVATE_NODES));
    cr_expect_eq(nodes_judged(USER), 0);
}

Test(privacy, a_reason_keeps_its_sense_without_the_names)
{
    start(shared_cluster(PRIVATE_JOBS | PRIVATE_RESERVATIONS));
    cr_expect(mentions(ask(USER, "job", "'id':'4'"), "it would delay job (private), which"));
    cr_expect(mentions(ask(USER, "job", "'id':'6'"), "overlap reservation (private), which"));
    json_t *node = json_array_get(field(ask(USER, "nodes", "'bookings':true"), "nodes"), 0);
    cr_assert_eq(json_array_size(field(node, "bookings")), 1);
    json_t *booking = json_array_get(field(node, "bookings"), 0);
    cr_expect_eq(integer_at(booking, "cpus"), 4);
    cr_expect_null(field(booking, "end_time"));
}

Test(privacy, root_and_slurm_user_see_everything_but_admin3_does_not)
{
    start(shared_cluster(PRIVATE_ANYTHING));
    cr_expect(mentions(ask(0, "jobs", ""), "secretname"));
    cr_expect(mentions(ask(SLURM_USER, "jobs", ""), "secretname"));
    cr_expect_not(mentions(ask(OBSERVER, "jobs", ""), "secretname"));
    cr_expect_str_eq(text_at(ask(OBSERVER, "snapshot", ""), "error.code"), "denied");
}

Test(privacy, slurms_operators_see_everything_and_coordinators_their_accounts)
{
    start(NULL);
    const struct {
        enum admin_level level;
        const char *coordinates;
        uint32_t private_data;
        bool sees;
    } cases[] = {{ADMIN_LEVEL_OPERATOR, "", PRIVATE_ANYTHING, true},
                 {ADMIN_LEVEL_NONE, "own,secretaccount", PRIVATE_ANYTHING, true},
                 {ADMIN_LEVEL_NONE, "secretaccount", PRIVATE_JOBS | PRIVATE_BY_MCS, false},
                 {ADMIN_LEVEL_NONE, "own", PRIVATE_JOBS, false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct snapshot *snapshot = shared_cluster(cases[i].private_data);
        *APPEND(snapshot->accounting.users, snapshot->accounting.user_count) =
            (struct slurm_user){snapshot_intern(snapshot, "3000004"), cases[i].level,
                                snapshot_intern(snapshot, cases[i].coordinates)};
        fake_daemon_publish(server, snapshot);
        cr_expect_eq(mentions(ask(USER, "jobs", ""), "secretname"), cases[i].sees, "case %zu", i);
    }
}

Test(privacy, a_hidden_partition_hides_its_nodes_and_jobs_until_it_is_named)
{
    start(shared_cluster(0));
    cr_expect(mentions(ask(USER, "jobs", ""), "\"7772\""));
    cr_expect_not(mentions(ask(USER, "jobs", ""), "\"7773\""));
    cr_expect_not(mentions(ask(USER, "nodes", ""), "secret"));
    cr_expect_not(mentions(ask(USER, "partitions", ""), "secret"));
    cr_expect_str_eq(text_at(ask(USER, "nodes", "'nodes':'secretnode'"), "error.code"),
                     "not_found");
    cr_expect(flag_at(ask(USER, "try", "'partition':'secretpart'"), "starts_now"));
    cr_expect_str_eq(text_at(ask(OBSERVER, "snapshot", ""), "error.code"), "denied");

    struct snapshot *closed = shared_cluster(0);
    closed->partitions[1].hidden = false;
    closed->partitions[1].allow_groups = snapshot_intern(closed, "secretgroup,3000003");
    fake_daemon_publish(server, closed);
    cr_expect_str_eq(text_at(ask(USER, "nodes", "'partition':'secretpart'"), "error.code"),
                     "not_found");
    cr_expect(mentions(ask(OBSERVER, "nodes", ""), "secretnode"));
}

Test(privacy, a_reservation_is_shown_to_those_who_may_use_it)
{
    static const struct {
        const char *users, *groups, *accounts;
        bool shown;
    } cases[] = {
        {"3000004", "", "", true}, {"bob", "", "", false},
        {"-bob", "", "", true},    {"-bob,-3000004", "", "", false},
        {"", "3000004", "", true}, {"", "staff", "", false},
        {"", "", "own", true},     {"bob", "", "own", false},
        {"", "", "-own", false},
    };
    start(NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct snapshot *snapshot = shared_cluster(PRIVATE_RESERVATIONS);
        struct reservation *reservation = snapshot->reservations;
        reservation->origin = RESERVATION_SLURM;
        reservation->slurm_access[CRED_USER] = snapshot_intern(snapshot, cases[i].users);
        reservation->slurm_access[CRED_GROUP] = snapshot_intern(snapshot, cases[i].groups);
        reservation->slurm_access[CRED_ACCOUNT] = snapshot_intern(snapshot, cases[i].accounts);
        fake_daemon_publish(server, snapshot);
        cr_expect_eq(mentions(ask(USER, "reservations", ""), "secretresv"), cases[i].shown,
                     "case %zu", i);
    }
}

Test(privacy, usage_is_private_apart_from_ones_own)
{
    start(shared_cluster(PRIVATE_USAGE));
    json_t *shares = ask(USER, "fairshare", "");
    cr_expect(mentions(shares, "3000004"));
    cr_expect_not(mentions(shares, "secret") || mentions(shares, "\"own\""));
    cr_expect_str_eq(text_at(ask(USER, "try", "'user':'secretuser'"), "error.code"), "denied");
    cr_expect_null(field(ask(USER, "try", "'user':'3000004'"), "error"));
}

Test(privacy, private_nodes_are_not_counted_in_the_status_or_the_metrics)
{
    start(shared_cluster(PRIVATE_NODES));
    cr_expect_null(field(ask(USER, "status", ""), "cpus"));
    cr_expect_eq(integer_at(ask(0, "status", ""), "cpus.used"), 8);
    char *page = metrics_text(&server->status, views_get(router_views(server->router), 0), 0);
    cr_expect(strstr(page, "wikisched_jobs{") && !strstr(page, "wikisched_cpus{"));
    free(page);
}

Test(privacy, the_configuration_names_nobody_until_the_sites_rules_are_known)
{
    start(NULL);
    cr_expect_not(mentions(ask(USER, "config", ""), "secret"));
    cr_expect(mentions(ask(0, "config", ""), "secretuser"));
}
