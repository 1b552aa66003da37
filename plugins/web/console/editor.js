// Edits one of the site's files. The host checks it as it is typed.
import { get, reason, send, url } from "./api.js";
import { h, show } from "./dom.js";
import { counted } from "./format.js";
import { button, failure } from "./widgets.js";

/** Edits outlast a visit to another page, and the end of a session. @type {Map<string, Draft>} */
const unsaved = new Map();

addEventListener("beforeunload", (event) => unsaved.size > 0 && event.preventDefault());

/** XML in colours, an element for each line. @param {string} text @param {number[]} faulty Numbers of lines. */
export function highlighted(text, faulty = []) {
  /** @type {(string | HTMLElement)[][]} */
  const lines = [[]];
  text.split(/(<!--[^]*?-->|"[^"\n]*"|<[/?]?[\w:.-]+|[/?]?>)/).forEach((part, place) => {
    const sort = part.startsWith("<!--") ? "comment" : part.startsWith('"') ? "value" : "tag";
    part.split("\n").forEach((piece, count) => {
      if (count > 0) {
        lines.push([]);
      }
      lines[lines.length - 1].push(place % 2 ? h("span", { class: sort }, piece) : piece);
    });
  });
  return lines.map((parts, place) => h("div", { class: faulty.includes(place + 1) && "bad" }, parts));
}

/** It goes as UTF-8, whatever a pasted declaration says. @param {string} text */
const asFile = (text) => new Blob([text.replace(/^(\s*<\?xml[^>]*encoding\s*=\s*)(["']).*?\2/, '$1"UTF-8"')]);

class Editor {
  /** @type {Fault[]} */
  faults = [];
  checks = 0;
  timer = 0;
  colours = h("pre", { "aria-hidden": "true" });
  verdict = h("div", { class: "verdict", role: "status" });

  /** @param {Draft} saved @param {(text: string) => void} onSaved */
  constructor(saved, onSaved) {
    this.saved = saved;
    this.onSaved = onSaved;
    const start = unsaved.get(saved.file) ?? saved;
    this.revision = start.revision;
    this.area = h("textarea", { "aria-label": saved.file, spellcheck: "false", autocapitalize: "none",
      oninput: () => this.changed() }, start.text);
    const save = button("Save and apply", () => this.save(), "primary");
    this.area.onkeydown = (event) => {
      if (event.key === "s" && (event.ctrlKey || event.metaKey)) {
        event.preventDefault();
        save.click();
      }
    };
    this.element = h("section", { class: "card editor" },
      h("header", {}, h("h2", {}, saved.file), h("div", { class: "actions" }, button("Revert", () => this.revert()), save)),
      h("div", { class: "code" }, h("div", { class: "sheet" }, this.colours, this.area)),
      this.verdict);
    this.paint();
    this.check();
  }

  get dirty() {
    return this.area.value !== this.saved.text.replace(/\r\n?/g, "\n");
  }

  paint() {
    show(this.colours, highlighted(this.area.value, this.faults.map((fault) => fault.line)));
  }

  changed() {
    const { file } = this.saved;
    this.dirty ? unsaved.set(file, { file, revision: this.revision, text: this.area.value }) : unsaved.delete(file);
    this.paint();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.check(), 300);
  }

  async check() {
    const turn = ++this.checks;
    const answer = await send("POST", url`/draft/check?file=${this.saved.file}`, asFile(this.area.value)).catch(reason);
    if (turn !== this.checks) {
      return;
    }
    if (typeof answer === "string") {
      return show(this.verdict, failure(answer));
    }
    this.faults = answer.faults;
    this.paint();
    const state = this.dirty || this.revision === "none" ? " Not saved yet." : "";
    show(this.verdict,
      h("p", { class: answer.ok ? "good" : "bad" }, answer.ok ? "No faults" : counted(this.faults.length, "fault"), ".", state),
      this.faults.map(({ line, message }) =>
        h("button", { class: "fault", onclick: () => this.goTo(line) }, h("b", {}, `Line ${line}`), " ", message)));
  }

  /** @param {number} line */
  goTo(line) {
    const lines = this.area.value.split("\n");
    const start = lines.slice(0, line - 1).reduce((sum, one) => sum + one.length + 1, 0);
    this.area.focus({ preventScroll: true });
    this.area.setSelectionRange(start, start + (lines[line - 1] ?? "").length);
    this.colours.children[line - 1]?.scrollIntoView({ block: "nearest" });
  }

  async save() {
    const { file } = this.saved;
    const text = this.area.value;
    const { revision } = await send("PUT", url`/draft?file=${file}&revision=${this.revision}`, asFile(text));
    this.saved = { file, revision, text };
    this.revision = revision;
    this.changed();
    this.onSaved(text);
    return `${file} is saved, and in force.`;
  }

  async revert() {
    if (this.saved.revision !== "none") {
      this.saved = await get(url`/draft?file=${this.saved.file}`);
    }
    this.revision = this.saved.revision;
    this.area.value = this.saved.text;
    this.changed();
  }
}

/** @param {Draft} draft @param {(text: string) => void} [onSaved] */
export const editor = (draft, onSaved = () => {}) => new Editor(draft, onSaved).element;
