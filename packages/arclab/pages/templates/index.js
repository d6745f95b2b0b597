// The filters and the order are kept in the address, so that they outlive a visit to a page.
const body = document.querySelector("tbody");
const rows = [...body.rows];
const headings = [...document.querySelectorAll("th")];
const fields = [...document.querySelectorAll(".filters [id]")];
let order = { column: 0, sign: 1 };

function show() {
  const chosen = Object.fromEntries(fields.map((field) => [field.id, field.value.trim()]));
  for (const row of rows) {
    const { task, result, method, confidence } = row.dataset;
    row.hidden = !(
      task.toLowerCase().includes(chosen.task.toLowerCase()) &&
      ["", result].includes(chosen.result) &&
      ["", method].includes(chosen.method) &&
      Number(confidence) >= Number(chosen.confidence)
    );
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("count").textContent = `Pages shown: ${shown} of ${rows.length}`;

  for (const heading of headings) heading.removeAttribute("aria-sort");
  headings[order.column].setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
  body.append(...rows.toSorted((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[order.column]);
    return order.sign * (a.dataset.number ? a.dataset.number - b.dataset.number : a.textContent.localeCompare(b.textContent));
  }));
  const kept = Object.entries({ ...chosen, sort: order.sign * (order.column + 1) }).filter(([, value]) => value);
  history.replaceState(null, "", `#${new URLSearchParams(kept)}`);
}

function read() {
  const address = new URLSearchParams(location.hash.slice(1));
  for (const field of fields) field.value = address.get(field.id) ?? "";
  const sort = Number(address.get("sort"));
  order = headings[Math.abs(sort) - 1] ? { column: Math.abs(sort) - 1, sign: Math.sign(sort) } : { column: 0, sign: 1 };
  show();
}

for (const [column, heading] of headings.entries()) {
  heading.firstChild.addEventListener("click", () => {
    order = { column, sign: column === order.column ? -order.sign : 1 };
    show();
  });
}
document.addEventListener("input", show);
for (const event of ["pageshow", "hashchange"]) window.addEventListener(event, read);
