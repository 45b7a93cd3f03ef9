/* options.h - wikisim's command line, and the commands that it selects. */
#ifndef WIKISIM_OPTIONS_H
#define WIKISIM_OPTIONS_H

#include <wikisched/config/config.h>

enum {
    EXIT_USAGE = 2
};

struct sim_options {
    const char **config_paths;
    uint32_t config_count;
    const char *trace_path, *replay_path; /* exactly one; with `site`, perhaps none */
    const char *slurm_conf_path, *csv_path, *svg_path, *html_path;
    uint32_t procs, days;
    int64_t poll_seconds;
    bool json, all_users, check, site;
};

/* conf/recommended.conf. The program carries it, so that --site works without being installed. */
extern const char recommended_policy[];

/* `configs` has one for each of config_paths. Each returns the exit status. */
int run_trace(const struct sim_options *options, struct config *const *configs);
int run_site(const struct sim_options *options, struct config *const *configs);
int run_replay(const struct sim_options *options, struct config *const *configs);

/* `path` may be NULL. */
bool is_standard_output(const char *path);

/* Prints the message and frees it. Returns EXIT_FAILURE. */
int fail_with(struct text *error);
/* The same for what errno says of a file. */
int fail_on_file(const char *path);

#endif
