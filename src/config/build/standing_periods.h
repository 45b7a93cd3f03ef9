/* standing_periods.h - when a standing reservation is in force. */
#ifndef WIKISCHED_CONFIG_BUILD_STANDING_PERIODS_H
#define WIKISCHED_CONFIG_BUILD_STANDING_PERIODS_H

#include "config/parse/standing_resv.h"

struct standing_period {
    int64_t start, end;
};

/* The periods that have not ended by `now`, in order, with those that touch joined. The caller
 * frees the list. Lowers *valid_until to when it would next differ. */
struct standing_period *standing_periods(const struct standing_resv *standing, int64_t now,
                                         uint32_t *count, int64_t *valid_until);

#endif
