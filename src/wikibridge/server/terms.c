#include "wikibridge/server/terms.h"

#include <inttypes.h>
#include <string.h>

#include "wikibridge/common/bridge_log.h"

struct terms {
    struct bridge_state *state;
    int64_t heartbeat_term;
    int64_t refused_term; /* the last that was logged */
    uint32_t silent_seconds;
};

struct terms *terms_create(struct bridge_state *state)
{
    struct terms *terms = xcalloc(1, sizeof *terms);
    terms->state = state;
    return terms;
}

void terms_tick(struct terms *terms)
{
    terms->silent_seconds++;
}

bool terms_admit(struct terms *terms, struct wiki_call *call)
{
    int64_t term;
    if (!terms || !wiki_number(&call->message, "TERM", &term))
        return true;
    if (term < terms->state->term) {
        if (term != terms->refused_term)
            log_error("refusing a wikisched that another one has taken over from");
        terms->refused_term = term;
        call_reply(call, xasprintf("SC=%d TERM=%" PRId64
                                   " SILENT=%u RESPONSE=another wikisched has taken over",
                                   WIKI_SC_DEPOSED, terms->state->term, terms->silent_seconds));
        return false;
    }
    if (term > terms->state->term) {
        terms->state->term = term;
        bridge_state_save(terms->state);
    }
    if (strcmp(wiki_value(&call->message, "CMD"), "HEARTBEAT") == 0)
        terms->heartbeat_term = term;
    terms->silent_seconds = 0;
    return true;
}

void serve_get_term(struct wiki_call *call)
{
    const struct terms *terms = call->bridge->terms;
    call_reply(call, xasprintf("SC=0 TERM=%" PRId64 " SILENT=%u", terms ? terms->heartbeat_term : 0,
                               terms ? terms->silent_seconds : 0));
}
