/* plan_paint.js - paints the visible part of the plan on a canvas.
 *
 * Where a node would be only a few pixels high, nodes are drawn in bands that show how much of them
 * is in use. Each kind of booking has a pattern or an outline of its own, besides its colour. */
/* exported Painter, bookingLabel */

/**
 * @typedef {object} Scene
 * @property {PlanNode[]} nodes
 * @property {number} now
 * @property {(booking: Booking) => boolean} matches whether the filters pick it
 * @property {number} width
 * @property {number} height
 * @property {number} gutter the width of the nodes' names
 * @property {number} start the time at the gutter
 * @property {number} span
 * @property {number} first the node at the top, which need not be a whole number
 * @property {number} rowHeight
 * @property {number[]} ticks
 */
/**
 * What was painted where. A band has no booking.
 * @typedef {{booking: Booking | null, left: number, right: number, top: number, bottom: number,
 *     firstNode: number, lastNode: number}} Box
 */

const LEAST_ROW_HEIGHT = 6, BAND_HEIGHT = 18, BAND_STEP = 3, LABEL_HEIGHT = 13;
/** From the bottom of a band to its top. */
const BAND_LOOKS = ["mine", "running", "faded", "planned", "kept", "reservation", "asleep", "down"];

/** @param {Booking} booking */
function bookingLabel(booking) {
    if (!booking.id)
        return booking.name;
    if (booking.kind === "reservation")
        return `Reservation ${booking.id}`;
    return `${booking.user === pageData.user ? "★ " : ""}${booking.id} ${booking.name}`;
}

class Painter {
    /** @param {HTMLCanvasElement} canvas */
    constructor(canvas) {
        this.canvas = canvas;
        this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", {alpha: false}));
        /** @type {Map<string, string | CanvasPattern>} emptied when the colours change */
        this.paints = new Map();
        /** @type {Pick<Scene, "nodes" | "matches"> & {numbers: Float64Array, offsets: Uint32Array} | null} */
        this.flat = null;
    }

    /** @param {string} name of a property in the style sheet */
    colour(name) {
        const colour = this.paints.get(`--${name}`) ?? getComputedStyle(this.canvas).getPropertyValue(`--${name}`);
        this.paints.set(`--${name}`, colour);
        return colour;
    }

    /** @param {string} look */
    fill(look) {
        /** @type {Record<string, string | undefined>} */
        const marks = {reservation: "M-2 2l4-4M0 8l8-8M6 10l4-4", down: "M0 0l8 8M0 8l8-8", asleep: "M0 4.5h8",
            kept: "M1 1.5h1.5M5 5.5h1.5", planned: "M4.5 0v8"};
        const known = this.paints.get(look), mark = marks[look];
        if (known || !mark)
            return known ?? this.colour(`${look}-fill`);
        const tile = Object.assign(document.createElement("canvas"), {width: 8, height: 8});
        const context = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
        context.fillStyle = this.colour(`${look}-fill`);
        context.fillRect(0, 0, 8, 8);
        context.strokeStyle = this.colour(`${look}-mark`);
        context.stroke(new Path2D(mark));
        const pattern = /** @type {CanvasPattern} */ (this.context.createPattern(tile, "repeat"));
        this.paints.set(look, pattern);
        return pattern;
    }

    /**
     * @param {Scene} scene
     * @returns {Box[]} later ones lie on top
     */
    paint(scene) {
        const {canvas, context} = this, {width, height, gutter} = scene;
        const xOf = (/** @type {number} */ time) =>
            Math.min(Math.max(gutter + (time - scene.start) / scene.span * (width - gutter), gutter - 4), width + 4);
        const size = {width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio)};
        if (canvas.width !== size.width || canvas.height !== size.height)
            Object.assign(canvas, size);
        context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
        context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
        context.textBaseline = "middle";
        this.rectangle("surface", 0, 0, width, height);
        this.rectangle("past", gutter, 0, xOf(scene.now) - gutter, height);
        for (const tick of scene.ticks)
            this.rectangle("grid", Math.round(xOf(tick)), 0, 1, height);

        const inBands = scene.rowHeight < LEAST_ROW_HEIGHT;
        const boxes = inBands ? this.paintBands(scene) : this.paintRows(scene, xOf);
        this.rectangle("text", Math.round(xOf(scene.now)) - 1, 0, 1.5, height);
        this.paintNames(scene);
        return boxes;
    }

    /**
     * @param {string} colour
     * @param {[number, number, number, number]} place
     */
    rectangle(colour, ...place) {
        this.context.fillStyle = this.colour(colour);
        this.context.fillRect(...place);
    }

    /**
     * The nodes of each name or band, as [first node, count, top, height].
     * @param {Scene} scene
     */
    *groups({nodes, first, rowHeight, height}, least = BAND_HEIGHT) {
        const size = Math.ceil(least / rowHeight), end = Math.min(nodes.length, first + height / rowHeight);
        for (let node = Math.floor(first / size) * size; node < end; node += size) {
            const count = Math.min(size, nodes.length - node);
            yield [node, count, (node - first) * rowHeight, count * rowHeight];
        }
    }

    /** @param {Scene} scene */
    paintNames(scene) {
        const {context} = this, {gutter, height, rowHeight} = scene;
        this.rectangle("surface", 0, 0, gutter, height);
        this.rectangle("line", gutter - 1, 0, 1, height);
        context.fillStyle = this.colour("muted");
        const least = rowHeight < LEAST_ROW_HEIGHT ? BAND_HEIGHT : LABEL_HEIGHT;
        for (const [node, count, top, groupHeight] of this.groups(scene, least)) {
            const middle = Math.max(top, 0) / 2 + Math.min(top + groupHeight, height) / 2;
            const y = count === 1 || least === BAND_HEIGHT ? middle : top + Math.max(rowHeight / 2, 6);
            if (groupHeight >= LABEL_HEIGHT)
                context.fillText(this.fitted(scene.nodes[node].name, gutter - 14), 10, y);
        }
    }

    /**
     * @param {string} text
     * @param {number} room
     */
    fitted(text, room) {
        const width = this.context.measureText(text).width;
        const kept = Math.max(0, Math.floor(text.length * room / width) - 2);
        return width <= room ? text : `${text.slice(0, kept).trimEnd()}…`;
    }

    /**
     * @param {Booking} booking
     * @param {Scene} scene
     */
    lookOf(booking, scene) {
        if (!booking.user)
            return booking.kind;
        if (!scene.matches(booking))
            return "faded";
        if (booking.kind !== "running")
            return "planned";
        return booking.user === pageData.user ? "mine" : "running";
    }

    /**
     * @param {Scene} scene
     * @param {(time: number) => number} xOf
     */
    paintRows(scene, xOf) {
        /** @type {(Box & {booking: Booking})[]} */
        const boxes = [];
        /** @type {Map<Booking, Box>} */
        const above = new Map();
        for (const [node, , y, height] of this.groups(scene, 1)) {
            this.rectangle("grid", scene.gutter, Math.round(y + height) - 1, scene.width, 1);
            for (const strip of stripsOf(scene.nodes[node])) {
                const {booking} = strip, left = xOf(booking.start), right = xOf(booking.end);
                const top = y + strip.top * height, bottom = y + strip.bottom * height, last = above.get(booking);
                if (right <= scene.gutter || left >= scene.width)
                    continue;
                if (last && Math.abs(last.bottom - top) < 0.01) {
                    Object.assign(last, {bottom, lastNode: node});
                } else {
                    boxes.push({booking, left, right, top, bottom, firstNode: node, lastNode: node});
                    above.set(booking, boxes[boxes.length - 1]);
                }
            }
        }
        const layer = (/** @type {Booking} */ {id, kind}) => kind === "reservation" ? 1 : id ? 2 : 0;
        boxes.sort((a, b) => layer(a.booking) - layer(b.booking));
        for (const box of boxes)
            this.paintBox(box, scene);
        return boxes;
    }

    /**
     * @param {Box & {booking: Booking}} box
     * @param {Scene} scene
     */
    paintBox({booking, ...box}, scene) {
        const {context} = this, look = this.lookOf(booking, scene);
        const gap = box.bottom - box.top > 12 ? 2 : box.bottom - box.top > 3 ? 1 : 0;
        const left = Math.round(box.left), top = Math.round(box.top + gap / 2);
        const width = Math.max(Math.round(box.right) - left - 1, 1.5);
        const height = Math.max(Math.round(box.bottom - gap / 2) - top, 1);
        if (look !== "idle") {
            context.fillStyle = look === "planned" ? this.colour("planned-fill") : this.fill(look);
            context.fillRect(left, top, width, height);
        }
        if (look === "planned" && height > 3) {
            context.strokeStyle = this.colour("planned-line");
            context.setLineDash([4, 2]);
            context.strokeRect(left + 0.5, top + 0.5, width - 1, height - 1);
            context.setLineDash([]);
        }

        this.paintLabel(booking, look, Math.max(left, scene.gutter), Math.max(top, 0),
            Math.min(left + width, scene.width), Math.min(top + height, scene.height));
    }

    /**
     * In a narrow box the words run upwards, and in a small one a job has only its id.
     * @param {Booking} booking
     * @param {string} look
     * @param {[number, number, number, number]} edges of the box's visible part
     */
    paintLabel(booking, look, ...[left, top, right, bottom]) {
        const {context} = this, upright = right - left < 80 && bottom - top > 2.5 * (right - left);
        const length = (upright ? bottom - top : right - left) - 10, breadth = upright ? right - left : bottom - top;
        if (breadth < LABEL_HEIGHT - 1 || length < 12)
            return;
        const lines = length >= 44 ? this.wrapped(bookingLabel(booking), length, Math.floor(breadth / 15)) :
            [booking.id].filter(id => id && context.measureText(id).width <= length);
        const ink = look === "mine" ? "on-accent" : ["idle", "faded"].includes(look) ? "muted" : "text";
        context.save();
        context.translate(upright ? (left + right) / 2 : left + 6, (top + bottom) / 2);
        context.rotate(upright ? -Math.PI / 2 : 0);
        for (const [i, line] of lines.entries()) {
            const {width} = context.measureText(line);
            const x = upright ? -width / 2 : 0, y = (i - (lines.length - 1) / 2) * 15 + 0.5;
            // A pattern would make the words hard to read.
            if (!booking.user && look !== "idle")
                this.rectangle(`${look}-fill`, x - 3, y - 7, width + 6, 14);
            context.fillStyle = this.colour(ink);
            context.fillText(line, x, y);
        }
        context.restore();
    }

    /**
     * @param {string} text
     * @param {number} room
     * @param {number} most lines
     */
    wrapped(text, room, most) {
        const [first, ...words] = text.split(" "), lines = [first];
        for (const word of words) {
            const longer = `${lines[lines.length - 1]} ${word}`;
            if (lines.length < most && this.context.measureText(longer).width > room)
                lines.push(word);
            else
                lines[lines.length - 1] = longer;
        }
        return lines.map(line => this.fitted(line, room));
    }

    /**
     * A frame reads every booking of every node, so they are kept in flat arrays: four numbers for
     * each (look, start, end and share of the node), and where each node's begin.
     * @param {Scene} scene
     */
    flatBookings(scene) {
        const {nodes, matches} = scene;
        if (this.flat?.nodes === nodes && this.flat.matches === matches)
            return this.flat;
        const numbers = new Float64Array(4 * d3.sum(nodes, node => node.shares.length + 1));
        const offsets = new Uint32Array(nodes.length + 1);
        let at = 0;
        const add = (/** @type {Booking} */ booking, /** @type {number} */ share) => {
            numbers[at++] = BAND_LOOKS.indexOf(this.lookOf(booking, scene));
            numbers[at++] = booking.start;
            numbers[at++] = booking.end;
            numbers[at++] = share;
        };
        nodes.forEach((node, index) => {
            for (const {booking, cpus} of node.shares)
                add(booking, cpus / node.cpus);
            if (node.note && node.note.kind !== "idle")
                add(node.note, 1);
            offsets[index + 1] = at;
        });
        this.flat = {nodes, matches, numbers, offsets};
        return this.flat;
    }

    /**
     * @param {Scene} scene
     * @returns {Box[]}
     */
    paintBands(scene) {
        const {numbers, offsets} = this.flatBookings(scene), {start, gutter, width} = scene;
        const columns = Math.ceil((width - gutter) / BAND_STEP) + 2;
        const perSecond = (width - gutter) / BAND_STEP / scene.span;
        const columnOf = (/** @type {number} */ time) =>
            Math.min(Math.max((time - start) * perSecond + 0.5, 0), columns - 1) | 0;
        return [...this.groups(scene)].map(([first, count, top, height]) => {
            const changes = BAND_LOOKS.map(() => new Float32Array(columns));
            for (let at = offsets[first]; at < offsets[first + count]; at += 4) {
                const steps = changes[numbers[at]];
                steps[columnOf(numbers[at + 1])] += numbers[at + 3] / count;
                steps[columnOf(numbers[at + 2])] -= numbers[at + 3] / count;
            }
            this.paintBand(changes, gutter, Math.round(top + height) - 1, height - 2);
            this.rectangle("line", gutter, Math.round(top + height) - 1, width, 1);
            return {booking: null, left: 0, right: width, top, bottom: top + height,
                firstNode: first, lastNode: first + count - 1};
        });
    }

    /**
     * Stacks the looks from the bottom up, with one rectangle for each stretch of equal height.
     * @param {Float32Array[]} changes for each look, by how much its share changes at each column
     * @param {number} left
     * @param {number} bottom
     * @param {number} height
     */
    paintBand(changes, left, bottom, height) {
        const below = new Float32Array(changes[0].length);
        for (const [look, steps] of changes.entries()) {
            this.context.fillStyle = this.fill(BAND_LOOKS[look]);
            let share = 0, from = 0, low = 0, high = 0;
            for (let column = 0; column < steps.length; column++) {
                const base = below[column];
                share += steps[column];
                below[column] = Math.min(base + share, 1);
                const nextLow = Math.round(base * height), nextHigh = Math.round(below[column] * height);
                if (nextLow === low && nextHigh === high && column < steps.length - 1)
                    continue;
                const width = (column - from) * BAND_STEP;
                if (high > low)
                    this.context.fillRect(left + from * BAND_STEP, bottom - high, width, high - low);
                [from, low, high] = [column, nextLow, nextHigh];
            }
        }
    }

    /** @param {Box} box */
    outline({left, right, top, bottom}) {
        this.context.strokeStyle = this.colour("text");
        this.context.lineWidth = 2;
        this.context.strokeRect(left, top + 1, right - left - 1, Math.max(bottom - top - 2, 1));
        this.context.lineWidth = 1;
    }
}
