import { address, get, send, url } from "../api.js";
import { bodyText, notText } from "../body.js";
import { h } from "../dom.js";
import { bytes, counted, moment } from "../format.js";
import { badge, button, card, confirmed, empty, facts, failure, field, heading, link, muted, notice, since, table }
  from "../widgets.js";

/** @typedef {import("../view.js").View} View */

const limit = 500;

/** @type {Record<string, string>} */
const meanings = {
  parked: "The input was moved here, and holds nothing up.",
  halted: "This message blocks its queue until it is corrected or discarded.",
  held: "The input is still at its source. Correct it there.",
  intent: "A committed effect that cannot be carried out.",
};

/** At head office, an entry may be one of a site's. @param {Entry} entry */
const pathOf = (entry) => (entry.site ? url`/sites/${entry.site}` : "") + url`/errors/${entry.id}`;

/** @param {Entry} entry */
export const place = (entry) =>
  (entry.flow ? [entry.site ? entry.flow : link(url`#/flows/${entry.flow}`, entry.flow), entry.step && ` / ${entry.step}`] : entry.source);

/** @param {Entry} entry */
export const retry = (entry) => send("POST", `${pathOf(entry)}/retry`).then(() => `${entry.name} is being tried again.`);

/** @param {View} view */
export function errorStore(view) {
  view.show(view.live(async () => {
    /** @type {Entry[]} */
    const entries = await get(url`/errors?limit=${limit}`);
    const retryAll = () => confirmed(
      { title: "Try every entry again?", content: h("p", {}, "What fails again comes back here."), verb: "Retry all" },
      async () => `Retried ${counted((await send("POST", "/errors/all/retry")).retried, "entry", "entries")}.`);
    const rows = entries.map((entry) => [
      h("b", {}, link(url`#/errors/${entry.id}`, entry.name || `Entry ${entry.id}`)), badge(entry.state), since(entry.time),
      place(entry), entry.reason, view.has("operator") && button("Retry", () => retry(entry))]);
    return [
      heading("Error store", entries.length === limit ? `The oldest ${limit} entries.` : "Input that failed is kept here, and never dropped.",
        view.has("operator") && entries.length > 1 && button("Retry all", retryAll)),
      card(null, entries.length === 0
        ? empty("Nothing has failed", "Input that a flow cannot handle would wait here for you.")
        : table(["Input", "State", "When", "Where", "Reason", ""], rows)),
    ];
  }));
}

/** Only what was changed is sent, so types, masked secrets and bytes that are no text stay as they are. @param {EntryDetail} entry */
function headerForm(entry) {
  /** @type {{old: string, initial: string, name: HTMLInputElement, value: HTMLInputElement}[]} */
  const rows = [];
  const list = h("div", { class: "headers" });
  const add = (old = "", text = "") => {
    const name = h("input", { value: old, "aria-label": "Header", placeholder: "Name" });
    const value = h("input", { value: text, "aria-label": old || "Value" });
    /** @type {HTMLElement} */
    const line = h("div", {}, old ? muted(old) : name, value,
      h("button", { type: "button", "aria-label": `Remove ${old}`, onclick: () => line.remove() }, "×"));
    rows.push({ old, initial: value.value, name, value });
    list.append(line);
    return name;
  };
  Object.entries(entry.headers).forEach(([name, value]) => add(name, String(value)));
  async function save() {
    const changed = rows.filter((row) => row.value.isConnected && row.name.value.trim() && (!row.old || row.value.value !== row.initial));
    const headers = Object.fromEntries(changed.map((row) => [row.name.value.trim(), row.value.value]));
    const removed = rows.filter((row) => row.old && !row.value.isConnected).map((row) => row.old);
    if (changed.length + removed.length > 0) {
      await send("PATCH", pathOf(entry), { headers, remove_headers: removed });
    }
  }
  return { save, element: card("Headers", list, h("button", { type: "button", onclick: () => add().focus() }, "Add a header")) };
}

/** @param {EntryDetail} entry */
async function bodyForm(entry) {
  const path = `${pathOf(entry)}/body`;
  const text = await bodyText(path, entry.size);
  // A text area knows only one way to end a line, so the body must not mix them.
  const endings = [...new Set(text?.match(/\r\n?|\n/g))];
  const area = text !== null && endings.length < 2 && h("textarea", { "aria-label": "Body", rows: 12, spellcheck: "false" }, text);
  const initial = area && area.value;
  const file = h("input", { type: "file" });
  async function save() {
    const typed = area && area.value !== initial && new Blob([area.value.replaceAll("\n", endings[0] ?? "\n")]);
    const body = file.files?.[0] ?? typed;
    if (body) {
      await send("PUT", path, body);
    }
  }
  return {
    save,
    element: card(`Body, ${bytes(entry.size)}`,
      area || (text === null ? muted(notText) : h("pre", { class: "text" }, text)),
      h("div", { class: "filters" }, field("Or replace it by a file", file),
        h("a", { class: "button", href: address(path), download: entry.name }, "Download"))),
  };
}

/** @param {View} view @param {string} id @param {string} site Empty for this host's own. */
export async function errorEntry(view, id, site = "") {
  /** @type {EntryDetail} */
  const entry = { ...await get((site && url`/sites/${site}`) + url`/errors/${id}`), site };
  const acts = view.has("operator");
  const correctable = acts && entry.queue !== "";
  const body = correctable ? await bodyForm(entry).catch((error) => ({ save: async () => {}, element: failure(error) })) : null;
  const headers = correctable ? headerForm(entry) : null;
  const back = (/** @type {string} */ said) => {
    location.hash = site ? url`#/sites/${site}` : "#/errors";
    return said;
  };
  const correctAndRetry = async () => {
    await headers?.save();
    await body?.save();
    return back(await retry(entry));
  };
  const discard = () => confirmed(
    { title: `Discard ${entry.name}?`, verb: "Discard", danger: true,
      content: h("p", {}, entry.state === "held" ? "It stays at its source, and is not run again." : "It is deleted for good.") },
    () => send("DELETE", pathOf(entry)).then(() => back(`${entry.name} is discarded.`)));
  const transaction = String(entry.headers.TransactionId ?? entry.name);
  view.show(
    heading(entry.name || `Entry ${entry.id}`, [badge(entry.state), " ", meanings[entry.state]],
      acts && [button("Discard", discard, "danger"), button(correctable ? "Save and retry" : "Retry", correctAndRetry, "primary")]),
    notice("bad", entry.reason),
    card(null, facts([["Site", site && link(url`#/sites/${site}`, site)], ["When", moment(entry.time)], ["Where", place(entry)], ["Source", entry.source],
      ["History", link(url`#/search?q=${transaction}&in=${site}`, "Its runs and their steps")]])),
    headers
      ? h("div", { class: "halves" }, headers.element, body?.element)
      : entry.queue !== "" && card("Headers", facts(Object.entries(entry.headers).map(([name, value]) => [name, String(value)]))));
}
