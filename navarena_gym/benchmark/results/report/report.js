// Lists a page's episodes, and draws one on its map when it is opened. Data becomes text nodes, and never markup.
const ROWS_AT_A_TIME = 50;
const STOREY = 1.2; // Metres. A floor this far above or below the whole walk is not drawn.
const COLORS = { walks: ["#4a8fe7", "#e8890c"], goal: "#2e9e5b", collision: "#d43d3d", floor: "#8a919c55", scale: "#8a919c" };

const root = document.getElementById("episodes");
const data = await unpack(root.dataset.packed);
const view = { filters: {}, search: "", sorted: null, descending: false, shown: ROWS_AT_A_TIME };
const varies = (key) => new Set(data.episodes.map((episode) => episode[key])).size > 1;
const fileName = (path) => path.split("/").at(-1);
const columns = [
  ...["episode", "outcome", ...["scene", "tier"].filter(varies)].map((key, place) => (
    { name: key, value: (episode) => (key === "scene" ? fileName(episode.scene) : episode[key]), optional: place > 1 }
  )),
  ...data.columns.map((name, place) => (
    { name, value: (episode) => episode.values[place], isNumber: true, optional: place > 0 }
  )),
];

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function html(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function formatNumber(value) {
  if (value === null || value === undefined) return "";
  const digits = value && Math.abs(value) < 0.01 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 3 };
  return value.toLocaleString("en", digits);
}

const outcomeLabel = (outcome) => html("span", { className: `outcome ${outcome}` }, outcome);
const classesOf = (column) => [column.isNumber && "number", column.optional && "optional"].filter(Boolean).join(" ");

// The list

function chosenEpisodes() {
  const words = view.search.toLowerCase().split(/\s+/);
  const chosen = data.episodes.filter((episode) => {
    if (Object.entries(view.filters).some(([key, value]) => value && episode[key] !== value)) return false;
    const notes = episode.walks.flatMap((walk) => [walk.error?.summary, ...walk.warnings]);
    episode.text ??= [episode.episode, episode.scene, episode.outcome, episode.aim, ...notes].join(" ").toLowerCase();
    return words.every((word) => episode.text.includes(word));
  });
  if (!view.sorted) return chosen;
  const { value, isNumber } = view.sorted;
  const compare = isNumber ? (one, other) => one - other : new Intl.Collator("en", { numeric: true }).compare;
  const sign = view.descending ? -1 : 1;
  // An episode with no value comes last either way.
  return chosen.sort((a, b) => (value(a) === null) - (value(b) === null) || sign * compare(value(a), value(b)));
}

function change(changes) {
  Object.assign(view, { shown: ROWS_AT_A_TIME }, changes);
  showRows(0);
}

function showRows(from) {
  const chosen = chosenEpisodes();
  if (!from) body.replaceChildren();
  body.append(...chosen.slice(from, view.shown).map(row));
  count.textContent = `${formatNumber(chosen.length)} of ${formatNumber(data.episodes.length)} episodes`;
  more.hidden = chosen.length <= view.shown;
  columns.forEach((column, place) => {
    const order = view.descending ? "descending" : "ascending";
    headings[place].setAttribute("aria-sort", column === view.sorted ? order : "none");
  });
}

function row(episode) {
  const opener = html("button", {}, episode.episode);
  const cells = columns.map((column, place) => {
    const text = column.isNumber ? formatNumber(column.value(episode)) : column.value(episode);
    return html("td", { className: classesOf(column) }, [opener, outcomeLabel(episode.outcome)][place] ?? text);
  });
  const line = html("tr", { className: "row" }, ...cells);
  let opened = null;
  opener.setAttribute("aria-expanded", false);
  line.addEventListener("click", () => {
    opened?.remove();
    opened = opened ? null : html("tr", {}, html("td", { colSpan: columns.length }, detail(episode)));
    if (opened) line.after(opened);
    opener.setAttribute("aria-expanded", Boolean(opened));
  });
  return line;
}

function filter(key) {
  const values = [...new Set(data.episodes.map((episode) => episode[key]))].sort();
  const onchange = ({ target }) => change({ filters: { ...view.filters, [key]: target.value } });
  const options = [new Option("all", ""), ...values.filter(Boolean).map((value) => new Option(value, value))];
  return html("label", {}, key, html("select", { id: key, onchange }, ...options));
}

function heading(column) {
  // A third click brings back the first order.
  const onclick = () => change({
    sorted: view.sorted === column && view.descending ? null : column,
    descending: view.sorted === column && !view.descending,
  });
  return html("th", { className: classesOf(column) }, html("button", { onclick }, column.name));
}

// One episode

function detail(episode) {
  const { walks } = episode;
  const line = (name, cell) => html("tr", {}, html("td", {}, name), ...walks.map((walk) => html("td", {}, cell(walk))));
  const facts = html("table", { className: "numbers" },
    ...(walks.length > 1 ? [line("run", (walk) => walk.name), line("outcome", (walk) => outcomeLabel(walk.outcome))] : []),
    line("steps", (walk) => walk.steps),
    line("collisions", (walk) => formatNumber(walk.collisions)),
    ...Object.keys(walks[0].metrics).map((name) => line(name, (walk) => formatNumber(walk.metrics[name]))),
  );
  const words = html("div", {},
    html("p", { dir: "auto" }, episode.aim),
    html("p", { className: "aside" }, `In ${episode.scene}. ${data.meanings[episode.outcome] ?? ""}`),
    ...walks.flatMap(problems),
    html("div", { className: "wide" }, facts),
  );
  return html("div", { className: "detail" }, words, map(episode));
}

function problems({ name, error, warnings }) {
  const by = name && `${name}: `;
  const failure = error ? [
    html("p", { className: "failure" }, by + error.summary),
    html("details", {}, html("summary", {}, "Traceback"), html("pre", {}, error.traceback)),
  ] : [];
  return [...failure, ...warnings.map((warning) => html("p", { className: "remark" }, by + warning))];
}

function pointsOf(differences) {
  const numbers = differences ? differences.split(",").map(Number) : [];
  const points = [];
  for (let at = 0; at < numbers.length; at += 3) {
    points.push([0, 1, 2].map((axis) => (points.at(-1)?.[axis] ?? 0) + numbers[at + axis]));
  }
  return points;
}

function floorAround(scene, points) {
  const triangles = data.floors[scene] ?? [];
  const heights = points.map(([, y]) => y);
  const [lowest, highest] = [Math.min(...heights) - STOREY / data.unit, Math.max(...heights) + STOREY / data.unit];
  let outline = "";
  for (let at = 0; at < triangles.length; at += 7) {
    if (lowest < triangles[at + 6] && triangles[at + 6] < highest) outline += `M${triangles.slice(at, at + 6)}Z`;
  }
  return svg("path", { d: outline, fill: COLORS.floor, class: "floor" });
}

function map(episode) {
  const [goals, reference] = [episode.goals, episode.reference].map(pointsOf);
  const paths = episode.walks.map((walk) => pointsOf(walk.path));
  const everything = [...goals, ...reference, ...paths.flat()];
  const [[left, width], [top, depth]] = [0, 2].map((axis) => {
    const [values, margin] = [everything.map((point) => point[axis]), Math.max(2, data.radius) / data.unit];
    return [Math.min(...values) - margin, Math.max(...values) - Math.min(...values) + 2 * margin];
  });
  const size = Math.max(width, depth) / 90;
  const dot = ([cx, , cy], r, fill, stroke = "none") => svg("circle", { cx, cy, r, fill, stroke, "stroke-width": 2 });
  const line = (points, stroke, more) => svg("polyline", {
    points: points.map(([x, , z]) => [x, z]).join(" "), fill: "none", stroke, "stroke-width": 2.5, ...more,
  });
  const picture = svg("svg", { class: "map", viewBox: [left, top, width, depth], role: "img", "aria-label": "Map" },
    floorAround(episode.scene, everything),
    svg("g", { opacity: 0.2 }, ...goals.map((goal) => dot(goal, data.radius / data.unit, COLORS.goal))),
    line(reference, COLORS.goal, { class: "reference", "stroke-dasharray": "6 4" }),
    ...goals.map((goal) => dot(goal, size, COLORS.goal)),
    line([0, 1].map((metres) => [left + 2 * size + metres / data.unit, 0, top + depth - 2 * size]), COLORS.scale),
    ...paths.flatMap((path, run) => [
      line(path, COLORS.walks[run], { class: "walk" }),
      ...pointsOf(episode.walks[run].bumps).map((bump) => dot(bump, size / 2, COLORS.collision)),
      dot(path[0], 1.4 * size, "none", COLORS.walks[run]),
      dot(path.at(-1), 1.4 * size, COLORS.walks[run]),
    ]),
  );
  const key = [
    ...episode.walks.map((walk, run) => [`${walk.name || "walked"}, from the ring to the dot`, COLORS.walks[run]]),
    [`goal${reference.length ? `, and ${episode.isShortest ? "shortest" : "reference"} path` : ""}`, COLORS.goal],
    ["collision", COLORS.collision],
    ["1 m", COLORS.scale],
  ].map(([name, color]) => html("span", {}, html("span", { className: "swatch", style: `background: ${color}` }), name));
  return html("figure", {}, picture, html("figcaption", {}, ...key));
}

const headings = columns.map(heading);
const body = html("tbody");
const count = html("span", { id: "count", role: "status" });
const more = html("button", { id: "more" }, "Show more");
const search = html("input", { id: "search", type: "search", oninput: () => change({ search: search.value }) });
more.addEventListener("click", () => {
  const from = view.shown;
  view.shown *= 2;
  showRows(from);
});
const filters = ["outcome", "tier", "scene"].filter(varies).map(filter);
root.replaceChildren(
  html("div", { className: "filters" }, html("label", {}, "search", search), ...filters, count),
  html("div", { className: "wide" }, html("table", {}, html("thead", {}, html("tr", {}, ...headings)), body)),
  more,
);
showRows(0);
