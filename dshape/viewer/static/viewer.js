// Follows the address after the #, asks the server, and draws the answer.

import { address, card, count, element, overlay, pager, parameters, percent, picture, quiet, tile, tiles } from "./parts.js";

const DEPTHS = [10, 20, 40, 100, 200];
const POLL_MILLISECONDS = 3000;
const TYPING_MILLISECONDS = 150;

const byId = (id) => document.getElementById(id);
const currentState = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const main = document.querySelector("main");
const droppedFiles = []; // kept so that the Back button works
let summary;
let depth = 20;
let latestDrawing = 0;

async function ask(route, values = {}, options = {}) {
  const response = await fetch(`api/${route}?${parameters(values)}`, options).catch(() => {
    throw new Error("The viewer does not answer; start `dshape view` again.");
  });
  const body = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(body.error);
  return body;
}

function showSummary() {
  const method = summary.rerank === "none" ? summary.descriptor : `${summary.descriptor} + ${summary.rerank}`;
  document.title = `${summary.store} · dshape`;
  byId("store").textContent = summary.store;
  byId("summary").textContent = `${count(summary.items, "item")} · ${method}`;
  byId("clusters-tab").hidden = summary.clusters === null;
  byId("choose").hidden = !summary.images;
  const flags = Object.entries(summary.flagged);
  byId("flag").hidden = !flags.length;
  byId("flag").replaceChildren(
    new Option("All items", ""),
    new Option("Any flag", "any"),
    ...flags.map(([flag, number]) => new Option(`${flag} (${number.toLocaleString("en")})`, flag)),
  );
}

async function itemsPage(state) {
  const found = await ask("items", state);
  const title = state.cluster ? `Cluster ${state.cluster}` : "Items";
  const hint = found.total ? "Click one to see its neighbours." : "Nothing matches.";
  const notes = [quiet(count(found.total, "item")), quiet(hint), pager(found, state)];
  return [card(title, notes, tiles(found.items.map((item) => tile(item, summary))))];
}

async function clustersPage(state) {
  const found = await ask("clusters", state);
  const cards = found.clusters.map(({ cluster, size, labels, items }) => {
    const shares = labels.map(([label, number]) => `${label} ${percent(number / size)}`);
    const link = element("a", { href: address({ cluster }) }, `Cluster ${cluster}`);
    const notes = [quiet(count(size, "item")), quiet(shares.join(" · "))];
    return card(link, notes, tiles(items.map((item) => tile(item, summary))));
  });
  const title = element("h1", {}, `${count(found.total, "cluster")}, the largest first`);
  return [element("div", { class: "heading" }, title, pager(found, state)), ...cards];
}

async function droppedPage(state) {
  const file = droppedFiles[state.dropped];
  if (!file) throw new Error("The page was reloaded; drop the image again.");
  if (file.size > summary.upload_bytes) {
    throw new Error(`${file.name} is larger than ${summary.upload_bytes / 2 ** 20} MiB.`);
  }
  return resultsPage(await ask("dropped", { name: file.name, k: depth }, { method: "POST", body: file }));
}

function queryCard(query) {
  const change = (event) => {
    depth = Number(event.target.value);
    draw();
  };
  const depths = DEPTHS.map((k) => new Option(`${k} neighbours`, k, false, k === depth));
  const facts = element(
    "div",
    {},
    quiet(query.label),
    quiet(query.flags.length && `flagged ${query.flags.join(", ")}`),
    "cluster" in query && element("a", { href: address({ cluster: query.cluster }) }, `Cluster ${query.cluster}`),
  );
  return card(
    query.name,
    [],
    element("div", { class: "query" }, picture(query, summary), facts),
    element("select", { id: "depth", "aria-label": "Neighbours", change }, depths),
  );
}

function resultsPage({ query, raw, reranked, alignments }) {
  const aligned = new Map(alignments.map((alignment) => [alignment.name, alignment]));
  const comparison = element("div", { id: "comparison" });
  const compare = (name) => {
    if (aligned.has(name)) comparison.replaceChildren(overlay(query.outline, aligned.get(name)));
  };
  const list = (id, title, { items, vote }) => {
    const right = items.filter((item) => item.right).length;
    const notes = [
      quiet(query.label && `${right} of ${items.length} right`),
      quiet(vote && `vote: ${vote[0]}, ${percent(vote[1])}`),
    ];
    const made = items.map((item) => {
      const show = () => compare(item.name);
      return tile(item, summary, { mouseenter: show, focus: show });
    });
    return Object.assign(card(title, notes, tiles(made)), { id });
  };
  const lists = reranked
    ? [list("raw", "Before re-ranking", raw), list("reranked", "After re-ranking", reranked)]
    : [list("raw", "Neighbours", raw)];
  compare((reranked ?? raw).items[0]?.name);
  const side = element("aside", { class: "column" }, queryCard(query), comparison);
  return [element("div", { class: "results" }, side, element("div", { class: "column" }, lists))];
}

async function pageOf(state) {
  if (state.item) return resultsPage(await ask("neighbors", { name: state.item, k: depth }));
  if (state.dropped) return droppedPage(state);
  return state.view === "clusters" ? clustersPage(state) : itemsPage(state);
}

async function draw() {
  const drawing = ++latestDrawing;
  const state = currentState();
  main.ariaBusy = "true";
  let parts = [];
  let failure = "";
  try {
    if (!summary) {
      summary = await ask("summary");
      showSummary();
    }
    parts = await pageOf(state);
  } catch (error) {
    failure = error.message;
  }
  if (drawing !== latestDrawing) return;
  const inClusters = Boolean(state.view || state.cluster);
  byId("clusters-tab").classList.toggle("current", inClusters);
  byId("items-tab").classList.toggle("current", !inClusters);
  if (document.activeElement !== byId("search")) byId("search").value = state.text ?? "";
  byId("flag").value = state.flag ?? "";
  Object.assign(byId("error"), { textContent: failure, hidden: !failure });
  main.replaceChildren(...parts);
  main.ariaBusy = "false";
}

async function followGenerations() {
  const latest = document.hidden ? null : await ask("summary").catch(() => null);
  if (latest && JSON.stringify(latest) !== JSON.stringify(summary)) {
    summary = latest;
    showSummary();
    await draw();
  }
  setTimeout(followGenerations, POLL_MILLISECONDS);
}

function filter() {
  const { cluster, text } = currentState();
  const next = address({ cluster, text: byId("search").value, flag: byId("flag").value });
  if (text) location.replace(next); // one step of history for a search, not one for each letter
  else location.hash = next;
}

function queryWith(file) {
  if (file) location.hash = address({ dropped: droppedFiles.push(file) - 1 });
}

let typing;
byId("search").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(filter, TYPING_MILLISECONDS);
});
byId("flag").addEventListener("change", filter);
byId("choose").addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", ({ target }) => {
  queryWith(target.files[0]);
  target.value = "";
});
addEventListener("paste", (event) => queryWith(event.clipboardData.files[0]));
addEventListener("dragover", (event) => {
  event.preventDefault();
  byId("drop").hidden = !event.dataTransfer.types.includes("Files");
});
addEventListener("dragleave", () => (byId("drop").hidden = true));
addEventListener("drop", (event) => {
  event.preventDefault();
  byId("drop").hidden = true;
  queryWith(event.dataTransfer.files[0]);
});
addEventListener("hashchange", () => draw().then(() => scrollTo(0, 0)));
await draw();
setTimeout(followGenerations, POLL_MILLISECONDS);
