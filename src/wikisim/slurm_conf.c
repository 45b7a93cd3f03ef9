/* slurm_conf.c - nodes and partitions from a slurm.conf. Every other setting is passed over. */
#include <ctype.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/hostlist.h>

#include "cluster.h"
#include "lines.h"
#include "slurm_values.h"

enum {
    DEEPEST_INCLUDE = 8,
    MOST_FILES = 1000,
    MOST_NODES = HOSTLIST_MOST_HOSTS,
    MOST_MEMBERSHIPS = 20 * MOST_NODES, /* of nodes in partitions, added up */
};

struct pair {
    const char *key, *value;
};

/* A line's KEY=value pairs, after those that it inherits from DEFAULT. The last of a key counts. */
struct entry {
    struct pair *pairs;
    uint32_t count;
    const char *name;
    struct lines origin; /* closed; for messages */
};

struct parser {
    struct cluster *cluster;
    struct text *error;
    struct arena arena;
    uint32_t files;
    struct entry node_defaults, partition_defaults;
    struct entry *nodes, *node_sets, *partitions;
    uint32_t node_count, node_set_count, partition_count;
    bool ignores_memory;
    uint64_t memberships;
};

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

/* Lines into entries */

#define BLANKS " \t"

static bool next_pair(char **text, struct pair *pair)
{
    char *key = *text + strspn(*text, BLANKS), *key_end = key + strcspn(key, BLANKS "=");
    char *value = key_end + strspn(key_end, BLANKS);
    if (key == key_end || *value++ != '=')
        return false;
    value += strspn(value, BLANKS);
    bool quoted = *value == '"';
    char *value_end = value + quoted + strcspn(value + quoted, quoted ? "\"" : BLANKS);
    *text = value_end + (*value_end != '\0');
    *key_end = *value_end = '\0';
    *pair = (struct pair){key, value + quoted};
    return true;
}

static void set_pair(struct entry *entry, struct pair pair)
{
    for (uint32_t i = 0; i < entry->count; i++)
        if (strcasecmp(entry->pairs[i].key, pair.key) == 0)
            entry->pairs[i] = entry->pairs[--entry->count];
    entry->pairs[entry->count++] = pair;
}

enum {
    MOST_PAIRS = 100
};

static bool read_entry(struct parser *parser, struct lines *lines, const char *name, char *rest,
                       const struct entry *defaults, struct entry *entry)
{
    struct pair pairs[MOST_PAIRS], pair;
    struct entry made = {
        pairs, 0, name, {.path = lines->path, .number = lines->number, .error = parser->error}};
    for (uint32_t i = 0; defaults && i < defaults->count; i++)
        set_pair(&made, defaults->pairs[i]);
    while (made.count < MOST_PAIRS && next_pair(&rest, &pair))
        set_pair(&made, pair);
    made.pairs = arena_copy(&parser->arena, pairs, made.count, sizeof *pairs);
    *entry = made;
    return !*trimmed(rest) || lines_fail(lines, "expected KEY=value at \"%.40s\"", trimmed(rest));
}

static bool read_file(struct parser *parser, const char *path, int depth);

static bool read_include(struct parser *parser, struct lines *lines, const char *name, int depth)
{
    if (depth == DEEPEST_INCLUDE || ++parser->files == MOST_FILES)
        return lines_fail(lines, "more than %d files, or %d levels, are included", MOST_FILES,
                          DEEPEST_INCLUDE);
    char *folder = dirname(arena_strdup(&parser->arena, lines->path));
    char *path = *name == '/' ? xstrdup(name) : xasprintf("%s/%s", folder, name);
    lines->failed = !read_file(parser, arena_strdup(&parser->arena, path), depth + 1);
    free(path);
    return !lines->failed;
}

static bool read_setting(struct parser *parser, struct lines *lines, char *line, int depth)
{
    static const char include[] = "Include";
    if (strncasecmp(line, include, strlen(include)) == 0 &&
        isblank((unsigned char)line[strlen(include)]))
        return read_include(parser, lines, trimmed(line + strlen(include)), depth);
    struct pair first;
    if (!next_pair(&line, &first))
        return true;
    bool is_default = strcasecmp(first.value, "DEFAULT") == 0;
    if (strcasecmp(first.key, "NodeName") == 0)
        return read_entry(parser, lines, first.value, line, &parser->node_defaults,
                          is_default ? &parser->node_defaults
                                     : APPEND(parser->nodes, parser->node_count));
    if (strcasecmp(first.key, "PartitionName") == 0)
        return read_entry(parser, lines, first.value, line, &parser->partition_defaults,
                          is_default ? &parser->partition_defaults
                                     : APPEND(parser->partitions, parser->partition_count));
    if (strcasecmp(first.key, "NodeSet") == 0)
        return read_entry(parser, lines, first.value, line, NULL,
                          APPEND(parser->node_sets, parser->node_set_count));
    if (strcasecmp(first.key, "SelectType") == 0)
        parser->cluster->snapshot->whole_nodes = strcasestr(first.value, "linear") != NULL;
    if (strcasecmp(first.key, "SelectTypeParameters") == 0)
        parser->ignores_memory = strcasestr(first.value, "Memory") == NULL;
    return true;
}

/* Without comments, and with continued lines joined. NULL at the end. */
static char *next_setting(struct parser *parser, struct lines *lines)
{
    struct text joined = {0};
    char *line;
    while ((line = lines_next(lines))) {
        line[strcspn(line, "#")] = '\0';
        size_t length = strlen(trimmed(line));
        bool continues = length > 0 && line[length - 1] == '\\';
        text_add_bytes(&joined, line, length - continues);
        if (!continues)
            break;
        /* A list goes on without a gap. */
        if (length < 2 || line[length - 2] != ',')
            text_add(&joined, " ");
    }
    char *setting = line || joined.length
                        ? arena_strdup(&parser->arena, joined.length ? joined.data : "")
                        : NULL;
    free(joined.data);
    return setting;
}

static bool read_file(struct parser *parser, const char *path, int depth)
{
    struct lines lines;
    char *setting;
    if (lines_open(&lines, path, parser->error))
        while ((setting = next_setting(parser, &lines)) &&
               read_setting(parser, &lines, setting, depth))
            continue;
    return lines_close(&lines);
}

/* Entries into nodes */

/* Leaves `count` alone if the key is absent or UNLIMITED. A failure is kept in the entry. */
static void read_count(struct entry *entry, const char *key, const char *other_key, uint32_t *count)
{
    const char *value = value_of(entry, key, other_key);
    if (value && strcasecmp(value, "UNLIMITED") != 0 && strcasecmp(value, "INFINITE") != 0 &&
        !slurm_count(value, count))
        lines_fail(&entry->origin, "%s=%.40s is not a count", key, value);
}

static void read_cpus(struct entry *entry, struct node *node)
{
    uint32_t boards = 1, sockets = 1, cores = 1, threads = 1;
    read_count(entry, "Boards", NULL, &boards);
    read_count(entry, "Sockets", "SocketsPerBoard", &sockets);
    read_count(entry, "CoresPerSocket", NULL, &cores);
    read_count(entry, "ThreadsPerCore", NULL, &threads);
    read_count(entry, "CPUs", "Procs", &node->cpus);
    double all_cores = (value_of(entry, "SocketsPerBoard", NULL) ? boards : 1.0) * sockets * cores;
    double cpus = node->cpus ? node->cpus : all_cores * threads;
    if (cpus < 1 || cpus > UINT16_MAX)
        lines_fail(&entry->origin, "a node has from 1 to %d CPUs", UINT16_MAX);
    else
        node->cpus = (uint32_t)cpus;
    /* A site may set CPUs to the number of cores, to give out no single threads. */
    node->threads_per_core =
        threads && cpus != all_cores && node->cpus % threads == 0 ? threads : 1;
}

/* Slurm lets a count of 1 be left out, and what is not consumed never runs short. */
static name_id read_gres(struct parser *parser, const char *value)
{
    struct text gres = {0};
    for (char *list = value ? arena_strdup(&parser->arena, value) : NULL; list;) {
        char *item = strsep(&list, ","), *last = strrchr(item, ':');
        uint32_t count = 1;
        if (!*item || strcasestr(item, "no_consume"))
            continue;
        if (last && slurm_count(last + 1, &count))
            *last = '\0';
        text_addf(&gres, "%s%s:%u", gres.length ? "," : "", item, count);
    }
    name_id name = snapshot_intern(parser->cluster->snapshot, gres.data);
    free(gres.data);
    return name;
}

static struct node read_node(struct parser *parser, struct entry *entry)
{
    struct node node = {.load_percent = LOAD_UNKNOWN};
    uint32_t memory_mb = 0, system_mb = 0;
    read_cpus(entry, &node);
    read_count(entry, "RealMemory", NULL, &memory_mb);
    read_count(entry, "MemSpecLimit", NULL, &system_mb);
    read_count(entry, "TmpDisk", NULL, &node.disk_mb);
    if (!parser->ignores_memory && memory_mb > system_mb)
        node.memory_mb = memory_mb - system_mb;
    node.features =
        snapshot_intern(parser->cluster->snapshot, value_of(entry, "Feature", "Features"));
    node.gres = read_gres(parser, value_of(entry, "Gres", NULL));
    if (begins(entry, "State", "DOWN") || begins(entry, "State", "DRAIN") ||
        begins(entry, "State", "FAIL") || begins(entry, "State", "FUTURE"))
        node.state = NODE_DOWN;
    return node;
}

struct node_line {
    struct cluster *cluster;
    struct entry *entry;
    struct node node;
};

static void add_node(void *context, const char *host, uint32_t count)
{
    (void)count;
    struct node_line *line = context;
    struct snapshot *snapshot = line->cluster->snapshot;
    if (snapshot->node_count == MOST_NODES) {
        lines_fail(&line->entry->origin, "more than %d nodes", MOST_NODES);
        return;
    }
    line->node.name = snapshot_intern(snapshot, host);
    *APPEND(snapshot->nodes, snapshot->node_count) = line->node;
    if (line->node.state == NODE_UP)
        line->cluster->cpus += line->node.cpus;
}

static bool visit_hosts(struct entry *entry, const char *list, hostlist_visitor *visit,
                        void *context)
{
    const char *fault = hostlist_each(list, visit, context);
    if (fault)
        lines_fail(&entry->origin, "\"%.60s\": %s", list, fault);
    return !entry->origin.failed;
}

static bool make_nodes(struct parser *parser)
{
    for (uint32_t i = 0; i < parser->node_count; i++) {
        struct entry *entry = &parser->nodes[i];
        struct node_line line = {parser->cluster, entry, read_node(parser, entry)};
        if (!visit_hosts(entry, entry->name, add_node, &line))
            return false;
    }
    return true;
}

/* Entries into partitions */

struct members {
    struct parser *parser;
    struct entry *entry;
    const uint32_t *places; /* by name: a node's index plus one */
    uint32_t place_count;
    bool *chosen; /* by node */
    bool in_node_set;
};

static void choose(void *context, const char *host, uint32_t count);

static bool choose_node_set(struct members *members, const char *name)
{
    const struct parser *parser = members->parser;
    const struct snapshot *snapshot = parser->cluster->snapshot;
    for (uint32_t i = 0; i < parser->node_set_count && !members->in_node_set; i++) {
        if (strcmp(parser->node_sets[i].name, name) != 0)
            continue;
        const char *feature = value_of(&parser->node_sets[i], "Feature", NULL);
        const char *nodes = value_of(&parser->node_sets[i], "Nodes", NULL);
        for (uint32_t node = 0; feature && node < snapshot->node_count; node++)
            members->chosen[node] |=
                list_contains(snapshot_text(snapshot, snapshot->nodes[node].features), feature);
        members->in_node_set = true;
        if (nodes)
            visit_hosts(members->entry, nodes, choose, members);
        members->in_node_set = false;
        return true;
    }
    return false;
}

static void choose(void *context, const char *host, uint32_t count)
{
    (void)count;
    struct members *members = context;
    const struct snapshot *snapshot = members->parser->cluster->snapshot;
    name_id name = names_find(snapshot->names, host);
    if (name < members->place_count && members->places[name])
        members->chosen[members->places[name] - 1] = true;
    else if (strcasecmp(host, "ALL") == 0)
        memset(members->chosen, true, snapshot->node_count);
    else if (!choose_node_set(members, host))
        lines_fail(&members->entry->origin, "no NodeName line defines %s", host);
}

static void read_members(struct members *members, struct partition *partition)
{
    struct cluster *cluster = members->parser->cluster;
    uint32_t node_count = cluster->snapshot->node_count;
    const char *list = value_of(members->entry, "Nodes", NULL);
    memset(members->chosen, false, node_count);
    if (list && list[strspn(list, BLANKS)])
        visit_hosts(members->entry, list, choose, members);
    uint32_t count = 0;
    for (uint32_t node = 0; node < node_count; node++)
        count += members->chosen[node];
    uint32_t *nodes = arena_alloc(&cluster->arena, count, sizeof *nodes);
    for (uint32_t node = 0; node < node_count; node++)
        if (members->chosen[node])
            nodes[partition->node_count++] = node;
    partition->nodes = nodes;
    if ((members->parser->memberships += count) > MOST_MEMBERSHIPS)
        lines_fail(&members->entry->origin, "the partitions list more than %d nodes in all",
                   MOST_MEMBERSHIPS);
}

static bool make_partition(struct members *members)
{
    struct entry *entry = members->entry;
    struct cluster *cluster = members->parser->cluster;
    struct partition partition = {
        .name = snapshot_intern(cluster->snapshot, entry->name),
        .down = begins(entry, "State", "DOWN") || begins(entry, "State", "INACTIVE"),
        .exclusive =
            begins(entry, "OverSubscribe", "EXCLUSIVE") || begins(entry, "Shared", "EXCLUSIVE"),
    };
    const char *max_time = value_of(entry, "MaxTime", NULL);
    if (max_time && !slurm_duration(max_time, &partition.max_seconds))
        lines_fail(&entry->origin, "MaxTime=%.40s is not a time limit", max_time);
    if (partition.max_seconds >= UNLIMITED_SECONDS)
        partition.max_seconds = 0;
    read_count(entry, "MinNodes", NULL, &partition.min_nodes);
    read_count(entry, "MaxNodes", NULL, &partition.max_nodes);
    read_count(entry, "MaxCPUsPerNode", NULL, &partition.max_cpus_per_node);
    read_members(members, &partition);
    if (begins(entry, "Default", "YES") || begins(entry, "Default", "TRUE"))
        cluster->default_partition = partition.name;
    *APPEND(cluster->snapshot->partitions, cluster->snapshot->partition_count) = partition;
    return !entry->origin.failed;
}

static bool make_partitions(struct parser *parser, struct lines *whole_file)
{
    const struct snapshot *snapshot = parser->cluster->snapshot;
    uint32_t name_count = names_count(snapshot->names);
    uint32_t *places = arena_alloc(&parser->arena, name_count, sizeof *places);
    for (uint32_t i = 0; i < snapshot->node_count; i++) {
        name_id name = snapshot->nodes[i].name;
        if (places[name])
            return lines_fail(whole_file, "node %s is defined twice",
                              snapshot_text(snapshot, name));
        places[name] = i + 1;
    }
    struct members members = {
        .parser = parser,
        .places = places,
        .place_count = name_count,
        .chosen = arena_alloc(&parser->arena, snapshot->node_count, sizeof(bool)),
    };
    for (uint32_t i = 0; i < parser->partition_count; i++) {
        members.entry = &parser->partitions[i];
        if (!make_partition(&members))
            return false;
    }
    return true;
}

bool cluster_read_slurm_conf(struct cluster *cluster, const char *path, struct text *error)
{
    struct parser parser = {.cluster = cluster, .error = error};
    struct lines whole_file = {.path = path, .error = error};
    bool done = read_file(&parser, path, 0) && make_nodes(&parser) &&
                (cluster->cpus > 0 ||
                 lines_fail(&whole_file, "no NodeName line gives a node that is up")) &&
                make_partitions(&parser, &whole_file);
    free(parser.nodes);
    free(parser.node_sets);
    free(parser.partitions);
    arena_clear(&parser.arena);
    return done;
}
