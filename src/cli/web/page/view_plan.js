/* view_plan.js - nodes against time, with the reasons why idle nodes are idle above the chart. */
/* exported showPlan */

const MOST_PLANNED_ROWS = 15;

/** @type {PlanChart | null} */
let planChart = null;

/**
 * Long enough to show most of what is planned.
 * @param {Booking[]} bookings
 * @param {number} now
 */
function usualSpan(bookings, now) {
    const secondsTo = (/** @type {string} */ kind, /** @type {"start" | "end"} */ edge) =>
        Float64Array.from(bookings.filter(booking => booking.kind === kind), booking => booking[edge] - now).sort();
    const mostBy = (/** @type {Float64Array} */ seconds) => seconds[Math.floor(seconds.length * 0.75)] ?? 0;
    const jobs = Math.max(mostBy(secondsTo("running", "end")), 1.1 * mostBy(secondsTo("planned", "start")));
    const next = secondsTo("reservation", "start").find(seconds => seconds > 0) ?? Infinity;
    const span = Math.max(jobs, next < 3 * (jobs || DAY) ? 1.1 * next : 0) || 5 * HOUR;
    return Math.min(Math.max(1.2 * span, 15 * MINUTE), WEEK);
}

/**
 * Each count is a link that leaves only those nodes in the chart.
 * @param {PlanNode[]} nodes
 * @param {string | undefined} chosen
 */
function idleSummary(nodes, chosen) {
    /** @type {Record<string, number | undefined>} */
    const counts = {};
    for (const {cause} of nodes)
        counts[cause] = (counts[cause] ?? 0) + 1;
    const causes = [["busy", "running jobs"], ...idleCauses].filter(([cause]) => counts[cause] || cause === chosen);
    return h("ul.causes", {"aria-label": "What the nodes are doing now"}, causes.map(([cause, text]) =>
        h("li", {"data-key": cause}, h("a", {
            "href": addressWith({cause: cause === chosen ? null : cause,
                first: null, rows: null, span: null, from: null}),
            "aria-current": cause === chosen && "true",
        }, h("b", null, counted(counts[cause] ?? 0, "node")), " ", h("span", null, text)))));
}

function legend() {
    const looks = [["mine", "★ Yours"], ["running", "Running"], ["planned", "Planned"], ["kept", "Kept free"],
        ["reservation", "Reservation"], ["asleep", "Asleep"], ["down", "Down"]];
    return h("ul.legend", null, looks.map(([look, text]) => h("li", null, h(`span.swatch.${look}`), text)));
}

/**
 * The chart's future in words, for readers who cannot see it or who want links.
 * @param {Booking[]} bookings
 * @param {number} now
 */
function comingTable(bookings, now) {
    const coming = bookings.filter(booking => booking.kind !== "running").sort((a, b) => a.start - b.start);
    return coming.length > 0 && card("Coming next", table([
        {title: "What", kind: "wide", cell: booking => booking.user ? namedJobLink(booking) : bookingLabel(booking)},
        {title: "User", cell: booking => booking.user},
        {title: "Size", cell: booking => `${counted(booking.cpus, "CPU")} on ${counted(booking.nodes, "node")}`},
        {title: "Starts", cell: booking => booking.start <= now ? "now" : momentText(booking.start, now)},
        {title: "Ends by", cell: booking => booking.end < Infinity ? momentText(booking.end, now) : "no end"},
    ], coming.slice(0, MOST_PLANNED_ROWS), booking => booking.id));
}

/** @type {View} */
async function showPlan(route) {
    const {partition, job, cause} = route.settings;
    const user = route.settings.user?.trim(), account = route.settings.account?.trim();
    const plan = await ask("plan"), model = planModel(plan);
    const head = pageHead("The plan", "Jobs are drawn to their time limits, so planned ones often start earlier.");
    if (!model.nodes.length)
        return {content: [head, message("There are no nodes to show", "Slurm reports none that you may see.")]};

    const matches = (/** @type {Booking} */ booking) =>
        (!user || booking.user === user) && (!account || booking.account === account) && (!job || booking.id === job);
    const picked = model.nodes.filter(node => (!partition || node.partitions.split(",").includes(partition)) &&
        (!(user || account || job) || node.shares.some(share => matches(share.booking))));
    const nodes = cause ? picked.filter(node => node.cause === cause) : picked;
    const bookings = (nodes.length === model.nodes.length ? model.bookings :
        [...new Set(nodes.flatMap(node => node.shares.map(share => share.booking)))])
        .filter(booking => booking.id && (!booking.user || matches(booking)));
    const partitions = [...new Set(model.nodes.map(node => node.partitions))].join().split(",").filter(Boolean);

    return {
        content: [
            h("div.plan-top", null, head, h("div.filters", {role: "search"},
                choiceField("Partition", "partition", partitions), textField("User", "user", "All"),
                textField("Account", "account", "All"), textField("Job", "job", "All"))),
            picked.length > 0 && idleSummary(picked, cause),
            nodes.length === 0 && message("Nothing in the plan matches",
                "A waiting job is in the plan only once nodes are reserved for it. ",
                h("a", {href: addressOf("plan")}, "Show the whole plan")),
            nodes.length > 0 && h("section.card.flush", null, h("div.chart", {"data-keep": true}),
                h("div.chart-foot", null, legend(), h("p.note", {id: "chart-help"},
                    "Drag to move, and pinch to zoom. ", h("span.with-keys", null, "Ctrl and the wheel zoom too. " +
                        "Keys: arrows move, + and − zoom, F and M show fewer or more nodes, N and P pick a job, " +
                        "and Enter opens it.")))),
            plan.shifted && h("p.note", null, "The cluster changed while this was read, so a few jobs may be missing."),
            comingTable(bookings, model.now),
        ],
        shown() {
            const host = document.querySelector(".chart");
            if (!(host instanceof HTMLElement))
                return;
            planChart = planChart?.host === host ? planChart : new PlanChart(host);
            planChart.update(nodes, model.now, matches, usualSpan(bookings, model.now));
        },
    };
}
