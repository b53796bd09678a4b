/* global document */
const byId = (id) => document.getElementById(id);

function arrangeFindings(list, group, shown) {
  const findings = [...list.children];
  function arrange() {
    const groups = new Map();
    for (const finding of findings) {
      finding.hidden = Boolean(shown.value) && finding.dataset.status !== shown.value;
      const name = finding.dataset[group.value] ?? "";
      if (!groups.has(name)) groups.set(name, []);
      groups.get(name).push(finding);
    }
    list.replaceChildren();
    for (const [name, own] of groups) {
      const count = own.filter((finding) => !finding.hidden).length;
      const heading = document.createElement("h3");
      heading.textContent = `${name} (${count})`;
      list.append(...(name && count ? [heading] : []), ...own);
    }
  }
  group.addEventListener("change", arrange);
  shown.addEventListener("change", arrange);
}

function arrangeUnits(body, search, choice, count) {
  const rows = [...body.rows];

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
    if (target.hash) Object.assign(byId(target.hash.slice(1)), { open: true, hidden: false });
  });
}

if (byId("group")) arrangeFindings(...["list", "group", "shown"].map(byId));
if (byId("units")) {
  arrangeUnits(byId("units").tBodies[0], ...["search", "status", "count"].map(byId));
}
