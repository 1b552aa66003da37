import { get, url } from "../api.js";
import { h } from "../dom.js";
import { isHeadOffice, unanswered } from "../fleet.js";
import { counted, duration, moment, number } from "../format.js";
import { refresh } from "../view.js";
import { badge, card, empty, field, heading, link, muted } from "../widgets.js";

const limit = 200;
const periods = [["", "Any time"], ["1h", "The last hour"], ["1d", "The last day"], ["7d", "The last week"]];

/** Each bar begins where the one before it ends, or where the step that holds it begins. @param {Run} run */
function waterfall({ steps }) {
  const own = steps.filter((step) => step.depth === 0);
  const total = own.reduce((sum, step) => sum + step.microseconds, 0) || 1;
  const several = new Set(own.map((step) => step.flow)).size > 1;
  const starts = [0];
  /** @type {string[]} */
  const flows = [];
  return h("ol", { class: "waterfall" }, steps.map((step) => {
    const start = starts[step.depth];
    starts[step.depth] += step.microseconds;
    starts[step.depth + 1] = start;
    flows[step.depth] = step.flow;
    const namesFlow = step.depth === 0 ? several : step.flow !== flows[step.depth - 1];
    const style = `margin-left: ${(99 * start) / total}%; width: ${(99 * step.microseconds) / total}%`;
    return h("li", { class: step.failures > 0 && "bad" },
      h("span", { style: `padding-left: ${Math.min(step.depth, 8) * 10}px` }, namesFlow && `${step.flow} / `, step.step,
        step.runs > 1 && muted(` ×${number(step.runs)}`),
        step.failures > 0 && (step.runs > 1 ? ` (${number(step.failures)} failed)` : " (failed)")),
      h("div", {}, h("i", { style })), muted(duration(step.microseconds)));
  }));
}

/** @param {Run} run @param {string} site Where it ran, unless that is this host. */
function runItem(run, site) {
  const flows = [...new Set(run.steps.map((step) => step.flow))];
  return h("li", {},
    h("div", { class: "line" }, badge(run.outcome),
      flows.length > 0 && !site ? flows.map((name) => link(url`#/flows/${name}`, name)) : run.flows,
      muted(`by ${run.source} at ${moment(run.time)}, in ${duration(run.microseconds)}`),
      ["parked", "halted"].includes(run.outcome) &&
        link(site ? url`#/sites/${site}` : "#/errors", "Error store")),
    run.detail && h("p", { class: "detail" }, run.detail),
    run.steps.length > 0 && waterfall(run));
}

/** The runs of each transaction, with the latest transaction first. @param {Run[]} runs */
function journeys(runs) {
  /** @type {Map<string | Run, Run[]>} */
  const found = new Map();
  for (const run of runs) {
    const key = run.transaction_id || run;
    const earlier = found.get(key) ?? [];
    found.delete(key);
    found.set(key, [...earlier, run]);
  }
  return [...found.values()].reverse();
}

/** @param {Run[]} runs @param {boolean} open */
function journey(runs, open) {
  const last = runs[runs.length - 1];
  return h("details", { class: "journey", open },
    h("summary", {}, h("b", {}, runs[0].name), badge(last.outcome),
      muted([...new Set(runs.map((run) => run.flows).filter(Boolean))].join(" → ")), h("time", {}, moment(last.time))),
    h("ol", { class: "timeline" }, runs.map((run) => runItem(run, ""))),
    last.transaction_id && h("p", { class: "muted" }, "Transaction ", h("code", {}, last.transaction_id)));
}

/** A file that went to many sites has an outcome at each, and none as a whole. @param {Run[]} runs @param {string} home */
function journeyAcross(runs, home) {
  const hosts = [...new Set(runs.map((run) => run.site ?? ""))];
  return card(runs[0].name, hosts.map((name) => {
    const own = runs.filter((run) => run.site === name);
    const last = own.filter((run) => run.flows || run.outcome === "parked").pop();
    return h("details", { class: "journey", open: hosts.length < 3 },
      h("summary", {}, h("b", {}, name), last ? [badge(last.outcome), muted(last.flows)] : muted("No flow has finished with it there."),
        h("time", {}, moment(own[own.length - 1].time))),
      h("ol", { class: "timeline" }, own.map((run) => runItem(run, name === home ? "" : name))));
  }), runs[0].transaction_id && h("p", { class: "muted" }, "Transaction ", h("code", {}, runs[0].transaction_id)));
}

/** A transaction id or a whole name first, and else any name with that text in it. @param {string} text @param {string} since */
async function find(text, since) {
  /** @type {(name: string) => Promise<Run[]>} */
  const ask = (name) => get(url`/history?name=${name}&since=${since}&limit=${limit}`);
  const exact = await ask(text);
  return exact.length > 0 || !text ? exact : ask(`*${text.replaceAll("[", "[[]")}*`);
}

/** @param {string} text @param {string} since @param {string} sites @param {string} home */
async function acrossSites(text, since, sites, home) {
  /** @type {Findings & {runs: Run[]}} */
  const found = await get(url`/site-history?name=${text}&since=${since}&in=${sites}`);
  return [
    unanswered(found),
    found.runs.length === 0
      ? card(null, empty(`No run here, or at the ${counted(found.answered, "site")} that answered, has handled “${text}”`,
        "Give a whole name, a pattern with *, or a transaction id."))
      : [h("p", { class: "muted" }, `Here and at ${counted(found.answered, "site")}. `,
        found.cut_short && "There may be more: ask fewer sites, or for a shorter time."),
      journeys(found.runs).map((one) => journeyAcross(one, home))],
  ];
}

/** @param {import("../view.js").View} view */
export async function search(view) {
  const [text, period, sites] = [view.query.get("q") ?? "", view.query.get("since") ?? "", view.query.get("in") ?? ""];
  const home = view.session.location_id;
  const isOffice = await get("/status").then(isHeadOffice, () => false);
  const where = h("input", { name: "in", value: sites, placeholder: "all, a group or a site" });
  const input = h("input", { type: "search", name: "q", value: text, placeholder: "prices.csv, sales-*, …" });
  const select = h("select", {}, periods.map(([value, title]) => h("option", { value, selected: value === period }, title)));
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    const hash = url`#/search?q=${input.value.trim()}&since=${select.value}` + (isOffice ? url`&in=${where.value.trim()}` : "");
    hash === location.hash ? refresh() : (location.hash = hash);
  }
  view.show(
    heading("Where is my file?", "Each run that it went through, with the time of every step."),
    h("form", { class: "filters", role: "search", onsubmit },
      field("Name, pattern or transaction id", input), field("When", select), isOffice && field("Also ask the sites", where),
      h("button", { class: "primary" }, "Search")),
    view.live(async () => {
      if (sites && text) {
        return acrossSites(text, period, sites, home);
      }
      const runs = await find(text, period);
      if (runs.length === 0) {
        return card(null, text
          ? empty(`No run has handled “${text}”`, ["It may not have come yet, or be older than the history. The ",
            link("#/", "overview"), " says if an adapter's input is waiting."])
          : empty("No runs in this time", "Each file and message is listed here once a flow has handled it."));
      }
      const found = journeys(runs);
      return card(text ? "Matches" : "Latest", found.map((one, place) => journey(one, text !== "" && place === 0)),
        runs.length === limit && h("p", { class: "muted" }, `Only the newest ${limit} runs are shown.`));
    }, false));
  input.focus();
}
