/* parts.js - the pieces that several views are made of. */
/* exported pageHead, card, message, tiles, tile, facts, table, meter, badge, jobLink, namedJobLink,
   commandLine, textField, choiceField, pager, offsetOf */

/**
 * @param {Children} title
 * @param {Children} [lead]
 */
function pageHead(title, lead) {
    return h("header.page-head", null, h("h1", null, title), lead && h("p.lead", null, lead));
}

/**
 * @param {string} title
 * @param {...Children} children
 */
function card(title, ...children) {
    return h("section.card", {"data-key": title}, h("h2", null, title), ...children);
}

/**
 * Stands where there is nothing to show, and says why.
 * @param {string} title
 * @param {...Children} text
 */
function message(title, ...text) {
    return h("section.message", null, h("h2", null, title), h("p", null, ...text));
}

/**
 * @param {string} label
 * @param {Children} value
 * @param {Children} [note]
 */
function tile(label, value, note) {
    return h("div.tile", {"data-key": label}, h("dt", null, label), h("dd.value", null, value),
        note && h("dd.note", null, note));
}

/** @param {...Child} items */
function tiles(...items) {
    return h("dl.tiles", null, items);
}

/** @param {[string, Children][]} pairs one with no value is left out */
function facts(pairs) {
    return h("dl.facts", null, pairs.map(([label, value]) => (value || value === 0) &&
        h("div", {"data-key": label}, h("dt", null, label), h("dd", null, value))));
}

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Children} cell
 * @property {string} [kind] its classes: "number", "wide", or "minor" if a phone leaves it out
 * @property {string} [sort] the setting that sorts by it
 */

/**
 * On a narrow screen each row becomes a block, with the titles beside the values.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {(row: Row) => string} keyOf
 */
function table(columns, rows, keyOf) {
    return h("div.table", null, h("table", null,
        h("thead", null, h("tr", null, columns.map(columnHead))),
        h("tbody", null, rows.map(row => h("tr", {"data-key": keyOf(row)}, columns.map(column =>
            h(`td.${column.kind ?? ""}`, {"data-title": column.title}, column.cell(row))))))));
}

/** @param {{title: string, kind?: string, sort?: string}} column */
function columnHead({title, kind = "", sort}) {
    const {settings} = currentRoute();
    const sorted = sort === (settings.sort ?? "order");
    const order = settings.descending ? "descending" : "ascending";
    const href = addressWith({sort, descending: Number(sorted && !settings.descending), page: null});
    return h(`th.${kind}`, {"scope": "col", "aria-sort": sorted && order},
        sort ? h("a", {href}, title) : title);
}

/**
 * A bar that repeats a figure which stands beside it.
 * @param {number} share from 0 to 1
 * @param {string} [kind] "full" or "soft"
 */
function meter(share, kind = "") {
    const width = 100 * Math.max(0, Math.min(1, share || 0));
    return h(`span.meter.${kind}`, {"aria-hidden": "true"},
        h("span", {style: `width: ${width.toFixed(1)}%`}));
}

/**
 * Each tone has a sign of its own as well as a colour.
 * @param {"good" | "wait" | "warn" | "bad" | "plain"} tone
 * @param {string} text
 */
function badge(tone, text) {
    return h(`span.badge.${tone}`, null, text);
}

/**
 * @param {string} id
 * @param {string} [text]
 */
function jobLink(id, text = id) {
    return h("a", {href: jobAddress(id)}, text);
}

/** @param {{id: string, name: string}} job */
function namedJobLink({id, name}) {
    return h("a", {href: jobAddress(id)}, name, " ", h("span.id", null, id));
}

/** @param {string} command */
function commandLine(command) {
    return h("div.command", null, h("code", null, command),
        h("button", {"type": "button", "data-copy": true, "aria-label": `Copy ${command}`}, "Copy"));
}

/**
 * Typing in it changes one setting in the address.
 * @param {string} label
 * @param {string} setting
 * @param {string} placeholder
 */
function textField(label, setting, placeholder) {
    return h("label.field", {"data-key": setting}, h("span", null, label), h("input", {
        "type": "search", "value": currentRoute().settings[setting] ?? "", placeholder,
        "data-setting": setting, "maxlength": 200, "autocapitalize": "off", "spellcheck": "false",
    }));
}

/**
 * @param {string} label
 * @param {string} setting
 * @param {string[]} choices
 * @param {string} [unset] the words for no choice
 */
function choiceField(label, setting, choices, unset = "All") {
    const chosen = currentRoute().settings[setting] ?? "";
    return h("label.field", {"data-key": setting}, h("span", null, label),
        h("select", {"data-setting": setting}, [...new Set(["", ...choices, chosen])].map(value =>
            h("option", {value, "selected": value === chosen, "data-key": value}, value || unset))));
}

/**
 * @param {Route} route
 * @param {number} size rows on a page
 */
function offsetOf(route, size) {
    return size * (Math.min(Math.max(Math.floor(Number(route.settings.page)) || 1, 1), 1e6) - 1);
}

/**
 * @param {number} offset
 * @param {number} size
 * @param {number} total
 */
function pager(offset, size, total) {
    const page = offset / size + 1, last = Math.max(Math.ceil(total / size), 1);
    const step = (/** @type {string} */ text, /** @type {number} */ to, /** @type {boolean} */ on) =>
        h("a.button", {"href": on && addressWith({page: to}), "data-top": true}, text);
    return (last > 1 || offset > 0) && h("nav.pager", {"aria-label": "Pages"},
        step("Previous", Math.min(page - 1, last), page > 1),
        h("span", null, `Page ${amount(page)} of ${amount(last)}`),
        step("Next", page + 1, page < last));
}
