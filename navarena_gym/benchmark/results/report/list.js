// The list of episodes. What is searched, filtered and sorted is kept in the page's address, and so outlasts a reload.
const ROWS_AT_A_TIME = 50;

const view = new URLSearchParams(location.hash.slice(1));
let shownCount = ROWS_AT_A_TIME;
const valuesOf = (key) => [...new Set(data.episodes.map((episode) => episode[key]))].sort();
const varies = (key) => valuesOf(key).length > 1;
const filtered = ["outcome", "tier", "scene"].filter(varies);
const goalsColumn = {
  name: "goals",
  value: (episode) => episode.walks.map((walk) => `${walk.name} ${reachedLabel(episode, walk)}`.trim().replaceAll(" ", "\u00a0")).join(", "),
  order: (episode) => episode.walks.at(-1).reached / episode.goalCount,
};
// `rank` says how soon a column gives way in a narrow window.
const columns = [
  { name: "episode", value: (episode) => episode.episode },
  { name: "outcome", value: (episode) => episode.outcome },
  ...(data.episodes.some((episode) => episode.goalCount > 1) ? [goalsColumn] : []),
  ...(varies("scene") ? [{ name: "scene", value: (episode) => episode.scene.split("/").at(-1), rank: "second" }] : []),
  ...(varies("tier") ? [{ name: "tier", value: (episode) => episode.tier, rank: "second" }] : []),
  ...data.columns.map((name, place) => (
    { name, value: (episode) => episode.values[place], isNumber: true, rank: place > 2 ? "third" : place > 0 && "second" }
  )),
];
const classesOf = (column) => [column.isNumber && "number", column.rank, `of-${column.name.split(" ")[0]}`].filter(Boolean).join(" ");

// One letter of Hindi or Telugu can be typed as several sequences of characters, with or without joiners.
const comparable = (text) => text.normalize("NFKC").replace(/[\u200c\u200d]/g, "").toLowerCase();

function found(episodes) {
  const wanted = comparable(view.get("search") ?? "").trim();
  if (!wanted) return episodes;
  const isNamed = (episode) => comparable(episode.episode) === wanted;
  if (data.episodes.some(isNamed)) return episodes.filter(isNamed);
  return episodes.filter((episode) => {
    const said = (walk) => [...walk.goals.map((goal) => goal.text), walk.error?.summary, ...walk.warnings];
    episode.text ??= comparable([episode.episode, episode.scene, episode.outcome, ...episode.walks.flatMap(said)].join(" "));
    return wanted.split(/\s+/).every((word) => episode.text.includes(word));
  });
}

function chosenEpisodes() {
  const chosen = found(data.episodes.filter((episode) => filtered.every((key) => !view.get(key) || episode[key] === view.get(key))));
  const column = columns.find(({ name }) => name === view.get("sort"));
  if (!column) return chosen;
  const value = column.order ?? column.value;
  const compare = column.isNumber || column.order ? (one, other) => one - other : new Intl.Collator("en", { numeric: true }).compare;
  const sign = view.get("order") === "descending" ? -1 : 1;
  // An episode with no value comes last either way.
  return chosen.sort((a, b) => (value(a) === null) - (value(b) === null) || sign * compare(value(a), value(b)));
}

function change(changes) {
  for (const [name, value] of Object.entries(changes)) value ? view.set(name, value) : view.delete(name);
  history.replaceState(null, "", `#${view}`);
  shownCount = ROWS_AT_A_TIME;
  showRows(0);
}

function showRows(from) {
  const chosen = chosenEpisodes();
  if (!from) body.replaceChildren();
  body.append(...chosen.slice(from, shownCount).map(row));
  count.textContent = `${formatNumber(chosen.length)} of ${formatNumber(data.episodes.length)} episodes`;
  more.hidden = chosen.length <= shownCount;
  columns.forEach(({ name }, place) => (headings[place].ariaSort = name === view.get("sort") ? view.get("order") : "none"));
}

function row(episode) {
  const opener = html("button", { ariaExpanded: false }, episode.episode);
  const errors = episode.walks.filter((walk) => walk.error).map(({ name, error }) => (
    html("div", { className: "cause" }, `${name && `${name}: `}${error.summary.split("\n")[0]}`)
  ));
  const cells = columns.map((column, place) => {
    const text = column.isNumber ? formatNumber(column.value(episode)) : column.value(episode);
    return html("td", { className: classesOf(column) }, ...([[opener], [outcomeLabel(episode.outcome), ...errors]][place] ?? [text]));
  });
  const line = html("tr", { className: "row" }, ...cells);
  let opened = null;
  line.addEventListener("click", () => {
    opened?.remove();
    opened = opened ? null : html("tr", {}, html("td", { colSpan: columns.length, className: "opened" }, detail(episode)));
    if (opened) line.after(opened);
    opener.ariaExpanded = Boolean(opened);
  });
  return line;
}

function filter(key) {
  const values = valuesOf(key).filter(Boolean);
  if (!values.includes(view.get(key))) view.delete(key); // The page may have been written again since.
  const options = [new Option("all", ""), ...values.map((value) => new Option(value, value, false, value === view.get(key)))];
  return html("label", {}, key, html("select", { id: key, onchange: ({ target }) => change({ [key]: target.value }) }, ...options));
}

function heading(column) {
  const onclick = () => {
    // A third click brings back the first order.
    const order = view.get("sort") === column.name ? { ascending: "descending" }[view.get("order")] : "ascending";
    change({ sort: order && column.name, order });
  };
  return html("th", { className: classesOf(column) }, html("button", { onclick, ariaLabel: column.name }, ...breakable(column.name)));
}

const headings = columns.map(heading);
const body = html("tbody");
const count = html("span", { id: "count", role: "status" });
const more = html("button", { id: "more" }, "Show more");
const search = html("input", { id: "search", type: "search", value: view.get("search") ?? "", oninput: () => change({ search: search.value }) });
more.addEventListener("click", () => {
  const from = shownCount;
  shownCount *= 2;
  showRows(from);
});
root.replaceChildren(
  html("div", { className: "filters" }, html("label", {}, "search", search), ...filtered.map(filter), count),
  html("div", { className: "wide" }, html("table", {}, html("thead", {}, html("tr", {}, ...headings)), body)),
  more,
);
showRows(0);
