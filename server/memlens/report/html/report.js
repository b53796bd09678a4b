/* global document */
const body = document.querySelector("#units tbody");
const rows = [...body.rows];
const [search, choice, count] = ["search", "status", "count"].map((id) =>
  document.getElementById(id),
);

function filter() {
  const wanted = search.value.toLowerCase();
  for (const row of rows) {
    const isChosen = !choice.value || row.dataset.status === choice.value;
    row.hidden = !isChosen || !row.textContent.toLowerCase().includes(wanted);
  }
  count.value = rows.filter((row) => !row.hidden).length;
}

function sort(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const compare = heading.classList.contains("number")
    ? (one, other) => one - other
    : new Intl.Collator(undefined, { numeric: true }).compare;
  const text = (row) => row.cells[heading.cellIndex].textContent;
  // Functions without a score stay last, either way.
  rows.sort((a, b) => !text(a) - !text(b) || sign * compare(text(a), text(b)));
  body.append(...rows);
}

search.addEventListener("input", filter);
choice.addEventListener("change", filter);
for (const heading of document.querySelectorAll("#units th")) {
  heading.addEventListener("click", () => sort(heading));
}
body.addEventListener("click", ({ target }) => {
  if (target.hash) document.querySelector(target.hash).open = true;
});
