/* Folds the tree, chooses the scope, and draws each series over time. */
"use strict";

/**
 * @typedef {object} Series
 * @property {string} place
 * @property {string} name
 * @property {string | null} pmu
 * @property {string} unit
 * @property {boolean} count the values are rates per second
 * @property {number} level in the top-down tree, or 0
 * @property {boolean} useful
 * @property {(number | null | false)[]} values null is missing, and false is out of range
 */

(() => {
    const COLOURS = ["#3a9d6e", "#e59b2c", "#d1495b", "#3b82d6", "#8d6cc9", "#7f8c99"];
    const MARGIN = {left: 48, right: 8, top: 8, bottom: 20};
    const OPEN_LEVELS = 2;

    /** @param {string} id */
    const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
    /** @param {string} selector @param {ParentNode} [within] */
    const all = (selector, within = document) =>
        /** @type {HTMLElement[]} */ (Array.from(within.querySelectorAll(selector)));

    /** @type {{ends: number[], series: Series[]}} */
    const data = JSON.parse(element("data").textContent || "");
    const chooser = /** @type {HTMLSelectElement} */ (element("place"));
    const duration = data.ends[data.ends.length - 1] || 1;
    const brief = new Intl.NumberFormat("en", /** @type {Intl.NumberFormatOptions} */ (
        {notation: "compact", maximumSignificantDigits: 3}));

    /**
     * Each chart's way to show the values at a point, or with -1 their means.
     * @type {((point: number) => void)[]}
     */
    let readouts = [];

    /** @param {Element} parent @param {string} tag @param {string} [text] */
    function add(parent, tag, text = "") {
        const child = parent.appendChild(document.createElement(tag));
        child.textContent = text;
        return child;
    }

    /**
     * @param {Element} parent @param {string} tag
     * @param {Object<string, string | number>} attributes
     */
    function draw(parent, tag, attributes) {
        const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
        for (const [name, value] of Object.entries(attributes))
            shape.setAttribute(name, String(value));
        return parent.appendChild(shape);
    }

    /** @param {number} point */
    const startOf = (point) => (point ? data.ends[point - 1] : 0);

    /** @param {Series} series @param {number} point */
    function describe(series, point) {
        let value = series.values[point];
        if (point < 0) {
            let sum = 0;
            let seconds = 0;
            series.values.forEach((each, at) => {
                if (typeof each === "number") {
                    sum += each * (data.ends[at] - startOf(at));
                    seconds += data.ends[at] - startOf(at);
                }
            });
            value = seconds ? sum / seconds : series.values.includes(false) ? false : null;
        }
        if (typeof value !== "number")
            return value === null ? "missing" : "out of range";
        const unit = series.unit === "%" || !series.unit ? series.unit : ` ${series.unit}`;
        return (point < 0 ? "mean " : "") + brief.format(value) + unit + (series.count ? "/s" : "");
    }

    /**
     * A round step that cuts a span into at most `parts`.
     * @param {number} span @param {number} parts
     */
    function stepFor(span, parts) {
        const power = 10 ** Math.floor(Math.log10(span / parts));
        return power * ([1, 2, 5].find((factor) => power * factor * parts >= span) || 10);
    }

    /**
     * The bottom and top of each series at each point, piled on those before it.
     * @param {Series[]} group
     */
    function pile(group) {
        const tops = data.ends.map(() => 0);
        return group.map((series) => series.values.map((value, point) =>
            (typeof value === "number" ? [tops[point], tops[point] += value] : null)));
    }

    /** @param {Element} svg @param {number} width @param {number} height @param {number[]} range */
    function drawAxes(svg, width, height, [least, most]) {
        const step = stepFor(most - least || 1, height / 40);
        const low = Math.floor(least / step) * step;
        const high = Math.max(Math.ceil(most / step - 0.02) * step, low + step);
        /** @param {number} time */
        const x = (time) => MARGIN.left + time / duration * (width - MARGIN.left - MARGIN.right);
        /** @param {number} value */
        const y = (value) =>
            MARGIN.top + (high - value) / (high - low) * (height - MARGIN.top - MARGIN.bottom);
        for (let value = low; value < high + step / 2; value += step) {
            draw(svg, "path", {class: "rule", d: `M${x(0)} ${y(value)}H${x(duration)}`});
            draw(svg, "text", {x: x(0) - 6, y: y(value) + 4, "text-anchor": "end"}).textContent =
                brief.format(Math.round(value / step) * step);
        }
        const tick = stepFor(duration, Math.max(width / 90, 1));
        for (let time = 0; x(time) < width - 20; time += tick)
            draw(svg, "text", {x: x(time), y: height - 4, "text-anchor": "middle"}).textContent =
                `${Number(time.toPrecision(6))} s`;
        return {x, y};
    }

    /** @param {HTMLElement} figure @param {Series[]} group @param {number} width */
    function chart(figure, group, width) {
        const height = group.length > 1 ? 240 : 130;
        const caption = add(figure, "figcaption");
        const names = group.map((series) => series.name).join(", ");
        const svg = draw(figure, "svg",
                         {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": names});
        const spans = pile(group);
        const range = [0, 0];
        for (const span of spans.flat()) {
            range[0] = Math.min(range[0], span ? span[1] : 0);
            range[1] = Math.max(range[1], span ? span[1] : 0);
        }
        const {x, y} = drawAxes(svg, width, height, range);
        /** @param {number} point @param {number} from @param {number} to */
        const box = (point, from, to) =>
            `M${x(startOf(point))} ${from}H${x(data.ends[point])}V${to}H${x(startOf(point))}Z`;
        const outputs = group.map((series, index) => {
            const colour = group.length > 1 ? COLOURS[index % COLOURS.length] : "#3b82d6";
            draw(svg, "path", {class: "area", fill: colour, d: spans[index].map((span, point) =>
                (span ? box(point, y(span[0]), y(span[1])) : "")).join("")});
            draw(svg, "path", {class: "impossible", d: series.values.map((value, point) =>
                (value === false ? box(point, 0, 5) : "")).join("")});
            const label = add(caption, "span");
            add(label, "i").style.background = colour;
            label.append(series.pmu ? `${series.name} (${series.pmu})` : series.name);
            return add(label, "output");
        });
        const cursor = draw(svg, "line", {class: "cursor", y1: 0, y2: height - MARGIN.bottom});
        readouts.push((point) => {
            const at = point < 0 ? -10 : x((startOf(point) + data.ends[point]) / 2);
            cursor.setAttribute("transform", `translate(${at})`);
            group.forEach((series, index) => {
                outputs[index].textContent = describe(series, point);
            });
        });
        svg.addEventListener("pointermove", (event) => {
            const bounds = svg.getBoundingClientRect();
            const at = (event.clientX - bounds.left) * width / bounds.width;
            showPoint(data.ends.findIndex((end) => x(end) >= at));
        });
        svg.addEventListener("pointerleave", () => showPoint(-1));
    }

    /** @param {number} point */
    function showPoint(point) {
        readouts.forEach((readout) => readout(point));
    }

    /**
     * Level 1 of each core type shares a chart, with the useful work at the bottom.
     * @param {Series[]} list
     */
    function groupsOf(list) {
        const roots = list.filter((series) => series.level === 1)
            .sort((a, b) => Number(b.useful) - Number(a.useful) || a.name.localeCompare(b.name));
        const pmus = Array.from(new Set(roots.map((series) => series.pmu)));
        return pmus.map((pmu) => roots.filter((series) => series.pmu === pmu))
            .concat(list.filter((series) => series.level !== 1).map((series) => [series]));
    }

    /** @param {string} heading @param {Series[]} list */
    function section(heading, list) {
        const groups = groupsOf(list.filter(({values}) => values.some((value) => value !== null)));
        if (!groups.length)
            return;
        add(element("charts"), "h2", heading);
        const grid = add(element("charts"), "div");
        grid.className = "grid";
        const figures = groups.map((group) => {
            const figure = add(grid, "figure");
            figure.className = group.length > 1 || groups.length === 1 ? "wide" : "";
            return figure;
        });
        const widths = figures.map((figure) => figure.clientWidth);
        groups.forEach((group, index) => chart(figures[index], group, widths[index]));
    }

    function showPlace() {
        for (const part of all("[data-place]"))
            part.hidden = part.dataset.place !== chooser.value;
        element("charts").textContent = "";
        readouts = [];
        const here = data.series.filter((series) => series.place === chooser.value);
        section("Metrics over time", here.filter((series) => !series.count));
        section("Counts per second", here.filter((series) => series.count));
        if (here.some((series) => series.values.includes(false)))
            add(element("charts"), "p", "A red strip marks values that were out of range.");
        if (!data.ends.length)
            add(element("charts"), "p", "Count with -I for charts over time.");
        showPoint(-1);
    }

    /**
     * The path to the bottleneck starts open, as do the first levels.
     * @param {HTMLElement} tree
     */
    function makeFoldable(tree) {
        const rows = all("tr", tree);
        const levels = rows.map((row) => Number(row.dataset.level));
        const open = rows.map((row, at) => levels[at] < OPEN_LEVELS || row.className === "path");
        const buttons = all("th", tree).map((cell, at) => (levels[at + 1] > levels[at] ?
            cell.insertBefore(document.createElement("button"), cell.firstChild) : null));
        const refresh = () => {
            let shownTo = 1;
            rows.forEach((row, at) => {
                row.hidden = levels[at] > shownTo;
                if (!row.hidden)
                    shownTo = levels[at] + Number(open[at]);
                const button = buttons[at];
                if (button) {
                    button.textContent = open[at] ? "\u25be" : "\u25b8";
                    button.setAttribute("aria-expanded", String(open[at]));
                }
            });
        };
        buttons.forEach((button, at) => button && button.addEventListener("click", () => {
            open[at] = !open[at];
            refresh();
        }));
        refresh();
    }

    const places = new Set(all("[data-place]").map((part) => part.dataset.place || "")
        .concat(data.series.map((series) => series.place)));
    places.forEach((place) => chooser.add(new Option(place || "all", place)));
    element("chooser").hidden = places.size < 2;
    chooser.addEventListener("change", showPlace);
    window.addEventListener("resize", showPlace);
    all(".tree").forEach(makeFoldable);
    showPlace();
})();
