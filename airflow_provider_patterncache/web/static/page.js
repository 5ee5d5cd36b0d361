"use strict";

const REFRESH_MILLISECONDS = 4000;
const NOTICE_MILLISECONDS = 8000;
const byId = (id) => document.getElementById(id);
const framed = window.parent !== window;

// Airflow does not pass its theme into the frame, but marks its own root element.
function followTheme() {
  const outer = window.parent.document.documentElement;
  const apply = () => {
    const dark = framed ? outer.classList.contains("dark") : matchMedia("(prefers-color-scheme: dark)").matches;
    document.documentElement.classList.toggle("dark", dark);
  };
  apply();
  if (framed) new MutationObserver(apply).observe(outer, { attributeFilter: ["class"] });
}

// Replaces one part of the page with the server's present view of it. Only the latest request counts.
let latestRequest = 0;
async function reload(id, query) {
  const request = ++latestRequest;
  const reply = await fetch(`?${query}`);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (!reply.ok) throw new Error(page.querySelector("main")?.textContent ?? `Airflow answered ${reply.status}.`);
  const [before, after] = [byId(id), page.getElementById(id)];
  if (request !== latestRequest || before.innerHTML === after.innerHTML) return;
  const focused = document.activeElement.id;
  const scrolled = [...before.querySelectorAll(".scroll[id]")].map((list) => [list.id, list.scrollTop]);
  before.replaceChildren(...after.childNodes);
  for (const [listId, top] of scrolled) byId(listId)?.scrollTo(0, top);
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

let fading;
function say(text, kind = "") {
  clearTimeout(fading);
  if (kind === "success") fading = setTimeout(say, NOTICE_MILLISECONDS, "");
  Object.assign(byId("notice"), { textContent: text, className: `notice ${kind}`, hidden: !text });
}

const opened = new Set(new URLSearchParams(location.search).getAll("open"));
let unreachable = false;

async function refresh() {
  const query = new URLSearchParams(location.search);
  query.delete("open");
  for (const name of opened) query.append("open", name);
  try {
    await reload("caches", query);
    if (unreachable) say("");
    unreachable = false;
  } catch (error) {
    unreachable = true;
    say(`This list is not up to date. ${error.message}`, "failure");
  }
  filter();
}

function filter() {
  if (!byId("search") || !byId("none-fit")) return;
  const [text, state] = [byId("search").value.trim().toLowerCase(), byId("state").value];
  const caches = [...document.querySelectorAll("[data-name]")];
  for (const cache of caches) {
    cache.hidden = !(cache.dataset.name.toLowerCase().includes(text) && cache.dataset.state.includes(state));
  }
  byId("none-fit").hidden = caches.some((cache) => !cache.hidden);
}

// The frame's sandbox makes confirm() answer no without asking.
function confirmed(question, answer) {
  const dialog = byId("confirm");
  byId("question").textContent = question;
  byId("yes").textContent = answer;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

async function callAirflow(method, route, body) {
  const reply = await fetch(`${document.body.dataset.airflow}/api/v2/dags/${route}`, {
    method,
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  if (reply.status === 401) throw new Error("You are logged out. Log in to Airflow again.");
  if (reply.status === 403) throw new Error("Your Airflow role does not allow that on this DAG.");
  if (!reply.ok) throw new Error(`Airflow answered ${reply.status}: ${await reply.text()}`);
}

// Returns what happened in words, or nothing if the user thought better of it.
async function act(action, { name, dag, paused }, build) {
  const route = encodeURIComponent(dag);
  const setPaused = (value) => callAirflow("PATCH", `${route}?update_mask=is_paused`, { is_paused: value });
  if (action === "pause" || action === "resume") {
    await setPaused(action === "pause");
    return `${dag} is ${action}d.`;
  }
  const question = `Build ${name} again and accept the losses that are shown? If it loses any more, it is held back again.`;
  if (action === "accept" && !(await confirmed(question, "Accept and rebuild"))) return "";
  if (paused !== undefined) {
    if (!(await confirmed(`${dag} is paused, so a build would stay queued.`, "Resume and rebuild"))) return "";
    await setPaused(false);
  }
  const conf = action === "accept" ? { accept_removals_of: build } : {};
  await callAirflow("POST", `${route}/dagRuns`, { logical_date: null, conf });
  return `A run of ${dag} is queued.`;
}

async function onClick(event) {
  const target = event.target.closest("a, button");
  const cache = target?.closest("[data-name]")?.dataset;
  if (target?.matches(".opener")) {
    if (!opened.delete(cache.name)) opened.add(cache.name);
    await refresh();
  } else if (target?.dataset.action) {
    await act(target.dataset.action, cache, target.dataset.build).then(
      (done) => say(done, "success"),
      (error) => say(error.message, "failure"),
    );
    byId("notice").scrollIntoView({ block: "nearest" });
    await refresh();
  } else if (target?.dataset.copy) {
    getSelection().selectAllChildren(byId(target.dataset.copy));
    document.execCommand("copy"); // the clipboard API needs HTTPS
  } else if (framed && target?.matches("[data-outer]") && !event.ctrlKey && !event.metaKey) {
    // The sandbox blocks target=_top, and a plain link would nest Airflow inside itself.
    event.preventDefault();
    window.parent.history.pushState(null, "", target.href);
    window.parent.dispatchEvent(new PopStateEvent("popstate"));
  } else if (framed && target?.matches("[data-download]")) {
    // Before Airflow 3.4 the sandbox blocks downloads, so the outer page starts it.
    event.preventDefault();
    Object.assign(window.parent.document.createElement("a"), { href: target.href, download: "" }).click();
  }
}

async function refreshForever() {
  if (!document.hidden && !byId("confirm").open && getSelection().isCollapsed) await refresh();
  setTimeout(refreshForever, REFRESH_MILLISECONDS);
}

followTheme();
document.addEventListener("click", onClick);
document.addEventListener("DOMContentLoaded", () => {
  if (byId("caches")) {
    document.addEventListener("input", filter);
    setTimeout(refreshForever, REFRESH_MILLISECONDS);
  }
  byId("schedule")?.addEventListener("input", ({ target }) => {
    if (target.name === "pattern") location.search = new URLSearchParams({ pattern: target.value });
    else reload("proposal", new URLSearchParams(new FormData(target.form)));
  });
});
