/* slurm_cluster.c - the nodes and partitions that a slurm.conf describes. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <wikisched/base/hostlist.h>
#include <wikisched/base/slurm_conf.h>
#include <wikisched/base/slurm_ranges.h>
#include <wikisched/base/slurm_topology.h>
#include <wikisched/base/slurm_values.h>
#include <wikisched/base/text_file.h>

#include "wikisim/input/sim_cluster.h"

enum {
    MOST_NODES = HOSTLIST_MOST_HOSTS,
    MOST_MEMBERSHIPS = 20 * MOST_NODES, /* of nodes in partitions, added up */
    MOST_KEYS = 100,
    DEFAULT_RESUME_SECONDS = 60,
    NOT_GIVEN = -1,
};

/* A line's pairs, after those that it inherits from DEFAULT. The last of a key counts. */
struct entry {
    const char *name;
    struct slurm_pair pairs[MOST_KEYS];
    uint32_t count;
};

struct builder {
    struct sim_cluster *cluster;
    struct slurm_conf conf;
    bool ignores_memory, whole_sockets, least_loaded, saves_power;
    struct slurm_topology topology;
    uint32_t smallest_block;

    const struct slurm_line *line; /* the one in hand, which a failure names */
    struct text *error;
    bool failed;

    struct node node; /* what the line gives each of its nodes */
    uint32_t *places; /* by name: a node's index plus one */
    uint32_t place_count;
    bool *chosen; /* by node, for the line's partition */
    bool in_node_set;
    uint64_t memberships;
    const struct partition *next_partition; /* while their lines are read a second time */
};

__attribute__((format(printf, 2, 3))) static void refuse(struct builder *builder,
                                                         const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!builder->failed)
        text_add_located(builder->error, builder->line->file, builder->line->number, format,
                         arguments);
    va_end(arguments);
    builder->failed = true;
}

static const char *value_of(const struct entry *entry, const char *key, const char *other_key)
{
    for (uint32_t i = entry->count; i-- > 0;)
        if (strcasecmp(entry->pairs[i].key, key) == 0 ||
            (other_key && strcasecmp(entry->pairs[i].key, other_key) == 0))
            return entry->pairs[i].value;
    return NULL;
}

static bool begins(const struct entry *entry, const char *key, const char *start)
{
    const char *value = value_of(entry, key, NULL);
    return value && strncasecmp(value, start, strlen(start)) == 0;
}

static void add_line(struct builder *builder, const struct slurm_line *line, struct entry *entry)
{
    entry->name = line->pairs[0].value;
    for (uint32_t next = 1; next < line->pair_count; next++) {
        for (uint32_t i = 0; i < entry->count; i++)
            if (strcasecmp(entry->pairs[i].key, line->pairs[next].key) == 0)
                entry->pairs[i] = entry->pairs[--entry->count];
        if (entry->count < MOST_KEYS)
            entry->pairs[entry->count++] = line->pairs[next];
        else
            refuse(builder, "more than %d keys", MOST_KEYS);
    }
    if (*line->rest)
        refuse(builder, "expected KEY=value at \"%.40s\"", line->rest);
}

static bool is_kind(const struct slurm_line *line, const char *key)
{
    return strcasecmp(line->pairs[0].key, key) == 0;
}

static void each_entry(struct builder *builder, const char *kind,
                       void (*use)(struct builder *, const struct entry *))
{
    struct entry defaults = {0};
    for (uint32_t i = 0; i < builder->conf.line_count && !builder->failed; i++) {
        if (!is_kind(&builder->conf.lines[i], kind))
            continue;
        struct entry entry = defaults;
        builder->line = &builder->conf.lines[i];
        add_line(builder, builder->line, &entry);
        if (strcasecmp(entry.name, "DEFAULT") == 0)
            defaults = entry;
        else
            use(builder, &entry);
    }
}

static void visit_hosts(struct builder *builder, const char *list, hostlist_visitor *visit)
{
    const char *fault = hostlist_each(list, visit, builder);
    if (fault)
        refuse(builder, "\"%.60s\": %s", list, fault);
}

/* Leaves `count` alone if the key is absent or UNLIMITED. */
static void read_count(struct builder *builder, const struct entry *entry, const char *key,
                       const char *other_key, uint32_t *count)
{
    const char *value = value_of(entry, key, other_key);
    if (value && strcasecmp(value, "UNLIMITED") != 0 && strcasecmp(value, "INFINITE") != 0 &&
        !slurm_count(value, count))
        refuse(builder, "%s=%.40s is not a count", key, value);
}

static void read_cpus(struct builder *builder, const struct entry *entry, struct node *node)
{
    uint32_t boards = 1, sockets = 1, cores = 1, threads = 1;
    read_count(builder, entry, "Boards", NULL, &boards);
    read_count(builder, entry, "Sockets", "SocketsPerBoard", &sockets);
    read_count(builder, entry, "CoresPerSocket", NULL, &cores);
    read_count(builder, entry, "ThreadsPerCore", NULL, &threads);
    read_count(builder, entry, "CPUs", "Procs", &node->cpus);
    double all_cores = (value_of(entry, "SocketsPerBoard", NULL) ? boards : 1.0) * sockets * cores;
    double cpus = node->cpus ? node->cpus : all_cores * threads;
    if (cpus < 1 || cpus > UINT16_MAX)
        refuse(builder, "a node has from 1 to %d CPUs", UINT16_MAX);
    else
        node->cpus = (uint32_t)cpus;
    /* A site may set CPUs to the number of cores, to give out no single threads. */
    node->threads_per_core =
        threads && cpus != all_cores && node->cpus % threads == 0 ? threads : 1;
    if (builder->failed)
        return;
    /* Slurm takes each CPU for a socket if it is told nothing else. */
    bool says_sockets = value_of(entry, "Sockets", "SocketsPerBoard");
    node->cores_per_socket = cores ? cores : 1;
    node->hardware_threads = threads ? threads : 1;
    node->sockets = says_sockets ? (uint32_t)MIN(all_cores / node->cores_per_socket, node->cpus)
                                 : node->cpus / node->cores_per_socket / node->threads_per_core;
    node->sockets = MAX(node->sockets, 1);

    uint32_t kept_cores = 0;
    const char *kept_list = value_of(entry, "CpuSpecList", NULL);
    read_count(builder, entry, "CoreSpecCount", NULL, &kept_cores);
    int64_t kept =
        kept_list ? ranges_count(kept_list) : (int64_t)kept_cores * node->threads_per_core;
    if (builder->whole_sockets)
        node->threads_per_core = node->cpus / node->sockets;
    if (kept >= node->cpus)
        refuse(builder, "%s leaves no CPU for jobs", kept_list ? "CpuSpecList" : "CoreSpecCount");
    else
        node->cpus -= (uint32_t)kept;
}

static struct node read_node(struct builder *builder, const struct entry *entry)
{
    struct node node = {.load_percent = LOAD_UNKNOWN, .weight = 1};
    uint32_t memory_mb = 0, system_mb = 0;
    read_cpus(builder, entry, &node);
    read_count(builder, entry, "RealMemory", NULL, &memory_mb);
    read_count(builder, entry, "MemSpecLimit", NULL, &system_mb);
    read_count(builder, entry, "TmpDisk", NULL, &node.disk_mb);
    read_count(builder, entry, "Weight", NULL, &node.weight);
    if (!builder->ignores_memory && memory_mb > system_mb)
        node.memory_mb = memory_mb - system_mb;
    node.features =
        snapshot_intern(builder->cluster->snapshot, value_of(entry, "Feature", "Features"));
    struct gres_list gres = gres_parse(&builder->conf.arena, value_of(entry, "Gres", NULL));
    node.gres =
        snapshot_intern(builder->cluster->snapshot, gres_format(&builder->conf.arena, gres));
    if (begins(entry, "State", "DOWN") || begins(entry, "State", "DRAIN") ||
        begins(entry, "State", "FAIL") || begins(entry, "State", "FUTURE"))
        node.state = NODE_DOWN;
    if (builder->saves_power && begins(entry, "State", "CLOUD"))
        node.power = POWER_ASLEEP;
    return node;
}

static void add_node(void *context, const char *host, uint32_t count)
{
    (void)count;
    struct builder *builder = context;
    struct snapshot *snapshot = builder->cluster->snapshot;
    if (snapshot->node_count == MOST_NODES) {
        refuse(builder, "more than %d nodes", MOST_NODES);
        return;
    }
    builder->node.name = snapshot_intern(snapshot, host);
    *APPEND(snapshot->nodes, snapshot->node_count) = builder->node;
    if (builder->node.state == NODE_UP)
        builder->cluster->cpus += builder->node.cpus;
}

static void add_nodes(struct builder *builder, const struct entry *entry)
{
    builder->node = read_node(builder, entry);
    visit_hosts(builder, entry->name, add_node);
}

static void index_nodes(struct builder *builder)
{
    const struct snapshot *snapshot = builder->cluster->snapshot;
    struct arena *arena = &builder->conf.arena;
    builder->place_count = names_count(snapshot->names);
    builder->places = arena_alloc(arena, builder->place_count, sizeof *builder->places);
    builder->chosen = arena_alloc(arena, snapshot->node_count, sizeof *builder->chosen);
    for (uint32_t i = 0; i < snapshot->node_count; i++) {
        name_id name = snapshot->nodes[i].name;
        if (builder->places[name])
            refuse(builder, "node %s is defined twice", snapshot_text(snapshot, name));
        builder->places[name] = i + 1;
    }
    if (builder->cluster->cpus == 0)
        refuse(builder, "no NodeName line gives a node that is up");
}

static void choose(void *context, const char *host, uint32_t count);

static bool choose_node_set(struct builder *builder, const char *name)
{
    const struct snapshot *snapshot = builder->cluster->snapshot;
    for (uint32_t i = 0; i < builder->conf.line_count && !builder->in_node_set; i++) {
        const struct slurm_line *line = &builder->conf.lines[i];
        if (!is_kind(line, "NodeSet") || strcmp(line->pairs[0].value, name) != 0)
            continue;
        struct entry set = {0};
        add_line(builder, line, &set);
        const char *feature = value_of(&set, "Feature", NULL);
        const char *nodes = value_of(&set, "Nodes", NULL);
        for (uint32_t node = 0; feature && node < snapshot->node_count; node++)
            builder->chosen[node] |=
                list_contains(snapshot_text(snapshot, snapshot->nodes[node].features), feature);
        builder->in_node_set = true;
        if (nodes)
            visit_hosts(builder, nodes, choose);
        builder->in_node_set = false;
        return true;
    }
    return false;
}

static void choose(void *context, const char *host, uint32_t count)
{
    (void)count;
    struct builder *builder = context;
    const struct snapshot *snapshot = builder->cluster->snapshot;
    name_id name = names_find(snapshot->names, host);
    if (name < builder->place_count && builder->places[name])
        builder->chosen[builder->places[name] - 1] = true;
    else if (strcasecmp(host, "ALL") == 0)
        memset(builder->chosen, true, snapshot->node_count);
    else if (!builder->failed && !choose_node_set(builder, host))
        refuse(builder, "no NodeName line defines %s", host);
}

static void read_members(struct builder *builder, const char *list, struct partition *partition)
{
    uint32_t node_count = builder->cluster->snapshot->node_count, count = 0;
    memset(builder->chosen, false, node_count);
    if (list)
        visit_hosts(builder, list, choose);
    for (uint32_t node = 0; node < node_count; node++)
        count += builder->chosen[node];
    uint32_t *nodes = arena_alloc(&builder->cluster->arena, count, sizeof *nodes);
    for (uint32_t node = 0; node < node_count; node++)
        if (builder->chosen[node])
            nodes[partition->node_count++] = node;
    partition->nodes = nodes;
    if ((builder->memberships += count) > MOST_MEMBERSHIPS)
        refuse(builder, "the partitions list more than %d nodes in all", MOST_MEMBERSHIPS);
}

/* "YES", "FORCE" or "FORCE:2". Without a number, four jobs share a CPU. */
static void read_oversubscribe(struct builder *builder, const struct entry *entry,
                               struct partition *partition)
{
    const char *value = value_of(entry, "OverSubscribe", "Shared");
    if (!value || (strncasecmp(value, "FORCE", 5) != 0 && strncasecmp(value, "YES", 3) != 0))
        return;
    const char *colon = strchr(value, ':');
    uint32_t jobs = 4;
    if (colon && !slurm_count(colon + 1, &jobs))
        refuse(builder, "OverSubscribe=%.40s does not end in a count", value);
    partition->forces_oversubscribe = strncasecmp(value, "FORCE", 5) == 0;
    partition->jobs_per_cpu = jobs > 1 ? jobs : 0;
}

static void read_gpu_default(struct builder *builder, const struct entry *entry, const char *key,
                             uint32_t *value)
{
    const char *for_all = slurm_conf_setting(&builder->conf, key);
    if (*for_all && !slurm_count(for_all, value))
        refuse(builder, "%s=%.40s is not a count", key, for_all);
    read_count(builder, entry, key, NULL, value);
}

static void add_partition(struct builder *builder, const struct entry *entry)
{
    struct sim_cluster *cluster = builder->cluster;
    struct partition partition = {
        .name = snapshot_intern(cluster->snapshot, entry->name),
        .down = begins(entry, "State", "DOWN") || begins(entry, "State", "INACTIVE"),
        .exclusive =
            begins(entry, "OverSubscribe", "EXCLUSIVE") || begins(entry, "Shared", "EXCLUSIVE"),
    };
    const char *max_time = value_of(entry, "MaxTime", NULL);
    if (max_time && !slurm_duration(max_time, &partition.max_seconds))
        refuse(builder, "MaxTime=%.40s is not a time limit", max_time);
    if (partition.max_seconds >= UNLIMITED_SECONDS)
        partition.max_seconds = 0;
    read_count(builder, entry, "MinNodes", NULL, &partition.min_nodes);
    read_count(builder, entry, "MaxNodes", NULL, &partition.max_nodes);
    read_count(builder, entry, "MaxCPUsPerNode", NULL, &partition.max_cpus_per_node);
    partition.least_loaded =
        builder->least_loaded || begins(entry, "LLN", "YES") || begins(entry, "LLN", "TRUE");
    read_oversubscribe(builder, entry, &partition);
    read_gpu_default(builder, entry, "DefCpuPerGPU", &partition.default_cpus_per_gpu);
    read_gpu_default(builder, entry, "DefMemPerGPU", &partition.default_memory_per_gpu_mb);
    read_members(builder, value_of(entry, "Nodes", NULL), &partition);
    if (begins(entry, "Default", "YES") || begins(entry, "Default", "TRUE"))
        cluster->default_partition = partition.name;
    *APPEND(cluster->snapshot->partitions, cluster->snapshot->partition_count) = partition;
}

static void read_selection(struct builder *builder)
{
    const char *type = slurm_conf_setting(&builder->conf, "SelectType");
    const char *resources = slurm_conf_setting(&builder->conf, "SelectTypeParameters");
    builder->cluster->snapshot->whole_nodes = strcasestr(type, "linear") != NULL;
    builder->ignores_memory = *resources && !strcasestr(resources, "Memory");
    builder->whole_sockets = strcasestr(resources, "CR_Socket") != NULL;
    builder->least_loaded = strcasestr(resources, "CR_LLN") != NULL;
    builder->saves_power = *slurm_conf_setting(&builder->conf, "ResumeProgram");
}

/* `value` may be NULL. */
static int64_t power_seconds(struct builder *builder, const char *key, const char *value)
{
    uint32_t seconds;
    if (!value || !*value)
        return NOT_GIVEN;
    if (strcmp(value, "-1") == 0 || strcasecmp(value, "INFINITE") == 0 ||
        strcasecmp(value, "UNLIMITED") == 0 || strcasecmp(value, "NONE") == 0)
        return TIME_NEVER;
    if (slurm_count(value, &seconds))
        return seconds;
    refuse(builder, "%s=%.40s is not a number of seconds", key, value);
    return NOT_GIVEN;
}

static uint32_t resume_seconds(struct builder *builder, const char *value)
{
    int64_t seconds = power_seconds(builder, "ResumeTimeout", value);
    return (uint32_t)MIN(MAX(seconds, 0), UINT16_MAX);
}

/* A node takes the highest values of its partitions. */
static void read_partition_power(struct builder *builder, const struct entry *entry)
{
    struct sim_cluster *cluster = builder->cluster;
    const struct partition *partition = builder->next_partition++;
    int64_t suspend = power_seconds(builder, "SuspendTime", value_of(entry, "SuspendTime", NULL));
    uint32_t resume = resume_seconds(builder, value_of(entry, "ResumeTimeout", NULL));
    if (list_contains(slurm_conf_setting(&builder->conf, "SuspendExcParts"), entry->name))
        suspend = TIME_NEVER;
    for (uint32_t i = 0; i < partition->node_count; i++) {
        uint32_t node = partition->nodes[i];
        cluster->suspend_seconds[node] = MAX(cluster->suspend_seconds[node], suspend);
        cluster->snapshot->nodes[node].boot_seconds =
            MAX(cluster->snapshot->nodes[node].boot_seconds, resume);
    }
}

/* In "n[1-9]:4,gpu1", a count keeps only so many of the nodes before it awake: here, the first. */
static void keep_excluded_nodes_awake(struct builder *builder)
{
    uint32_t node_count = builder->cluster->snapshot->node_count;
    char *rest =
        arena_strdup(&builder->conf.arena, slurm_conf_setting(&builder->conf, "SuspendExcNodes"));
    while (rest && *rest && !builder->failed) {
        const char *nodes = strsep(&rest, ":"), *count = strsep(&rest, ",");
        uint32_t left = UINT32_MAX;
        if (count && !slurm_count(count, &left))
            refuse(builder, "in SuspendExcNodes, \"%.40s\" is not a count", count);
        memset(builder->chosen, false, node_count);
        visit_hosts(builder, nodes, choose);
        for (uint32_t node = 0; node < node_count && left; node++) {
            if (builder->chosen[node])
                builder->cluster->suspend_seconds[node] = TIME_NEVER;
            left -= builder->chosen[node];
        }
    }
}

static void read_power_saving(struct builder *builder, const struct slurm_line *whole_file)
{
    struct sim_cluster *cluster = builder->cluster;
    struct snapshot *snapshot = cluster->snapshot;
    if (!builder->saves_power || builder->failed)
        return;
    cluster->suspend_seconds = arena_alloc(&cluster->arena, snapshot->node_count, sizeof(int64_t));
    for (uint32_t node = 0; node < snapshot->node_count; node++)
        cluster->suspend_seconds[node] = NOT_GIVEN;
    builder->next_partition = snapshot->partitions;
    each_entry(builder, "PartitionName", read_partition_power);

    builder->line = whole_file;
    int64_t suspend =
        power_seconds(builder, "SuspendTime", slurm_conf_setting(&builder->conf, "SuspendTime"));
    uint32_t resume = resume_seconds(builder, slurm_conf_setting(&builder->conf, "ResumeTimeout"));
    for (uint32_t node = 0; node < snapshot->node_count; node++) {
        if (cluster->suspend_seconds[node] == NOT_GIVEN)
            cluster->suspend_seconds[node] = suspend == NOT_GIVEN ? TIME_NEVER : suspend;
        if (!snapshot->nodes[node].boot_seconds)
            snapshot->nodes[node].boot_seconds = resume ? resume : DEFAULT_RESUME_SECONDS;
    }
    keep_excluded_nodes_awake(builder);
}

static void add_switch(struct builder *builder, const struct entry *entry)
{
    const char *nodes = value_of(entry, "Nodes", NULL);
    const char *fault = slurm_topology_add(&builder->topology, entry->name, nodes,
                                           value_of(entry, "Switches", NULL));
    if (fault)
        refuse(builder, "%.40s: %s", entry->name, fault);
    uint32_t size = nodes ? (uint32_t)hostlist_count(nodes) : 0;
    if (size && (!builder->smallest_block || size < builder->smallest_block))
        builder->smallest_block = size;
}

/* Without BlockSizes, Slurm takes the smallest block and each power of two times that. */
static void add_block_sizes(struct builder *builder)
{
    struct slurm_topology *topology = &builder->topology;
    const char *sizes = slurm_conf_setting(&builder->conf, "BlockSizes");
    for (uint64_t size = builder->smallest_block;
         !*sizes && size && size / 2 < builder->cluster->snapshot->node_count; size *= 2)
        slurm_topology_add_block_size(topology, (uint32_t)size);
    for (struct number_range range; ranges_next(&sizes, &range);)
        slurm_topology_add_block_size(topology, (uint32_t)range.first);
    if (*sizes)
        refuse(builder, "BlockSizes is not a list of counts");
}

/* topology.conf lies beside slurm.conf, and takes its place in the builder. */
static void read_topology(struct builder *builder, const char *slurm_conf_path)
{
    struct snapshot *snapshot = builder->cluster->snapshot;
    const char *plugin = slurm_conf_setting(&builder->conf, "TopologyPlugin");
    bool has_blocks = strcasestr(plugin, "block") != NULL;
    if (builder->failed || (!has_blocks && !strcasestr(plugin, "tree")))
        return;
    snapshot->topology_optional =
        strcasestr(slurm_conf_setting(&builder->conf, "TopologyParam"), "TopoOptional") != NULL;
    const char *slash = strrchr(slurm_conf_path, '/');
    char *path = xasprintf("%.*stopology.conf", slash ? (int)(slash + 1 - slurm_conf_path) : 0,
                           slurm_conf_path);
    slurm_conf_clear(&builder->conf);
    builder->failed = !slurm_conf_read(&builder->conf, path, builder->error);
    each_entry(builder, has_blocks ? "BlockName" : "SwitchName", add_switch);
    const struct slurm_line whole_file = {.file = path};
    builder->line = &whole_file;
    if (has_blocks)
        add_block_sizes(builder);
    const char *fault = slurm_topology_finish(&builder->topology);
    if (fault || !builder->smallest_block)
        refuse(builder, "%s",
               fault        ? fault
               : has_blocks ? "no BlockName line has nodes"
                            : "no SwitchName line has nodes");
    snapshot->block_nodes = builder->topology.block_nodes;
    for (struct node *node = snapshot->nodes; node < END_OF(snapshot->nodes, snapshot->node_count);
         node++)
        node->switches = snapshot_intern(
            snapshot, slurm_topology_path(&builder->topology, snapshot_text(snapshot, node->name)));
    builder->line = NULL;
    slurm_topology_clear(&builder->topology);
    free(path);
}

bool sim_cluster_read_slurm_conf(struct sim_cluster *cluster, const char *path, struct text *error)
{
    const struct slurm_line whole_file = {.file = path};
    struct builder builder = {.cluster = cluster, .error = error};
    builder.failed = !slurm_conf_read(&builder.conf, path, error);
    read_selection(&builder);
    each_entry(&builder, "NodeName", add_nodes);
    builder.line = &whole_file;
    index_nodes(&builder);
    each_entry(&builder, "PartitionName", add_partition);
    read_power_saving(&builder, &whole_file);
    read_topology(&builder, path);
    slurm_conf_clear(&builder.conf);
    return !builder.failed;
}
