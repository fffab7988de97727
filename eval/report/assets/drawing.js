"use strict";
// Builds the gallery's pictures. Text reaches the page only as text nodes, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const picture = (href, [x, y, width, height]) => href && svg("image", { href, x, y, width, height, preserveAspectRatio: "none" });
const outline = (shape, kind) => shape && svg("path", { d: shape.path, class: kind });
const figure = (drawing, ...captions) =>
  html("figure", {}, drawing, html("figcaption", {}, ...captions.map((caption) => html("span", {}, caption))));

// A square around some shapes, kept inside the photo where it fits.
function squareAround(photo, ...shapes) {
  const boxes = shapes.filter(Boolean).map((shape) => shape.box);
  if (!boxes.length) boxes.push([0, 0, ...photo.size]);
  const low = [0, 1].map((axis) => Math.min(...boxes.map((box) => box[axis])));
  const high = [0, 1].map((axis) => Math.max(...boxes.map((box) => box[axis] + box[axis + 2])));
  const side = Math.min(Math.max(1.3 * (high[0] - low[0]), 1.3 * (high[1] - low[1]), 96), Math.max(...photo.size));
  const corner = photo.size.map((extent, axis) =>
    side > extent ? (extent - side) / 2 : Math.min(Math.max((low[axis] + high[axis] - side) / 2, 0), extent - side));
  return [...corner, side, side];
}

const scene = (photo, box, ...layers) =>
  svg("svg", { viewBox: box.join(" ") }, picture(photo.picture, [0, 0, ...photo.size]), ...layers);

function drawCase(item, withTruth) {
  return svg("g", { class: `case ${item.cause}`, "data-object": item.object },
    item.pose && picture(item.pose.shading, item.pose.box),
    outline(item.pose, "pose"),
    (withTruth || !item.pose) && outline(item.truth, "truth"));
}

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

const FACTS = [
  ["mssd", "MSSD", (x) => `${x.toFixed(2)} diameters`],
  ["mspd", "MSPD", (x) => `${x.toFixed(1)} px`],
  ["degrees", "Rotation", (x) => `${x.toFixed(1)}°`],
  ["millimetres", "Translation", (x) => `${x.toFixed(0)} mm`],
  ["visibility", "Visible", (x) => `${(100 * x).toFixed(0)}%`],
  ["score", "Score", String],
];

function drawDetail(photo, item, name) {
  const figures = [figure(scene(photo, squareAround(photo, item.pose, item.truth), drawCase(item, true)), "Pose", item.truth && "truth is dashed")];
  if (item.mask) {
    const drawing = scene(photo, squareAround(photo, item.mask), outline(item.mask, "mask"));
    figures.push(figure(drawing, "Mask", "iou" in item && `IoU ${item.iou.toFixed(2)}`));
  }
  if (item.template) {
    const angle = "templateDegrees" in item ? `, ${item.templateDegrees}° from the true view` : "";
    const shown = figure(drawMatches(photo, item), `Best ${item.matches.length} of ${item.matchCount} matches`, `Template ${item.view}${angle}`);
    figures.push(filled(shown, { class: "double" }, []));
  }
  const facts = FACTS.filter(([key]) => key in item).flatMap(([key, label, format]) =>
    [html("dt", {}, label), html("dd", {}, format(item[key]))]);
  return html("div", {},
    html("h4", {}, html("i", { class: `key ${item.cause}` }), `${name}: ${item.cause}`),
    html("p", { class: "note" }, [data.causes[item.cause], data.stages[item.stage]].filter(Boolean).join(" ")),
    html("div", { class: "evidence" }, ...figures),
    html("dl", { class: "facts" }, ...facts));
}
