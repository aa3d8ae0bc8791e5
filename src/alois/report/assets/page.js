"use strict";

const collator = new Intl.Collator(undefined, { numeric: true });

function compare(a, b, sign) {
  // Empty cells go last in either direction.
  if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
  const gap = numberIn(a) - numberIn(b);
  return sign * (gap || collator.compare(a.textContent, b.textContent));
}

// A cell such as "-0.3 (-0.5 to -0.1)" or "1,200 (40%)" sorts by its first number.
function numberIn(cell) {
  return parseFloat(cell.dataset.v ?? cell.textContent.replace("−", "-").replace(/,(?=\d{3})/g, ""));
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

const MOST_HITS = 30;
let index;

function lookUp(input) {
  index ??= document.getElementById("index").content.textContent.split("\n").map((row) => row.split("\t"));
  const wanted = input.value.trim().toLowerCase();
  const hits = wanted ? index.filter(([name]) => name.toLowerCase().includes(wanted)) : [];
  const exact = ([name]) => name.toLowerCase().split(/[ ()]/).includes(wanted);
  hits.sort((a, b) => exact(b) - exact(a));
  const make = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const items = hits.slice(0, MOST_HITS).map(([name, kind, found]) => {
    const item = make("li", `, ${kind}: ${found}`);
    item.prepend(make("b", name));
    return item;
  });
  document.getElementById("hits").replaceChildren(...items);
  const cut = hits.length > MOST_HITS ? `The first ${MOST_HITS} of ${hits.length} matches.` : "";
  const none = wanted && !hits.length ? "No member, gene set or covariate has that name." : "";
  document.getElementById("count").textContent = cut + none;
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
document.addEventListener("input", ({ target }) => (target.id === "search" ? lookUp : filterBy)(target));
document.addEventListener("scroll", markPlace, { passive: true });
markPlace();
