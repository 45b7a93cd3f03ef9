/* outlook.js - a job's state, why it waits, when it will start, and what would start it now. */
/* exported stateBadge, sizeText, componentNote, reasonText, likelyStart, outlook */

/** @param {Job} job */
function stateBadge(job) {
    if (job.state === "finished")
        return badge("plain", plainWords((job.outcome || "finished").toLowerCase()));
    if (job.state !== "pending")
        return badge(job.state === "running" ? "good" : "warn", plainWords(job.state));
    if (job.reason.never)
        return badge("bad", "Cannot run");
    return job.standing === "blocked" ? badge("warn", "Blocked") : badge("wait", "Queued");
}

/** @param {Job} job */
function sizeText(job) {
    return `${counted(job.cpus, "CPU")} on ${counted(job.nodes, "node")}`;
}

/** @param {Job} job */
function componentNote({id, state, het_job: whole}) {
    return whole && h("p.note", null, `Component ${whole.offset + 1} of ${whole.size} of the heterogeneous `,
        whole.id === id ? `job ${id}` : jobLink(whole.id, `job ${whole.id}`), ".",
        state === "pending" && " All start together, so it may wait for what another one needs.");
}

/**
 * The daemon's sentence, with a link to the job that it names. A length such as "in 2:39:52" is put
 * in words, as it could be taken for a time of day.
 * @param {Reason} reason
 * @returns {Child[]}
 */
function reasonText(reason) {
    const text = reason.text.replace(/\b(in|for|of) (?:(\d+):)?(\d+):(\d\d):(\d\d)\b/g, (_, word, days, ...parts) =>
        `${word} ${lengthText((days ?? 0) * DAY + parts[0] * HOUR + parts[1] * MINUTE + Number(parts[2]))}`)
        .replace(/\b(\d+) gres\/gpu\b(?!:)( more)?/g, (_, count, more) =>
            counted(Number(count), more ? "more GPU" : "GPU"));
    const pieces = sentence(text).split(/\b([Jj]ob \d+(?:_\d+)?)\b/);
    return pieces.map((piece, i) =>
        i % 2 && piece.slice(4) === reason.other_job ? jobLink(reason.other_job, piece) : piece);
}

/** @param {Outlook} job */
function likelyStart(job) {
    return job.likely_start_time ?? job.start?.time ?? null;
}

/**
 * @param {string} label
 * @param {number | null | undefined} time
 * @param {number} now
 * @param {string} [note]
 */
function startTile(label, time, now, note) {
    if (!time)
        return tile(label, "Not known");
    return time <= now ? tile(label, "Any moment") :
        tile(label, momentText(time, now), note ?? distanceText(time, now));
}

/**
 * @param {Outlook} job
 * @param {number} now
 */
function startTiles(job, now) {
    const promised = job.promised_start_time, reserved = "its nodes are reserved";
    if (job.reason.never)
        return tiles(tile("Likely start", "Never", "unless the job, the cluster or the policy changes"));
    if (!likelyStart(job))
        return tiles(tile("Likely start", "Not known", "while it waits for this reason"));
    return tiles(
        startTile("Likely start", likelyStart(job), now),
        startTile("Almost surely by", job.start_by_time, now,
            promised === job.start_by_time ? reserved : "true in 19 of 20 cases"),
        promised && promised !== job.start_by_time ? startTile("Promised", promised, now, reserved) : null);
}

/**
 * A shell must read a name as one word, and run nothing in it.
 * @param {string} word
 */
function shellWord(word) {
    return /^[\w.,+-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`;
}

/**
 * One change in words, as the settings of `scontrol update`, and as sbatch's options if those
 * differ from the daemon's.
 * @param {Advice} advice
 * @param {Outlook} job
 * @returns {[string, string, string?]}
 */
function adviceParts(advice, job) {
    const cpusPerTask = Number(job.request?.cpus_per_task ?? 1);
    // Slurm keeps the old count of CPUs unless it is told the new one.
    const tasks = advice.tasks ?? (advice.nodes ?? 0) * Number(job.request?.tasks_per_node ?? 1);
    const counts = `${advice.tasks ? `NumTasks=${tasks} ` : ""}NumCPUs=${tasks * cpusPerTask}`;
    if (advice.time_limit_seconds) {
        const minutes = Math.floor(advice.time_limit_seconds / MINUTE);
        // The gap gets shorter while the reader copies the line.
        const safe = minutes > 5 ? minutes - 2 : minutes;
        const limit = `${Math.floor(safe / 60)}:${String(safe % 60).padStart(2, "0")}:00`;
        return [`With a time limit of ${lengthText(safe * MINUTE)}`, `TimeLimit=${limit}`, `--time=${limit}`];
    }
    if (advice.nodes) {
        return [`On ${counted(advice.nodes, "node")}${advice.tasks ? `, with ${counted(tasks, "task")}` : ""}`,
            `NumNodes=${advice.nodes}-${advice.nodes} ${counts}`];
    }
    if (advice.tasks)
        return [`With ${counted(tasks, "task")}`, counts];
    if (advice.memory_per_node_mb) {
        return [`With ${memoryText(advice.memory_per_node_mb)} of memory on each node`,
            `MinMemoryNode=${advice.memory_per_node_mb}`];
    }
    if (advice.memory_per_cpu_mb) {
        return [`With ${memoryText(advice.memory_per_cpu_mb)} of memory for each CPU`,
            `MinMemoryCPU=${advice.memory_per_cpu_mb}`];
    }
    if (advice.partition)
        return [`In the partition ${advice.partition}`, `Partition=${shellWord(advice.partition)}`];
    return [`With ${advice.options}`, ""];
}

/**
 * @param {Outlook} job
 * @param {string} [id] none for a job that is not submitted, which gets sbatch's options
 */
function adviceList(job, id) {
    const changes = (job.would_start_now_if ?? []).map(advice => {
        const [words, settings, options = advice.options] = adviceParts(advice, job);
        const command = id ? settings && `scontrol update JobId=${id} ${settings}` :
            `#SBATCH ${options}`;
        return h("li", null, h("span", null, words), command && commandLine(command));
    });
    if (changes.length)
        return h("div.advice", null, h("h3", null, "What would start it now"), h("ul", null, changes));
    if (id && job.reason.code === "user_hold") {
        const program = job.reason.text.includes("wikictl") ? "wikictl" : "scontrol";
        return h("div.advice", null, h("h3", null, "To let it run"), h("ul", null, h("li", null,
            h("span", null, "Release it"), commandLine(`${program} release ${id}`))));
    }
    return null;
}

/**
 * @param {Outlook} job a waiting one
 * @param {number} now
 * @param {string} [id]
 */
function outlook(job, now, id) {
    const [cause, nodes] = job.reason.text.split(/; (?=of the \d+ nodes,)/);
    return [
        h("div.why", null, h("p", null, reasonText({...job.reason, text: cause})),
            nodes && h("p.note", null, sentence(nodes))),
        startTiles(job, now),
        adviceList(job, id),
    ];
}
