#include "cli/web/questions.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cli/common/default_user.h"
#include "cli/sbatch/sbatch.h"
#include "cli/web/doctor_run.h"

struct asker asker_create(struct call *call)
{
    uid_t daemon_user = 0;
    settings_user_id(call_settings(call)->server_user, &daemon_user);
    /* For other users the checks fail only because they lack the rights. */
    struct asker asker = {call->config, json_object(), getuid() == 0 || getuid() == daemon_user};
    request_identity(asker.identity, NULL, NULL);
    return asker;
}

void asker_clear(struct asker *asker)
{
    json_decref(asker->identity);
}

/* Takes over `page`. */
static char *only_page(json_t *page)
{
    json_t *pages = json_pack("[o]", page);
    char *text = json_dumps(pages, JSON_COMPACT);
    json_decref(pages);
    return text;
}

static char *failure(const char *code, const char *untrusted)
{
    char *text = printable_copy(untrusted);
    json_t *page = json_pack("{s{ss ss}}", "error", "code", code, "text", text);
    free(text);
    return only_page(page);
}

/* A large plan is megabytes long, so pages are not parsed here. Inside a JSON string the quotes of
 * this key would be escaped. */
static json_t *next_page_of(const char *page)
{
    static const char key[] = "\"next_page\":";
    const char *found = strstr(page, key);
    return found ? json_loads(found + strlen(key), JSON_DISABLE_EOF_CHECK, NULL) : NULL;
}

static char *ask_daemon(const struct asker *asker, const char *command, const json_t *question)
{
    json_t *request = request_for(command);
    json_object_update_missing(request, (json_t *)question);
    if (strcmp(command, "free") == 0)
        json_object_update_missing(request, asker->identity);
    struct text pages = {0};
    char *failed = NULL;
    for (bool more = true; more;) {
        struct wiki_answer reply = call_control_port(&asker->config->settings, request);
        json_t *next = reply.failure ? NULL : next_page_of(reply.body);
        if (reply.failure) {
            failed = failure("unreachable", reply.error);
        } else {
            text_add(&pages, pages.length ? "," : "[");
            text_add(&pages, reply.body);
        }
        more = next && json_object_set_new(request, "page", next) == 0;
        wiki_answer_clear(&reply);
    }
    json_decref(request);
    if (failed) {
        free(pages.data);
        return failed;
    }
    text_add(&pages, "]");
    return text_take(&pages);
}

static char *try_script(const struct asker *asker, const char *script)
{
    /* The reader uses getopt, which has global state. */
    static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&reading);
    json_t *read = sbatch_read(&(struct sbatch_input){.script = script, .now = time(NULL)});
    pthread_mutex_unlock(&reading);

    char *text = NULL;
    if (field(read, "error")) {
        text = failure("bad_request", text_at(read, "error"));
    } else {
        json_t *request = field(read, "request");
        json_object_update(request, asker->identity);
        char *answer = ask_daemon(asker, "try", request);
        json_t *pages = json_loads(answer, 0, NULL);
        json_object_set(json_array_get(pages, 0), "warnings", field(read, "warnings"));
        text =
            pages ? json_dumps(pages, JSON_COMPACT) : failure("failed", "the answer is not JSON");
        json_decref(pages);
        free(answer);
    }
    json_decref(read);
    return text;
}

static char *ask_doctor(const struct asker *asker)
{
    if (!asker->may_run_doctor)
        return failure("denied", "only root and the daemon's user can run these checks");
    json_t *findings = doctor_findings(asker->config->path);
    return findings ? only_page(findings) : failure("failed", "wikiquery doctor gave no answer");
}

char *answer_question(const struct asker *asker, const json_t *question)
{
    static const char *const passed_on[] = {"status",   "queue",      "plan",       "job",
                                            "finished", "partitions", "priorities", "fairshare",
                                            "limits",   "free"};
    const char *command = text_at(question, "command");
    if (strcmp(command, "try") == 0)
        return try_script(asker, text_at(question, "script"));
    if (strcmp(command, "doctor") == 0)
        return ask_doctor(asker);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        if (strcmp(command, passed_on[i]) == 0)
            return ask_daemon(asker, command, question);
    return failure("denied", "the page only looks, and this is not one of its questions");
}
