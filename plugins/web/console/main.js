import { ApiError, get, reason, send } from "./api.js";
import { h, show } from "./dom.js";
import { isHeadOffice } from "./fleet.js";
import { sentence } from "./format.js";
import { activities } from "./pages/activities.js";
import { configuration, editFile } from "./pages/configuration.js";
import { errorEntry, errorStore } from "./pages/errors.js";
import { flow, flows } from "./pages/flows.js";
import { overview } from "./pages/overview.js";
import { plugins } from "./pages/plugins.js";
import { polling } from "./pages/polling.js";
import { queue, queues } from "./pages/queues.js";
import { rollout, rollouts } from "./pages/rollouts.js";
import { search } from "./pages/search.js";
import { oneSend, sends } from "./pages/sends.js";
import { site, sites } from "./pages/sites.js";
import { View } from "./view.js";
import { button, empty, failure, field, link, notice } from "./widgets.js";

/** @typedef {(view: View, name: string) => void | Promise<void>} Page */

/** @type {{path: string, title: string, page: Page, item?: Page, hidden?: boolean, office?: boolean}[]} */
const sections = [
  { path: "", title: "Overview", page: overview },
  { path: "sites", title: "Sites", page: sites, item: site, office: true },
  { path: "rollouts", title: "Roll-outs", page: rollouts, item: rollout, office: true },
  { path: "sends", title: "Sent to sites", page: sends, item: oneSend, office: true },
  { path: "search", title: "Find a file", page: search },
  { path: "flows", title: "Flows", page: flows, item: flow },
  { path: "queues", title: "Queues", page: queues, item: queue },
  { path: "errors", title: "Error store", page: errorStore, item: errorEntry },
  { path: "polling", title: "Polling", page: polling },
  { path: "plugins", title: "Plugins", page: plugins },
  { path: "activities", title: "Activities", page: activities, item: activities },
  { path: "configuration", title: "Configuration", page: configuration },
  { path: "edit", title: "Edit", page: editFile, hidden: true },
];

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
const brand = () => h("div", { class: "brand" }, h("img", { src: "icon.svg", alt: "" }), "Sluice");

/** Ends what is shown. */
let leave = () => {};

/** @param {string} [hint] */
function showLogin(hint) {
  leave();
  leave = () => {};
  const name = h("input", { name: "name", required: true, autocomplete: "username", autocapitalize: "none" });
  const password = h("input", { name: "password", type: "password", required: true, autocomplete: "current-password" });
  const problem = h("div", { class: "problem" }, hint && notice("warn", sentence(hint)));
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    send("POST", "/session", { name: name.value.trim(), password: password.value }).then(showConsole, (error) => {
      show(problem, failure(error));
      password.select();
    });
  }
  document.title = "Log in · Sluice";
  app.replaceChildren(h("main", { class: "login" },
    h("form", { class: "card stack", onsubmit },
      h("h1", {}, brand()), field("Name", name), field("Password", password), problem,
      h("button", { class: "primary" }, "Log in"))));
  name.focus();
}

function currentRoute() {
  const { pathname, searchParams } = new URL(location.hash.slice(1), location.origin);
  const [, path, name = ""] = pathname.split("/");
  return { section: sections.find((one) => one.path === path), name, query: searchParams };
}

/** @param {Session} session */
async function menu(session) {
  /** @type {Status | null} */
  const status = await get("/status").catch(() => null);
  const { section } = currentRoute();
  const levels = { "healthy": ["good", "Healthy"], "needs attention": ["warn", "Needs attention"], "unhealthy": ["bad", "Unhealthy"] };
  const health = status ? levels[status.health] : ["warn", "No answer"];
  const shown = sections.filter((one) => !one.hidden && (!one.office || (status && isHeadOffice(status))));
  return [
    h("div", { class: "site" }, session.location_id, h("span", { class: `health ${health[0]}` }, health[1])),
    h("nav", { "aria-label": "Pages" }, shown.map((one) =>
      h("a", { href: `#/${one.path}`, "aria-current": one === section && "page" },
        one.title, one.path === "errors" && status?.parked ? h("span", { class: "count" }, status.parked) : null))),
  ];
}

/** @param {View} view */
async function showPage(view) {
  const { section, name } = currentRoute();
  const page = name ? section?.item : section?.page;
  document.title = `${section?.title ?? "Not found"} · ${view.session.location_id} · Sluice`;
  try {
    if (!view.has("viewer")) {
      view.show(empty("This user has no role in the console", "It takes the role viewer, operator or admin."));
    } else if (page) {
      await page(view, decodeURIComponent(name));
    } else {
      view.show(empty("There is no such page", link("#/", "Go to the overview")));
    }
  } catch (error) {
    view.show(failure(error));
  }
}

/** @param {Session} session */
function showConsole(session) {
  const main = h("main", { tabindex: -1 });
  const side = new View(h("aside"), session);
  let view = new View(main, session);
  const logOut = () => send("DELETE", "/session").then(() => location.reload());
  side.show(brand(), view.has("viewer") && side.live(() => menu(session)),
    h("div", { class: "user" }, h("span", {}, session.name), button("Log out", logOut)));
  app.replaceChildren(h("button", { class: "skip", onclick: () => main.focus() }, "Skip to the page"), side.root, main);
  function navigate() {
    // As with Escape: a dialogue whose action is under way stays, to say how it went.
    const dialog = document.querySelector("dialog");
    if (dialog?.dispatchEvent(new Event("cancel", { cancelable: true }))) {
      dialog.close();
    }
    view.close();
    dispatchEvent(new Event("refresh"));
    view = new View(h("div", { class: "stack" }), session, currentRoute().query);
    main.replaceChildren(view.root);
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
    showPage(view);
  }
  const onLoggedOut = () => showLogin("your session has ended");
  addEventListener("hashchange", navigate);
  addEventListener("logged-out", onLoggedOut);
  leave = () => {
    removeEventListener("hashchange", navigate);
    removeEventListener("logged-out", onLoggedOut);
    document.querySelector("dialog")?.close();
    view.close();
    side.close();
  };
  navigate();
}

get("/session").then(showConsole, (error) => {
  const usual = error instanceof ApiError && error.code === "no_session";
  showLogin(usual ? undefined : reason(error));
});
