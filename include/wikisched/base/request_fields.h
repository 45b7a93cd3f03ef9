/* request_fields.h - the one list of what a job can ask for.
 *
 * From these tables follow struct request, the request's part of struct wiki_job, the wire format,
 * saved passes, the "request" in JSON answers, the arguments of the "try" query, and the sbatch
 * options that the commands show. docs/architecture.md says how to add a field.
 *
 * All the names are fixed formats: add rows, and never rename anything in one. A saved pass uses
 * the member's own name as its key. In every format, zero or empty means "not given". The option is
 * shown in front of the value, and is NULL if the field has no option to itself. */
#ifndef WIKISCHED_BASE_REQUEST_FIELDS_H
#define WIKISCHED_BASE_REQUEST_FIELDS_H

/* X(member, name on the wire, JSON key, sbatch option). Each is from 0 to INT32_MAX. */
#define REQUEST_NUMBERS(X)                                                                         \
    X(min_nodes, "MINNODES", "min_nodes", NULL)                                                    \
    X(max_nodes, "MAXNODES", "max_nodes", NULL)                                                    \
    X(tasks, "TASKS", "tasks", "-n")                                                               \
    X(cpus_per_task, "CPUSPERTASK", "cpus_per_task", "-c")                                         \
    /* If `tasks` is given, this is the most on one node. */                                       \
    X(tasks_per_node, "TASKSPERNODE", "tasks_per_node", "--ntasks-per-node=")                      \
    X(tasks_per_core, "TASKSPERCORE", "tasks_per_core", "--ntasks-per-core=")                      \
    X(threads_per_core, "THREADS", "threads_per_core", "--threads-per-core=")                      \
    X(min_cpus_per_node, "MINCPUS", "min_cpus_per_node", "--mincpus=")                             \
    X(memory_per_node_mb, "MEMPERNODE", "memory_per_node_mb", "--mem=")                            \
    X(memory_per_cpu_mb, "MEMPERCPU", "memory_per_cpu_mb", "--mem-per-cpu=")                       \
    X(disk_mb, "DISK", "disk_mb", "--tmp=")

/* X(member, name on the wire, JSON key, sbatch option). Lists are joined by commas. */
#define REQUEST_TEXTS(X)                                                                           \
    /* Tried in this order. Once the job has started, the one that it runs in. */                  \
    X(partitions, "PARTITIONS", "partition", "-p ")                                                \
    X(constraint, "CONSTRAINT", "constraint", "-C ")                                               \
    X(required_nodes, "NODELIST", "required_nodes", "-w ")                                         \
    X(excluded_nodes, "EXCLUDE", "excluded_nodes", "-x ")                                          \
    /* Both are lists of name[:type][:count], such as "gpu:a100:2,widget". */                      \
    X(gres_per_node, "GRES", "gres_per_node", "--gres=")                                           \
    X(gres_per_task, "GRESPERTASK", "gres_per_task", NULL)                                         \
    X(licenses, "LICENSES", "licenses", "-L ")                                                     \
    X(reservation, "RESERVATION", "reservation", "--reservation=")

/* X(name, word on the wire, JSON key and word in a saved pass, sbatch option). Each row gives the
 * constants REQUEST_name and WIKI_JOB_name. */
#define REQUEST_FLAGS(X)                                                                           \
    X(EXCLUSIVE, "exclusive", "exclusive", "--exclusive")                                          \
    X(EXCLUSIVE_USER, "exclusiveuser", "exclusive_user", "--exclusive=user")                       \
    X(ALL_MEMORY, "allmemory", "all_memory", "--mem=0")                                            \
    X(CONTIGUOUS, "contiguous", "contiguous", "--contiguous")                                      \
    X(SPREAD, "spread", "spread", "--spread-job")

enum request_flag_bit {
#define X(name, ...) REQUEST_BIT_##name,
    REQUEST_FLAGS(X)
#undef X
    REQUEST_FLAG_COUNT
};

enum request_flag {
#define X(name, ...) REQUEST_##name = 1 << REQUEST_BIT_##name,
    REQUEST_FLAGS(X)
#undef X
};

#endif
