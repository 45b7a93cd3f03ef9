/* address.js - the part of the address after "#", which holds the view and all of its settings. */
/* exported currentRoute, addressOf, addressWith, jobAddress, replaceSettings */

/** @typedef {{view: string, id: string, settings: Record<string, string | undefined>}} Route */
/** @typedef {Record<string, string | number | null | undefined>} Settings */

/** @returns {Route} */
function currentRoute() {
    const [, view, id, query] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
    return {view: view || "mine", id, settings: Object.fromEntries(new URLSearchParams(query))};
}

/**
 * @param {string} path
 * @param {Settings} [settings] an empty one is left out
 */
function addressOf(path, settings = {}) {
    const query = new URLSearchParams();
    for (const [name, value] of Object.entries(settings)) {
        if (value)
            query.set(name, String(value));
    }
    return `#/${path}${String(query) && "?"}${query}`;
}

/**
 * The present address, with some settings changed.
 * @param {Settings} changes
 */
function addressWith(changes) {
    const route = currentRoute();
    return addressOf(route.id ? `${route.view}/${route.id}` : route.view,
        {...route.settings, ...changes});
}

/** @param {string} id */
function jobAddress(id) {
    return addressOf(`job/${encodeURIComponent(id)}`);
}

/**
 * For typing and zooming, whose steps should not fill the browser's history.
 * @param {Settings} changes
 */
function replaceSettings(changes) {
    history.replaceState(history.state, "", addressWith(changes));
}
