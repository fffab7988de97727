// Makes the page show what its address says. Controls only change the address, so Back, Forward and a reload agree.
// Each entry in the browser's history also remembers how many pages of cards were showing.

const CARDS_PER_PAGE = { photos: 12, cases: 36 };
const FILTERS = ["result", "object", "cause", "stage", "view", "truth"];
const byId = (id) => document.getElementById(id);
const [filters, cards, more, detail] = ["filters", "cards", "more", "detail"].map(byId);
const links = document.querySelectorAll("nav a");
const control = (name) => filters.elements.namedItem(name);
const resultOf = (view) => data.results.find((result) => result.name === view.result) ?? data.results[0];
const photosOf = (result) => data.photos.filter((photo) => photo.group === result.group);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

let listed = { filters: "", cards: [] }; // a function for each card that passes those filters
let opened = ""; // the target in the dialog
let closing = null; // settles when the step back from an open target is done

function choices(result) {
  const photos = photosOf(result);
  // Objects and outcomes are those of every result on the set, so a filter holds while results are compared.
  const anyones = photos.flatMap((photo) => photo.cases.flat());
  const own = photos.flatMap((photo) => photo.cases[result.place]);
  const present = (items, field, values) => values.filter((value) => items.some((item) => item[field] === value)).map((value) => [value, value]);
  const objects = [...new Set(anyones.map((item) => item.object))].sort((a, b) => a - b);
  return {
    result: data.results.map(({ name }) => [name, name]),
    object: [["", "all"], ...objects.map((object) => [String(object), object])],
    cause: [["", "all"], ...(result.scored ? [["failed", "any failure"]] : []), ...present(anyones, "cause", Object.keys(data.causes))],
    stage: [["", "any stage"], ...present(own, "stage", Object.keys(data.stages))],
    view: [["photos", "whole photos"], ["cases", result.scored ? "each target" : "each pose"]],
  };
}

function offer(select, options) {
  const offered = [...select.options].map((option) => [option.value, option.textContent]);
  if (String(offered) === String(options)) return; // the keyboard may be in the middle of this list
  select.replaceChildren(...options.map(([value, label]) => new Option(label, value)));
}

// Returns the view that the controls then show: a value that this report does not offer gives way to the default.
function setControls(wanted) {
  const result = resultOf(wanted);
  const view = { ...wanted, truth: wanted.truth === "1" && result.scored ? "1" : "" };
  for (const [name, options] of Object.entries(choices(result))) {
    if (!options.some(([value]) => value === view[name])) view[name] = options[0][0];
    offer(control(name), options);
    control(name).value = view[name];
    control(name).parentElement.hidden = options.length < 2;
  }
  control("truth").checked = Boolean(view.truth);
  control("truth").parentElement.hidden = byId("verdicts").hidden = !result.scored;
  return view;
}

function passes(item, { object, cause, stage }) {
  return (!object || String(item.object) === object)
    && (!cause || (cause === "failed" ? item.cause !== "right" : item.cause === cause))
    && (!stage || item.stage === stage);
}

function listCards(view) {
  const result = resultOf(view);
  const [photoCards, caseCards] = [[], []];
  let falsePoses = 0;
  for (const photo of photosOf(result)) {
    const items = photo.cases[result.place].filter((item) => passes(item, view));
    if (items.length) photoCards.push(() => photoCard(photo, items, result, view.truth));
    for (const item of items) caseCards.push(() => caseCard(photo, item, view.truth));
    falsePoses += items.filter((item) => item.cause === "false").length;
  }
  const targets = counted(caseCards.length - falsePoses, result.scored ? "target" : "pose");
  byId("count").textContent = `${targets}${falsePoses ? ` and ${counted(falsePoses, "false pose")}` : ""} in ${counted(photoCards.length, "image")}.`;
  return view.view === "cases" ? caseCards : photoCards;
}

function showCards(view, pages) {
  const chosen = JSON.stringify(FILTERS.map((name) => view[name]));
  if (chosen !== listed.filters) {
    listed = { filters: chosen, cards: listCards(view) };
    cards.className = view.view;
    cards.replaceChildren();
  }
  const count = pages * CARDS_PER_PAGE[view.view];
  while (cards.childElementCount > count) cards.lastChild.remove();
  cards.append(...listed.cards.slice(cards.childElementCount, count).map((draw) => draw()));
  more.hidden = count >= listed.cards.length;
}

function findTarget(view) {
  const result = resultOf(view);
  for (const photo of photosOf(result)) {
    const item = photo.cases[result.place].find((each) => targetName(photo, each) === view.target);
    if (item) return { photo, item };
  }
  return null;
}

function showTarget(view) {
  const found = findTarget(view);
  const before = opened;
  opened = found ? view.target : "";
  if (found) {
    byId("detail-title").textContent = `${place(found.photo)}, object ${found.item.object}`;
    byId("detail-body").replaceChildren(...drawDetail(found.photo, found.item, resultOf(view)));
    if (!detail.open) detail.showModal();
    detail.scrollTop = 0;
  } else if (before) {
    detail.close();
    cards.querySelector(`[data-target="${before}"]`)?.focus({ preventScroll: true });
  }
}

const sectionOf = (link) => link.hash.slice(1).split("?")[0];

function show() {
  const view = setControls(readAddress());
  showCards(view, history.state.pages);
  showTarget(view);
  for (const link of links) link.href = addressOf({ ...readAddress(), section: sectionOf(link), target: "" });
}

function go(changes, pages = history.state.pages) {
  history.pushState({ pages }, "", addressOf(setControls({ ...readAddress(), section: "gallery", ...changes })));
  show();
}

// On a load, Back or Forward. An address that was typed, followed or shared has no state yet.
function arrive() {
  if (history.state) return show();
  const view = readAddress();
  // The gallery goes under a shared target in the history, so that Back closes this one too.
  history.replaceState({ pages: 1 }, "", view.target ? addressOf({ ...view, target: "" }) : null);
  show();
  byId(view.section)?.scrollIntoView();
  if (findTarget(view)) go(view);
}

function openTarget(button) {
  go({ target: button.dataset.target });
}

function closeTarget() {
  if (!opened || closing) return;
  closing = new Promise((done) => addEventListener("popstate", done, { once: true })).then(() => { closing = null; });
  history.back();
}

for (const result of data.results) result.name = result.name.toWellFormed(); // as it will come back from an address
