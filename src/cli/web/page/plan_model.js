/* plan_model.js - the plan as nodes with bookings: what is on each, and why an idle one is idle. */
/* exported planModel, stripsOf, idleCauses */

/**
 * A job or a reservation; or, with no id, a note on a node such as that it is down.
 * @typedef {object} Booking
 * @property {string} kind running, planned, suspended, reservation, down, asleep, kept or idle
 * @property {string} id
 * @property {string} name
 * @property {string} user
 * @property {string} account
 * @property {number} start
 * @property {number} end
 * @property {number} nodes
 * @property {number} cpus
 */
/** @typedef {{booking: Booking, top: number, bottom: number}} Strip a part of a node's height */
/**
 * @typedef {object} PlanNode
 * @property {string} name
 * @property {string} state up, asleep, drained or down
 * @property {string} why
 * @property {number} cpus
 * @property {string} partitions
 * @property {string} gres
 * @property {{booking: Booking, cpus: number}[]} shares
 * @property {string} cause a key of idleCauses, or "busy"
 * @property {Booking | null} note
 * @property {Strip[] | null} strips
 */
/** @typedef {{now: number, nodes: PlanNode[], bookings: Booking[]}} PlanModel */

/** Each completes "3 nodes ...". */
const idleCauses = new Map([
    ["kept", "kept free for a planned job"],
    ["reserved", "in a reservation"],
    ["before", "too close to a reservation"],
    ["unsuited", "not enough for a queued job"],
    ["blocked", "wanted only by blocked jobs"],
    ["private", "free, or kept for private jobs"],
    ["unwanted", "not asked for"],
    ["asleep", "asleep to save power"],
    ["down", "down or drained"],
]);

/** @type {WeakMap<Answers["plan"], PlanModel>} */
const planModels = new WeakMap();

/**
 * @param {string} kind
 * @param {string} name
 * @param {number} start
 * @param {number} end
 * @returns {Booking}
 */
function noteBooking(kind, name, start, end) {
    return {kind, id: "", name, user: "", account: "", start, end, nodes: 0, cpus: 0};
}

/** @param {Answers["plan"]} plan */
function planModel(plan) {
    const model = planModels.get(plan) ?? readPlan(plan);
    planModels.set(plan, model);
    return model;
}

/**
 * @param {Answers["plan"]} plan
 * @returns {PlanModel}
 */
function readPlan(plan) {
    const now = plan.plan_time;
    const privateJobs = noteBooking("running", "In use by private jobs", now, Infinity);
    const privateReservation = noteBooking("reservation", "Private reservation", now, Infinity);
    /** @type {PlanNode[]} */
    const byNumber = [];
    /** @type {Booking[]} */
    const bookings = [];
    for (const row of plan.rows) {
        if (row[0] === "node") {
            const [, number, name, state, why, cpus, partitions, gres, running, reserved] = row;
            const shares = [{booking: privateJobs, cpus: running}, {booking: privateReservation, cpus: reserved}]
                .filter(share => share.cpus);
            byNumber[number] =
                {name, state, why, cpus, partitions, gres, shares, cause: "busy", note: null, strips: null};
            continue;
        }
        const [kind, id, name, user, account, , start, end, shares] = row;
        // A job that is past its time limit still holds its nodes.
        const booking = {kind, id, name, user, account, start, nodes: shares.length / 2, cpus: 0,
            end: end ? Math.max(end, kind === "running" ? now + 1 : 0) : Infinity};
        bookings.push(booking);
        for (let i = 0; i < shares.length; i += 2) {
            booking.cpus += shares[i + 1];
            byNumber[shares[i]]?.shares.push({booking, cpus: shares[i + 1]});
        }
    }
    const nodes = byNumber.filter(Boolean);
    explainIdleNodes(nodes, plan);
    return {now, nodes, bookings};
}

/**
 * Neighbours with the same cause share one note, so that it is drawn as one block.
 * @param {PlanNode[]} nodes
 * @param {Answers["plan"]} plan
 */
function explainIdleNodes(nodes, plan) {
    /** @type {Map<string, Booking>} */
    const notes = new Map();
    /** @type {Map<string, Demand[]>} */
    const demands = new Map();
    for (const node of nodes) {
        const demand = demands.get(node.partitions) ?? (plan.demand ?? []).filter(({partition}) => !partition ||
            partition.split(",").some(name => node.partitions.split(",").includes(name)));
        demands.set(node.partitions, demand);
        const [cause, text, end] = idleCauseOf(node, demand, plan);
        node.cause = cause;
        if (text) {
            const kind = ["down", "asleep", "kept"].includes(cause) ? cause : "idle";
            node.note = notes.get(`${end} ${text}`) ?? noteBooking(kind, text, plan.plan_time, end);
            notes.set(`${end} ${text}`, node.note);
        }
    }
}

/**
 * @param {PlanNode} node
 * @param {Demand[]} demand the waiting jobs of its partitions
 * @param {Answers["plan"]} plan
 * @returns {[string, string, number]} the cause, the note to draw, and when that ends
 */
function idleCauseOf(node, demand, plan) {
    const now = plan.plan_time;
    if (node.state === "down" || node.state === "drained")
        return ["down", plainWords(node.state) + (node.why ? `: ${node.why}` : ""), Infinity];
    /** @type {Booking | undefined} */
    let next;
    for (const {booking} of node.shares) {
        if (booking.kind !== "reservation" && booking.start <= now)
            return ["busy", "", 0];
        if (booking.end > now && (!next || booking.start < next.start))
            next = booking;
    }
    const end = next?.start ?? Infinity;
    if (end <= now)
        return ["reserved", "", 0];
    if (node.state === "asleep")
        return ["asleep", "Asleep, and woken when a job needs it", end];
    if (next && next.kind !== "reservation")
        return ["kept", `Kept free for job ${next.id}`, end];
    if (next && demand.some(jobs => jobs.behind_reservation))
        return ["before", `Idle: waiting jobs would not end before reservation ${next.id}`, end];
    if (plan.partly_private)
        return ["private", "Free, or kept for a job that you may not see", end];
    if (demand.some(jobs => jobs.queued))
        return ["unsuited", "Idle: the queued jobs need more, or other, resources", end];
    if (demand.some(jobs => jobs.blocked))
        return ["blocked", "Idle: the waiting jobs are blocked by limits, holds or dependencies", end];
    return ["unwanted", "Idle: no job is waiting for it", end];
}

/**
 * Jobs that share a node lie one above the other, each as high as its part of the CPUs. A planned
 * job takes the heights that are free at its time, and so may be in several strips.
 * @param {PlanNode} node
 * @returns {Strip[]}
 */
function stripsOf(node) {
    if (node.strips)
        return node.strips;
    const isRunning = (/** @type {Booking} */ booking) => booking.kind === "running";
    const jobs = node.shares.filter(share => share.booking.kind !== "reservation").sort(({booking: a}, {booking: b}) =>
        Number(isRunning(b)) - Number(isRunning(a)) || (isRunning(a) ? b.end - a.end : a.start - b.start));
    /** @type {Strip[]} */
    const strips = [];
    for (const {booking, cpus} of jobs) {
        const taken = strips.filter(strip => strip.booking.start < booking.end && booking.start < strip.booking.end)
            .sort((a, b) => a.top - b.top);
        let wanted = cpus / node.cpus, top = 0;
        for (const strip of [...taken, {top: 1, bottom: 1}]) {
            const height = Math.min(wanted, strip.top - top);
            if (height > 1e-6) {
                strips.push({booking, top, bottom: top + height});
                wanted -= height;
            }
            top = Math.max(top, strip.bottom);
        }
        // Where CPUs are shared or a job is suspended, there may be no free height.
        if (wanted > 1e-6)
            strips.push({booking, top: Math.max(0, 1 - wanted), bottom: 1});
    }
    node.strips = [
        ...node.note ? [{booking: node.note, top: 0, bottom: 1}] : [],
        ...node.shares.filter(share => share.booking.kind === "reservation").map(({booking, cpus}) =>
            ({booking, top: Math.max(0, 1 - cpus / node.cpus), bottom: 1})),
        ...strips,
    ];
    return node.strips;
}
