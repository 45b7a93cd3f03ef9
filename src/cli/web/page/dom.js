/* dom.js - builds elements, and brings a page up to date in place.
 *
 * A string only ever becomes a text node or an attribute's value, never markup. */
/* exported h, morph, elementIn */

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Child | Child[] | (Child | Child[])[]} Children */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * @param {string} selector a tag and its classes: "p.note.small"
 * @param {Attributes | null} [attributes] one that is false or absent is left out
 * @param {...Children} children
 * @returns {HTMLElement}
 */
function h(selector, attributes, ...children) {
    const [tag, ...classes] = selector.split(".");
    const element = document.createElement(tag);
    element.classList.add(...classes.filter(Boolean));
    for (const [name, value] of Object.entries(attributes ?? {})) {
        if (value !== false && value !== null && value !== undefined)
            setAttribute(element, name, value === true ? "" : String(value));
    }
    for (const child of children.flat(2)) {
        if (child || child === 0)
            element.append(child instanceof Node ? child : String(child));
    }
    return element;
}

/**
 * The content security policy forbids a style attribute, and allows the property.
 * @param {HTMLElement} element
 * @param {string} name
 * @param {string} value
 */
function setAttribute(element, name, value) {
    if (name === "style")
        element.style.cssText = value;
    else
        element.setAttribute(name, value);
}

/**
 * @param {ParentNode} parent
 * @param {string} selector of an element that is known to be there
 */
function elementIn(parent, selector) {
    return /** @type {HTMLElement} */ (parent.querySelector(selector));
}

/**
 * Gives `element` the children of `model`. What is the same stays in place, and with it the focus,
 * the selection and the scroll position. Children are paired by data-key, or else by their order.
 * An element with data-keep, and whether a <details> is open, are left as they are.
 * @param {HTMLElement} element
 * @param {HTMLElement} model
 */
function morph(element, model) {
    const focused = document.activeElement;
    morphChildren(element, model);
    if (focused instanceof HTMLElement && focused.isConnected && focused !== document.activeElement)
        focused.focus({preventScroll: true});
}

/** @param {HTMLElement} parent */
function childrenByKey(parent) {
    /** @type {Map<string, ChildNode>} */
    const children = new Map();
    /** @type {Map<string, number>} */
    const seen = new Map();
    for (const child of parent.childNodes) {
        const kind = child instanceof HTMLElement ?
            `${child.tagName} ${child.classList[0]} ${child.dataset.key}` : "text";
        seen.set(kind, (seen.get(kind) ?? 0) + 1);
        children.set(`${kind} ${seen.get(kind)}`, child);
    }
    return children;
}

/**
 * @param {HTMLElement} element
 * @param {HTMLElement} model
 */
function morphChildren(element, model) {
    const present = childrenByKey(element), wanted = childrenByKey(model);
    for (const [key, child] of present) {
        if (!wanted.has(key))
            child.remove();
    }
    let next = element.firstChild;
    for (const [key, fresh] of wanted) {
        const child = present.get(key) ?? fresh;
        if (child === next)
            next = child.nextSibling;
        else
            element.insertBefore(child, next);
        if (child !== fresh && child instanceof HTMLElement && fresh instanceof HTMLElement)
            morphElement(child, fresh);
        else if (child.nodeValue !== fresh.nodeValue)
            child.nodeValue = fresh.nodeValue;
    }
}

/**
 * @param {HTMLElement} element
 * @param {HTMLElement} model
 */
function morphElement(element, model) {
    if (element.hasAttribute("data-keep"))
        return;
    for (const name of element.getAttributeNames()) {
        if (name !== "open" && !model.hasAttribute(name))
            element.removeAttribute(name);
    }
    for (const {name, value} of model.attributes) {
        if (name !== "open" && element.getAttribute(name) !== value)
            setAttribute(element, name, value);
    }
    const value = "value" in model ? /** @type {HTMLInputElement} */ (model).value : "";
    morphChildren(element, model);
    const isField = element instanceof HTMLInputElement || element instanceof HTMLSelectElement;
    if (isField && element !== document.activeElement)
        element.value = value;
}
