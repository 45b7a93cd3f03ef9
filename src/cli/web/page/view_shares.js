/* view_shares.js - the account tree, and how much of each limit and share is used. */
/* exported showShares */

const SHARE_ROWS_ON_A_PAGE = 100;

/** @type {Record<string, string | undefined>} */
const limitNouns = {
    "cpu": "CPUs", "mem": "memory", "node": "nodes", "gres/gpu": "GPUs",
    "JOB": "jobs", "PROC": "CPUs", "NODE": "nodes", "MEM": "memory", "PE": "processor equivalents",
    "PS": "CPU time", "WC": "time",
};

/**
 * What a limit counts, in words.
 * @param {Limit} limit
 */
function limitNoun({parameter, tres, unit}) {
    const [, waiting, kind] = /^MAX(I?)([A-Z]+)$/.exec(parameter) ?? [];
    if (kind)
        return `${waiting ? "waiting " : ""}${limitNouns[kind] ?? kind}`;
    if (tres)
        return `${limitNouns[tres] ?? tres}${unit?.endsWith("minutes") ? " × time" : ""}`;
    if (unit !== "jobs")
        return "time";
    return parameter.includes("Submit") ? "submitted jobs" :
        parameter.includes("Accrue") ? "jobs that gain priority" : "running jobs";
}

/** @param {Limit} limit */
function limitGauge(limit) {
    const {parameter, used, soft, hard, unit} = limit;
    const text = (/** @type {number} */ value) =>
        unit === "MB" || /^MAXI?MEM$/.test(parameter) ? memoryText(value) :
        unit === "minutes" ? lengthText(value * MINUTE) :
        /^MAXI?(PS|WC)$/.test(parameter) ? lengthText(value) : amount(value);
    const reached = used !== null && used >= hard;
    return h("li", null,
        h("span", null, h("span", null, plainWords(limitNoun(limit)), limit.member && ` of ${limit.member}`, " ",
            h("span.id", null, parameter, soft !== hard && `, soft ${text(soft)}`)),
            h(reached ? "b.reached" : "b", null,
                used === null ? `at most ${text(hard)}` : `${text(used)} of ${text(hard)}`, reached && ", full")),
        used !== null && meter(hard ? used / hard : 1, reached ? "full" : ""));
}

/** @type {Column<LimitHolder>} */
const limitsColumn = {
    title: "Limits", kind: "wide",
    cell: row => row.limits.length > 0 && h("ul.limits", null, row.limits.map(limitGauge)),
};

/**
 * The rows that `picks` accepts, with the accounts above them and all that is below them.
 * @param {LimitHolder[]} rows in the order of the tree
 * @param {(row: LimitHolder) => boolean} picks
 */
function pruneTree(rows, picks) {
    const byId = new Map(rows.map(row => [row.id, row]));
    const picked = new Set(), above = new Set();
    for (const row of rows) {
        if (!picks(row) && !picked.has(row.parent_id))
            continue;
        picked.add(row.id);
        for (let up = byId.get(row.parent_id); up && !above.has(up.id); up = byId.get(up.parent_id))
            above.add(up.id);
    }
    return rows.filter(row => picked.has(row.id) || above.has(row.id));
}

/** @param {LimitHolder[]} rows */
function accountTree(rows) {
    const gauge = (/** @type {number | null | undefined} */ share, kind = "") => typeof share === "number" &&
        h("span.gauge", null, meter(share, kind), percentText(share));
    return [table([
        {title: "Account or user", kind: "wide", cell: row => h("span.branch", {style: `--depth: ${row.depth}`},
            row.user ? `${row.user === pageData.user ? "★ " : ""}${row.user}` : h("b", null, row.name),
            row.partition && h("span.id", null, ` in ${row.partition}`))},
        {title: "Share", kind: "tight", cell: row => Boolean(row.depth) && gauge(row.normalized_shares, "soft")},
        {title: "Recent use", kind: "tight", cell: row => Boolean(row.depth) && gauge(row.effective_usage)},
        {title: "Fairshare", kind: "tight", cell: row => row.user && row.fairshare?.toFixed(2)},
        limitsColumn,
    ], rows, row => String(row.id)),
    h("p.note", null, "Share and use are as sshare shows them. Fairshare runs from 0 to 1, and a higher one " +
        "gives jobs a higher priority.")];
}

/** @param {{kind: string, name: string, user?: string | null}} row */
function holderText({kind, name, user}) {
    const kinds = {class: "Partition", slurm_qos: "QOS"};
    return [h("span.id", null, `${kinds[/** @type {keyof kinds} */ (kind)] ?? plainWords(kind)} `),
        h("b", null, name), user && ` for ${user}`];
}

/** @param {Share[]} rows */
function shareTable(rows) {
    /** @type {Record<string, string | undefined>} */
    const targets = {target: "", floor: "at least ", ceiling: "at most ", cap_percent: "capped at "};
    return table([
        {title: "Of", kind: "wide", cell: (/** @type {Share} */ row) => holderText(row)},
        {title: "Recent use", cell: row => h("span.gauge", null, meter(row.percent / 100), `${amount(row.percent)}%`)},
        {title: "Target", cell: ({target, target_kind: kind}) => target === null ? "none" :
            kind === "cap_absolute" ? `capped at ${amount(target)}` : `${targets[kind]}${amount(target)}%`},
    ], rows, row => `${row.kind} ${row.name}`);
}

/** @type {View} */
async function showShares(route) {
    const [limits, fairshare] = await Promise.all([ask("limits", {slurm: true}), askIfAllowed("fairshare")]);
    const words = route.settings.search?.trim().toLowerCase() ?? "";
    const picks = (/** @type {{name: string, user?: string | null}} */ row) =>
        `${row.name} ${row.user ?? ""}`.toLowerCase().includes(words);
    const tree = pruneTree(limits.credentials.filter(row => row.kind === "association"), picks);
    const others = limits.credentials.filter(row => row.kind !== "association" && row.limits.length && picks(row));
    const shares = (fairshare?.credentials ?? []).filter(picks).sort((a, b) => b.percent - a.percent);

    // The three lists turn their pages together.
    const offset = offsetOf(route, SHARE_ROWS_ON_A_PAGE), end = offset + SHARE_ROWS_ON_A_PAGE;
    const longest = Math.max(tree.length, others.length, shares.length);
    return {content: [
        pageHead("Shares and limits", "A job waits while starting it would exceed a limit of its user, " +
            "its account or any account above that."),
        (longest > 0 || words) && h("div.filters", {role: "search"}, textField("Search", "search", "Account or user"),
            h("a.button", {href: addressWith({search: words ? null : pageData.user, page: null})},
                words ? "Show all" : "Only mine")),
        tree.length > offset && card("Accounts", accountTree(tree.slice(offset, end)),
            !limits.slurm_limits_enforced && h("p.note", null, "This cluster does not enforce these limits.")),
        others.length > offset && card(tree.length ? "Other limits" : "Limits",
            table([{title: "Of", kind: "wide", cell: holderText}, limitsColumn], others.slice(offset, end),
                row => `${row.kind} ${row.name} ${row.user}`)),
        shares.length > offset && card("Fairshare targets", shareTable(shares.slice(offset, end))),
        longest === 0 && (words ? message("Nothing matches", "No account or user has that in its name.") :
            message("There are no shares or limits to show", "This cluster sets none that you may see.")),
        pager(offset, SHARE_ROWS_ON_A_PAGE, longest),
    ]};
}
