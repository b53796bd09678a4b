/* global addEventListener, document, FormData, history, location, URLSearchParams */
// Filters, search and sorting. The page is whole without them.
// An audit knows this script by its digest: after a change, add that to source/own_reports.py.
const byId = (id) => document.getElementById(id);
const valuesOf = (form) => Object.fromEntries(new FormData(form));
const findings = [...(byId("list")?.children ?? [])];
/** Each form of filters, with the function that applies its values. */
const forms = new Map();

/** Have a late finding's evidence parsed. Until then it is text. */
function unpack(finding) {
  const packed = finding.lastElementChild;
  if (packed.localName === "noscript") packed.outerHTML = packed.textContent;
}

function setOpen(finding, isOpen) {
  if (isOpen) unpack(finding);
  finding.open = isOpen;
}

/** Say how many are shown. On paper this is all that tells of a filter. */
function count(output, items, noun, form) {
  const shown = items.filter((item) => !item.hidden).length;
  const all = `${items.length.toLocaleString("en")} ${noun}${items.length === 1 ? "" : "s"}`;
  const chosen = Object.entries(valuesOf(form))
    .filter(([name, value]) => value && name !== "group")
    .map(([name, value]) => `${name}: ${value.replace("not_a_copy", "not a copy")}`);
  output.value = chosen.length
    ? `Filtered: ${shown.toLocaleString("en")} of ${all} (${chosen.join("; ")})`
    : all;
  output.classList.toggle("filtered", chosen.length > 0);
  return chosen.length > 0;
}

/** Whether a text has every word of a search. */
function hasWords(search, readText) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return words.every((word) => readText().includes(word));
}

function setUpFindings(form, list) {
  const texts = new Map();
  let isGrouped = false;

  function textOf(finding) {
    if (!texts.has(finding)) {
      unpack(finding);
      texts.set(finding, finding.textContent.toLowerCase());
    }
    return texts.get(finding);
  }

  function regroup(key) {
    const groups = new Map();
    for (const finding of findings) {
      const name = finding.dataset[key] ?? "";
      if (!groups.has(name)) groups.set(name, []);
      groups.get(name).push(finding);
    }
    list.replaceChildren();
    for (const [name, own] of groups) {
      const shown = own.filter((finding) => !finding.hidden).length;
      if (name && shown) {
        list.appendChild(document.createElement("h3")).textContent = `${name} (${shown})`;
      }
      for (const finding of own) list.append(finding);
    }
  }

  forms.set(form, () => {
    const { search, group, ...choices } = valuesOf(form);
    const chosen = Object.entries(choices).filter(([, value]) => value);
    for (const finding of findings) {
      const isChosen = chosen.every(([name, value]) => finding.dataset[name] === value);
      finding.hidden = !(isChosen && hasWords(search, () => textOf(finding)));
    }
    if (group || isGrouped) regroup(group);
    isGrouped = Boolean(group);
    byId("clear").hidden = !count(byId("showing"), findings, "finding", form);
  });

  list.addEventListener("toggle", ({ target }) => target.open && unpack(target), true);
  byId("clear").addEventListener("click", () => {
    filterFindings({});
    form.elements.search.focus();
  });
  for (const id of ["open", "close"]) {
    byId(id).hidden = false;
    byId(id).addEventListener("click", () => {
      for (const finding of findings) if (!finding.hidden) setOpen(finding, id === "open");
    });
  }
}

function setUpUnits(form, table) {
  const rows = [...table.tBodies[0].rows];
  const cell = (row, column) => row.cells[column].textContent;

  forms.set(form, () => {
    const { search, status } = valuesOf(form);
    for (const row of rows) {
      // A search must name a status in full, since "not flagged" has "flagged" in it.
      const readText = () => [0, 1, 2].map((n) => cell(row, n).toLowerCase()).join(" ");
      const isFound = hasWords(search, readText) || cell(row, 3) === search.trim().toLowerCase();
      row.hidden = !isFound || (Boolean(status) && row.dataset.status !== status);
    }
    count(byId("units-showing"), rows, "unit", form);
  });

  function sort(heading) {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = heading.classList.contains("number")
      ? (one, other) => parseFloat(one) - parseFloat(other)
      : new Intl.Collator(undefined, { numeric: true }).compare;
    const text = (row) => cell(row, heading.cellIndex);
    // Units without a score stay last, either way.
    rows.sort((a, b) => !text(a) - !text(b) || sign * compare(text(a), text(b)));
    table.tBodies[0].append(...rows);
  }

  for (const heading of table.tHead.rows[0].cells) {
    heading.addEventListener("click", () => sort(heading));
  }
}

// Each entry of the history keeps its filters, so that Back and a reload bring them back.
function remember() {
  const pairs = [...forms.keys()].map((form) => [form.id, valuesOf(form)]);
  history.replaceState(Object.fromEntries(pairs), "");
}

function setValues(form, values) {
  for (const control of form.elements) control.value = values[control.name] ?? "";
  forms.get(form)();
}

function filterFindings(values) {
  const form = byId("filters");
  setValues(form, { ...values, group: form.elements.group.value });
  remember();
}

/** Show the finding that the address names, even if a filter hides it. */
function reveal() {
  const finding = findings.find(({ id }) => `#${id}` === location.hash);
  if (!finding) return;
  if (finding.hidden) filterFindings({});
  setOpen(finding, true);
  finding.scrollIntoView();
  finding.firstElementChild.focus();
}

function arrive() {
  if (history.state) {
    for (const form of forms.keys()) setValues(form, history.state[form.id] ?? {});
  } else {
    reveal();
    remember();
  }
}

function follow(event) {
  const link = event.target.closest("a[data-filter], a[href^='#finding-']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(history.state, "", link.hash);
  if (link.dataset.filter) {
    filterFindings(Object.fromEntries(new URLSearchParams(link.dataset.filter)));
    byId("findings").scrollIntoView();
    byId("findings").focus({ preventScroll: true });
  } else {
    reveal();
  }
}

if (findings.length) setUpFindings(byId("filters"), byId("list"));
if (byId("units")) setUpUnits(byId("unit-filters"), byId("units"));
for (const [form, apply] of forms) {
  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    apply();
    remember();
  });
}
addEventListener("click", follow);
addEventListener("popstate", arrive);
addEventListener("beforeprint", () => {
  const closed = findings.filter((finding) => !finding.open && !finding.hidden);
  for (const finding of closed) setOpen(finding, true);
  const close = () => closed.forEach((finding) => setOpen(finding, false));
  addEventListener("afterprint", close, { once: true });
});
arrive();
