/* view_queue.js - all jobs: search, sort and filter. The daemon does the work, a page at a time. */
/* exported showQueue */

const JOBS_ON_A_PAGE = 50;

/**
 * @param {Job} job
 * @param {number} now
 */
function whenText(job, now) {
    const time = job.state === "pending" ? likelyStart(job) : job.end_time;
    if (!time)
        return "";
    if (job.state !== "pending")
        return `ends by ${momentText(time, now)}`;
    return time <= now ? "starts any moment" : `starts about ${momentText(time, now)}`;
}

/**
 * @param {number} now
 * @returns {Column<Job>[]}
 */
function queueColumns(now) {
    return [
        {title: "Job", sort: "id", kind: "tight", cell: job =>
            jobLink(job.id, job.id + (job.later_array_tasks ? ` +${job.later_array_tasks}` : ""))},
        {title: "Name", sort: "name", kind: "name", cell: job => job.name},
        {title: "User", sort: "user", kind: "tight", cell: job => job.user},
        {title: "Account", sort: "account", kind: "tight.minor", cell: job => job.account},
        {title: "Partition", sort: "partition", kind: "tight.minor", cell: job => job.partition},
        {title: "CPUs", sort: "cpus", kind: "number", cell: job => amount(job.cpus)},
        {title: "Time limit", sort: "time_limit_seconds", kind: "number",
            cell: job => limitText(job.time_limit_seconds)},
        {title: "Submitted", sort: "submit_time", kind: "tight.minor",
            cell: job => momentText(job.submit_time, now)},
        {title: "State", sort: "order", kind: "wide", cell: job => [
            stateBadge(job), " ", whenText(job, now),
            job.reason.code !== "none" && h("div.note", null, reasonText(job.reason))]},
    ];
}

/**
 * @param {Answers["queue"]["counts"]} counts
 * @param {string} chosen
 */
function standingTabs({active, queued, blocked}, chosen) {
    /** @type {[string, string, number][]} */
    const tabs = [["", "All", active + queued + blocked], ["active", "Running", active],
        ["queued", "Queued", queued], ["blocked", "Blocked", blocked]];
    return h("nav.choices", {"aria-label": "State"}, tabs.map(([standing, title, count]) =>
        h("a", {"href": addressWith({standing, page: null}), "aria-current": standing === chosen && "true"},
            title, " ", h("span.count", null, amount(count)))));
}

/** @type {View} */
async function showQueue(route) {
    const {search, user, account, partition, standing, sort, descending} = route.settings;
    const offset = offsetOf(route, JOBS_ON_A_PAGE);
    const [queue, partitions] = await Promise.all([
        ask("queue", {search: search?.trim(), user: user?.trim(), account: account?.trim(), partition,
            standing, sort, descending: Boolean(descending), offset, count: JOBS_ON_A_PAGE}),
        askIfAllowed("partitions"),
    ]);
    const filtered = search || user || account || partition || standing || offset;

    return {content: [
        pageHead("The queue", "A queued job waits for free resources. A blocked job waits for " +
            "something else, such as a limit, a hold or another job."),
        h("div.filters", {role: "search"},
            textField("Search", "search", "Job, name, user…"),
            choiceField("Partition", "partition", partitions?.partitions.map(each => each.name) ?? []),
            textField("User", "user", "All"), textField("Account", "account", "All")),
        standingTabs(queue.counts, standing ?? ""),
        queue.partial && h("p.note", null, "This file holds only the first part of a long queue."),
        queue.jobs.length > 0 &&
            h("section.card.flush", null, table(queueColumns(queue.now), queue.jobs, job => job.id)),
        queue.jobs.length === 0 && (filtered ?
            message("No job matches", h("a", {href: addressOf("queue")}, "Show all jobs")) :
            message("The queue is empty", "There is no running or waiting job to show.")),
        pager(offset, JOBS_ON_A_PAGE, queue.total),
    ]};
}
