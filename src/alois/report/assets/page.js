"use strict";

const collator = new Intl.Collator(undefined, { numeric: true });

function compare(a, b, sign) {
  // Empty cells go last in either direction.
  if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
  if (a.dataset.v && b.dataset.v) return sign * (a.dataset.v - b.dataset.v);
  return sign * collator.compare(a.textContent, b.textContent);
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const column = heading.cellIndex;
  body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column], sign)));
}

function filterBy(input) {
  const words = input.value.toLowerCase().split(/\s+/);
  for (const row of input.closest(".table").querySelector("tbody").rows) {
    const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
}

// "q = 2.4e-42" must not break across lines.
for (const prose of document.querySelectorAll("#findings li, section > p")) {
  const parts = prose.textContent.split(/(\b[pqr] [=<] -?[\d.]+(?:e-\d+)?)/);
  const whole = (textContent) => Object.assign(document.createElement("span"), { textContent, className: "whole" });
  prose.replaceChildren(...parts.map((part, index) => (index % 2 ? whole(part) : part)));
}

const links = [...document.querySelectorAll("nav a")];

function markPlace() {
  const top = (link) => document.querySelector(link.hash).getBoundingClientRect().top;
  const current = links.findLast((link) => top(link) < 120) ?? links[0];
  for (const link of links) link.ariaCurrent = link === current ? "location" : null;
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("th")) sortBy(target.closest("th"));
  // Set on use, so that the page holds each figure once.
  if (target.matches("a[download]")) target.href = target.closest("figure").querySelector("img").src;
});
document.addEventListener("input", ({ target }) => filterBy(target));
document.addEventListener("scroll", markPlace, { passive: true });
markPlace();
