import { get, send, url } from "../api.js";
import { h } from "../dom.js";
import { editor } from "../editor.js";
import { counted, duration, number } from "../format.js";
import { refresh } from "../view.js";
import { badge, button, card, confirmed, empty, field, heading, link, muted, notice } from "../widgets.js";

/** @typedef {import("../view.js").View} View */

/** @param {Flow} one */
const badges = (one) =>
  [badge(one.state), one.guarantee && badge(one.guarantee), one.last_good && badge("last good version")];

/** @param {Tally} [tally] */
const counts = (tally) =>
  h("span", { class: "counts" }, counted(tally?.runs ?? 0, "run"),
    tally?.failures ? h("b", { class: "bad" }, `${number(tally.failures)} failed`) : null,
    tally?.runs ? h("span", {}, `${duration(tally.microseconds / tally.runs)} each`) : null);

/** @param {Flow} one @param {Stats["flows"][0]} [tally] */
const summary = (one, tally) =>
  h("article", { class: "flow" },
    h("div", { class: "line" },
      h("b", {}, link(one.state === "broken" ? url`#/edit?file=${one.file}` : url`#/flows/${one.name}`, one.name || one.file)),
      badges(one), counts(tally)),
    h("ol", { class: "chain" }, tally?.steps.map((step) =>
      h("li", { class: step.failures > 0 && "bad" }, step.name,
        step.runs > 0 && muted(number(step.runs)), step.failures > 0 && h("b", {}, `${number(step.failures)} failed`)))),
    one.faults.map((fault) => h("p", { class: "detail bad" }, fault)));

/** @param {Flow[]} all */
function newFlow(all) {
  const model = all[0]?.file ?? "flows/a.flow";
  const name = h("input", { required: true, pattern: "[\\w\\-]+", title: "Letters, digits, _ and -" });
  return confirmed({ title: "A new flow", content: field("Its name", name), verb: "Write it" }, async () => {
    const folder = model.split("/")[0] || model.slice(0, model.lastIndexOf("/"));
    location.hash = url`#/edit?file=${`${folder}/${name.value}${model.slice(model.lastIndexOf("."))}`}&new=${name.value}`;
  });
}

/** @param {View} view */
export function flows(view) {
  const filter = h("input", { type: "search", oninput: refresh });
  view.show(
    heading("Flows", "Counts are since the host started.",
      view.edits && button("New flow", async () => newFlow(await get("/flows")), "primary")),
    h("div", { class: "filters" }, field("Filter by name or trigger", filter)),
    view.live(async () => {
      /** @type {[Flow[], Stats]} */
      const [all, stats] = await Promise.all([get("/flows"), get("/stats")]);
      const tallies = new Map(stats.flows.map((tally) => [tally.name, tally]));
      const shown = all.filter((one) => `${one.name} ${one.triggers}`.toLowerCase().includes(filter.value.toLowerCase()));
      const group = (/** @type {Flow} */ one) =>
        one.state !== "active" || one.faults.length > 0 ? 0 : tallies.get(one.name)?.runs ? 1 : 2;
      if (shown.length === 0) {
        return card(null, all.length > 0 ? empty("No flow fits the filter") : empty("This site has no flows"));
      }
      return ["Held up", "At work", "Not yet run"].map((title, place) => {
        const members = shown.filter((one) => group(one) === place);
        return members.length > 0 && card(title, members.map((one) => summary(one, tallies.get(one.name))));
      });
    }));
}

/** A long name, which goes on in the next line after a / or an _. @param {string} name */
const breakable = (name) => h("code", {}, name.split(/(?<=[/_])/).flatMap((word) => [word, h("wbr")]));

/** @param {FlowDetail} one @param {Stats["flows"][0]} [tally] */
function diagram(one, tally) {
  const condition = (/** @type {string | null} */ when) => when && h("div", { class: "when" }, "when ", h("code", {}, when));
  return h("ol", { class: "diagram", "aria-label": "Steps" },
    h("li", { class: "end" }, h("b", {}, one.adapters.length > 0 ? `Input from ${one.adapters.join(", ")}` : "Trigger"),
      one.triggers.map((topic) => breakable(topic)), condition(one.when)),
    one.steps.map((step, place) => h("li", { class: tally?.steps[place]?.failures ? "bad" : null },
      condition(step.when),
      h("div", { class: "line" }, h("b", {}, step.name), counts(tally?.steps[place])),
      link(url`#/activities/${step.activity}`, breakable(step.activity)),
      Object.entries(step.parameters).map(([name, value]) => h("div", { class: "detail" }, muted(`${name} `), value)))),
    one.guarantee && h("li", { class: "end" }, h("b", {}, `Commits ${one.guarantee}`),
      muted(one.because ? `The ${one.because} can repeat after a crash.` : "All of its effects, or none.")));
}

/** @param {View} view @param {FlowDetail} one */
function actions(view, one) {
  const verb = one.state === "paused" ? "resume" : "pause";
  const remove = async () => {
    const { revision } = await get(url`/draft?file=${one.file}`);
    const content = h("p", {}, `${one.file} is deleted for good. Its input waits, unless another flow subscribes to it.`);
    return confirmed({ title: `Delete ${one.name}?`, content, verb: "Delete", danger: true }, async () => {
      await send("DELETE", url`/draft?file=${one.file}&revision=${revision}`);
      location.hash = "#/flows";
      return `${one.name} is deleted.`;
    });
  };
  return [
    view.has("operator") && button(verb === "pause" ? "Pause" : "Resume", async () => {
      await send("POST", url`/flows/${one.name}/${verb}`);
      return `${one.name} is ${verb}d.`;
    }),
    view.edits && button("Delete", remove, "danger"),
  ];
}

/** Opens the page of the flow that a saved text defines. @param {string} text */
export function goToFlow(text) {
  const tag = text.replace(/<!--[^]*?-->/g, "").match(/<Process\b(?:"[^"]*"|'[^']*'|[^>])*/i)?.[0];
  const name = tag?.match(/\sName\s*=\s*(["'])([^&]*?)\1/i)?.[2].trim();
  location.hash = name ? url`#/flows/${name}` : "#/flows";
}

/** @param {View} view @param {string} name */
export async function flow(view, name) {
  /** @type {() => Promise<[FlowDetail, Stats["flows"][0] | undefined]>} */
  const load = async () => {
    /** @type {[FlowDetail, Stats]} */
    const [one, stats] = await Promise.all([get(url`/flows/${name}`), get("/stats")]);
    return [one, stats.flows.find((tally) => tally.name === one.name)];
  };
  const [{ file }] = await load();
  const edit = view.edits && editor(await get(url`/draft?file=${file}`), goToFlow);
  view.show(
    view.live(async () => {
      const [one, tally] = await load();
      return [
        heading(one.name, h("span", { class: "line" }, badges(one), counts(tally)), actions(view, one)),
        one.faults.length > 0 &&
          notice("bad", one.last_good ? "Its file has faults; the last good version is in force." : "It cannot run.", one.faults),
        diagram(one, tally),
      ];
    }),
    edit);
}
