// An episode that has been opened: its goals, its problems, its transcript, its map and its scores.
const wholePage = new Promise((resolve) => {
  if (document.readyState === "loading") addEventListener("DOMContentLoaded", resolve);
  else resolve();
});

const reachedLabel = (episode, walk) => `${walk.reached} of ${episode.goalCount}`;
const pictureAt = (path, run, alt) => html("img", { src: `${data.folders[run]}/${path}`, alt });

function detail(episode) {
  const { walks } = episode;
  const map = drawMap(episode);
  const line = (name, cell) => html("tr", {}, html("td", {}, ...breakable(name)), ...walks.map((walk) => html("td", {}, cell(walk))));
  const facts = html("table", { className: "numbers" },
    ...(walks.length > 1 ? [line("run", (walk) => walk.name), line("outcome", (walk) => outcomeLabel(walk.outcome))] : []),
    episode.goalCount > 1 && line("goals reached", (walk) => reachedLabel(episode, walk)),
    line("steps", (walk) => walk.steps),
    line("collisions", (walk) => formatNumber(walk.collisions)),
    ...Object.keys(walks[0].metrics).map((name) => line(name, (walk) => formatNumber(walk.metrics[name]))),
  );
  const words = html("div", {},
    ...(episode.goalCount > 1 ? goalList(episode, map) : goalWords(walks[0].goals.at(-1), 0)),
    html("p", { className: "aside" }, `In ${episode.scene}. ${data.meanings[episode.outcome] ?? ""}`),
    ...walks.flatMap(problems),
    ...walks.map((walk, run) => walk.transcript !== null && transcript(walk, run, map)),
  );
  return html("div", { className: "detail" }, words, map.figure, html("div", {}, facts));
}

function goalWords({ text, picture }, run) {
  return [html("p", { dir: "auto" }, text), picture && pictureAt(picture, run, "The goal")];
}

function goalList({ walks, goalCount }, map) {
  const furthest = walks.reduce((best, walk) => (walk.goals.length > best.goals.length ? walk : best));
  const result = (goal) => ({ true: "reached", false: "missed", null: "unfinished" })[goal?.success] ?? "not given";
  const items = furthest.goals.map((goal, place) => {
    const results = walks.map(({ name, goals }) => (
      html("span", { className: `outcome ${result(goals[place])}` }, `${name} ${result(goals[place])}`.trim())
    ));
    const onclick = ({ currentTarget: button }) => {
      const isChosen = button.ariaPressed !== "true";
      for (const item of items) item.firstChild.ariaPressed = isChosen && item.firstChild === button;
      map.showGoal(isChosen ? place : null);
    };
    return html("li", {}, html("button", { onclick, ariaPressed: false }, html("div", {}, ...results), ...goalWords(goal, walks.indexOf(furthest))));
  });
  const left = goalCount - items.length;
  const advice = `Choose a goal to see the walk and the shortest way to it.${left > 0 ? ` The episode ended before the other ${left}.` : ""}`;
  return [html("ol", { className: "goals" }, ...items), html("p", { className: "aside" }, advice)];
}

function problems({ name, error, warnings }) {
  const by = name && `${name}: `;
  const failure = error ? [
    html("p", { className: "failure" }, by + error.summary),
    html("details", {}, html("summary", {}, "Traceback"), html("pre", {}, error.traceback)),
  ] : [];
  return [...failure, ...warnings.map((warning) => html("p", { className: "remark" }, by + warning))];
}

function transcript(walk, run, map) {
  const section = html("section", { className: "transcript", ariaLabel: "Transcript" });
  wholePage.then(() => unpack(document.querySelectorAll(".packed")[walk.transcript].textContent)).then((turns) => {
    const slider = html("input", { type: "range", max: turns.length - 1, value: 0, ariaLabel: "Turn", oninput: () => show() });
    const [back, next] = [["Back", -1], ["Next", 1]].map(([label, by]) => (
      html("button", { onclick: () => show(slider.valueAsNumber += by) }, label)
    ));
    const [where, shown] = [html("p", { className: "aside", role: "status" }), html("div", { className: "turn" })];
    // A system prompt is folded, since it would push the first picture out of sight.
    const note = ([role, text, pictures]) => html(role === "system" ? "details" : "div", { className: "note" },
      role && html(role === "system" ? "summary" : "b", {}, role),
      html("p", { dir: "auto" }, text),
      ...pictures.map((path) => pictureAt(path, run, "A picture that the agent noted")),
    );

    function show() {
      const at = slider.valueAsNumber;
      const hasPictures = (turn) => turn.notes.some(([, , pictures]) => pictures.length);
      const [turn, lastSeen] = [turns[at], turns.slice(0, at + 1).findLast(hasPictures)];
      const earlier = lastSeen && lastSeen !== turn && ["", `The last picture, from step ${lastSeen.step}:`, lastSeen.notes.findLast((one) => one[2].length)[2]];
      where.textContent = `${walk.name && `${walk.name}: `}turn ${at + 1} of ${turns.length}, at step ${turn.step}`;
      shown.replaceChildren(...[...(earlier ? [earlier] : []), ...turn.notes, ...(turn.did ? [["did", turn.did, []]] : [])].map(note));
      [back.disabled, next.disabled] = [at === 0, at === turns.length - 1];
      map.showAgent(turn);
    }

    section.append(html("div", { className: "stepper" }, back, next, slider), where, shown);
    show();
  });
  return section;
}
