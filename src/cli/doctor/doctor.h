/* doctor.h - the checks of wikiquery doctor. Each reports one or more findings. */
#ifndef WIKISCHED_CLI_DOCTOR_DOCTOR_H
#define WIKISCHED_CLI_DOCTOR_DOCTOR_H

#include "cli/common/control_client.h"

enum health {
    HEALTH_OK,
    HEALTH_SKIPPED,
    HEALTH_WARNING,
    HEALTH_FAILED,
};

struct checkup {
    const struct settings *settings;
    const struct config *config;
    char *slurm_settings; /* from the bridge; NULL if it did not answer */
    json_t *findings;
    bool prints; /* each finding as it is made */
    enum health worst;
    /* What earlier checks found. */
    bool munge_works, daemon_answers, bridge_answers;
    bool stock_plugin; /* Slurm's own sched/wiki2 answered */
};

/* `fix` may be NULL. */
__attribute__((format(printf, 5, 6))) void report(struct checkup *checkup, const char *check,
                                                  enum health health, const char *fix,
                                                  const char *format, ...);

/* The port, the key and the clocks. */
void check_wiki_port(struct checkup *checkup);
void check_event_port(struct checkup *checkup);
/* slurm.conf and wiki.conf. */
void check_slurm_files(struct checkup *checkup);
/* Whether slurm.conf has AuthType=auth/slurm. */
bool slurm_signs_without_munge(void);
/* Each of Slurm's settings that the site uses, as kept or not kept. */
void check_slurm_settings(struct checkup *checkup);

#endif
