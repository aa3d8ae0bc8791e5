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
  const shown = body.querySelectorAll("tr:not(.more)").length;
  body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column], sign)));
  [...body.rows].forEach((row, place) => row.classList.toggle("more", place >= shown));
}

// Names as people type them: "lh_Lateral-Ventricle" is "left lateral ventricle", and 2,111.7 is 2111.7.
const SIDES = { lh: "left", l: "left", rh: "right", r: "right" };
const wordsOf = (text) =>
  (text.toLowerCase().replace(/(?<=\d),(?=\d{3})/g, "").match(/[\p{L}\d]+(?:\.\d+)?/gu) ?? []).map((word) => SIDES[word] ?? word);

function plain(text) {
  return ` ${wordsOf(text).join(" ")} `;
}

// The items that hold the words as a phrase or, if none does, each word. Only the last may be unfinished.
function matching(items, textOf, query) {
  const words = wordsOf(query);
  const phrase = items.filter((item) => textOf(item).includes(` ${words.join(" ")}`));
  const holds = (text, word) => text.includes(/^\d+$/.test(word) ? ` ${word} ` : word);
  return phrase.length ? phrase : items.filter((item) => words.every((word) => holds(textOf(item), word)));
}

function filterBy(input) {
  const table = input.closest(".table");
  const rows = [...table.querySelector("tbody").rows];
  const textOf = (row) => (row.words ??= [...row.cells].map((cell) => plain(cell.textContent)).join("|"));
  const left = new Set(matching(rows, textOf, input.value));
  for (const row of rows) row.hidden = !left.has(row);
  table.classList.toggle("whole-table", input.value.trim() !== "");
  const told = `Filtered by “${input.value.trim()}”: ${left.size} of the ${rows.length} rows here.`;
  table.querySelector(".matches").textContent = input.value.trim() ? told : "";
}

const MOST_HITS = 30;
const make = (tag, textContent, more) => Object.assign(document.createElement(tag), { textContent }, more);
let index;

// Each module that a line names links to its section.
function linked(text) {
  const link = (word) => document.getElementById(word) && make("a", word, { href: `#${word}` });
  return text.split(/\b((?:M|IC|NMF)\d+)\b/).map((part, place) => (place % 2 && link(part)) || part);
}

function lookUp(input) {
  index ??= document.getElementById("index").content.textContent.split("\n").map((row) => [...row.split("\t"), plain(row.split("\t")[0])]);
  const wanted = plain(input.value).trim();
  const hits = wanted ? matching(index, (entry) => entry[3], input.value) : [];
  const exact = ([name]) => name.split(/ \(|\)/).some((part) => plain(part).trim() === wanted);
  hits.sort((a, b) => exact(b) - exact(a));
  const items = hits.slice(0, MOST_HITS).map(([name, kind, found]) => {
    const item = make("li", `, ${kind}: `);
    item.prepend(make("b", name));
    item.append(...linked(found));
    return item;
  });
  document.getElementById("hits").replaceChildren(...items);
  const cut = hits.length > MOST_HITS ? `The first ${MOST_HITS} of ${hits.length} matches.` : "";
  const none = wanted && !hits.length ? "No feature, gene set or covariate of this analysis has that name." : "";
  document.getElementById("count").textContent = cut + none;
}

// "q = 2.4e-42" must not break across lines.
for (const prose of document.querySelectorAll(".headline, .prose, :is(section, details) > p")) {
  const parts = prose.textContent.split(/(\b[pqr] (?:=|<=?) -?[\d.]+(?:e-\d+)?|--[a-z-]+)/);
  prose.replaceChildren(...parts.map((part, place) => (place % 2 ? make("span", part, { className: "whole" }) : part)));
}

function unfold(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  target?.querySelector(":scope > details:first-child")?.setAttribute("open", "");
}

// A browser from before 2025 cannot unfold by the style sheet.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const part of folded) part.open = true;
});
addEventListener("afterprint", () => {
  for (const part of folded) part.open = false;
});

const links = [...document.querySelectorAll("nav a")];

function markPlace() {
  const top = (link) => document.getElementById(decodeURIComponent(link.hash.slice(1))).getBoundingClientRect().top;
  const current = links.findLast((link) => top(link) < 120) ?? links[0];
  for (const link of links) link.ariaCurrent = link === current ? "location" : null;
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("th")) sortBy(target.closest("th"));
  if (target.closest("a[href^='#']")) unfold(target.closest("a").hash);
  // Set on use, so that the page holds each figure once.
  if (target.matches("a[download]")) target.href = target.closest("figure").querySelector("img").src;
});
// A heading is no button, since browsers repeat none on later printed pages.
document.addEventListener("keydown", (event) => {
  if (event.target.matches("th > span") && ["Enter", " "].includes(event.key)) {
    event.preventDefault();
    sortBy(event.target.parentNode);
  }
});
const overflows = new ResizeObserver((entries) => {
  for (const { target } of entries) target.parentNode.classList.toggle("broad", target.scrollWidth > target.clientWidth + 1);
});
for (const rows of document.querySelectorAll(".rows")) overflows.observe(rows);
document.addEventListener("input", ({ target }) => (target.id === "search" ? lookUp : filterBy)(target));
document.addEventListener("scroll", markPlace, { passive: true });
addEventListener("hashchange", () => unfold(location.hash));
unfold(location.hash);
markPlace();
