import { get, send, url } from "../api.js";
import { h } from "../dom.js";
import { refresh } from "../view.js";
import { badge, button, card, confirmed, empty, field, heading, muted, since, table } from "../widgets.js";

/** @typedef {import("../view.js").View} View */

/** @param {PolledEvent} one @param {string} profile */
function eventActions(one, profile) {
  const path = (end = "") => url`/polled-events/${one.category}/${one.event}` + end + url`?profile=${profile}`;
  const change = () => {
    const [key, interval] = [h("input", { value: one.key }), h("input", { value: one.interval })];
    const content = [field("Key", key), field("Interval: minutes, or a time such as 30s", interval),
      h("p", {}, "An earlier key publishes rows again, and a later one skips rows.")];
    // The key may have moved on meanwhile, so it is sent only if it was edited.
    const edited = (/** @type {HTMLInputElement} */ input) => (input.value === input.defaultValue ? undefined : input.value || ".");
    return confirmed({ title: `Change ${one.category} / ${one.event}`, content, verb: "Change" },
      () => send("PATCH", path(), { key: edited(key), interval: edited(interval) }).then(() => "It is changed."));
  };
  return [button("Change", change), button("Poll now", () => send("POST", path("/trigger")).then(() => "It is being polled."))];
}

/** @param {PolledEvent} one */
const interval = (one) =>
  /^y/i.test(one.manual) ? "by hand" : /^\d*$/.test(one.interval) ? `${one.interval || 5} min` : one.interval;

/** @param {View} view @param {string} profile */
async function events(view, profile) {
  /** @type {PolledEvent[]} */
  const all = await get(url`/polled-events?profile=${profile}`);
  return card("Polled events", all.length === 0
    ? empty("This profile has no polled events", ["Define one with ", h("code", {}, "sluice pubmgr"), "."])
    : table(["Event", "Key", "Every", "Last polled", ""], all.map((one) => [
      [h("b", {}, `${one.category} / ${one.event}`), h("p", { class: "detail" }, h("code", {}, one.api)), muted(one.guarantee)],
      h("code", {}, one.key), interval(one), [since(one.last_check), " ", one.pending && badge("waiting")],
      view.has("operator") && eventActions(one, profile)])));
}

/** @param {Sequence} one */
function setSequence(one) {
  const next = h("input", { type: "number", min: 0, required: true, value: one.next });
  const content = [field("The number to collect next", next), h("p", {}, "Files with the numbers that it passes over are left where they are.")];
  return confirmed({ title: `Set the sequence of ${one.adapter}`, content, verb: "Set" },
    () => send("PUT", url`/sequences/${one.adapter}`, { next: next.valueAsNumber }).then(() => "It is set."));
}

/** @param {View} view */
async function sequences(view) {
  /** @type {Sequence[]} */
  const all = await get("/sequences");
  return card("Sequence numbers", all.length === 0
    ? empty("No adapter collects files in sequence", ["One does if it has a ", h("code", {}, "SequencePattern"), "."])
    : table(["Adapter", "Collects next", ""], all.map((one) => [
      h("b", {}, one.adapter), one.next, view.has("operator") && button("Set", () => setSequence(one))])));
}

/** @param {View} view */
export function polling(view) {
  const profile = h("input", { value: "default", onchange: refresh });
  view.show(
    heading("Polling", "How far each polled event and each sequence of files has come.", field("Profile", profile)),
    view.live(() => events(view, profile.value.trim())),
    view.live(() => sequences(view)));
}
