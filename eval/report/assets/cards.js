// The gallery's cards. Whatever opens a target carries that target's name in `data-target`.

const targetName = (photo, item) => `${photo.scene}-${photo.image}-${item.id}`;
const describe = (item) => `Object ${item.object}: ${outcome(item)}`;

function opener(photo, item) {
  return { tabindex: 0, role: "button", "data-target": targetName(photo, item), "aria-label": `${describe(item)}. ${place(photo)}` };
}

function poseButton(photo, item, withTruth) {
  const [x, y, width, height] = shapeOf(item).box;
  const ring = () => svg("rect", { class: "ring", x: x - 6, y: y - 6, width: width + 12, height: height + 12, rx: 6 });
  // Twice, in black and in white, so that focus shows on any photo.
  return filled(drawCase(item, withTruth), opener(photo, item), [ring(), ring(), svg("title", {}, describe(item))]);
}

// `items` passed the filters. The caption counts all of the photo's, whatever the filters are.
function photoCard(photo, items, result, withTruth) {
  const area = (item) => shapeOf(item).box[2] * shapeOf(item).box[3];
  const largestFirst = items.filter(shapeOf).sort((a, b) => area(b) - area(a));
  const drawing = scene(photo, [0, 0, ...photo.size], ...largestFirst.map((item) => poseButton(photo, item, withTruth)));
  const all = photo.cases[result.place];
  const [right, wrong] = ["right", "false"].map((cause) => all.filter((item) => item.cause === cause).length);
  const card = figure(drawing, place(photo), result.scored && `${right} of ${all.length - wrong} right${wrong ? `, ${wrong} false` : ""}`);

  const undrawn = items.filter((item) => !shapeOf(item)).map((item) =>
    html("button", { "data-target": targetName(photo, item) }, key(item.cause), `Object ${item.object}: ${isBehind(item) ? "behind" : "outside the photo"}`));
  if (undrawn.length) card.append(html("div", { class: "undrawn" }, ...undrawn));

  const pointedAt = (event) => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(drawing.getScreenCTM().inverse());
    return event.target.closest("[data-target]") ?? card.querySelector(`[data-target="${targetName(photo, nearest(items, [x, y]))}"]`);
  };
  const highlight = (pointed) => {
    for (const each of drawing.querySelectorAll(".case")) each.classList.toggle("pointed", each === pointed);
  };
  card.addEventListener("pointermove", (event) => highlight(pointedAt(event)));
  card.addEventListener("pointerleave", () => highlight(null));
  card.addEventListener("click", (event) => openTarget(pointedAt(event)));
  return card;
}

function caseCard(photo, item, withTruth) {
  const drawing = scene(photo, squareAround(photo, item.pose, item.truth), drawCase(item, withTruth));
  const verdict = html("span", {}, key(item.cause), outcome(item));
  const card = filled(figure(drawing, verdict, `object ${item.object} in ${photo.scene}/${photo.image}`), opener(photo, item), []);
  card.addEventListener("click", () => openTarget(card));
  return card;
}
