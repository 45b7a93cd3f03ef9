/* view_now.js - what can start now: waits by size and time limit, and a trial of a batch script. */
/* exported showWhatCanStart, tryScript */

/** The script that was last tried. It is kept out of the address, as it may hold a password. */
let triedScript = "";

/** @param {string} script */
function tryScript(script) {
    triedScript = script.trim() || "#!/bin/sh";
}

/** @param {Wait | undefined} wait */
function waitCell(wait) {
    const likely = wait?.likely_wait_seconds ?? null;
    if (wait?.starts_now)
        return h("td.wait.now", null, h("b", null, "Now"));
    if (!wait || likely === null)
        return h("td.wait.none", null, wait?.reason.never ? "Never" : "Not known");
    const level = [30 * MINUTE, 3 * HOUR, DAY].filter(step => likely >= step).length;
    const rough = (/** @type {number} */ seconds, round = Math.round) => {
        const unit = seconds < 90 * MINUTE ? MINUTE : HOUR;
        return lengthText(Math.max(round(seconds / unit), 1) * unit);
    };
    return h(`td.wait.level-${level}`, null, h("b", null, rough(likely)),
        wait.wait_bound_seconds ? h("span", null, `≤ ${rough(wait.wait_bound_seconds, Math.ceil)}`) : null);
}

/** @param {Wait[]} waits */
function waitTable(waits) {
    const limits = [...new Set(waits.map(wait => wait.time_limit_seconds))];
    const sizeOf = (/** @type {Wait} */ wait) => `${wait.cpus} ${wait.nodes}`;
    const sizes = [...new Map(waits.map(wait => [sizeOf(wait), wait])).values()];
    const unknown = waits.find(wait => !wait.starts_now && wait.likely_wait_seconds === null);
    const grid = h("div.waits", {"tabindex": 0, "role": "group", "aria-label": "Waits"}, h("table", null,
        h("thead", null, h("tr", null, h("th", {scope: "col"}, "Size"),
            limits.map(limit => h("th", {scope: "col"}, limitText(limit))))),
        h("tbody", null, sizes.map(size => h("tr", null,
            h("th", {scope: "row"}, counted(size.cpus, "CPU"),
                size.nodes > 0 && h("span.note", null, counted(size.nodes, "node"))),
            limits.map(limit => waitCell(waits.find(wait =>
                sizeOf(wait) === sizeOf(size) && wait.time_limit_seconds === limit))))))));
    return [grid, h("p.note", null, "The first figure is the likely wait. In 19 of 20 cases it is at most the second."),
        unknown && h("p.note", null, `A job of ${counted(unknown.cpus, "CPU")} for ` +
            `${limitText(unknown.time_limit_seconds)} gets no start time: ${unknown.reason.text}.`)];
}

/** @param {Answers["free"]} free */
function freeCard(free) {
    const windows = free.windows ?? [];
    return card("Free for you now",
        windows.length > 0 ? table([
            {title: "For up to", cell: gap => gap.seconds ? lengthText(gap.seconds) : "any time"},
            {title: "CPUs", kind: "number", cell: gap => amount(gap.cpus)},
            {title: "Nodes", kind: "number", cell: gap => amount(gap.nodes)},
        ], windows, gap => `${gap.cpus} ${gap.nodes}`) : h("p", null, "Nothing could start now."),
        free.reason.code !== "none" && h("p.note", null, free.cpus_allowed ?
            `Your limits allow only ${counted(free.cpus_allowed, "more CPU")}.` : sentence(free.reason.text)));
}

/** @param {Answers["try"] | Refusal} trial */
function trialResult(trial) {
    if (trial instanceof Refusal)
        return [h("p", null, badge("bad", "Not understood")), h("p.why", null, sentence(trial.message))];
    const components = trial.components ?? [trial];
    return [
        h("p", null, trial.starts_now ? badge("good", "It would start now") :
            trial.reason.never ? badge("bad", "It could not run") : badge("wait", "It would wait")),
        ...trial.starts_now ? components.flatMap(part => taskMap(part.task_map)) : outlook(trial, trial.now),
        ...trial.warnings.map(warning => h("p.note", null, sentence(warning))),
        h("details", null, h("summary", null, "What the script asks for"),
            components.map(part => facts(requestFacts(part)))),
    ];
}

async function trialCard() {
    if (pageData.answers)
        return card("Try a batch script", h("p", null, "A saved page cannot ask the scheduler. On the cluster, run:"),
            commandLine("wikiquery try job.sh"));
    const trial = triedScript && await ask("try", {script: triedScript}).catch(error => {
        if (["bad_request", "not_found", "failed"].includes(error.code))
            return /** @type {Refusal} */ (error);
        throw error;
    });
    return card("Try a batch script",
        h("label.field", null, h("span", null, "Paste a script. Nothing is submitted."),
            h("textarea", {"id": "script", "rows": 8, "spellcheck": "false", "data-keep": true,
                "placeholder": "#!/bin/bash\n#SBATCH --nodes=2\n#SBATCH --time=1:00:00"}, triedScript)),
        h("p", null, h("button.primary", {"type": "button", "data-try": true}, "When would it start?")),
        h("div.trial", {"aria-live": "polite"}, trial ? trialResult(trial) : null));
}

/** @type {View} */
async function showWhatCanStart(route) {
    const {partition, account} = pageData.answers ? /** @type {Route["settings"]} */ ({}) : route.settings;
    const [waits, partitions, trial] = await Promise.all([
        askIfAllowed("free", {partition, account, table: true}), askIfAllowed("partitions"), trialCard()]);
    const free = await askIfAllowed("free", {partition: waits?.partition, account});
    const names = partitions?.partitions.map(each => each.name) ?? [];
    return {content: [
        pageHead("What can start now", `For a new job of ${pageData.user}` +
            `${waits?.partition ? ` in the partition ${waits.partition}` : ""}, with limits and reservations counted.`),
        h("div.columns", null,
            h("div.stack", null,
                card("Wait by size and time limit",
                    !pageData.answers && h("div.filters", null,
                        choiceField("Partition", "partition", names, "Default"),
                        textField("Account", "account", "Default")),
                    waits?.table?.length ? waitTable(waits.table) :
                        h("p", null, "There are no nodes here that you may see and use.")),
                free && freeCard(free)),
            h("div.stack", null, trial)),
    ]};
}
