/* view_job.js - all that is known about one job. */
/* exported showJob, taskMap, nodeVerdicts, requestFacts */

const MOST_IN_THE_WAY = 12, MOST_MAP_NODES = 48;

/** @param {Record<string, number>} tasks on each node */
function taskMap(tasks) {
    const shares = Object.entries(tasks), most = d3.max(shares, ([, count]) => count) ?? 1;
    const rest = shares.slice(MOST_MAP_NODES);
    return [
        h("ul.task-map", null, shares.slice(0, MOST_MAP_NODES).map(([node, count]) =>
            h("li", null, h("b", null, node), meter(count / most), counted(count, "task")))),
        rest.length > 0 && h("p.note", null, `And ${counted(d3.sum(rest, ([, count]) => count), "task")} on ` +
            `${counted(rest.length, "more node")}.`),
    ];
}

/** @param {NodeVerdict[]} verdicts */
function nodeVerdicts(verdicts) {
    const total = d3.sum(verdicts, verdict => verdict.nodes);
    return h("ul.bars", null, verdicts.map(verdict => h("li", {"data-key": verdict.code},
        h("span", null, plainWords(verdict.text)),
        meter(verdict.nodes / total, verdict.code === "usable" ? "" : "soft"),
        h("span.number", null, counted(verdict.nodes, "node")),
        verdict.node_list && h("code.node-list", null, verdict.node_list))));
}

/**
 * @param {Outlook} job
 * @returns {[string, Children][]}
 */
function requestFacts(job) {
    const {min_nodes: least, max_nodes: most, ...rest} = job.request ?? {};
    /** @type {[string, Children][]} */
    const pairs = Object.entries(rest)
        .filter(([key, value]) => value !== 1 || !["cpus_per_task", "min_cpus_per_node"].includes(key))
        .filter(([key]) => key !== "default_memory")
        .map(([key, value]) => [
            plainWords(key.replace(/_(mb|seconds|time)$/, "")),
            value === true ? "yes" : key.endsWith("_mb") ? memoryText(Number(value)) :
            key.endsWith("_seconds") ? lengthText(Number(value)) : String(value)]);
    const range = most ? (most === least ? `${most}` : `${least ?? 1} to ${most}`) :
        Number(least) > 1 && `at least ${least}`;
    return [["Nodes", range], ...pairs, ["Time limit", limitText(job.time_limit_seconds)]];
}

/** @param {Answers["job"]} job */
function requestCard(job) {
    return card("Request", facts([
        ...job.request ? requestFacts(job) : /** @type {[string, Children][]} */ (
            [["Partition", job.partition], ["Time limit", limitText(job.time_limit_seconds)]]),
        ["Account", job.account], ["QOS", job.qos], ["Dependency", job.dependency],
    ]));
}

/**
 * The limit that stops it, and the jobs and reservations on its planned nodes before its start.
 * @param {Answers["job"]} job
 * @param {Answers["plan"] | null} plan
 */
function obstacleCard(job, plan) {
    const start = job.start?.time ?? 0, fillers = job.limit_filled_by ?? [];
    const nodes = plan ? planModel(plan).nodes.filter(node => job.task_map[node.name]) : [];
    const before = [...new Set(nodes.flatMap(node => node.shares.map(share => share.booking)))]
        .filter(booking => booking.id && booking.id !== job.id && booking.start < start &&
            booking.end <= start + MINUTE)
        .sort((a, b) => b.end - a.end);
    const other = job.reason.other_job;
    const clears = job.limit_clears_time;
    if (!before.length && !fillers.length && !other && !clears)
        return null;
    return card("In its way",
        other && h("p", null, "It waits behind job ", jobLink(other), "."),
        fillers.length > 0 && h("p", null, "These jobs fill the limit: ",
            fillers.map((id, i) => h("span", null, i > 0 && ", ", jobLink(id))), ". ",
            h("a", {href: addressOf("shares", {search: job.account || job.user})}, "See the limits")),
        clears ? h("p", null, `The limit should let it pass by ${momentText(clears, job.now)}.`) : null,
        before.length > 0 && [h("p.note", null, "These use its nodes before it starts. The last to end is first."),
            table([
                {title: "Job", kind: "wide", cell: booking => booking.kind === "reservation" ?
                    `Reservation ${booking.id}` : namedJobLink(booking)},
                {title: "User", cell: booking => booking.user},
                {title: "State", cell: booking => booking.start > job.now ? "Planned" : plainWords(booking.kind)},
                {title: "Ends by", cell: booking => momentText(booking.end, job.now)},
            ], before.slice(0, MOST_IN_THE_WAY), booking => booking.id)],
        before.length > MOST_IN_THE_WAY &&
            h("p.note", null, `And ${counted(before.length - MOST_IN_THE_WAY, "more job")}.`));
}

/** @type {Record<string, string | undefined>} */
const priorityNames = {
    "service queue_time": "Time in the queue", "service xfactor": "Wait compared with its length",
    "service width_time": "Wait times its size", "service bypass": "Times that it was passed",
    "service soft_limit": "Over a soft limit", "resource walltime": "Size: time limit",
    "resource pe": "Size: processor equivalents",
    "age": "Time in the queue", "tres": "Resources asked for", "site": "Set by the site",
};

/**
 * Slurm's own priority as sprio divides it, with what is left over as one more part.
 * @param {NonNullable<Priority["slurm"]>} slurm
 * @returns {[string, number][]}
 */
function slurmParts({priority, nice, factors}) {
    /** @type {[string, number][]} */
    const parts = Object.entries({...factors, nice: -nice}).filter(([, points]) => points)
        .map(([name, points]) => [priorityNames[name] ?? plainWords(name), points]);
    const rest = priority - d3.sum(parts, ([, points]) => points);
    // Slurm rounds each factor by itself.
    return Math.abs(rest) > parts.length ? [...parts, [parts.length ? "Other" : "Given by Slurm", rest]] : parts;
}

/**
 * @param {Priority} priority
 * @returns {[string, number][]}
 */
function priorityParts({components, adjustment, slurm}) {
    /** @type {[string, number][]} */
    const parts = [];
    for (const [name, component] of Object.entries(components)) {
        const group = name === "resource" ? "Size" : plainWords(name);
        /** @type {[string, number][]} */
        const own = name === "slurm" && slurm ? slurmParts(slurm) :
            Object.entries(component.parts).map(([part, {points}]) =>
                [priorityNames[`${name} ${part}`] ?? `${group}: ${plainWords(` ${part}`).trim()}`, points]);
        // A component's weight and cap apply to the sum of its parts.
        const sum = d3.sum(own, ([, points]) => points);
        for (const [label, points] of own)
            parts.push([label, sum ? component.points * points / sum : 0]);
    }
    return adjustment ? [...parts, ["Nice value and changes by admins", adjustment]] : parts;
}

/**
 * @param {Answers["job"]} job
 * @param {Priority} priority
 */
function priorityCard(job, priority) {
    const parts = priorityParts(priority), tier = priority.slurm?.tier ?? 0;
    const largest = d3.max(parts, ([, points]) => Math.abs(points)) || 1;
    return card("Priority",
        h("p", null, `Its priority is ${amount(priority.priority)}`, job.position && job.queue_length ?
            `, which gives it place ${amount(job.position)} of ${amount(job.queue_length)}.` : ".",
        tier > 1 && ` Its partition is in tier ${tier}, and higher tiers go first.`),
        h("ul.bars", null, parts.map(([name, points]) => h("li", {"data-key": name},
            h("span", null, name), meter(Math.abs(points) / largest, points < 0 ? "full" : ""),
            h("span.number", null, points > 0 && "+", amount(largest < 100 ? points : Math.round(points)))))));
}

/** @param {Answers["job"]} job */
function historyCard(job) {
    const events = [{time: job.submit_time, text: "submitted"}, ...job.events];
    return card("History",
        h("ol.history", null, events.map(event => h("li", null,
            h("time", {datetime: new Date(event.time * 1000).toISOString()}, momentText(event.time, job.now)),
            h("span", null, sentence(event.text))))),
        job.bypass_count ? h("p.note", null,
            `Later jobs were started ahead of it ${counted(job.bypass_count, "time")}.`) : null);
}

/** @param {Answers["job"]} job one that has started or ended */
function progressCard(job) {
    const {now, end_time: end} = job, start = job.start?.time;
    return card(job.state === "finished" ? "How it ended" : "Progress",
        job.state === "suspended" && h("p.why", null, reasonText(job.reason)),
        tiles(
            start ? tile("Started", momentText(start, now), distanceText(start, now)) : tile("Started", "Never"),
            tile("Time used", lengthText(job.run_seconds), `of ${limitText(job.time_limit_seconds)}`),
            job.resume_time ? tile("Resumes", momentText(job.resume_time, now)) : null,
            end ? tile(job.state === "finished" ? "Ended" : "Ends by", momentText(end, now),
                distanceText(end, now)) : null));
}

/**
 * @param {string} id
 * @param {Refusal} refusal
 */
function missingJob(id, refusal) {
    const search = h("a", {href: addressOf("queue")}, "Search the queue");
    if (refusal.code === "not_saved") {
        return message(`Job ${id} is not in this file`,
            "The file has the details of at most 1,000 jobs that were running or waiting. ", search);
    }
    return message("No such job", `${sentence(refusal.message)} `, search);
}

/** @type {View} */
async function showJob({id}) {
    const job = await ask("job", {id, name_nodes: true}).catch(error => {
        if (["not_found", "bad_request", "not_saved"].includes(error.code))
            return /** @type {Refusal} */ (error);
        throw error;
    });
    if (job instanceof Refusal)
        return {title: `Job ${id}`, content: [pageHead(`Job ${id}`), missingJob(id, job)]};

    const waits = job.state === "pending", placed = Object.keys(job.task_map).length > 0;
    const [priorities, plan] = await Promise.all([
        waits ? askIfAllowed("priorities", {ids: [job.id]}) : null,
        waits && placed ? askIfAllowed("plan", {nodes: job.node_list}) : null,
    ]);
    return {title: `Job ${id}`, content: [
        pageHead([job.name, " ", h("span.id", null, job.id), " ", stateBadge(job)],
            `${job.user} · ${sizeText(job)} · ${job.partition}`),
        componentNote(job),
        h("div.columns", null,
            h("div.stack", null,
                waits ? card("Why it waits", outlook(job, job.now, job.id)) : progressCard(job),
                waits && obstacleCard(job, plan),
                job.node_verdicts?.length ?
                    card("Which nodes could run it now", nodeVerdicts(job.node_verdicts)) : null,
                placed && card(waits ? "Where its tasks would go" : "Its tasks", taskMap(job.task_map),
                    job.state !== "finished" && (!waits || job.promised_start_time) && h("p", null,
                        h("a", {href: addressOf("plan", {job: job.id})}, "See it in the plan")))),
            h("div.stack", null, requestCard(job),
                priorities?.jobs[0] && priorityCard(job, priorities.jobs[0]), historyCard(job))),
    ]};
}
