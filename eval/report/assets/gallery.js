
// The gallery's filters, its pages of cards, and the dialog of one target.

const CARDS_PER_PAGE = { photos: 12, cases: 36 };
const filters = document.getElementById("filters");
const [cards, more, count, detail] = ["cards", "more", "count", "detail"].map((id) => document.getElementById(id));
const control = (name) => filters.elements.namedItem(name);
const chosenResult = () => data.results[control("result").value];
const photosOf = (result) => data.photos.filter((photo) => photo.group === result.group);
const place = (photo) => `Scene ${photo.scene}, image ${photo.image}`;
let waiting = []; // a function for each card that is not drawn yet

function offer(name, options) {
  const select = control(name);
  const before = select.value;
  select.replaceChildren(...options.map(([value, label]) => new Option(label, value)));
  if (options.some(([value]) => String(value) === before)) select.value = before;
  select.parentElement.hidden = options.length < 2;
}

function offerFilters() {
  const result = chosenResult();
  const items = photosOf(result).flatMap((photo) => photo.cases[result.place]);
  const present = (key, names) => names.filter((name) => items.some((item) => item[key] === name)).map((name) => [name, name]);
  const objects = [...new Set(items.map((item) => item.object))].sort((a, b) => a - b);
  const causes = present("cause", Object.keys(data.causes));
  offer("object", [["", "all"], ...present("object", objects)]);
  offer("cause", [["", "all"], ...(causes.length ? [["failed", "any failure"]] : []), ...causes]);
  offer("stage", [["", "any stage"], ...present("stage", Object.keys(data.stages))]);
}

function passes(item) {
  const [object, cause, stage] = ["object", "cause", "stage"].map((name) => control(name).value);
  return (!object || String(item.object) === object)
    && (!cause || (cause === "failed" ? item.cause !== "right" : item.cause === cause))
    && (!stage || item.stage === stage);
}

function openDetail(photo, item) {
  const chosen = chosenResult();
  const others = data.results.filter((result) => result.group === chosen.group && result !== chosen && "instance" in item);
  const same = others.map((result) => [photo.cases[result.place].find((other) => other.instance === item.instance), result.name]);
  const shown = [[item, chosen.name], ...same].filter(([each]) => each);
  document.getElementById("detail-title").textContent = `${place(photo)}, object ${item.object}`;
  document.getElementById("detail-body").replaceChildren(...shown.map(([each, name]) => drawDetail(photo, each, name)));
  detail.showModal();
}

function openable(photo, item, withTruth) {
  const title = svg("title", {}, `Object ${item.object}: ${item.cause}`);
  const drawn = filled(drawCase(item, withTruth), { tabindex: 0, role: "button" }, [title]);
  drawn.addEventListener("click", () => openDetail(photo, item));
  drawn.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // or the same key would press the dialog's Close
    openDetail(photo, item);
  });
  return drawn;
}

function photoCard(photo, items) {
  const area = (item) => (item.pose ?? item.truth)?.box.slice(2).reduce((a, b) => a * b) ?? 0;
  const drawn = [...items].sort((a, b) => area(b) - area(a)).map((item) => openable(photo, item, control("truth").checked));
  const right = items.filter((item) => item.cause === "right").length;
  return figure(scene(photo, [0, 0, ...photo.size], ...drawn), place(photo), "instance" in items[0] && `${right} of ${items.length} right`);
}

function caseCard(photo, item) {
  const drawing = scene(photo, squareAround(photo, item.pose, item.truth), openable(photo, item, control("truth").checked));
  const verdict = html("span", {}, html("i", { class: `key ${item.cause}` }), item.cause);
  return figure(drawing, verdict, `object ${item.object} in ${photo.scene}/${photo.image}`);
}

function showMore() {
  cards.append(...waiting.splice(0, CARDS_PER_PAGE[control("view").value]).map((draw) => draw()));
  more.hidden = !waiting.length;
}

function refresh() {
  offerFilters();
  const result = chosenResult();
  const found = photosOf(result).map((photo) => [photo, photo.cases[result.place].filter(passes)]).filter(([, items]) => items.length);
  const each = found.flatMap(([photo, items]) => items.map((item) => () => caseCard(photo, item)));
  cards.className = control("view").value;
  waiting = cards.className === "cases" ? each : found.map(([photo, items]) => () => photoCard(photo, items));
  count.textContent = `${each.length} target${each.length === 1 ? "" : "s"} in ${found.length} image${found.length === 1 ? "" : "s"}.`;
  cards.replaceChildren();
  showMore();
}

offer("result", data.results.map((result, i) => [i, result.name]));
filters.addEventListener("change", refresh);
more.addEventListener("click", showMore);
detail.addEventListener("mousedown", (event) => {
  const box = detail.getBoundingClientRect();
  if (event.clientX < box.left || event.clientX > box.right || event.clientY < box.top || event.clientY > box.bottom) detail.close();
});
refresh();
