/* answers.js - gets answers: from the server, or from the file if the page was saved as one. */
/* exported pageData, Refusal, ask, askIfAllowed, forgetAnswers */

/** @type {{user: string, answers?: Record<string, any[] | undefined>}} */
const pageData = JSON.parse(elementIn(document, "#data").textContent ?? "");

class Refusal extends Error {
    /**
     * @param {string} code the daemon's, or "unreachable", "no_server", "no_token" or "not_saved"
     * @param {string} text
     */
    constructor(code, text) {
        super(text);
        this.code = code;
    }
}

/** @type {Map<string, Promise<any>>} */
const recentAnswers = new Map();

/** Until this is called, a question that is asked again gets the same answer. */
function forgetAnswers() {
    recentAnswers.clear();
}

/**
 * @template {keyof Answers} Command
 * @param {Command} command
 * @param {Record<string, any>} [details]
 * @returns {Promise<Answers[Command]>} it fails with a Refusal
 */
function ask(command, details = {}) {
    const question = {command, ...details};
    const body = JSON.stringify(question, (_, value) => value === "" ? undefined : value);
    const answer = recentAnswers.get(body) ??
        (pageData.answers ? askFile(JSON.parse(body)) : askServer(body).then(joinPages));
    recentAnswers.set(body, answer);
    return answer;
}

/**
 * For a part of a view. It gives null if that is private, gone or not in the file.
 * @template {keyof Answers} Command
 * @param {Command} command
 * @param {Record<string, any>} [details]
 * @returns {Promise<Answers[Command] | null>}
 */
function askIfAllowed(command, details) {
    return ask(command, details).catch(error => {
        if (["denied", "not_found", "not_saved"].includes(error.code))
            return null;
        throw error;
    });
}

/** @param {string} body */
async function askServer(body) {
    const token = new URLSearchParams(location.search).get("token") ?? "";
    const response = await fetch(`api?${new URLSearchParams({token})}`, {method: "POST", body})
        .catch(() => null);
    // A proxy answers with one of these when the server behind it has gone.
    if (!response || response.status >= 502)
        throw new Refusal("no_server", "");
    if (!response.ok)
        throw new Refusal(response.status === 403 ? "no_token" : "failed", await response.text());
    return response.json();
}

/** @param {any[]} pages */
function joinPages(pages) {
    const refused = pages.find(page => page.error);
    if (refused)
        throw new Refusal(refused.error.code, refused.error.text);
    const answer = {...pages[0], shifted: pages.some(page => page.shifted)};
    for (const list of ["rows", "jobs", "partitions", "credentials"]) {
        if (Array.isArray(answer[list]))
            answer[list] = pages.flatMap(page => page[list] ?? []);
    }
    return answer;
}

/** @param {Record<string, any>} question */
async function askFile(question) {
    const name = question.command === "queue" ? "jobs" : question.command;
    const key = [name, question.id, question.ids, question.table && "table"].filter(Boolean);
    const pages = pageData.answers?.[key.join(" ")];
    if (!pages)
        throw new Refusal("not_saved", "");
    const answer = joinPages(pages);
    return question.command === "queue" ? searchSavedJobs(answer, question) : answer;
}

/**
 * Of the tasks of an array that wait for one reason, the first stands for all.
 * @param {Job[]} jobs
 */
function foldArrays(jobs) {
    /** @type {Map<string, Job>} */
    const firsts = new Map();
    for (const job of jobs) {
        const key = job.state === "pending" ? `${job.id.split("_")[0]} ${job.reason.code}` : job.id;
        const first = firsts.get(key);
        firsts.set(key, first ?
            {...first, later_array_tasks: (first.later_array_tasks ?? 0) + 1 + (job.later_array_tasks ?? 0)} : job);
    }
    return [...firsts.values()];
}

/**
 * What the daemon does for "queue", on the jobs in the file.
 * @param {{jobs: Job[], whole: boolean}} saved
 * @param {Record<string, any>} question
 */
function searchSavedJobs(saved, question) {
    const standings = ["active", "queued", "blocked"];
    const words = (question.search ?? "").toLowerCase();
    const matches = saved.jobs.filter(job =>
        /** @type {const} */ (["user", "account", "partition"]).every(key =>
            !question[key] || job[key].split(",").includes(question[key])) &&
        (job.id.startsWith(words) || [job.name, job.user, job.account, job.partition].some(text =>
            text.toLowerCase().includes(words))));
    const groups = standings.map(standing => matches.filter(job => job.standing === standing));
    const listed = groups.filter((_, i) => question.standing?.includes(standings[i]) ?? true).flat();
    const jobs = question.fold_arrays ? foldArrays(listed) : listed;
    /** @type {keyof Job | "order"} */
    const column = question.sort ?? "order";
    const collator = new Intl.Collator("en", {numeric: true});
    if (column !== "order")
        jobs.sort((a, b) => collator.compare(String(a[column]), String(b[column])));
    if (question.descending)
        jobs.reverse();
    return {
        now: pageData.answers?.status?.[0].now,
        partial: !saved.whole,
        total: jobs.length,
        counts: Object.fromEntries(standings.map((standing, i) => [standing, groups[i].length])),
        jobs: jobs.slice(question.offset ?? 0).slice(0, question.count),
    };
}
