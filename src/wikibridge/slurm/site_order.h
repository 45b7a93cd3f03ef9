/* site_order.h - Slurm's settings for priorities, backfill and preemption, in wikisched's terms. */
#ifndef WIKIBRIDGE_SLURM_SITE_ORDER_H
#define WIKIBRIDGE_SLURM_SITE_ORDER_H

#include <wikisched/base/slurm_policy.h>

#include "wikibridge/slurm/slurm_api.h"

struct slurm_policy site_order_read(const slurm_conf_t *conf);

/* A partition's PreemptMode as enum slurm_preempt_flag, with the cluster's filled in. */
int64_t site_order_partition_mode(const struct slurm_policy *policy, uint16_t mode);

#endif
