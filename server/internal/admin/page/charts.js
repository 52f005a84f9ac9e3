// Charts in SVG, drawn at the size that they have on the screen.

import * as format from "./format.js";

const MARGIN = { left: 66, right: 6, top: 8, bottom: 20 };
const GRID_LINES = 4;
const MAX_BAR_WIDTH = 40;

function add(parent, tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, value);
  }
  element.textContent = text;
  parent.append(element);
  return element;
}

// The top of an axis whose grid lines fall on round figures in binary units.
function roundUp(highest) {
  const step = Math.max(highest / GRID_LINES, 1);
  const unit = 1024 ** Math.floor(Math.log2(step) / 10);
  const steps = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024];
  return GRID_LINES * unit * steps.find((candidate) => candidate * unit >= step);
}

// Clears a chart, draws its grid, and returns its scales. x takes a share of the width.
function frame(svg, top, label) {
  svg.replaceChildren();
  const width = Math.max(1, svg.clientWidth - MARGIN.left - MARGIN.right);
  const height = svg.clientHeight - MARGIN.top - MARGIN.bottom;
  const x = (share) => MARGIN.left + share * width;
  const y = (value) => MARGIN.top + height * (1 - Math.min(value / top, 1));
  for (let line = 0; line <= GRID_LINES; line++) {
    const value = (top * line) / GRID_LINES;
    add(svg, "line", { class: "grid", x1: x(0), x2: x(1), y1: y(value), y2: y(value) });
    add(svg, "text", { x: x(0) - 8, y: y(value) + 4, "text-anchor": "end" }, line === 0 ? "0" : label(value));
  }
  const tick = (share, text, anchor) => add(svg, "text", { x: x(share), y: y(0) + 16, "text-anchor": anchor }, text);
  return { x, y, width, tick };
}

function movingMean(values, length) {
  return values.map((_, at) => {
    const last = values.slice(Math.max(at + 1 - length, 0), at + 1);
    return last.reduce((sum, value) => sum + value) / last.length;
  });
}

// Draws the samples of the last one to five minutes. With a top, the series are stacked under it. The
// legend has the figures of now.
export function drawHistory(section, samples, now, { series, label, top, meanOf = 1 }) {
  const svg = section.querySelector("svg");
  const newest = samples.at(-1);
  const age = (sample) => newest.unix_milliseconds - sample.unix_milliseconds;
  const minutes = Math.max(1, Math.ceil(age(samples[0]) / 60000));
  const values = series.map(({ value }) => movingMean(samples.map(value), meanOf));
  const highest = Math.max(2 ** 20, ...values.flat());
  const percent = (value) => `${Math.round((100 * value) / top)}%`;
  const { x, y, tick } = top ? frame(svg, top, percent) : frame(svg, roundUp(highest), label);
  tick(0, `${minutes} min ago`, "start");
  tick(1, "now", "end");

  const points = (line) => samples.map((sample, at) => `${x(1 - age(sample) / minutes / 60000)},${y(line[at])}`);
  let below = samples.map(() => 0);
  for (const [index, { style }] of series.entries()) {
    if (top) {
      const above = values[index].map((value, at) => below[at] + value);
      add(svg, "polygon", { class: `area ${style}`, points: [...points(above), ...points(below).reverse()].join(" ") });
      below = above;
    } else {
      add(svg, "polyline", { class: `line ${style}`, points: points(values[index]).join(" ") });
    }
  }
  drawLegend(section.querySelector(".legend"), series, (value) => label(value(now)));
}

function drawLegend(list, series, figure) {
  series.forEach(({ style, title, help, value }, at) => {
    if (!list.children[at]) {
      const item = list.appendChild(document.createElement("li"));
      item.className = style;
      item.title = help;
      item.append(document.createElement("i"), title, document.createElement("b"));
    }
    list.children[at].lastChild.textContent = figure(value);
  });
}

export function total(size) {
  return size.memory_bytes + size.spilled_bytes;
}

export function drawPartitions(svg, { bars, median_bytes: median }) {
  const { x, y, width, tick } = frame(svg, roundUp(Math.max(1, ...bars.map(total))), format.bytes);
  const barWidth = Math.min((width / bars.length) * 0.8, MAX_BAR_WIDTH);
  const barsPerTick = Math.ceil((bars.length * 70) / width);
  bars.forEach((bar, at) => {
    const middle = (at + 0.5) / bars.length;
    const group = add(svg, "g", { class: "bar" });
    const sizes = `${format.bytes(bar.memory_bytes)} in memory, ${format.bytes(bar.spilled_bytes)} spilled`;
    add(group, "title", {}, `Partition ${bar.number}: ${sizes}`);
    const piece = (style, from, to) => {
      // Beside a huge partition, a small one must still show.
      const height = to > from ? Math.max(y(from) - y(to), 1) : 0;
      add(group, "rect", { class: `area ${style}`, x: x(middle) - barWidth / 2, y: y(from) - height, width: barWidth, height });
    };
    piece("spilled", 0, bar.spilled_bytes);
    piece("open", bar.spilled_bytes, total(bar));
    if (at % barsPerTick === 0) {
      tick(middle, bar.number, "middle");
    }
  });
  add(svg, "line", { class: "median", x1: x(0), x2: x(1), y1: y(median), y2: y(median) });
}
