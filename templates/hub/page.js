// Keeps the page live by fetching it again and changing only what differs, so that the scroll
// position, the focus and any selection stay. Without this script, the page works by reloading.
"use strict";

const POLL_MS = 1000;
const HIDDEN_POLL_MS = 10000;
const DOUBLE_PRESS_MS = 500;
// The reader opens and closes sections, and the script makes an element take the focus.
const KEPT_ATTRIBUTES = ["open", "tabindex"];
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];

const main = document.getElementById("main");
const connection = document.getElementById("connection");
const toast = document.getElementById("toast");
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const recentActions = new Set();
let shownTag = null;
let newestRequest = 0;
let toastTimer;

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function showTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    const seconds = (at - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? UNITS.at(-1);
    const recent = seconds < 1 && seconds > -60;
    setText(time, recent ? "just now" : relative.format(Math.trunc(seconds / size), unit));
    time.title ||= at.toLocaleString();
  }
}

function morphAttributes(old, fresh) {
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && !KEPT_ATTRIBUTES.includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (name !== "open" && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

// Elements are matched by id, and all other nodes by their order.
function morph(old, fresh) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !wanted.has(child.id)) child.remove();
  const byId = new Map([...old.children].map((child) => [child.id, child]));
  let place = old.firstChild;
  for (const node of [...fresh.childNodes]) {
    const fits = place && !place.id && place.nodeName === node.nodeName;
    const match = node.id ? byId.get(node.id) : fits && place;
    if (!match) {
      old.insertBefore(node, place);
      continue;
    }
    while (node.id && place !== match && !place.id) {
      const passed = place;
      place = place.nextSibling;
      passed.remove();
    }
    if (match === place) place = place.nextSibling;
    else old.insertBefore(match, place);
    if (node.nodeType !== Node.ELEMENT_NODE) {
      if (match.data !== node.data) match.data = node.data;
    } else if (!match.isEqualNode(node)) {
      morphAttributes(match, node);
      morph(match, node);
    }
  }
  while (place) {
    const extra = place;
    place = place.nextSibling;
    extra.remove();
  }
}

// If the focused element goes, as a pressed button may, the part of the page around it takes over.
function keepingFocus(change) {
  const around = [];
  for (let at = document.activeElement; main.contains(at); at = at.parentElement) around.push(at);
  change();
  const heir = around.find((element, depth) => element.isConnected && (!depth || element.id));
  if (!heir || heir === document.activeElement) return;
  const target = heir.querySelector(":scope > [role=log] > :last-child") ?? heir;
  if (target !== around[0]) target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

function keepingPlace(change) {
  // On a phone the agents come after the messages, so the end of the page is not theirs.
  const end = () => main.querySelector("[data-follow]")?.getBoundingClientRect().bottom;
  const endBefore = end();
  const top = (element) => element.getBoundingClientRect().top;
  const anchors = [...main.querySelectorAll("[data-anchor]")];
  const anchor = anchors.find((element) => element.getBoundingClientRect().bottom > 0);
  const before = anchor && top(anchor);
  keepingFocus(change);
  if (scrollY > 0 && endBefore < innerHeight + 40 && end()) scrollBy(0, end() - endBefore);
  else if (scrollY > 0 && anchor?.isConnected) scrollBy(0, top(anchor) - before);
}

function showConnection(live) {
  connection.className = live ? "good" : "bad";
  setText(connection, live ? "Live" : "Reconnecting…");
}

async function refresh() {
  const request = ++newestRequest;
  let response, html;
  try {
    const address = location.origin + location.pathname + location.search;
    response = await fetch(address, { signal: AbortSignal.timeout(30000) });
    html = await response.text();
  } catch {
    return showConnection(false);
  }
  const tag = response.headers.get("ETag");
  showConnection(tag !== null);
  if (tag === null || tag === shownTag || request !== newestRequest) return;
  const fresh = new DOMParser().parseFromString(html, "text/html");
  showTimes(fresh);
  keepingPlace(() => morph(main, fresh.getElementById("main")));
  document.title = fresh.title;
  shownTag = tag;
}

async function poll() {
  try {
    await refresh();
    showTimes(main);
  } finally {
    setTimeout(poll, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
  }
}

function complain(text) {
  toast.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), 8000);
}

// The first click may put another button under the pointer, so the second must not press it.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button, summary.button")) event.preventDefault();
}, true);

document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && event.target.closest("button")) event.preventDefault();
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.method !== "post") return;
  const address = location.origin + form.getAttribute("action");
  const body = new URLSearchParams(new FormData(form));
  // Two taps, or two presses of a key, do not say that they are a double click.
  const action = [address, body.get("agent"), body.get("finding"), body.get("guard")].join();
  if (recentActions.has(action)) return;
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  recentActions.add(action);
  try {
    const response = await fetch(address, { method: "POST", body });
    if (!response.ok) complain(await response.text());
    else if (address.endsWith("/delete") && location.pathname !== "/") location.assign("/");
    else closeEditor(form);
  } catch {
    complain("The hub cannot be reached. Is `roundtable-bot serve` still running?");
  }
  await refresh();
  setTimeout(() => recentActions.delete(action), DOUBLE_PRESS_MS);
});

function closeEditor(form) {
  const editor = form.closest("details.write");
  if (!editor) return;
  form.reset();
  editor.open = false;
  editor.querySelector("summary").focus();
}

document.addEventListener("input", ({ target }) => {
  if (target.name !== "q") return;
  const query = target.value ? `?${new URLSearchParams({ q: target.value })}` : "";
  history.replaceState(null, "", `${location.origin}/${query}`);
  refresh();
});

document.addEventListener("keydown", (event) => {
  const search = main.querySelector("[name=q]");
  if (event.key === "/" && search && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});

document.addEventListener("visibilitychange", () => document.hidden || refresh());
showTimes(main);
poll();
