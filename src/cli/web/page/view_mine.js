/* view_mine.js - the landing page: the reader's own jobs. */
/* exported showMyJobs */

const WAITING_ON_A_PAGE = 10, MOST_RUNNING = 50, MOST_FINISHED = 10;

/**
 * @param {Job} job
 * @param {number} now
 */
function waitingCard(job, now) {
    const more = job.later_array_tasks;
    return h("article.card", {"data-key": job.id},
        h("header.job-head", null,
            h("h3", null, namedJobLink(job)),
            stateBadge(job)),
        h("p.note", null, [
            sizeText(job), limitText(job.time_limit_seconds), job.partition,
            job.standing === "queued" && job.position && `place ${amount(job.position)} in the queue`,
            more && `${counted(more, "more task")} of its array behind it`,
        ].filter(Boolean).join(" · ")),
        componentNote(job),
        h("div.outlook", null, outlook(job, now, job.id)));
}

/** @type {Column<Job>} */
const jobColumn = {title: "Job", kind: "wide", cell: namedJobLink};

/**
 * @param {Job[]} jobs
 * @param {number} now
 */
function runningTable(jobs, now) {
    return table([
        jobColumn,
        {title: "Size", cell: sizeText},
        {title: "Nodes", kind: "minor", cell: job => job.node_list},
        {title: "Time used", cell: job => h("span.gauge", null,
            meter(job.run_seconds / job.time_limit_seconds),
            `${lengthText(job.run_seconds)} of ${limitText(job.time_limit_seconds)}`)},
        {title: "Ends by", cell: job => job.state === "running" && job.end_time ?
            momentText(job.end_time, now) : stateBadge(job)},
    ], jobs, job => job.id);
}

/**
 * @param {Job[]} jobs
 * @param {number} now
 */
function finishedTable(jobs, now) {
    const latest = [...jobs].sort((a, b) => (b.end_time ?? 0) - (a.end_time ?? 0));
    return table([
        jobColumn,
        {title: "Result", cell: stateBadge},
        {title: "Ran for", cell: job => lengthText(job.run_seconds)},
        {title: "Ended", cell: job => job.end_time ? momentText(job.end_time, now) : ""},
    ], latest.slice(0, MOST_FINISHED), job => job.id);
}

/** @type {View} */
async function showMyJobs(route) {
    const user = pageData.user, offset = offsetOf(route, WAITING_ON_A_PAGE);
    if (!user)
        return {content: [pageHead("My jobs"), message("Your user has no name on this host",
            "So your jobs cannot be picked out. They are in the queue with all others.")]};
    const [waiting, active, finished] = await Promise.all([
        ask("queue", {user, standing: "queued,blocked", fold_arrays: true, offset, count: WAITING_ON_A_PAGE}),
        ask("queue", {user, standing: "active", count: MOST_RUNNING}),
        ask("finished", {user}),
    ]);
    const details = await Promise.all(waiting.jobs.map(job => askIfAllowed("job", {id: job.id})));
    const {now, counts} = waiting;
    const jobs = waiting.jobs.map((job, i) => details[i]?.state === "pending" ?
        {...job, ...details[i], later_array_tasks: job.later_array_tasks} : job);

    return {content: [
        pageHead("My jobs", waiting.total + active.total > 0 && [
            `You have ${counted(active.total, "running job")} and `,
            `${counted(counts.queued + counts.blocked, "waiting job")}. `,
            h("a", {href: addressOf("plan", {user})}, "See them in the plan")]),
        waiting.total + active.total === 0 && message(`${user} has no running or waiting jobs`,
            "A job appears here a moment after you submit it. Before that, you can ",
            h("a", {href: addressOf("now")}, "see what can start now"), "."),
        waiting.total > 0 && h("section.stack", null, h("h2", null, "Waiting"),
            jobs.map(job => waitingCard(job, now)), pager(offset, WAITING_ON_A_PAGE, waiting.total)),
        active.total > 0 && card("Running", runningTable(active.jobs, now),
            active.total > MOST_RUNNING && h("p", null,
                h("a", {href: addressOf("queue", {user, standing: "active"})},
                    `All ${amount(active.total)} in the queue`))),
        finished.jobs.length > 0 && card("Ended recently", finishedTable(finished.jobs, now)),
    ]};
}
