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
    X(disk_mb, "DISK", "disk_mb", "--tmp=")                                                        \
    X(tasks_per_socket, "TASKSPERSOCKET", "tasks_per_socket", "--ntasks-per-socket=")              \
    /* A node must have at least this many of each. */                                             \
    X(sockets_per_node, "SOCKETS", "sockets_per_node", "--sockets-per-node=")                      \
    X(cores_per_socket, "CORES", "cores_per_socket", "--cores-per-socket=")                        \
    /* Kept back on each node. The job gets the rest of the node. */                               \
    X(core_spec, "CORESPEC", "core_spec", "--core-spec=")                                          \
    X(thread_spec, "THREADSPEC", "thread_spec", "--thread-spec=")                                  \
    X(tasks_per_gpu, "TASKSPERGPU", "tasks_per_gpu", "--ntasks-per-gpu=")                          \
    X(cpus_per_gpu, "CPUSPERGPU", "cpus_per_gpu", "--cpus-per-gpu=")                               \
    X(memory_per_gpu_mb, "MEMPERGPU", "memory_per_gpu_mb", "--mem-per-gpu=")                       \
    /* The most leaf switches, and for how long the job waits for that. */                         \
    X(switches, "SWITCHES", "switches", "--switches=")                                             \
    X(switch_wait_seconds, "SWITCHWAIT", "switch_wait_seconds", NULL)                              \
    X(segment_nodes, "SEGMENT", "segment_nodes", "--segment=")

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
    X(reservation, "RESERVATION", "reservation", "--reservation=")                                 \
    /* Lists of GRES too: for the whole job, as from --gpus, and for each socket. */               \
    X(gres_per_job, "GRESPERJOB", "gres_per_job", NULL)                                            \
    X(gres_per_socket, "GRESPERSOCKET", "gres_per_socket", NULL)                                   \
    X(prefer, "PREFER", "prefer", "--prefer=")                                                     \
    /* The only numbers of nodes that it accepts, such as "2,4,8" or "2-8:2". */                   \
    X(node_counts, "NODECOUNTS", "node_counts", NULL)

/* X(name, word on the wire, JSON key and word in a saved pass, sbatch option). Each row gives the
 * constants REQUEST_name and WIKI_JOB_name. */
#define REQUEST_FLAGS(X)                                                                           \
    X(EXCLUSIVE, "exclusive", "exclusive", "--exclusive")                                          \
    X(EXCLUSIVE_USER, "exclusiveuser", "exclusive_user", "--exclusive=user")                       \
    X(ALL_MEMORY, "allmemory", "all_memory", "--mem=0")                                            \
    X(CONTIGUOUS, "contiguous", "contiguous", "--contiguous")                                      \
    X(SPREAD, "spread", "spread", "--spread-job")                                                  \
    X(OVERSUBSCRIBE, "oversubscribe", "oversubscribe", "--oversubscribe")                          \
    X(OVERCOMMIT, "overcommit", "overcommit", "--overcommit")                                      \
    X(USE_MIN_NODES, "useminnodes", "use_min_nodes", "--use-min-nodes")                            \
    /* required_nodes names a node once for each task that is to run on it. */                     \
    X(ARBITRARY, "arbitrary", "arbitrary", "--distribution=arbitrary")                             \
    /* The memory is Slurm's default, which a partition's DefMemPerGPU replaces. */                \
    X(DEFAULT_MEMORY, "defaultmemory", "default_memory", NULL)                                     \
    X(ENFORCE_BINDING, "enforcebinding", "enforce_binding", "--gres-flags=enforce-binding")        \
    /* required_nodes names more nodes than it needs, and it gets some of those. */                \
    X(FROM_LIST, "fromlist", "from_list", NULL)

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
