/* plan_chart.js - the plan's chart as a control: its axis, zooming, scrolling, pointer and keys.
 *
 * D3 moves and zooms time, which is counted from now, so a view stays put as answers come in. The
 * browser scrolls the nodes. Both are kept in the address. */
/* exported PlanChart */

const SHORTEST_SPAN = 5 * MINUTE, LONGEST_SPAN = 12 * WEEK;
/** The part of the chart that lies before now, until the reader moves it. */
const PAST_SHARE = 0.06;

/** @type {[string, number][]} */
const SPANS = [["15 min", 15 * MINUTE], ["1 h", HOUR], ["6 h", 6 * HOUR], ["1 day", DAY],
    ["1 week", WEEK], ["4 weeks", 4 * WEEK]];

class PlanChart {
    /** @param {HTMLElement} host */
    constructor(host) {
        this.canvas = /** @type {HTMLCanvasElement} */ (h("canvas"));
        this.spacer = h("div", null, this.canvas);
        this.scroller = h("div.chart-scroll", {"tabindex": 0, "role": "application",
            "aria-label": "Nodes against time", "aria-describedby": "chart-help"}, this.spacer);
        this.tip = h("div.tip", {"aria-live": "polite"});
        this.range = h("span.note");
        const axis = h("div.chart-axis", {"aria-hidden": "true"});
        host.append(this.toolbar(), axis, h("div.chart-body", null, this.scroller, this.tip));
        this.host = host;
        this.axis = d3.select(axis).append("svg").append("g").attr("transform", "translate(0,27)");
        this.painter = new Painter(this.canvas);

        /** @type {PlanNode[]} */
        this.nodes = [];
        /** @type {Scene["matches"]} */
        this.matches = () => true;
        /** @type {Box[]} */
        this.boxes = [];
        /** @type {Box | null} */
        this.picked = null;
        this.now = this.from = this.width = this.height = this.gutter = this.frame = this.saveTimer = 0;
        this.span = DAY;
        this.rows = 1;
        this.dragY = 0;
        /** The address that the chart shows, and whether the reader has moved it. */
        this.settings = "";
        this.saved = false;

        this.zoom = d3.zoom().scaleExtent([DAY / LONGEST_SPAN, DAY / SHORTEST_SPAN])
            .filter(() => d3.event.type === "wheel" ? d3.event.ctrlKey || d3.event.metaKey : !d3.event.button)
            .on("start", () => (this.dragY = d3.event.transform.y))
            .on("zoom", () => this.onZoom());
        d3.select(this.canvas).call(this.zoom).on("dblclick.zoom", null);
        this.listen();
    }

    toolbar() {
        /** @type {(text: string, action: () => void, more?: Attributes) => HTMLElement} */
        const button = (text, action, more) => {
            const element = h("button", {type: "button", ...more}, text);
            element.addEventListener("click", action);
            return element;
        };
        return h("div.chart-tools", null,
            h("div.choices", {"role": "group", "aria-label": "Time shown"}, SPANS.map(([text, span]) =>
                button(text, () => this.showTime(-PAST_SHARE * span, span), {"data-span": span}))),
            h("div.node-zoom", null, this.range, h("div.choices", {"role": "group", "aria-label": "Nodes shown"},
                button("Fewer", () => this.zoomNodes(1 / 2)), button("More", () => this.zoomNodes(2)),
                button("All", () => this.showNodes(0, Infinity)))));
    }

    listen() {
        const {scroller, canvas} = this;
        scroller.addEventListener("scroll", () => this.moved());
        scroller.addEventListener("keydown", event => this.onKey(event));
        scroller.addEventListener("blur", () => this.pick(null));
        scroller.addEventListener("wheel", event => this.onWheel(event), {passive: false});
        canvas.addEventListener("mousemove", event => this.pick(this.boxAt(event), event));
        canvas.addEventListener("mouseleave", () => this.pick(null));
        canvas.addEventListener("click", event => this.open(this.boxAt(event)));
        new ResizeObserver(() => scroller.isConnected && this.layOut()).observe(scroller);
        matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
            this.painter.paints.clear();
            this.draw();
        });
    }

    /**
     * @param {PlanNode[]} nodes
     * @param {number} now
     * @param {Scene["matches"]} matches
     * @param {number} usualSpan
     */
    update(nodes, now, matches, usualSpan) {
        Object.assign(this, {nodes, now, matches});
        const longestName = d3.max(nodes, node => node.name.length) ?? 0;
        this.gutter = Math.min(Math.max(22 + 7.5 * longestName, 56), 130);
        this.scroller.style.setProperty("--rows", String(nodes.length));
        this.layOut();
        // A new answer must not undo a move that is not in the address yet.
        if (this.settings === location.hash)
            return this.draw();
        const {span: spanText, from, first, rows} = currentRoute().settings;
        const span = Number(spanText) || usualSpan;
        this.settings = location.hash;
        // An address with no times leaves those that the reader chose.
        if (spanText || !this.saved)
            this.showTime(from ? Number(from) || 0 : -PAST_SHARE * span, span);
        this.showNodes(Number(first) || 0, Number(rows) || Infinity);
        if (!this.saved)
            clearTimeout(this.saveTimer);
        this.draw();
    }

    get shownRows() {
        return Math.min(this.rows, this.nodes.length) || 1;
    }

    get rowHeight() {
        return this.height / this.shownRows;
    }

    get first() {
        return this.scroller.scrollTop / this.rowHeight || 0;
    }

    /** The scale that D3's transform applies to: a day across the chart. */
    get dayScale() {
        return d3.scaleLinear().domain([0, DAY]).range([this.gutter, this.width]);
    }

    layOut() {
        const {first, scroller} = this, resized = this.width !== scroller.clientWidth;
        this.width = scroller.clientWidth;
        this.height = scroller.clientHeight;
        this.canvas.style.height = `${this.height}px`;
        // Setting the position needlessly would stop a scroll that is under way.
        if (Math.abs(this.spacer.offsetHeight - this.rowHeight * this.nodes.length) > 1)
            this.placeNodes(first);
        if (resized)
            this.placeTime(this.from, this.span);
        this.drawSoon();
    }

    /**
     * @param {number} from seconds from now
     * @param {number} span
     */
    placeTime(from, span) {
        this.span = Math.min(Math.max(span, SHORTEST_SPAN), LONGEST_SPAN);
        this.from = Math.min(Math.max(from, -LONGEST_SPAN), 10 * LONGEST_SPAN);
        const scale = DAY / this.span;
        d3.select(this.canvas).call(this.zoom.transform,
            d3.zoomIdentity.translate(this.gutter - scale * this.dayScale(this.from), 0).scale(scale));
    }

    /**
     * @param {number} from
     * @param {number} span
     */
    showTime(from, span) {
        this.placeTime(from, span);
        this.moved();
    }

    /**
     * @param {number} first
     * @param {number} rows
     */
    showNodes(first, rows) {
        this.rows = rows >= this.nodes.length ? Infinity : Math.max(Math.round(rows), 1);
        this.placeNodes(first);
        this.moved();
    }

    /** @param {number} first */
    placeNodes(first) {
        this.spacer.style.height = `${this.rowHeight * this.nodes.length}px`;
        this.scroller.scrollTop = first * this.rowHeight;
    }

    /** @param {number} factor */
    zoomNodes(factor) {
        this.showNodes(Math.round(this.first), this.shownRows * factor);
    }

    onZoom() {
        const {transform, sourceEvent} = d3.event;
        if (!sourceEvent || sourceEvent.type === "zoom")
            return;
        const [from, to] = transform.rescaleX(this.dayScale).domain();
        if (Math.abs(to - from - this.span) < 0.01)
            this.scroller.scrollTop -= transform.y - this.dragY;
        Object.assign(this, {from, span: to - from, dragY: transform.y});
        this.moved();
    }

    /** @param {WheelEvent} event */
    onWheel(event) {
        const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
        if (event.ctrlKey || event.metaKey) {
            // At either end of the zoom D3 lets the event pass, and the browser would zoom the page.
            event.preventDefault();
        } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
            event.preventDefault();
            this.showTime(this.from + this.span * sideways / this.width, this.span);
        }
    }

    /** @param {KeyboardEvent} event */
    onKey(event) {
        const {from, span} = this;
        // Zooming keeps now in its place if it is in sight, and otherwise the middle.
        const fixed = from < 0 && from + span > 0 ? 0 : from + span / 2;
        const zoomTime = (/** @type {number} */ factor) =>
            this.showTime(fixed + (from - fixed) * factor, span * factor);
        /** @type {Record<string, (() => void) | undefined>} */
        const actions = {
            "ArrowLeft": () => this.showTime(from - span / 8, span),
            "ArrowRight": () => this.showTime(from + span / 8, span),
            "+": () => zoomTime(1 / 2), "=": () => zoomTime(1 / 2), "-": () => zoomTime(2),
            "f": () => this.zoomNodes(1 / 2), "m": () => this.zoomNodes(2),
            "n": () => this.pickNext(1), "p": () => this.pickNext(-1),
            "Enter": () => this.open(this.picked), "Escape": () => this.pick(null),
        };
        const action = event.ctrlKey || event.metaKey || event.altKey ? undefined : actions[event.key];
        if (action) {
            event.preventDefault();
            action();
        }
    }

    moved() {
        this.pick(null);
        this.drawSoon();
        clearTimeout(this.saveTimer);
        this.saveTimer = setTimeout(() => this.save(), 200);
    }

    save() {
        if (this.settings !== location.hash)
            return;
        replaceSettings({span: Math.round(this.span), from: String(Math.round(this.from)),
            first: Math.round(this.first), rows: this.rows < Infinity ? this.rows : null});
        this.settings = location.hash;
        this.saved = true;
    }

    drawSoon() {
        this.frame = this.frame || requestAnimationFrame(() => this.draw());
    }

    draw() {
        cancelAnimationFrame(this.frame);
        this.frame = 0;
        const {nodes, now, matches, width, height, gutter, span, first, rowHeight} = this, start = now + this.from;
        if (!width || !height)
            return;
        const scale = d3.scaleTime().domain([start * 1000, (start + span) * 1000]).range([gutter, width]);
        const ticks = scale.ticks((width - gutter) / 110).map(date => date.getTime() / 1000);
        const clear = (/** @type {number} */ time) => Math.abs(scale(time * 1000) - scale(now * 1000)) > 50 &&
            scale(time * 1000) < width - 24;
        const labelled = [...ticks.filter(clear), ...start <= now && now <= start + span ? [now] : []];
        const axis = d3.axisTop(scale).tickValues(labelled.map(time => time * 1000)).tickSizeOuter(0);
        this.axis.call(axis.tickFormat(ms => {
            const time = ms / 1000, clock = clockText(time);
            return time === now ? "Now" : clock === "00:00" ? dayText(time) : clock;
        }));
        this.boxes = this.painter.paint(
            {nodes, now, matches, width, height, gutter, start, span, first, rowHeight, ticks});
        if (this.picked)
            this.painter.outline(this.picked);

        const last = Math.min(Math.round(first) + this.shownRows, nodes.length);
        this.range.textContent = (start > now || start + span < now ? `From ${momentText(start, now)} · ` : "") +
            (this.shownRows === nodes.length ? counted(nodes.length, "node") :
                `${amount(Math.round(first) + 1)} to ${amount(last)} of ${counted(nodes.length, "node")}`);
        for (const button of this.host.querySelectorAll("[data-span]"))
            button.setAttribute("aria-pressed", String(Math.round(span) === Number(button.getAttribute("data-span"))));
    }

    /** @param {MouseEvent} event */
    boxAt({offsetX: x, offsetY: y}) {
        return [...this.boxes].reverse().find(box => (x >= this.gutter || !box.booking) &&
            box.left <= x && x <= box.right + 1 && box.top <= y && y <= box.bottom) ?? null;
    }

    /** @param {number} step */
    pickNext(step) {
        const boxes = [...this.boxes].sort((a, b) => a.top - b.top || a.left - b.left);
        const at = boxes.findIndex(box => box.left === this.picked?.left && box.top === this.picked.top);
        this.pick(boxes[(Math.max(at, step < 0 ? 0 : -1) + step + boxes.length) % boxes.length] ?? null);
    }

    /** @param {Box} box */
    describe({booking, firstNode, lastNode}) {
        const {now} = this, node = this.nodes[firstNode];
        const place = firstNode === lastNode ?
            [node.name, counted(node.cpus, "CPU"), node.gres, node.partitions].filter(Boolean).join(" · ") :
            `${node.name} to ${this.nodes[lastNode].name}`;
        if (!booking)
            return [h("b", null, place), h("span", null, "Click to see each node.")];
        const end = booking.end < Infinity ? `to ${momentText(booking.end, now)}` : "onwards";
        const period = `${momentText(booking.start, now)} ${end}`;
        return [
            h("b", null, bookingLabel(booking)),
            booking.user && h("span", null, [booking.user, booking.account,
                `${counted(booking.cpus, "CPU")} on ${counted(booking.nodes, "node")}`].filter(Boolean).join(" · ")),
            booking.id && h("span", null, `${booking.user ? plainWords(booking.kind) : "Reserved"}, ${period}`),
            booking.kind === "kept" &&
                h("span", null, `A job that ends by ${momentText(booking.end, now)} may use it.`),
            h("span.note", null, place),
        ];
    }

    /**
     * @param {Box | null} box
     * @param {MouseEvent} [pointer]
     */
    pick(box, pointer) {
        const {tip, picked} = this;
        this.picked = box;
        this.canvas.style.cursor = box && (!box.booking || box.booking.user) ? "pointer" : "";
        if (box?.booking !== picked?.booking || box?.top !== picked?.top) {
            morph(tip, h("div", null, box && this.describe(box)));
            this.drawSoon();
        }
        if (!box)
            return;
        const x = pointer?.offsetX ?? Math.max(box.left, this.gutter);
        const y = pointer?.offsetY ?? Math.min(box.bottom, this.height);
        const below = y + 16 + tip.offsetHeight <= this.height || y < tip.offsetHeight + 12;
        tip.style.left = `${Math.max(4, Math.min(x + 12, this.width - tip.offsetWidth - 4))}px`;
        tip.style.top = `${below ? y + 16 : y - tip.offsetHeight - 12}px`;
    }

    /** @param {Box | null} box */
    open(box) {
        if (box?.booking?.user) {
            this.save();
            location.hash = jobAddress(box.booking.id);
        } else if (box && !box.booking) {
            this.showNodes(box.firstNode, Math.max(box.lastNode - box.firstNode + 1, 24));
        }
    }
}
