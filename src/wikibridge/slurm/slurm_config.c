#include "wikibridge/slurm/slurm_config.h"

#include <stdlib.h>
#include <string.h>

#include <wikisched/base/private_data.h>
#include <wikisched/base/text.h>

#include "wikibridge/slurm/accounting_table.h"
#include "wikibridge/slurm/site_order.h"

/* AuthInfo is a list of options or, in its old form, just the path. */
static const char *munge_socket(struct arena *arena, const char *auth_info)
{
    const char *option = strstr(auth_info, "socket=");
    if (option) {
        option += strlen("socket=");
        return arena_strndup(arena, option, strcspn(option, ","));
    }
    return *auth_info == '/' ? arena_strdup(arena, auth_info) : "";
}

static uint32_t private_data_of(const slurm_conf_t *conf)
{
    static const uint32_t pairs[][2] = {
        {PRIVATE_DATA_JOBS, PRIVATE_JOBS},
        {PRIVATE_DATA_NODES, PRIVATE_NODES},
        {PRIVATE_DATA_PARTITIONS, PRIVATE_PARTITIONS},
        {PRIVATE_DATA_RESERVATIONS, PRIVATE_RESERVATIONS},
        {PRIVATE_DATA_USAGE, PRIVATE_USAGE},
        {PRIVATE_DATA_USERS, PRIVATE_USERS},
        {PRIVATE_DATA_ACCOUNTS, PRIVATE_ACCOUNTS},
    };
    uint32_t ours =
        strcasestr(or_empty(conf->mcs_plugin_params), "privatedata") ? PRIVATE_BY_MCS : 0;
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        ours |= conf->private_data & pairs[i][0] ? pairs[i][1] : 0;
    return ours;
}

struct gpu_defaults gpu_defaults_read(void *job_defaults, struct gpu_defaults otherwise)
{
    if (!job_defaults)
        return otherwise;
    void *each = slurm_list_iterator_create(job_defaults);
    for (const job_defaults_t *item; (item = slurm_list_next(each));) {
        if (item->type == JOB_DEF_CPU_PER_GPU)
            otherwise.cpus = (int64_t)item->value;
        else if (item->type == JOB_DEF_MEM_PER_GPU)
            otherwise.memory_mb = (int64_t)item->value;
    }
    slurm_list_iterator_destroy(each);
    return otherwise;
}

struct slurm_config *slurm_config_create(const slurm_conf_t *conf)
{
    struct slurm_config *config = xcalloc(1, sizeof *config);
    struct arena *arena = &config->arena;
    config->updated = conf->last_update;
    config->cluster_name = arena_strdup(arena, conf->cluster_name ? conf->cluster_name : "cluster");
    config->version = keep(arena, conf->version);
    config->munge_socket = munge_socket(arena, or_empty(conf->authinfo));
    config->state_folder = keep(arena, conf->state_save_location);
    config->slurm_user = conf->slurm_user_id;
    config->private_data = private_data_of(conf);
    config->controllers = arena_alloc(arena, conf->control_cnt, sizeof *config->controllers);
    for (; config->controller_count < conf->control_cnt; config->controller_count++)
        config->controllers[config->controller_count] =
            keep(arena, conf->control_addr[config->controller_count]);
    config->listens_on_own_address = strcasestr(or_empty(conf->comm_params), "NoCtldInAddrAny");
    config->uses_ipv6 = strcasestr(or_empty(conf->comm_params), "EnableIPv6");
    config->uses_wiki2 = !strcmp(or_empty(conf->schedtype), "sched/wiki2");
    config->has_slurmdbd = strstr(or_empty(conf->accounting_storage_type), "slurmdbd") != NULL;
    config->accounting_flags = accounting_flags_of(conf);
    config->whole_nodes = strstr(or_empty(conf->select_type), "linear") != NULL;
    config->whole_sockets = conf->select_type_param & SELECT_SOCKET;
    config->counts_memory = conf->select_type_param & SELECT_MEMORY;
    config->one_task_per_core = conf->select_type_param & SELECT_ONE_TASK_PER_CORE;
    config->least_loaded = conf->select_type_param & SELECT_LLN;
    config->topology_optional = strcasestr(or_empty(conf->topology_param), "TopoOptional");
    config->has_topology = strstr(or_empty(conf->topology_plugin), "tree") ||
                           strstr(or_empty(conf->topology_plugin), "block");
    config->saves_power = conf->resume_program;
    config->resume_seconds = given16(conf->resume_timeout);
    config->gpu_defaults = gpu_defaults_read(conf->job_defaults_list, (struct gpu_defaults){0});
    config->default_memory = conf->def_mem_per_cpu;
    config->policy = site_order_read(conf);
    return config;
}

void slurm_config_destroy(struct slurm_config *config)
{
    if (!config)
        return;
    slurm_topology_clear(&config->topology);
    arena_clear(&config->arena);
    free(config);
}
