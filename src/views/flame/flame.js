/*
 * Draws the flame graph on a canvas the size of the window. Only frames wide enough to see are
 * visited, so a redraw costs the same for a thousand stacks as for a million.
 */
"use strict";

/**
 * One event's frames in depth-first order, a column for each property. Weights are a frame's own.
 * @typedef {object} Columns
 * @property {string} event
 * @property {number[]} label
 * @property {number[]} depth
 * @property {number[]} samples
 * @property {number[]} period
 * @property {number[]} [before] the period in the older recording
 */

(() => {
    const ROW = 18;
    const THINNEST = 1;
    const HUES = {thread: 200, user: 28, kernel: 130, inlined: 48};

    /** @param {string} id */
    const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
    /** @param {string} id */
    const field = (id) => /** @type {HTMLInputElement} */ (element(id));

    /** @type {{names: string[], captions: string[][], kinds: (keyof HUES)[], graphs: Columns[]}} */
    const data = JSON.parse(element("data").textContent || "");
    const canvas = /** @type {HTMLCanvasElement} */ (element("canvas"));
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

    /** Frames are indexes. Frame 0 is the root, and `end` is the index after a frame's subtree. */
    class Graph {
        /** @param {Columns} columns */
        constructor(columns) {
            const count = columns.label.length;
            this.columns = columns;
            this.parent = new Int32Array(count);
            this.end = new Int32Array(count);
            const path = [0];
            for (let frame = 1; frame < count; frame++) {
                this.parent[frame] = path[columns.depth[frame] - 1];
                path[columns.depth[frame]] = frame;
            }
            for (let frame = count - 1; frame >= 0; frame--) {
                this.end[frame] = Math.max(this.end[frame], frame + 1);
                const parent = this.parent[frame];
                this.end[parent] = Math.max(this.end[parent], this.end[frame]);
            }
            this.samples = this.withCallees(columns.samples);
            this.period = this.withCallees(columns.period);
            this.before = columns.before ? this.withCallees(columns.before) : null;
            this.matched = new Uint8Array(count);
            this.holdsMatch = new Uint8Array(count);
        }

        /** @param {number[]} own */
        withCallees(own) {
            const totals = Float64Array.from(own);
            for (let frame = totals.length - 1; frame > 0; frame--)
                totals[this.parent[frame]] += totals[frame];
            return totals;
        }

        /** @param {number} frame */
        name(frame) {
            return data.names[this.columns.label[frame]];
        }

        /** @param {number} frame */
        children(frame) {
            const found = [];
            for (let child = frame + 1; child < this.end[frame]; child = this.end[child])
                found.push(child);
            return found;
        }

        /** @param {boolean[]} wanted for each label */
        mark(wanted) {
            this.holdsMatch.fill(0);
            for (let frame = this.end[0] - 1; frame > 0; frame--) {
                this.matched[frame] = Number(wanted[this.columns.label[frame]]);
                this.holdsMatch[frame] |= this.matched[frame];
                this.holdsMatch[this.parent[frame]] |= this.holdsMatch[frame];
            }
        }
    }

    let graph = new Graph(data.graphs[0]);
    let zoomed = 0;
    let pointed = -1;
    let searching = false;
    /** @type {{frame: number, left: number, width: number}[][]} */
    let rows = [];

    const weights = () =>
        graph.before && field("widths").value === "before" ? graph.before : graph.period;

    /** @param {Float64Array} totals @param {number} frame */
    const share = (totals, frame) => (totals[0] ? totals[frame] / totals[0] : 0);

    /** @param {number} fraction */
    const percent = (fraction) => `${(100 * fraction).toFixed(2)}%`;

    /** @param {number} value */
    const grouped = (value) => value.toLocaleString("en-US");

    function layOut() {
        const totals = weights();
        const full = element("graph").clientWidth;
        const scale = totals[zoomed] ? full / totals[zoomed] : 0;
        rows = [];
        for (let frame = zoomed; frame > 0;) {
            frame = graph.parent[frame];
            rows[graph.columns.depth[frame]] = [{frame, left: 0, width: full}];
        }
        const waiting = [{frame: zoomed, left: 0, width: full}];
        for (let box; (box = waiting.pop());) {
            const depth = graph.columns.depth[box.frame];
            (rows[depth] = rows[depth] || []).push(box);
            if (box.width < THINNEST)
                continue;
            let left = box.left;
            let lastPixel = -1;
            for (const frame of graph.children(box.frame)) {
                const width = totals[frame] * scale;
                // Of frames too thin to tell apart, one stands for each pixel.
                if (width >= THINNEST || (width && Math.floor(left) > lastPixel)) {
                    waiting.push({frame, left, width});
                    lastPixel = Math.floor(left);
                }
                left += width;
            }
        }
        element("graph").style.height = `${rows.length * ROW}px`;
        field("reset").disabled = zoomed === 0;
        draw();
    }

    /** @param {Float64Array} before @param {number} frame */
    function changeColour(before, frame) {
        const byShare = field("change").value === "share";
        const old = byShare ? share(before, frame) : before[frame];
        const now = byShare ? share(graph.period, frame) : graph.period[frame];
        const strength = Math.abs(now - old) / (Math.max(now, old) || 1);
        return `hsl(${now > old ? 4 : 215},${85 * Math.sqrt(strength)}%,${86 - 24 * strength}%)`;
    }

    /** @param {number} label */
    function labelColour(label) {
        const name = data.names[label];
        let hash = 0;
        for (let i = 0; i < Math.min(name.length, 64); i++)
            hash = (Math.imul(hash, 31) + name.charCodeAt(i)) >>> 0;
        const kind = data.kinds[label];
        const hue = HUES[kind] + (hash % 25) - 12;
        return `hsl(${hue},${kind === "kernel" ? 45 : 85}%,${64 + ((hash >>> 5) % 12)}%)`;
    }

    /** @param {number} frame @param {number} width */
    function colour(frame, width) {
        if (searching && (width < THINNEST ? graph.holdsMatch : graph.matched)[frame])
            return "#e879f9";
        if (searching)
            return "#d5d9de";
        return graph.before ? changeColour(graph.before, frame)
            : labelColour(graph.columns.label[frame]);
    }

    /** How far the canvas, which sticks to the window, lies below the top of the graph. */
    const scrolled = () =>
        canvas.getBoundingClientRect().top - element("graph").getBoundingClientRect().top;

    function draw() {
        const width = element("graph").clientWidth;
        const height = Math.min(rows.length * ROW, window.innerHeight);
        canvas.style.height = `${height}px`;
        canvas.width = Math.round(width * devicePixelRatio);
        canvas.height = Math.round(height * devicePixelRatio);
        pen.scale(devicePixelRatio, devicePixelRatio);
        pen.font = "12px ui-monospace, monospace";
        pen.textBaseline = "middle";
        const letter = pen.measureText("m").width;
        const offset = scrolled();
        const last = Math.min(rows.length, (offset + height) / ROW);
        for (let depth = Math.max(0, Math.floor(offset / ROW)); depth < last; depth++) {
            const top = depth * ROW - offset;
            pen.globalAlpha = depth < graph.columns.depth[zoomed] ? 0.6 : 1;
            for (const box of rows[depth]) {
                const drawn = box.width > 3 ? box.width - 1 : Math.max(box.width, THINNEST);
                pen.fillStyle = colour(box.frame, box.width);
                pen.fillRect(box.left, top, drawn, ROW - 1);
                if (box.frame === pointed)
                    pen.strokeRect(box.left + 0.5, top + 0.5, drawn - 1, ROW - 2);
                const room = Math.floor((box.width - 6) / letter);
                if (room < 3)
                    continue;
                const whole = graph.name(box.frame);
                const [func, owner] = data.captions[graph.columns.label[box.frame]] || [whole, ""];
                const name = [whole, owner + func].find((form) => form.length <= room) || func;
                pen.fillStyle = "#111";
                pen.fillText(name.length > room ? `${name.slice(0, room - 1)}\u2026` : name,
                    box.left + 3, top + ROW / 2);
            }
        }
    }

    /** @param {number} frame */
    function measures(frame) {
        const now = share(graph.period, frame);
        if (!graph.before) {
            const own = graph.columns.period[frame] / (graph.period[0] || 1);
            return `${percent(now)} (${grouped(graph.samples[frame])} samples), ` +
                `${percent(own)} itself`;
        }
        return `${percent(share(graph.before, frame))} before, ${percent(now)} after; ` +
            `count ${grouped(graph.before[frame])} before, ${grouped(graph.period[frame])} after`;
    }

    /** @param {number} frame or -1 for none */
    function point(frame) {
        pointed = frame;
        const described = frame < 0 ? zoomed : frame;
        element("name").textContent = canvas.title = graph.name(described);
        element("measures").textContent = measures(described);
        draw();
    }

    /** @param {number} frame */
    function zoom(frame) {
        zoomed = weights()[frame] ? frame : 0;
        layOut();
        point(pointed);
    }

    /**
     * Takes what was typed both as plain text and as a regular expression.
     * @param {string} typed
     */
    function matcher(typed) {
        const flags = typed === typed.toLowerCase() ? "i" : "";
        /** @param {string} name */
        const contains = (name) => (flags ? name.toLowerCase() : name).includes(typed);
        try {
            const pattern = new RegExp(typed, flags);
            return (/** @type {string} */ name) => contains(name) || pattern.test(name);
        } catch (notAPattern) {
            return contains;
        }
    }

    function search() {
        const typed = field("search").value;
        searching = typed !== "";
        let summary = "";
        if (searching) {
            graph.mark(data.names.map(matcher(typed)));
            const totals = weights();
            let matched = 0;
            // A match inside a match is already counted.
            for (let frame = 1; frame < graph.end[0];) {
                matched += graph.matched[frame] ? share(totals, frame) : 0;
                frame = graph.matched[frame] ? graph.end[frame] : frame + 1;
            }
            summary = graph.holdsMatch[0] ? `${percent(matched)} matched` : "no match";
        }
        element("matched").textContent = summary;
        draw();
    }

    /** @param {MouseEvent} event */
    function frameAt(event) {
        const bounds = element("graph").getBoundingClientRect();
        const x = event.clientX - bounds.left;
        const row = rows[Math.floor((event.clientY - bounds.top) / ROW)] || [];
        const hit = row.find((box) => x >= box.left && x < box.left + Math.max(box.width, 1));
        return hit ? hit.frame : -1;
    }

    /**
     * The frame that an arrow key leads to.
     * @param {string} key
     * @param {number} from
     */
    function neighbour(key, from) {
        const totals = weights();
        if (key === "ArrowUp")
            return graph.parent[from];
        if (key === "ArrowDown")
            return graph.children(from).sort((a, b) => totals[b] - totals[a])[0];
        const siblings = graph.children(graph.parent[from]).filter((frame) => totals[frame]);
        return siblings[siblings.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
    }

    function refresh() {
        pointed = -1;
        zoom(zoomed);
        search();
    }

    canvas.addEventListener("mousemove", (event) => {
        const frame = frameAt(event);
        if (frame !== pointed)
            point(frame);
    });
    canvas.addEventListener("mouseleave", () => point(-1));
    canvas.addEventListener("click", (event) => {
        const frame = frameAt(event);
        if (frame >= 0)
            zoom(frame);
    });
    canvas.addEventListener("keydown", (event) => {
        const from = pointed < 0 ? zoomed : pointed;
        if (event.key === "Enter") {
            zoom(from);
        } else if (event.key.startsWith("Arrow")) {
            const next = neighbour(event.key, from);
            point(next === undefined ? from : next);
            event.preventDefault();
        }
    });
    document.addEventListener("keydown", (event) => {
        if (event.key === "Escape") {
            field("search").value = "";
            zoomed = 0;
            refresh();
        } else if (event.key === "/" && event.target !== element("search")) {
            element("search").focus();
            event.preventDefault();
        }
    });
    element("event").addEventListener("change", () => {
        graph = new Graph(data.graphs[Number(field("event").value)]);
        zoomed = 0;
        refresh();
    });
    element("reset").addEventListener("click", () => zoom(0));
    element("search").addEventListener("input", search);
    element("widths").addEventListener("change", refresh);
    element("change").addEventListener("change", draw);
    window.addEventListener("resize", layOut);
    window.addEventListener("scroll", draw);

    data.graphs.forEach((columns, i) => element("event").append(new Option(columns.event, `${i}`)));
    element("comparison").hidden = !graph.before;
    element("legend").hidden = Boolean(graph.before);
    refresh();
})();
