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
