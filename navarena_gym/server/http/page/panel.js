// The server owns the episode and runs the agent. This page asks what is so, and shows it.
const KEYS = { x: 0, arrowup: 1, w: 1, arrowleft: 2, a: 2, arrowright: 3, d: 3, r: 4, f: 5, e: 6 };
const BACKWARDS = ["arrowdown", "s"];
const KEYS_OF_A_PICKER = /^( |enter|tab|escape|f\d+)$/; // These open its list or leave it, and choose nothing.
const FIELDS = ["dataset", "release", "split", "episode_index"];
const POLL_MILLISECONDS = { running: 60, otherwise: 500 };

const $ = (id) => document.getElementById(id);
let state = {};
let shownMoment;
let shownChoices;
let shownNotes = {};
let queue = Promise.resolve();
let waiting = 0;

class Offline extends Error {}

async function request(path, body) {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const reply = await fetch(`env-panel/${path}`, options).catch(() => {
    throw new Offline("The server does not answer. This page will go on by itself once it is back.");
  });
  if (reply.status === 401) throw new Offline("This server needs its token. Open the address that it printed, with #token=.");
  const content = await reply.json().catch(() => ({ detail: `The server failed, with status ${reply.status}.` }));
  if (!reply.ok) throw new Error(content.detail);
  return content;
}

function say(id, text) {
  $(id).textContent = text ?? "";
  $(id).hidden = !text;
}

// Jobs run in turn, so that the pictures on the page are always of one moment.
function enqueue(job) {
  queue = queue.then(job);
  return queue;
}

// Something that the person has asked for.
function command(job) {
  waiting += 1;
  document.body.setAttribute("aria-busy", true);
  enqueue(async () => {
    say("problem", null);
    say("notice", null);
    await job().catch((error) => error instanceof Offline || say("problem", error.message));
    await follow({ isOwnChange: true });
    // The task's error stands below already, with its traceback.
    if (state.task_error?.summary.includes($("problem").textContent.replace(/: $/, ""))) say("problem", null);
    waiting -= 1;
    document.body.setAttribute("aria-busy", waiting > 0);
  });
}

async function follow({ isOwnChange = false } = {}) {
  const [before, wasOffline] = [state, document.body.classList.contains("offline")];
  try {
    await refresh(isOwnChange);
    say("connection", null);
    document.body.classList.remove("offline");
    if (wasOffline && before.attempt) say("notice", "The server is back. This is its episode now.");
    else if (!isOwnChange && before.attempt && before.attempt !== state.attempt) {
      say("notice", "Another tab or program has begun this episode.");
    }
  } catch (error) {
    say("connection", error.message);
    document.body.classList.toggle("offline", error instanceof Offline);
  }
}

async function refresh(isOwnChange) {
  const latest = await request("state");
  if (!latest.available) throw new Error(latest.message);
  const wanted = { n_views: Number($("views").value), show_goal: $("show-goal").checked };
  const momentOf = (one) => JSON.stringify([one, wanted]);
  if (momentOf(latest) === shownMoment && !isOwnChange) return;
  const view = await request("view", wanted);
  const choices = JSON.stringify(["dataset", "release", "split", "episode_count", "datasets"].map((key) => view.state[key]));
  if (choices !== shownChoices || document.body.classList.contains("offline")) showChoices(await request("choices"));
  showState(view.state);
  showGoals(view);
  showFailures(view);
  showView(view);
  await showNotes(view.state);
  [state, shownMoment, shownChoices] = [view.state, momentOf(view.state), choices];
}

async function poll() {
  if (!waiting) await enqueue(follow);
  setTimeout(poll, POLL_MILLISECONDS[state.run] ?? POLL_MILLISECONDS.otherwise);
}

function showChoices(choices) {
  for (const field of FIELDS) $(field).replaceChildren(...choices[field].map(({ label, value }) => new Option(label, value)));
}

function showState(latest) {
  const episode = latest.current_episode;
  const idle = latest.run === "idle";
  for (const field of FIELDS) $(field).value = latest[field];
  // While nobody plays, the choice of agent is the person's own.
  if (!idle || latest.agent !== state.agent || String(latest.agents) !== String(state.agents)) {
    $("agent").replaceChildren(...latest.agents.map((name) => new Option(name, name, false, name === latest.agent)));
  }
  for (const control of [...[...FIELDS, "agent", "reset"].map($), ...$("own").elements]) control.disabled = !idle;
  $("own").hidden = episode.instruction === null;
  $("play").disabled = latest.run === "running" || !latest.agents.length;
  $("pause").disabled = latest.run !== "running";
  $("stop").disabled = idle;
  $("where").textContent =
    `Episode ${episode.episode_id} in ${episode.scene_id}${latest.generated ? " (generated data)" : ""}` +
    ` · step ${latest.step_count} of ${latest.step_budget} ·`;
  const turn = idle ? "your turn" : latest.waiting ? `${latest.run}, waiting for ${latest.agent} to answer` : latest.run;
  $("status").textContent = latest.done ? `ended: ${latest.outcome.replaceAll("_", " ")}` : turn;
}

function showGoals({ goals, state: latest }) {
  $("instruction").textContent = goals.at(-1)?.text || (latest.has_goal ? "Go to the goal." : "This episode has no goal to reach.");
  const past = goals.filter((goal) => goal.success !== null);
  $("past-goals").replaceChildren(...past.map((goal) => element("li", `${goal.success ? "✓ Reached" : "✗ Missed"} · ${goal.text}`)));
}

function showFailures({ task_errors: inView, state: latest }) {
  const named = [[latest.agent, latest.error], ...[latest.task_error, ...inView].map((error) => ["The task", error])];
  const failures = new Map(named.filter(([, error]) => error).map(([who, error]) => [`${who} failed. ${error.summary}`, error]));
  $("failure").hidden = !failures.size;
  if ($("failure").dataset.shown === String([...failures.keys()])) return; // A traceback that is open stays so.
  $("failure").dataset.shown = [...failures.keys()];
  $("failure").replaceChildren(...[...failures].map(([summary, { traceback }]) => {
    const details = Object.assign(element("details"), { className: "problem", role: "alert" });
    details.append(element("summary", summary), element("pre", traceback));
    return details;
  }));
}

async function showNotes({ attempt, note_count: count }) {
  const log = $("notes");
  if (shownNotes.attempt !== attempt) log.replaceChildren();
  shownNotes = log.children.length < count ? await request(`notes/${log.children.length}`) : { attempt, notes: [] };
  if (shownNotes.attempt !== attempt) return void (shownNotes = {}); // Another episode began meanwhile.
  const isAtTheEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 30;
  for (const { step, role, text, pictures } of shownNotes.notes) {
    const [note, content] = [element("article"), element("div")];
    const images = pictures.map((src) => Object.assign(element("img"), { src, alt: "A picture that the agent noted" }));
    content.append(Object.assign(element("p", text), { dir: "auto" }), ...images);
    note.append(Object.assign(element("span", `step ${step}\n${role}`), { className: "aside" }), content);
    log.append(note);
  }
  log.hidden = !log.children.length;
  if (isAtTheEnd) log.scrollTop = log.scrollHeight;
}

function showView(view) {
  showMetrics(view.metrics);
  showPicture($("map"), view.map);
  $("goal-figure").hidden = !view.goal;
  if (view.goal) showPicture($("goal"), view.goal);
  say("no-pictures", view.no_pictures && `Only the map can be shown. ${view.no_pictures}`);
  for (const part of document.querySelectorAll(".drawn")) part.hidden = !view.rgb;
  if (!view.rgb) return;
  showPicture($("rgb"), view.rgb);
  showDepth(view.depth, view.depth_range);
  showPanorama(view.panorama);
}

function element(tag, text = "") {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function showMetrics(metrics) {
  $("metrics").replaceChildren(...Object.entries(metrics).map(([name, value]) => {
    const row = element("tr");
    row.append(element("th", name), element("td", value === null ? "–" : value.toFixed(name === "steps_taken" ? 0 : 3)));
    return row;
  }));
}

function showPicture(image, png) {
  image.src = `data:image/png;base64,${png}`;
}

function showDepth({ __ndarray__: text, shape: [height, width] }, [nearest, farthest]) {
  const metres = new Float32Array(Uint8Array.from(atob(text), (character) => character.charCodeAt(0)).buffer);
  const picture = new ImageData(width, height);
  metres.forEach((depth, pixel) => {
    const grey = depth > 0 ? 255 * (1 - Math.sqrt((depth - nearest) / (farthest - nearest))) : 0;
    picture.data.fill(grey, 4 * pixel, 4 * pixel + 3);
    picture.data[4 * pixel + 3] = 255;
  });
  Object.assign($("depth"), { width, height }).getContext("2d").putImageData(picture, 0, 0);
  $("depth-scale").textContent = `Depth: white at ${nearest} m, black at ${farthest} m`;
}

function showPanorama(views) {
  $("panorama").replaceChildren(...views.map((view) => {
    const [figure, image] = [element("figure"), element("img")];
    image.alt = `${view.direction} (${view.heading_deg}°)`;
    showPicture(image, view.rgb_base64);
    figure.append(image, element("figcaption", image.alt));
    return figure;
  }));
}

const choose = (field, value) => command(async () => say("notice", (await request(`field/${field}`, { value })).notice));
for (const field of FIELDS) $(field).addEventListener("change", ({ target }) => choose(field, target.value));
$("own").addEventListener("submit", (event) => {
  event.preventDefault();
  document.activeElement.blur(); // The keys drive again.
  choose("instruction", $("own-instruction").value);
});
for (const action of ["play", "pause", "stop", "reset"]) {
  $(action).addEventListener("click", () => command(async () => {
    if ($(action).disabled) return; // The second half of a double click.
    await request(`action/${action}`, { params: { agent: $("agent").value, autoplay: true } });
  }));
}
for (const [id, property] of [["views", "value"], ["show-goal", "checked"]]) {
  $(id)[property] = JSON.parse(sessionStorage.getItem(id)) ?? $(id)[property];
  $(id).addEventListener("change", () => {
    sessionStorage.setItem(id, JSON.stringify($(id)[property]));
    command(async () => {});
  });
}
addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === $("own-instruction")) return;
  const action = KEYS[key];
  // A picker with the focus would take any letter or arrow as a choice, and the walk would be lost.
  const isForAPicker = event.target instanceof HTMLSelectElement && !KEYS_OF_A_PICKER.test(key);
  if (action !== undefined || BACKWARDS.includes(key) || isForAPicker) event.preventDefault();
  if (BACKWARDS.includes(key)) say("notice", "There is no step back. Turn round, and go forward.");
  if (action === undefined) return;
  const { attempt } = state;
  if (event.repeat && waiting) return;
  command(async () => say("notice", (await request("key", { action, attempt })).refusal));
});

$("notice").addEventListener("click", () => say("notice", null));

command(async () => {});
poll();
