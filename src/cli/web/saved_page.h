/* saved_page.h - the answers that the page needs when it is a file, with no server to ask. */
#ifndef WIKISCHED_CLI_WEB_SAVED_PAGE_H
#define WIKISCHED_CLI_WEB_SAVED_PAGE_H

#include "cli/web/questions.h"

/* {"status": pages, "job 12": pages, ...}, with pages as answer_question gives them. It ends the
 * program if the daemon does not answer. */
json_t *collect_answers(struct call *call, const struct asker *asker);

#endif
