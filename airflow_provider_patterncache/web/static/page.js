"use strict";

const REFRESH_MILLISECONDS = 4000;
const NOTICE_MILLISECONDS = 8000;
const PARSE_TRIES = 60;
const PARSE_MILLISECONDS = 2000;
const byId = (id) => document.getElementById(id);
const refreshing = () => document.querySelector("[data-refreshes]");
const framed = window.parent !== window;

// Airflow does not pass its theme into the frame, but marks its own root element.
function followTheme() {
  const outer = window.parent.document.documentElement;
  const apply = () => {
    const dark = framed ? outer.classList.contains("dark") : matchMedia("(prefers-color-scheme: dark)").matches;
    document.documentElement.classList.toggle("dark", dark);
    // Airflow's own background, whatever its theme, or the frame shows as a box.
    if (framed) document.documentElement.style.setProperty("--page", getComputedStyle(outer).backgroundColor);
  };
  apply();
  if (framed) new MutationObserver(apply).observe(outer, { attributeFilter: ["class"] });
}

function send(url, options) {
  return fetch(url, options).catch(() => Promise.reject(new Error("Airflow could not be reached.")));
}

// Replaces one part of the page with the server's present view of it. Only the latest request counts.
let latestRequest = 0;
async function reload(id, query) {
  const request = ++latestRequest;
  const reply = await send(`?${query}`);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (!reply.ok) throw new Error(page.querySelector("main")?.textContent ?? `Airflow answered ${reply.status}.`);
  const [before, after] = [byId(id), page.getElementById(id)];
  if (request !== latestRequest || before.innerHTML === after.innerHTML) return;
  const focused = document.activeElement.id;
  const scrolled = [...before.querySelectorAll(".scroll[id], [data-scrolls]")].map((box) => [box.id, box.scrollLeft, box.scrollTop]);
  before.replaceChildren(...after.childNodes);
  for (const [boxId, left, top] of scrolled) byId(boxId)?.scrollTo(left, top);
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

let fading;
function say(text, kind = "") {
  clearTimeout(fading);
  if (kind === "success") fading = setTimeout(say, NOTICE_MILLISECONDS, "");
  Object.assign(byId("notice"), { textContent: text, className: `notice ${kind}`, hidden: !text });
}

const opened = new Set(new URLSearchParams(location.search).getAll("open"));
const busy = new Set(); // the caches and consumers with an action under way

function warnOfList(text) {
  Object.assign(byId("freshness"), { textContent: text, hidden: !text });
}

// The open rows, the search and the state go in the address, so that Back finds them as they were.
function rememberList() {
  const query = new URLSearchParams(location.search);
  for (const name of ["open", "search", "state"]) query.delete(name);
  for (const name of opened) query.append("open", name);
  for (const name of ["search", "state"]) if (byId(name)?.value) query.set(name, byId(name).value);
  if (location.search.slice(1) !== `${query}`) history.replaceState(null, "", `?${query}`);
  return query;
}

// Back from one of Airflow's own pages makes a new frame, at its first address.
function returnToWhereItWasLeft() {
  if (!framed || window.frameElement.dataset.visited) return;
  window.frameElement.dataset.visited = "yes";
  const left = window.parent.history.state?.patterncache;
  if (left && left !== location.href) location.replace(left);
}

async function refresh() {
  try {
    await reload(refreshing().id, rememberList());
    warnOfList("");
  } catch (error) {
    warnOfList(`This list is not up to date. ${error.message}`);
  }
  filter();
  showBusy();
}

function showBusy() {
  for (const button of document.querySelectorAll("[data-action]")) {
    if (busy.has(button.closest("[data-name]").dataset.name)) button.setAttribute("aria-disabled", "true");
    else button.removeAttribute("aria-disabled");
  }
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
function confirmed(question, answer, { withRange = false } = {}) {
  const dialog = byId("confirm");
  byId("range").disabled = !withRange;
  byId("question").textContent = question;
  byId("yes").textContent = answer;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

async function callAirflow(method, route, body) {
  const reply = await send(`${document.body.dataset.airflow}/api/v2/dags/${route}`, {
    method,
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  if (reply.status === 401) throw new Error("You are logged out. Log in to Airflow again.");
  if (reply.status === 403) throw new Error("Your Airflow role does not allow that on this DAG.");
  if (!reply.ok) {
    throw Object.assign(new Error(`Airflow answered ${reply.status}: ${await reply.text()}`), { status: reply.status });
  }
}

// A definition that has just been mended has no DAG until Airflow reads its file again.
async function trigger(dag, conf) {
  for (let tries = 1; ; tries++) {
    try {
      return await callAirflow("POST", `${encodeURIComponent(dag)}/dagRuns`, { logical_date: null, conf });
    } catch (error) {
      if (error.status !== 404 || tries === PARSE_TRIES) throw error;
    }
    say(`Waiting for Airflow to read the definition of ${dag}. Keep this page open.`);
    await new Promise((resolve) => setTimeout(resolve, PARSE_MILLISECONDS));
  }
}

// Returns a run's configuration, or nothing.
async function askForReplay(name, answer) {
  const [from, to] = [byId("from"), byId("to")];
  const hoursAgo = (hours) => new Date(Date.now() - hours * 3600_000).toISOString().slice(0, 16);
  from.value ||= hoursAgo(24);
  to.value ||= hoursAgo(0);
  from.max = hoursAgo(0);
  byId("range").oninput = () => to.setCustomValidity(to.value > from.value ? "" : "Give a time after the start.");
  const question = `Deliver this range to ${name} again, for all of its matches? This triggers its DAG.`;
  if (!(await confirmed(question, answer, { withRange: true }))) return null;
  return { replay_consumer: name, replay_from: `${from.value}Z`, replay_to: `${to.value}Z` };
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
  const isPaused = paused !== undefined;
  let conf = action === "accept" ? { accept_removals_of: build } : {};
  if (action === "replay") {
    conf = await askForReplay(name, isPaused ? "Resume and replay" : "Replay");
    if (!conf) return "";
  } else if (isPaused) {
    const answer = action === "run" ? "Resume and run" : "Resume and rebuild";
    if (!(await confirmed(`${dag} is paused, so a run would stay queued.`, answer))) return "";
  }
  if (isPaused) await setPaused(false);
  await trigger(dag, conf);
  return `A run of ${dag} is queued.`;
}

async function actOnce({ action, build }, cache) {
  if (busy.has(cache.name)) return;
  busy.add(cache.name);
  showBusy();
  await act(action, cache, build).then(
    (done) => say(done, "success"),
    (error) => say(`Could not ${action} ${cache.name}. ${error.message}`, "failure"),
  );
  await refresh();
  busy.delete(cache.name);
  showBusy();
}

async function preview(form) {
  try {
    await reload("proposal", new URLSearchParams(new FormData(form)));
  } catch (error) {
    const textContent = `There is no preview of these settings. ${error.message}`;
    const notice = Object.assign(document.createElement("p"), { className: "notice failure", textContent });
    byId("proposal").replaceChildren(notice);
  }
}

async function onClick(event) {
  const target = event.target.closest("a, button");
  const cache = target?.closest("[data-name]")?.dataset;
  if (target?.matches(".opener")) {
    if (!opened.delete(cache.name)) opened.add(cache.name);
    await refresh();
  } else if (target?.dataset.action) {
    // By the second half of a double click, Pause may already have become Resume.
    if (event.detail < 2) await actOnce(target.dataset, cache);
  } else if (target?.matches("[data-cancel]")) {
    byId("confirm").close();
  } else if (target?.dataset.copy) {
    getSelection().selectAllChildren(byId(target.dataset.copy));
    document.execCommand("copy"); // the clipboard API needs HTTPS
  } else if (framed && target?.matches("[data-outer]") && !event.ctrlKey && !event.metaKey) {
    // The sandbox blocks target=_top, and a plain link would nest Airflow inside itself.
    event.preventDefault();
    window.parent.history.replaceState({ ...window.parent.history.state, patterncache: location.href }, "");
    window.parent.history.pushState(null, "", target.href);
    window.parent.dispatchEvent(new PopStateEvent("popstate"));
  } else if (framed && target?.matches("[data-download]")) {
    // Before Airflow 3.4 the sandbox blocks downloads, so the outer page starts it.
    event.preventDefault();
    Object.assign(window.parent.document.createElement("a"), { href: target.href, download: "" }).click();
  }
}

async function refreshForever() {
  if (!getSelection().isCollapsed) warnOfList("This list stands still while text is selected.");
  else if (!document.hidden && !byId("confirm").open) await refresh();
  setTimeout(refreshForever, REFRESH_MILLISECONDS);
}

followTheme();
returnToWhereItWasLeft();
document.addEventListener("click", onClick);
document.addEventListener("DOMContentLoaded", () => {
  if (refreshing()) {
    filter();
    document.addEventListener("input", filter);
    document.addEventListener("input", rememberList);
    setTimeout(refreshForever, REFRESH_MILLISECONDS);
  }
  byId("schedule")?.addEventListener("input", ({ target }) => {
    if (target.name === "pattern") location.search = new URLSearchParams({ pattern: target.value });
    else preview(target.form);
  });
});
