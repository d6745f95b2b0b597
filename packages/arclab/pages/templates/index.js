const body = document.querySelector("tbody");
const rows = [...body.rows];
const headings = [...document.querySelectorAll("th")];
const chosen = (id) => document.getElementById(id).value;

function filter() {
  for (const row of rows) {
    const { task, result, method, confidence } = row.dataset;
    row.hidden = !(
      task.toLowerCase().includes(chosen("task").toLowerCase()) &&
      ["", result].includes(chosen("result")) &&
      ["", method].includes(chosen("method")) &&
      Number(confidence) >= chosen("confidence") / 100
    );
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("count").textContent = `Pages shown: ${shown} of ${rows.length}`;
}

function sort(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of headings) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  rows.sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    return sign * (a.dataset.number ? a.dataset.number - b.dataset.number : a.textContent.localeCompare(b.textContent));
  });
  body.append(...rows);
}

for (const heading of headings) heading.firstChild.addEventListener("click", () => sort(heading));
document.addEventListener("input", filter);
// The browser restores the filters when the reader comes back from a page.
window.addEventListener("pageshow", filter);
