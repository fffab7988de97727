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
const key = (cause) => html("i", { class: `key ${cause}` });
const place = (photo) => `Scene ${photo.scene}, image ${photo.image}`;
const outcome = (item) => (item.cause === "unjudged" ? "not scored" : item.cause);
const isBehind = (item) => [item.cause, item.fault].includes("behind");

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

const shapeOf = (item) => item.pose ?? item.truth;
const middle = ({ box: [x, y, width, height] }) => [x + width / 2, y + height / 2];

function nearest(items, [x, y]) {
  const distance = (item) => {
    if (!shapeOf(item)) return Number.MAX_VALUE;
    const [u, v] = middle(shapeOf(item));
    return Math.hypot(u - x, v - y);
  };
  return items.toSorted((a, b) => distance(a) - distance(b))[0];
}
