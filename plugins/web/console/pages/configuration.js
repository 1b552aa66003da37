import { get, send, url } from "../api.js";
import { h } from "../dom.js";
import { editor, highlighted } from "../editor.js";
import { moment } from "../format.js";
import { badge, button, card, confirmed, empty, heading, link, muted, notice, table } from "../widgets.js";
import { goToFlow } from "./flows.js";

/** @typedef {import("../view.js").View} View */

const file = "etc/sluice.xml";

/**
 * The lines of both, each marked "-", "+" or " ", by their longest common subsequence.
 * @param {string[]} old @param {string[]} fresh
 */
function difference(old, fresh) {
  const common = Array.from({ length: old.length + 1 }, () => new Uint16Array(fresh.length + 1));
  for (let a = old.length - 1; a >= 0; a--) {
    for (let b = fresh.length - 1; b >= 0; b--) {
      common[a][b] = old[a] === fresh[b] ? common[a + 1][b + 1] + 1 : Math.max(common[a + 1][b], common[a][b + 1]);
    }
  }
  const lines = [];
  for (let a = 0, b = 0; a < old.length || b < fresh.length;) {
    if (a < old.length && old[a] === fresh[b]) {
      lines.push(`  ${old[a++]}`);
      b++;
    } else {
      const removed = b === fresh.length || (a < old.length && common[a + 1][b] >= common[a][b + 1]);
      lines.push(removed ? `- ${old[a++]}` : `+ ${fresh[b++]}`);
    }
  }
  return lines;
}

/** @param {string} current @param {string} other */
function changes(current, other) {
  const [old, fresh] = [current.split("\n"), other.split("\n")];
  if (old.length * fresh.length > 25e6) {
    return [muted("They are too long to compare, so this is the whole of it."), h("pre", { class: "text" }, other)];
  }
  const lines = difference(old, fresh);
  const near = (/** @type {number} */ place) => lines.slice(Math.max(place - 3, 0), place + 4).some((line) => line[0] !== " ");
  if (lines.every((line) => line[0] === " ")) {
    return empty("Nothing that can be shown differs", "It may have other secrets, or another layout.");
  }
  return h("pre", { class: "text", tabindex: 0 }, lines.map((line, place) => near(place)
    ? h("div", { class: line[0] === "+" ? "added" : line[0] === "-" && "removed" }, line)
    : place > 0 && near(place - 1) && h("div", { class: "muted" }, "  …")));
}

/** @param {View} view @param {number} chosen 0 for the one in force. */
async function content(view, chosen) {
  if (!view.has("operator")) {
    return card(null, empty("Its text is for operators and admins"));
  }
  const { text } = await get("/config");
  if (!chosen) {
    return card("In force, with its secrets masked", h("pre", { class: "text", tabindex: 0 }, highlighted(text)));
  }
  const rollBack = () => confirmed(
    { title: `Return to version ${chosen}?`, verb: "Put it in force",
      content: h("p", {}, "It is checked first, and applied whole or not at all. No queued message is deleted.") },
    async () => {
      const { version } = await send("POST", "/config/rollback", { version: chosen });
      location.hash = "#/configuration";
      return `It is in force, as version ${version}.`;
    });
  return card(`What a return to version ${chosen} would change`,
    changes(text, (await get(url`/config?version=${chosen}`)).text),
    view.edits && button(`Return to version ${chosen}`, rollBack, "primary"));
}

/** @param {View} view */
export function configuration(view) {
  view.show(
    heading("Configuration", "A change needs no restart, and earlier versions are kept.",
      view.edits && h("a", { class: "button primary", href: url`#/edit?file=${file}` }, "Edit")),
    view.live(async () => {
      /** @type {Version[]} */
      const versions = await get("/config/versions");
      const rows = versions.map(({ version, time, in_force }) => [
        [link(in_force ? "#/configuration" : url`#/configuration?version=${version}`, `Version ${version}`), " ",
          in_force && badge("in force")], moment(time)]);
      return h("div", { class: "narrow-and-wide" },
        card("Versions", table(["Version", "Since"], rows)), await content(view, Number(view.query.get("version"))));
    }, false));
}

/** @param {View} view */
export async function editFile(view) {
  const [name, newFlow] = [view.query.get("file") ?? file, view.query.get("new")];
  if (!view.edits) {
    return view.show(notice("warn", `You may not edit ${name}.`,
      [view.has("admin") ? "This site's AllowEditing is FALSE." : "That takes the role admin."]));
  }
  const text = `<Process Name="${newFlow}" Trigger="site/${newFlow}">
  <XPDintegActivity Name="Read" ActivityName="XPDINTEG_FILE_READ_FILE_SYSTEM"/>
</Process>
`;
  const draft = newFlow ? { file: name, revision: "none", text } : await get(url`/draft?file=${name}`);
  view.show(
    heading(name === file ? "Edit the configuration" : newFlow ? "A new flow" : "Edit a flow",
      "It is checked as you type. A secret that is left as ******** keeps its value.", link("#/activities", "Activities")),
    editor(draft, name === file ? undefined : goToFlow));
}
