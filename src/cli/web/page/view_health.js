/* view_health.js - whether the scheduler works, and how well. */
/* exported showHealth */

/** @param {number} seconds */
function passTimeText(seconds) {
    return seconds < 1 ? `${amount(1000 * seconds)} ms` : `${amount(seconds)} s`;
}

/** @param {Status} status */
function verdictOn(status) {
    if (!status.ok)
        return [badge("bad", "Not scheduling"), " ", sentence(status.poll_error ?? "it has not yet read Slurm")];
    if (status.store_error)
        return [badge("bad", "Cannot save its state"), " ", sentence(status.store_error)];
    if (status.paused || status.shadow)
        return badge("warn", status.paused ? "Paused" : "Only watching");
    return [badge("good", "Working"),
        ` wikisched ${status.version} has run for ${lengthText(status.now - status.start_time)}.`];
}

/** @param {Status} status */
function healthTiles({counters, cpus, estimates, last_pass: pass, ...status}) {
    return tiles(
        tile("Passes", amount(status.passes), `the last took ${passTimeText(pass.cycle_seconds)}`),
        tile("Jobs started", amount(counters.starts), `${amount(counters.backfilled_starts)} by backfill`),
        tile("Refused by Slurm", amount(counters.refusals), counters.refusals ?
            `${percentText(counters.refusals / (counters.starts + counters.refusals))} of all tries` : null),
        estimates?.scored ?
            tile("Estimates that held", percentText(estimates.held / estimates.scored),
                `${amount(estimates.held)} of ${amount(estimates.scored)}; the aim is 95%`) :
            tile("Estimates that held", "None yet", "no estimated job has started"),
        cpus && tile("CPUs in use", percentText(cpus.used / (cpus.up || 1)),
            `${amount(cpus.used)} of ${amount(cpus.up)} that are up`));
}

/** @param {Status} status */
function reasonsCard(status) {
    const reasons = Object.entries(status.reasons ?? {}).sort((a, b) => b[1] - a[1]);
    return status.reasons && card("What jobs wait for", reasons.length === 0 ? h("p", null, "No job is waiting.") :
        h("ul.bars", null, reasons.map(([code, count]) => h("li", {"data-key": code},
            h("span", null, plainWords(code)), meter(count / reasons[0][1]),
            h("span.number", null, counted(count, "job"))))));
}

/** @param {Status} status */
function passCard({counters, last_pass: pass, nodes, ...status}) {
    return card("Passes", facts([
        ["Slurm was last read", status.poll_time ? distanceText(status.poll_time, status.now) : "never"],
        ["Reading took", passTimeText(pass.poll_seconds)],
        ["Planning took", passTimeText(pass.plan_seconds)],
        ["Nodes", nodes && `${amount(nodes.up)} up, ${amount(nodes.drained)} drained, ${amount(nodes.down)} down`],
        ["Failed reads", amount(counters.failed_polls)],
        ["Rejected plans", amount(counters.rejected_plans)],
        ["Preemptions", amount(counters.preemptions)],
        ["If it stops", status.fallback && sentence(status.fallback.text)],
    ]));
}

/** @param {Answers["doctor"]["checks"]} checks */
function checkTable(checks) {
    /** @type {Record<string, Parameters<typeof badge>>} */
    const results = {ok: ["good", "OK"], skipped: ["plain", "Skipped"], warning: ["warn", "Warning"],
        failed: ["bad", "Failed"]};
    return table([
        {title: "Check", kind: "tight", cell: check => check.check},
        {title: "Result", kind: "tight", cell: check => badge(...results[check.result] ?? ["plain", check.result])},
        {title: "Finding", kind: "wide", cell: check =>
            [check.text, check.fix && h("div.note", null, `To fix it: ${check.fix}.`)]},
    ], checks, check => check.check);
}

/** @param {Answers["doctor"] | null | undefined} doctor undefined until it has answered */
function doctorFindings(doctor) {
    if (doctor === undefined)
        return [h("p.note", null, "Checking…")];
    if (!doctor) {
        return [h("p.note", null, pageData.answers ? "A saved page leaves these out, as they describe the setup." :
            "These are shown only to root and to the user that wikisched runs as.")];
    }
    const problems = doctor.checks.filter(check => ["warning", "failed"].includes(check.result));
    return [
        problems.length ? checkTable(problems) : h("p", null, badge("good", "No problem was found")),
        h("details", null, h("summary", null, `All ${counted(doctor.checks.length, "check")}`),
            checkTable(doctor.checks)),
    ];
}

/** Doctor calls every port, so it is run once a minute, and the view does not wait for it. */
const lastDoctor = {time: 0, answer: /** @type {Answers["doctor"] | null | undefined} */ (undefined)};

/** @type {View} */
async function showHealth() {
    if (Date.now() - lastDoctor.time > 1000 * MINUTE) {
        lastDoctor.time = Date.now();
        askIfAllowed("doctor").then(answer => {
            lastDoctor.answer = answer;
            showView();
        }, () => (lastDoctor.time = 0));
    }
    // Doctor's findings matter most while the daemon is down.
    const status = await ask("status").catch(() => null);
    return {content: [
        pageHead("Health", status ? verdictOn(status) : badge("bad", "No answer")),
        status && h("section.card.spread", null, healthTiles(status)),
        status && h("div.columns.even", null, reasonsCard(status), passCard(status)),
        card("Checks of the installation", doctorFindings(lastDoctor.answer)),
    ]};
}
