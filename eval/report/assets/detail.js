// What the dialog shows of one target: a column for each result.

// The photo's crop on the left and the template on the right, each in a square of 100.
function drawMatches(photo, item) {
  const box = squareAround(photo, item.mask ?? item.pose);
  const crop = filled(scene(photo, box), { width: 100, height: 100 }, []);
  const lines = item.matches.flatMap(([x, y, u, v], i) => {
    const colour = `hsl(${(i * 137) % 360} 95% 62%)`;
    const [x1, y1] = [(100 * (x - box[0])) / box[2], (100 * (y - box[1])) / box[3]];
    const [x2, y2] = [104 + (100 * u) / data.side, (100 * v) / data.side];
    const ends = [[x1, y1], [x2, y2]].map(([cx, cy]) => svg("circle", { cx, cy, r: 0.9, fill: colour }));
    return [svg("line", { x1, y1, x2, y2, stroke: colour, class: "match" }), ...ends];
  });
  return svg("svg", { viewBox: "0 0 204 100" }, crop, picture(data.templates[item.template], [104, 0, 100, 100]), ...lines);
}

const number = (x, digits = 0) => x.toLocaleString("en", {
  minimumFractionDigits: digits, maximumFractionDigits: digits, notation: Math.abs(x) < 1e7 ? "standard" : "scientific",
});

const FACTS = [
  ["mssd", "MSSD", (x) => `${number(x, x < 1 ? 3 : 1)} diameters`],
  ["mspd", "MSPD", (x) => `${number(x, 1)} px`],
  ["degrees", "Rotation", (x) => `${number(x, 1)}°`],
  ["millimetres", "Translation", (x) => `${number(x)} mm`],
  ["further", "Distance", (x) => (Math.abs(x) < 0.5 ? "within 1 mm" : `${number(Math.abs(x))} mm too ${x > 0 ? "far" : "near"}`)],
  ["visibility", "Visible", (x) => `${number(100 * x)}%`],
  ["score", "Score", String],
];

function drawEvidence(photo, item) {
  const figures = [];
  if (item.mask) {
    const drawing = scene(photo, squareAround(photo, item.mask), outline(item.mask, "mask"));
    figures.push(figure(drawing, "Mask", "iou" in item && `IoU ${item.iou.toFixed(2)}`));
  }
  if (item.template) {
    const angle = "templateDegrees" in item ? `, ${item.templateDegrees}° from the true view` : "";
    figures.push(figure(drawMatches(photo, item), `Best ${item.matches.length} of ${item.matchCount} matches`, `Template ${item.view}${angle}`));
  }
  return html("div", { class: "evidence" }, ...figures);
}

function drawColumn(photo, item, { name, task }, box) {
  const outside = !item.pose && item.cause !== "missed" && !isBehind(item);
  const meaning = (task === "detection" && data.detectionCauses[item.cause]) || data.causes[item.cause];
  const notes = [meaning, data.faults[item.fault], outside && "It lies outside the photo.", data.stages[item.stage]];
  const facts = FACTS.filter(([field]) => field in item).flatMap(([field, label, format]) =>
    [html("dt", {}, label), html("dd", {}, format(item[field]))]);
  return html("article", {},
    html("h4", {}, key(item.cause), `${name}: ${outcome(item)}`),
    figure(scene(photo, box, drawCase(item, true)), item.pose ? "Pose" : "No pose drawn", item.truth && "truth is dashed"),
    html("p", { class: "note" }, notes.filter(Boolean).join(" ")),
    html("dl", { class: "facts" }, ...facts),
    drawEvidence(photo, item));
}

// The same target in another result. Without ground truth, that is its nearest pose of the same object.
// A false pose has none.
function counterpart(photo, item, result, other) {
  if (result.scored !== other.scored || item.cause === "false") return undefined;
  const alike = photo.cases[other.place].filter((each) => each.object === item.object);
  if (result.scored) return alike.find((each) => each.id === item.id);
  return nearest(alike, item.pose ? middle(item.pose) : [0, 0]);
}

function drawDetail(photo, item, result) {
  const others = data.results.filter((other) => other.group === result.group && other !== result);
  const columns = [[item, result], ...others.map((other) => [counterpart(photo, item, result, other), other])].filter(([each]) => each);
  // One crop serves all, so that they compare at a glance. A pose on something else would widen it, and gets its own.
  const near = columns.map(([each]) => each).filter((each) => each.cause !== "place");
  const shared = squareAround(photo, item.truth, ...near.map((each) => each.pose));
  return columns.map(([each, owner]) => drawColumn(photo, each, owner, near.includes(each) ? shared : squareAround(photo, each.pose, each.truth)));
}
