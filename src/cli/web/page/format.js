/* format.js - numbers, lengths of time and moments as words. Moments are in the reader's zone. */
/* exported MINUTE, HOUR, DAY, WEEK, amount, counted, lengthText, limitText, clockText, dayText,
   momentText, distanceText, memoryText, sentence, plainWords, percentText */

const MINUTE = 60, HOUR = 3600, DAY = 86400, WEEK = 7 * DAY;
/** Slurm's time limit for a job that has none. */
const UNLIMITED = 365 * DAY;

const numberFormat = new Intl.NumberFormat("en", {maximumFractionDigits: 1});
const clockFormat = new Intl.DateTimeFormat("en-GB", {hour: "2-digit", minute: "2-digit"});
const dayFormat = new Intl.DateTimeFormat("en-GB", {weekday: "short", day: "numeric", month: "short"});

/** @param {number} number */
function amount(number) {
    return numberFormat.format(number);
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
    return `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} share from 0 to 1 */
function percentText(share) {
    return `${amount(100 * share)}%`;
}

/**
 * The two largest units: "2 h 5 min".
 * @param {number} seconds
 */
function lengthText(seconds) {
    const minutes = Math.round(seconds / MINUTE), hours = Math.round(seconds / HOUR);
    if (seconds < MINUTE)
        return `${Math.round(seconds)} s`;
    if (minutes < 60)
        return `${minutes} min`;
    if (minutes < 24 * 60)
        return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
    return `${counted(Math.floor(hours / 24), "day")}${hours % 24 ? ` ${hours % 24} h` : ""}`;
}

/** @param {number | null} seconds */
function limitText(seconds) {
    return seconds && seconds !== UNLIMITED ? lengthText(seconds) : "no limit";
}

/** @param {number} time */
function clockText(time) {
    return clockFormat.format(time * 1000);
}

/** @param {number} time */
function dayText(time) {
    return dayFormat.format(time * 1000).replace(",", "");
}

/**
 * "14:30" today, then "tomorrow 09:00", then "Thu 31 Dec 09:00".
 * @param {number} time
 * @param {number} now
 */
function momentText(time, now) {
    const midnight = (/** @type {number} */ moment) => new Date(moment * 1000).setHours(0, 0, 0, 0);
    const days = Math.round((midnight(time) - midnight(now)) / 1000 / DAY);
    if (Math.abs(days) > 180)
        return `${dayText(time)} ${new Date(time * 1000).getFullYear()}`;
    const day = ["yesterday ", "", "tomorrow "][days + 1] ?? `${dayText(time)} `;
    return day + clockText(time);
}

/**
 * @param {number} time
 * @param {number} now
 */
function distanceText(time, now) {
    if (Math.abs(time - now) < MINUTE)
        return time >= now ? "within a minute" : "just now";
    return time > now ? `in ${lengthText(time - now)}` : `${lengthText(now - time)} ago`;
}

/** @param {number} megabytes */
function memoryText(megabytes) {
    if (megabytes < 1024)
        return `${amount(megabytes)} MB`;
    return megabytes < 1024 ** 2 ? `${amount(megabytes / 1024)} GB` :
        `${amount(megabytes / 1024 ** 2)} TB`;
}

/**
 * The daemon's texts have no capital and no full stop.
 * @param {string} text
 */
function sentence(text) {
    const start = /^(wiki|slurm[a-z]|munged|\S*[/=_])/.test(text) ? text[0] : text[0]?.toUpperCase();
    return text ? `${start}${text.slice(1)}${text.endsWith(".") ? "" : "."}` : "";
}

/**
 * A JSON key or a code as a label: "tasks_per_node" is "Tasks per node".
 * @param {string} key
 */
function plainWords(key) {
    const words = key.replace(/_/g, " ").replace(/\b(cpu|gpu)(s?)\b/g, (_, name, ending) =>
        name.toUpperCase() + ending).replace(/\b(qos|gres|tres)\b/g, word => word.toUpperCase());
    return words.charAt(0).toUpperCase() + words.slice(1);
}
