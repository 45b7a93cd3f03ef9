/* app.js - the frame around the views: it shows the one that the address names, and keeps it fresh.
 *
 * It comes last of the scripts, which share one scope. */

/** @typedef {{content: Child[], title?: string, shown?: () => void}} Rendering */
/** @typedef {(route: Route) => Promise<Rendering>} View */

/** @type {Map<string, {title: string, show: View, tab?: string}>} */
const views = new Map([
    ["mine", {title: "My jobs", tab: "My jobs", show: showMyJobs}],
    ["plan", {title: "The plan", tab: "Plan", show: showPlan}],
    ["queue", {title: "The queue", tab: "Queue", show: showQueue}],
    ["now", {title: "What can start now", tab: "Start now", show: showWhatCanStart}],
    ["shares", {title: "Shares and limits", tab: "Limits", show: showShares}],
    ["health", {title: "Health", tab: "Health", show: showHealth}],
    ["job", {title: "Job", show: showJob}],
]);

const REFRESH_MS = 5000, SLOWEST_REFRESH_MS = 30000, TYPING_MS = 150;
/** A view that is slow to get is refreshed less often, so that readers cannot load the daemon. */
const REST_PER_LOAD = 30;

const frame = {
    tabs: h("nav.tabs", {"aria-label": "Views"}),
    notices: h("div.notices", {role: "status"}),
    main: h("main", {tabindex: -1}),
    footer: h("footer"),
    /** The view and job that `main` shows, and when the daemon gave that. */
    place: "", time: 0,
    /** Counts the calls of showView, so that a late answer cannot replace a newer one. */
    turn: 0,
    refreshTimer: 0, typingTimer: 0,
};

/**
 * @param {unknown} error
 * @returns {[string, string]} a title and an explanation
 */
function explainFailure(error) {
    const text = error instanceof Error ? sentence(error.message.trim()) : "";
    switch (error instanceof Refusal && error.code) {
    case "unreachable":
        return ["The scheduler does not answer", `Running jobs are not affected. This page keeps trying. ${text}`];
    case "no_server":
        return ["The connection to wikiquery web is lost",
            "It has stopped, or your ssh tunnel has closed. If you start it again, open its new address."];
    case "no_token":
        return ["The server refused this page", text];
    case "not_ready":
        return ["The scheduler is not ready yet", text];
    case "denied":
        return ["This is private on this cluster", text];
    default:
        return ["This view cannot be shown", text];
    }
}

/**
 * @param {string} title
 * @param {string} text
 */
function notice(title, text) {
    return h("p.notice", {"data-key": title}, h("b", null, `${title}. `), text);
}

/** @param {Status} status */
function noticesOf(status) {
    const {now, poll_time: polled} = status;
    return [
        pageData.answers && notice("This is a saved page",
            `It shows the cluster on ${dayText(now)} at ${clockText(now)}, and does not change.`),
        status.stale && polled && notice("This is out of date",
            `The scheduler cannot read Slurm, so you see the cluster as it was at ${momentText(polled, now)}. ` +
            sentence(status.stale_reason ?? "")),
        status.paused && notice("Scheduling is paused", "No job starts until an admin continues it."),
        status.shadow && notice("wikisched only watches this cluster",
            "Another scheduler starts the jobs. You see what wikisched would do."),
    ];
}

/** @param {Route} route */
function drawTabs(route) {
    morph(frame.tabs, h("nav", null, [...views].map(([name, {tab}]) => tab &&
        h("a", {"href": addressOf(name), "aria-current": name === route.view && "page"}, tab))));
}

/**
 * @param {Rendering} rendering
 * @param {string} place
 */
function drawMain(rendering, place) {
    const moved = place !== frame.place;
    if (moved)
        frame.main.replaceChildren();
    morph(frame.main, h("main", null, rendering.content));
    rendering.shown?.();
    if (moved && frame.place)
        frame.main.focus({preventScroll: true});
    if (moved)
        scrollTo(0, history.state?.scroll ?? 0);
    frame.main.dataset.place = frame.place = place;
}

/** @type {View} */
async function showNoView() {
    return {content: [pageHead("No such page"), message("This address names no view", "Choose one of those above.")]};
}

async function showView() {
    const route = currentRoute(), turn = ++frame.turn, began = performance.now();
    const {title, show} = views.get(route.view) ?? {title: "No such page", show: showNoView};
    const place = `${route.view}/${route.id}`;
    drawTabs(route);
    if (place !== frame.place)
        forgetAnswers();
    frame.main.setAttribute("aria-busy", String(place !== frame.place));
    const [status, rendering] = await Promise.allSettled([ask("status"), show(route)]);
    if (turn === frame.turn) {
        drawOutcome(status, rendering, place, title);
        planRefresh(performance.now() - began);
    }
}

/**
 * @param {PromiseSettledResult<Status>} status
 * @param {PromiseSettledResult<Rendering>} rendering
 * @param {string} place
 * @param {string} title
 */
function drawOutcome(status, rendering, place, title) {
    const failure = rendering.status === "rejected" ? rendering : status.status === "rejected" && status;
    const notices = status.status === "fulfilled" ? noticesOf(status.value) : [];
    if (failure && !(failure.reason instanceof Refusal))
        console.error(failure.reason);
    if (rendering.status === "fulfilled") {
        document.title = `${rendering.value.title ?? title} · wikisched`;
        drawMain(rendering.value, place);
        frame.time = status.status === "fulfilled" ? status.value.now : 0;
    } else if (place !== frame.place || !frame.time) {
        document.title = `${title} · wikisched`;
        drawMain({content: [pageHead(title), message(...explainFailure(rendering.reason))]}, place);
        frame.time = 0;
    }
    // What the reader was looking at stays, under a notice.
    if (failure && (frame.time || rendering.status === "fulfilled")) {
        const [heading, text] = explainFailure(failure.reason);
        notices.unshift(notice(heading, text + (frame.time ? ` This view is from ${clockText(frame.time)}.` : "")));
    }
    frame.main.setAttribute("aria-busy", "false");
    morph(frame.notices, h("div", null, notices));
    frame.footer.textContent = (frame.time ? `As of ${clockText(frame.time)}. ` : "") +
        `Times are in your zone, ${new Intl.DateTimeFormat().resolvedOptions().timeZone}. This page changes nothing.`;
}

/** @param {number} loadMs */
function planRefresh(loadMs) {
    if (!pageData.answers && !frame.refreshTimer) {
        frame.refreshTimer = setTimeout(refresh,
            Math.min(Math.max(REFRESH_MS, REST_PER_LOAD * loadMs), SLOWEST_REFRESH_MS));
    }
}

function refresh() {
    clearTimeout(frame.refreshTimer);
    frame.refreshTimer = 0;
    if (document.hidden)
        return;
    forgetAnswers();
    showView();
}

/** @param {HTMLElement} button */
async function copyCommand(button) {
    const code = /** @type {HTMLElement} */ (button.previousElementSibling);
    // Only a page on localhost or https may write to the clipboard. Elsewhere Ctrl-C is left to do.
    getSelection()?.selectAllChildren(code);
    const copied = await navigator.clipboard?.writeText(code.textContent ?? "").then(() => true, () => false);
    button.textContent = copied ? "Copied" : "Selected";
}

/** @param {MouseEvent} event */
function onClick(event) {
    const target = event.target instanceof Element && event.target.closest("a, button");
    history.replaceState({scroll: scrollY}, "");
    if (!(target instanceof HTMLElement))
        return;
    if ("copy" in target.dataset) {
        copyCommand(target);
    } else if ("try" in target.dataset) {
        tryScript(/** @type {HTMLTextAreaElement} */ (elementIn(document, "#script")).value);
        refresh();
    } else if ("skip" in target.dataset) {
        frame.main.focus();
    } else if ("top" in target.dataset && target.hasAttribute("href")) {
        scrollTo(0, 0);
    }
}

/** @param {Event} event */
function onInput({target}) {
    const isField = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
    if (!isField || !target.dataset.setting)
        return;
    replaceSettings({[target.dataset.setting]: target.value, page: null, first: null, rows: null});
    clearTimeout(frame.typingTimer);
    frame.typingTimer = setTimeout(showView, TYPING_MS);
}

document.body.append(
    h("button.skip", {"type": "button", "data-skip": true}, "Skip to the content"),
    h("header.top", null, h("div", null,
        h("a.brand", {href: addressOf("mine")}, h("span.logo", {"aria-hidden": "true"}), "wikisched"),
        frame.tabs, h("span.user", null, pageData.user))),
    frame.notices, frame.main, frame.footer);
history.scrollRestoration = "manual";
addEventListener("hashchange", () => {
    // The wait that suited the last view may not suit this one.
    clearTimeout(frame.refreshTimer);
    frame.refreshTimer = 0;
    showView();
});
addEventListener("click", onClick, true);
addEventListener("input", onInput);
document.addEventListener("visibilitychange", refresh);
showView();
