"use strict";
// Text from the report only ever becomes text nodes.
const byId = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function prose(text) {
  return text.split(/(?<!`)`([^`\n]+)`(?!`)/).map((part, n) => (n % 2 ? make("code", "", part) : part));
}

function source([first, lines], line) {
  const rows = lines.map((text, n) => {
    const row = make("span", first + n === line ? "hit" : "", text || " ");
    row.dataset.line = first + n;
    return row;
  });
  return make("pre", "source", ...rows);
}

function findingBody(finding, explanation) {
  const detail = finding.message.split("\n").slice(1).join("\n").replace(/^\s*\n/, "");
  const facts = (finding.facts ?? []).map(([name, value]) => make("span", "", `${name} `, make("code", "", value)));
  return make(
    "div",
    "body",
    finding.excerpt && source(finding.excerpt, finding.line),
    detail && make("pre", "detail", detail),
    finding.fix && make("p", "fix", make("strong", "", "→ "), ...prose(finding.fix)),
    facts.length && make("p", "facts", ...facts),
    explanation && make("p", "note", ...prose(explanation)),
  );
}

function findingRow(finding, [, explanation], open) {
  const where = [
    finding.place && make("span", "place", finding.place),
    finding.symbol && make("span", "", finding.symbol),
    make("span", "", finding.rule),
  ];
  const what = make("span", "what", ...prose(finding.message.split("\n", 1)[0]), make("span", "where", ...where));
  const summary = make("summary", "", what, make("span", "kind", finding.kind));
  const row = make("details", `row finding ${finding.kind}`, summary, findingBody(finding, explanation));
  row.open = open;
  return row;
}

function tally(findings, key) {
  const counts = new Map();
  for (const finding of findings) counts.set(finding[key], (counts.get(finding[key]) ?? 0) + 1);
  return counts;
}

function setUpFindings({ findings, rules }) {
  const PAGE = 50;
  const [list, more, search, rule] = ["list", "more", "search", "rule"].map(byId);
  const hiddenKinds = new Set();
  let matches = [];
  let shown = 0;
  for (const finding of findings) {
    finding.message ??= "";
    finding.words = [finding.place, finding.symbol, finding.rule, finding.message].join("\n").toLowerCase();
  }

  function showMore() {
    const page = matches.slice(shown, shown + PAGE);
    const isOpen = (finding, n) => matches.length <= 3 || (shown + n < 3 && finding.kind === "blocking");
    const rows = page.map((finding, n) => findingRow(finding, rules[finding.rule], isOpen(finding, n)));
    list.append(...rows);
    shown += rows.length;
    more.hidden = shown === matches.length;
    more.textContent = `Show more (${number(matches.length - shown)} left)`;
    return rows;
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/);
    matches = findings.filter(
      (each) =>
        !hiddenKinds.has(each.kind) &&
        (!rule.value || each.rule === rule.value) &&
        words.every((word) => each.words.includes(word)),
    );
    shown = 0;
    list.replaceChildren(...(matches.length ? [] : [make("p", "empty", "No finding matches.")]));
    showMore();
    const all = `${number(findings.length)} finding${findings.length === 1 ? "" : "s"}`;
    byId("count").textContent = matches.length === findings.length ? all : `${number(matches.length)} of ${all}`;
  }

  for (const [id, count] of [...tally(findings, "rule")].sort()) rule.add(new Option(`${id} (${number(count)})`, id));
  for (const [kind, count] of tally(findings, "kind")) {
    const button = make("button", kind, `${number(count)} ${kind}`);
    button.setAttribute("aria-pressed", true);
    button.addEventListener("click", () => {
      if (!hiddenKinds.delete(kind)) hiddenKinds.add(kind);
      button.setAttribute("aria-pressed", !hiddenKinds.has(kind));
      filter();
    });
    byId("kinds").append(button);
  }
  search.addEventListener("input", filter);
  rule.addEventListener("change", filter);
  more.addEventListener("click", () => showMore()[0].firstChild.focus());
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    search.focus();
  });
  byId("filters").hidden = false;
  filter();
}

// The plot is one tab stop. The arrow keys walk its dots, from the worst.
function setUpPlot(plot) {
  const dots = [...plot.querySelectorAll("circle")].reverse();
  dots.forEach((dot, n) => (dot.tabIndex = n ? -1 : 0));
  const describe = ({ target }) => dots.includes(target) && (byId("readout").textContent = target.textContent);
  plot.parentElement.addEventListener("focusin", describe);
  plot.addEventListener("pointerover", describe);
  plot.addEventListener("keydown", (event) => {
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    const next = dots[dots.indexOf(event.target) + step];
    if (!next) return;
    event.preventDefault();
    event.target.tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
  });
}

function setUpTheme(button) {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const other = () => ((root.dataset.theme ?? (system.matches ? "dark" : "light")) === "dark" ? "light" : "dark");
  const label = () => (button.textContent = `Use ${other()} theme`);
  button.addEventListener("click", () => {
    root.dataset.theme = other();
    label();
  });
  system.addEventListener("change", label);
  label();
  button.hidden = false;
}

setUpTheme(byId("theme"));
if (byId("list")) setUpFindings(JSON.parse(byId("data").textContent));
if (byId("plot")) setUpPlot(byId("plot"));
