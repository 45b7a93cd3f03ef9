/* values.h - the kinds of value that a parameter can take. */
#ifndef WIKISCHED_CONFIG_PARSE_VALUES_H
#define WIKISCHED_CONFIG_PARSE_VALUES_H

#include "config/parse/loader.h"

#define BLANKS " \t"

/* values.c */

/* Unless the type takes blanks, drops all from the first, with a warning. This comes before any
 * other look at the text, so that what is ignored cannot change the meaning of the rest. */
void value_keep_first_word(struct loader *loader, struct assignment *assignment);
/* Rejects an empty or placeholder text, and otherwise has the parameter's type read it. */
void value_read(struct loader *loader, struct assignment *assignment);

/* numbers.c */

extern const struct value_type type_count, type_real, type_real_or_duration, type_port, type_bytes,
    type_duration, type_time_of_period, type_admitted_duration, type_delay_is_set, type_limit,
    type_limit_seconds, type_limit_megabytes, type_fairshare_target, type_task_size;

/* words.c */

extern const struct value_type type_boolean, type_keyword, type_keyword_set, type_name, type_path,
    type_key, type_list, type_qos_bucket, type_access_list, type_fairshare_policy,
    type_availability, type_access_names, type_admins, type_qos_flags, type_gres_limits;

extern const struct keyword day_keywords[], job_flag_keywords[], qos_flag_keywords[];

/* Finds `word`, ignoring case; NULL if it is not in the list. */
const struct keyword *keyword_find(const struct keyword *keywords, const char *word);
/* The first word in the list that has `value`, which one must. */
const char *keyword_word(const struct keyword *keywords, uint32_t value);
const char *keyword_suggestion(struct loader *loader, const struct keyword *keywords,
                               const char *word);

/* formula.c */

extern const struct value_type type_formula;
extern const struct keyword formula_keywords[];

/* standing_hosts.c */

extern const struct value_type type_hosts;

#endif
