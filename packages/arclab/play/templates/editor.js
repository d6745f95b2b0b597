// Drawing the puzzle. A grid's place is such as "train 0 input", and a selection has a place and two corners.
let colour = 1, tool = "paint", selection = null, copied = null, layout = "";

function gridAt(place) {
  const [part, index, side] = place.split(" ");
  return state.task[part][index]?.[side];
}

function setGrid(place, grid) {
  const [part, index, side] = place.split(" ");
  state.task[part][index][side] = grid;
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (text, edit, ariaLabel = text) => element("button", { ariaLabel, onclick: () => change(edit) }, text);

function selected() {
  const [[a, b], [c, d]] = selection.corners;
  return { top: Math.min(a, c), left: Math.min(b, d), bottom: Math.max(a, c) + 1, right: Math.max(b, d) + 1 };
}

function draw(canvas) {
  const grid = gridAt(canvas.dataset.place), [rows, columns] = [grid.length, grid[0].length];
  const cell = Math.max(12, Math.min(36, Math.floor(240 / Math.max(rows, columns))));
  Object.assign(canvas, { width: columns * cell * devicePixelRatio, height: rows * cell * devicePixelRatio });
  canvas.style.width = `${columns * cell}px`;
  const pen = canvas.getContext("2d");
  pen.scale(canvas.width / columns, canvas.height / rows);
  Object.assign(pen, { font: ".7px monospace", textAlign: "center", strokeStyle: "#666", lineWidth: 0.04 });
  grid.forEach((cells, y) => cells.forEach((value, x) => {
    pen.fillStyle = PALETTE[value];
    pen.fillRect(x, y, 1, 1);
    pen.strokeRect(x, y, 1, 1);
    pen.fillStyle = [1, 9].includes(value) ? "#fff" : "#000";
    if (value) pen.fillText(value, x + 0.5, y + 0.75);
  }));
  if (selection?.place !== canvas.dataset.place) return;
  const { top, left, bottom, right } = selected();
  for (const [strokeStyle, pixels] of [["#000", 5], ["#fff", 2.5]]) {
    Object.assign(pen, { strokeStyle, lineWidth: pixels / cell }).strokeRect(left + 0.05, top + 0.05, right - left - 0.1, bottom - top - 0.1);
  }
}

function fill(grid, start) {
  const old = grid[start[0]][start[1]];
  for (const waiting = old === colour ? [] : [start]; waiting.length; ) {
    const [y, x] = waiting.pop();
    if (grid[y]?.[x] !== old) continue;
    grid[y][x] = colour;
    waiting.push([y - 1, x], [y + 1, x], [y, x - 1], [y, x + 1]);
  }
}

/** The tool, from one cell to another. */
function apply(place, from, to) {
  const grid = gridAt(place), steps = Math.max(1, ...to.map((end, axis) => Math.abs(end - from[axis])));
  if (tool === "fill") fill(grid, from);
  for (let n = 0; tool === "paint" && n <= steps; n++) {
    const [y, x] = from.map((start, axis) => Math.round(start + ((to[axis] - start) * n) / steps));
    grid[y][x] = colour;
  }
}

function inside(place, cell) {
  const grid = gridAt(place);
  return cell.map((n, axis) => Math.min(Math.max(n, 0), (axis ? grid[0] : grid).length - 1));
}

function press(down) {
  const canvas = down.target, { place } = canvas.dataset, before = snapshot();
  if (down.button || !down.isPrimary) return;
  const cellAt = ({ clientX, clientY }) => {
    const box = canvas.getBoundingClientRect(), size = box.width / gridAt(place)[0].length;
    return inside(place, [clientY - box.top, clientX - box.left].map((pixels) => Math.floor(pixels / size)));
  };
  const start = cellAt(down);
  let last = start;
  canvas.onpointermove = (event) => {
    if (!event.isPrimary) return;
    const now = cellAt(event);
    apply(place, tool === "fill" ? start : last, (last = now));
    selection = tool === "select" ? { place, corners: [start, now] } : null;
    draw(canvas);
  };
  canvas.onlostpointercapture = () => {
    canvas.onpointermove = canvas.onlostpointercapture = null;
    commit(before);
  };
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove(down);
}

function moveByKey(event) {
  const { place } = event.target.dataset;
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1], " ": [0, 0] }[event.key];
  if (!step) return;
  event.preventDefault();
  const [anchor, last] = selection?.place === place ? selection.corners : [];
  const cell = last ? inside(place, last.map((n, axis) => n + step[axis])) : [0, 0];
  selection = { place, corners: [(event.shiftKey && anchor) || cell, cell], isCursor: !event.shiftKey };
  change(() => event.key === " " && apply(place, cell, cell));
}

function gridEditor(place, title, ...buttons) {
  const canvas = element("canvas", { tabIndex: 0, role: "application", ariaLabel: title, onpointerdown: press, onkeydown: moveByKey });
  const sides = ["Rows", "Columns"].map((side) => element("input", { type: "number", min: 1, max: MOST.side, ariaLabel: `${side} of ${title}`, onchange: resize }));
  function resize() {
    const grid = gridAt(place), isValid = sides.every((side) => side.value && side.validity.valid);
    notify(isValid ? "" : `A grid has from 1 to ${MOST.side} cells a side.`);
    change(() => isValid && setGrid(place, blank(...sides.map((side) => side.valueAsNumber)).map((row, y) => row.map((_, x) => grid[y]?.[x] ?? 0))));
  }
  canvas.dataset.place = place;
  const clear = button("Clear", () => gridAt(place).forEach((row) => row.fill(0)), `Clear ${title}`);
  return element("div", {}, canvas, element("div", { className: "bar" }, sides[0], "×", sides[1], clear), element("div", { className: "bar" }, ...buttons));
}

function pairEditor(part, pair, index) {
  const name = `${part === "train" ? "Demonstration" : "Test"} ${index + 1}`, [input, output] = ["input", "output"].map((side) => `${part} ${index} ${side}`);
  const copyInput = () => setGrid(output, structuredClone(gridAt(input)));
  const remove = Object.assign(button("Remove", () => state.task[part].splice(index, 1), `Remove ${name}`), { disabled: state.task[part].length < 2 });
  const drop = part === "test" ? [button("Drop the answer", () => setGrid(output, undefined), `Drop the answer of ${name}`)] : [];
  const second = pair.output
    ? gridEditor(output, `${name} output`, button("Copy the input", copyInput, `Copy the input of ${name}`), ...drop)
    : button("Add its answer", copyInput, `Add the answer of ${name}`);
  return element("fieldset", {}, element("legend", {}, name, " ", remove), element("div", { className: "row" }, gridEditor(input, `${name} input`), "→", second));
}

function showPuzzle() {
  const parts = ["train", "test"], now = JSON.stringify(parts.map((part) => state.task[part].map((pair) => !pair.output)));
  for (const part of now === layout ? [] : parts) {
    $(`#${part}`).replaceChildren(...state.task[part].map((pair, index) => pairEditor(part, pair, index)));
    $(`[data-add=${part}]`).disabled = state.task[part].length >= MOST[part];
    selection = null;
  }
  layout = now;
  if (selection) selection.corners = selection.corners.map((cell) => inside(selection.place, cell));
  for (const canvas of document.querySelectorAll("canvas")) {
    const grid = gridAt(canvas.dataset.place), [rows, columns] = canvas.parentNode.querySelectorAll("input");
    [rows.value, columns.value] = [grid.length, grid[0].length];
    draw(canvas);
  }
  for (const each of document.querySelectorAll("[data-colour]")) each.ariaPressed = Number(each.dataset.colour) === colour;
  for (const each of document.querySelectorAll("[data-tool]")) each.ariaPressed = each.dataset.tool === tool;
  const usable = { copy: selection, paste: selection && copied, undo: state.past.length, redo: state.future.length };
  for (const [id, isUsable] of Object.entries(usable)) $(`#${id}`).disabled = !isUsable;
}

function chooseColour(chosen) {
  colour = chosen;
  change(() => {
    if (!selection || selection.isCursor) return;
    const { top, left, bottom, right } = selected();
    for (const row of gridAt(selection.place).slice(top, bottom)) row.fill(colour, left, right);
  });
}

$("#copy").onclick = () => {
  const { top, left, bottom, right } = selected();
  copied = gridAt(selection.place).slice(top, bottom).map((row) => row.slice(left, right));
  showPuzzle();
};
$("#paste").onclick = () => change(() => {
  const { top, left } = selected();
  setGrid(selection.place, gridAt(selection.place).map((row, y) => row.map((value, x) => copied[y - top]?.[x - left] ?? value)));
});
$("#undo").onclick = () => travel("past", "future");
$("#redo").onclick = () => travel("future", "past");
$("#puzzle").addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.colour) chooseColour(Number(dataset.colour));
  if (dataset.tool) change(() => ([tool, selection] = [dataset.tool, null]));
  if (dataset.add) {
    const like = (grid) => grid && blank(grid.length, grid[0].length), { input, output } = state.task[dataset.add].at(-1);
    change(() => state.task[dataset.add].push({ input: like(input), output: like(output) }));
  }
});
document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase(), isCommand = event.ctrlKey || event.metaKey;
  if (event.target.matches("input, textarea") || event.altKey) return;
  if (/^\d$/.test(key) && !isCommand) chooseColour(Number(key));
  const action = { c: "copy", v: "paste", ...(isCommand && { z: event.shiftKey ? "redo" : "undo", y: "redo" }) }[key];
  if (action) $(`#${action}`).click();
});
document.addEventListener("changed", showPuzzle);
showPuzzle();
