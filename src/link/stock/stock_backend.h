/* stock_backend.h - the functions of struct link_backend for Slurm's own plugin. */
#ifndef WIKISCHED_LINK_STOCK_STOCK_BACKEND_H
#define WIKISCHED_LINK_STOCK_STOCK_BACKEND_H

#include "link/common/link_private.h"
#include "link/stock/stock_jobs.h"

void stock_poll_start(struct link *link);
void stock_poll_free(struct link *link);
void stock_send_commands(struct link *link);
void stock_job_changed(struct link *link, job_id job);

/* Parses the reply to STOCK_LIST_JOBS, and notes its newest job. Returns NULL or what is wrong. */
const char *stock_list_parse(struct link *link, const char *list, struct wiki_records *listed);

#endif
