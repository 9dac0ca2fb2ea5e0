// The pages are complete without this script. It writes only text nodes, never markup.
"use strict";

function members(ranges) {
  return ranges.split(",").flatMap((span) => {
    const [first, last = first] = span.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  });
}

function showRuns(button) {
  const dialog = document.getElementById("hit-by");
  const items = members(button.dataset.runs).map((run) => {
    const item = document.createElement("li");
    item.textContent = document.getElementById(`run-${run}`).cells[0].textContent;
    return item;
  });
  dialog.querySelector("h2").textContent = `Hit by ${items.length} run${items.length > 1 ? "s" : ""}`;
  dialog.querySelector("ul").replaceChildren(...items);
  dialog.showModal();
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button[data-runs]");
  if (button) showRuns(button);
});

// A cell sorts by the number that it starts with. One without a figure always comes last.
function sortBy(heading) {
  const table = heading.closest("table");
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const collator = new Intl.Collator(undefined, { numeric: true });
  const text = (row) => row.cells[heading.cellIndex].textContent.trim();
  const compare = heading.classList.contains("number")
    ? (a, b) => {
        const [x, y] = [parseFloat(text(a)), parseFloat(text(b))];
        return isNaN(x) - isNaN(y) || sign * (x - y) || 0;
      }
    : (a, b) => sign * collator.compare(text(a), text(b));
  for (const row of [...table.rows].slice(1).sort(compare)) table.tBodies[0].append(row);
}

for (const heading of document.querySelectorAll("table.data th")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  heading.append(button);
  heading.addEventListener("click", () => sortBy(heading));
}

// An item matches if each word is in it, or in the summary of the group around it.
function search(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const items = [...document.querySelectorAll("main tr:has(td), main li, main details.failure")];
  for (const item of items) {
    const group = item.parentElement.closest("details")?.firstElementChild.textContent ?? "";
    const cells = item.cells ? [...item.cells] : [item];
    const text = [group, ...cells.map((cell) => cell.textContent)].join(" ").toLowerCase();
    item.hidden = !words.every((word) => text.includes(word));
  }
  for (const box of document.querySelectorAll("main table, main details:has(tr, li)")) {
    box.hidden = words.length > 0 && !box.querySelector("tr:has(td):not([hidden]), li:not([hidden])");
    if (box.tagName !== "DETAILS") continue;
    if (words.length) {
      box.dataset.wasOpen ??= box.open;
      box.open = true;
    } else if (box.dataset.wasOpen) {
      box.open = box.dataset.wasOpen === "true";
      delete box.dataset.wasOpen;
    }
  }
  const count = items.filter((item) => !item.hidden).length;
  document.getElementById("matches").value = words.length ? `${count} found` : "";
}

const searchBox = document.getElementById("search");
if (searchBox) {
  searchBox.parentElement.hidden = false;
  searchBox.addEventListener("input", () => search(searchBox.value));
}
