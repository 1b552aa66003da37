import { get, send, url } from "../api.js";
import { h } from "../dom.js";
import { bytes, counted, number } from "../format.js";
import { badge, button, card, confirmed, field, heading, link, muted, table } from "../widgets.js";

/** @type {Record<string, string>} */
const states = { RESOLVED: "stopped", INSTALLED: "cannot start" };

/** @param {SitePlugin} plugin */
const stateOf = (plugin) => states[plugin.state] ?? plugin.state.toLowerCase();

/** There is none if the plugin that serves this page is changing. @param {SitePlugin | null} plugin */
const outcome = (plugin) =>
  plugin ? `${plugin.name} ${plugin.version} is ${stateOf(plugin)}.` : "The console's own plugin is changing. Reload, and log in again.";

/** @typedef {PluginDetail & {sources: string[]}} Used With the site's adapters that are of its types. */

/** @param {Used} plugin */
const users = ({ flows = [], sources }) =>
  [flows.length > 0 && counted(flows.length, "flow"), sources.length > 0 && counted(sources.length, "adapter")]
    .filter(Boolean).join(" and ");

/** @param {Used} plugin @param {string} effect What becomes of its flows. */
const touched = (plugin, effect) =>
  users(plugin) === ""
    ? h("p", {}, "No flow or running adapter names it.")
    : h("div", {}, h("p", {}, `It touches ${users(plugin)}. ${effect}`),
      h("ul", { class: "touched", tabindex: 0 }, plugin.flows?.map((name) => h("li", {}, name)),
        plugin.sources.map((name) => h("li", {}, name, muted(" (adapter)")))));

const libraryInput = () => h("input", { type: "file", required: true, accept: ".so,.pyz" });
const signed = "A library or a packed Python plugin that a trusted key has signed";
const switching = "Runs under way finish with the old version, and new ones use the new.";
const waiting = "Their input waits, untouched, until it is back.";

function install() {
  const file = libraryInput();
  return confirmed({ title: "Install a plugin", content: field(signed, file), verb: "Install" },
    () => send("POST", "/plugins", file.files?.[0]).then(outcome));
}

/** @param {Used} plugin */
function actions(plugin) {
  const { name } = plugin;
  const path = url`/plugins/${name}`;
  /** @type {(verb: string, effect: string, method: string, end: string) => HTMLElement} */
  const change = (verb, effect, method, end) => button(verb, () => confirmed(
    { title: `${verb} ${name}?`, content: touched(plugin, effect), verb, danger: effect === waiting },
    () => send(method, path + end).then(outcome)));
  const update = () => {
    const file = libraryInput();
    return confirmed({ title: `Update ${name}`, content: [field(signed, file), touched(plugin, switching)], verb: "Update" },
      () => send("PUT", path, file.files?.[0]).then(outcome));
  };
  return [
    plugin.can_roll_back && change("Roll back", switching, "POST", "/rollback"),
    !plugin.shipped && change("Uninstall", waiting, "DELETE", ""),
    plugin.state === "ACTIVE" && !["web", "users"].includes(name) && change("Stop", waiting, "POST", "/stop"),
    plugin.state !== "ACTIVE" && change("Start", "They go on.", "POST", "/start"),
    button("Update", update),
  ];
}

/** @param {Used} plugin */
const usedBy = (plugin) =>
  users(plugin) !== "" && h("details", {}, h("summary", {}, users(plugin)),
    plugin.flows?.map((name) => h("div", {}, link(url`#/flows/${name}`, name))),
    plugin.sources.map((name) => h("div", {}, name)));

/** Where it runs and, if that is a process of its own, what the kernel lets it do. @param {Used} plugin */
function placement({ isolated, process, rights }) {
  if (!isolated) return muted("in the host");
  return [
    h("details", {}, h("summary", {}, "isolated"), h("div", {}, "It may use the files that its parameters name"),
      rights?.map((right) => h("div", {}, `It may ${right}`))),
    process && h("p", { class: "detail" }, `${bytes(process.memory_bytes)} of ${bytes(process.memory_limit_bytes)}, ` +
      `${number(process.cpu_seconds)} s CPU, ${counted(process.restarts, "restart")}`),
  ];
}

/** @returns {Promise<Used[]>} */
async function load() {
  /** @type {[SitePlugin[], Status, Declaration[]]} */
  const [listed, status, types] = await Promise.all([get("/plugins"), get("/status"), get("/adapters")]);
  const provider = (/** @type {string} */ type) =>
    types.find((one) => [one.name, ...one.aliases].some((name) => name.toLowerCase() === type.toLowerCase()))?.plugin;
  return Promise.all(listed.map(async (one) => ({
    ...(one.state === "UNINSTALLED" ? one : await get(url`/plugins/${one.name}`)),
    sources: status.sources.filter((source) => provider(source.type) === one.name).map((source) => source.name),
  })));
}

/** @param {import("../view.js").View} view */
export function plugins(view) {
  view.show(
    heading("Plugins", "They are replaced while the host runs. If a new version fails, the old one stays.",
      view.has("admin") && button("Install a plugin", install, "primary")),
    view.live(async () => {
      const all = await load();
      return card(null, table(["Plugin", "Version", "State", "Runs", "Provides", "Used by", ""], all.map((plugin) => [
        [h("b", {}, plugin.name), plugin.notes.map((note) => h("p", { class: "detail bad" }, note))],
        [plugin.version, plugin.shipped && muted(" shipped")],
        badge(stateOf(plugin)),
        placement(plugin),
        muted([plugin.activities?.length && counted(plugin.activities.length, "activity", "activities"),
          plugin.adapters?.length && counted(plugin.adapters.length, "adapter")].filter(Boolean).join(", ")),
        usedBy(plugin),
        view.has("admin") && plugin.state !== "UNINSTALLED" && actions(plugin)])));
    }, false));
}
