import { h, svg } from "./dom.js";
import { moment, number } from "./format.js";
import { empty } from "./widgets.js";

/** @typedef {{name: string, tone: string, values: number[]}} Series */

/** A round number that is no less, and whose half is round too. @param {number} value */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return Math.max(2, ([1, 1.2, 1.6, 2, 3, 4, 6, 8].find((factor) => factor * unit >= value) ?? 10) * unit);
}

/** @param {number} time */
const clock = (time) => moment(time).slice(11);

/** @param {number[]} times In milliseconds. @param {Series[]} series Each with a value for each time. */
export function chart(times, series) {
  if (times.length < 2) {
    return empty("Collecting points", "The chart begins within a few polling intervals.");
  }
  const top = ceiling(Math.max(...series.flatMap((one) => one.values)));
  const [first, last] = [times[0], times[times.length - 1]];
  const xs = times.map((time) => (100 * (time - first)) / (last - first || 1));
  const summary = (/** @type {number} */ place) =>
    series.map((one) => `${one.name} ${number(one.values[place])}`).join(", ");
  const shapes = series.map(({ tone, values }) => {
    const points = values.map((value, place) => `${xs[place]},${100 - (100 * value) / top}`).join(" ");
    return svg("g", { class: tone }, svg("polygon", { points: `0,100 ${points} 100,100` }), svg("polyline", { points }));
  });
  const width = 100 / (times.length - 1);
  return h("figure", { class: "chart" },
    h("div", { class: "scale", "aria-hidden": "true" }, [top, top / 2, 0].map((value) => h("span", {}, number(value)))),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img",
      "aria-label": `Now ${summary(times.length - 1)}` },
    [0, 50, 100].map((y) => svg("line", { x1: 0, x2: 100, y1: y, y2: y })),
    shapes,
    xs.map((x, place) => svg("rect", { x: x - width / 2, width, height: 100 },
      svg("title", {}, `${clock(times[place])}: ${summary(place)}`)))),
    h("figcaption", {}, h("span", {}, clock(first)),
      h("span", {}, series.map((one) => h("span", { class: `key ${one.tone}` }, one.name))), h("span", {}, clock(last))));
}
