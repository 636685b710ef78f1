// The server owns the episode and runs the agent. This page asks what is so, and shows it.
const KEYS = { x: 0, arrowup: 1, w: 1, arrowleft: 2, a: 2, arrowright: 3, d: 3, r: 4, f: 5, e: 6 };
const FIELDS = ["dataset", "release", "split", "episode_index"];
const POLL_MILLISECONDS = { running: 60, otherwise: 500 };

const $ = (id) => document.getElementById(id);
let state = {};
let shownMoment;
let shownChoices;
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
  const content = await reply.json();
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
    waiting -= 1;
    document.body.setAttribute("aria-busy", waiting > 0);
  });
}

async function follow({ isOwnChange = false } = {}) {
  const [before, wasOffline] = [state, document.body.classList.contains("offline")];
  try {
    await refresh(isOwnChange);
    say("connection", null);
    if (wasOffline && before.attempt) say("notice", "The server is back. This is its episode now.");
    else if (!isOwnChange && before.attempt && before.attempt !== state.attempt) {
      say("notice", "Another tab or program has begun this episode.");
    }
  } catch (error) {
    say("connection", error.message);
  }
  document.body.classList.toggle("offline", !$("connection").hidden);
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
  showView(view);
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
  for (const id of [...FIELDS, "agent", "reset"]) $(id).disabled = !idle;
  $("play").disabled = latest.run === "running" || !latest.agents.length;
  $("pause").disabled = latest.run !== "running";
  $("stop").disabled = idle;
  const aim = latest.has_goal ? "Go to the goal." : "This episode has no goal to reach.";
  const target = episode.object_category ? `Find: ${episode.object_category}` : aim;
  $("instruction").textContent = episode.instruction ?? target;
  $("where").textContent =
    `Episode ${episode.episode_id} in ${episode.scene_id}${latest.generated ? " (generated data)" : ""}` +
    ` · step ${latest.step_count} of ${latest.step_budget} ·`;
  $("status").textContent = latest.done ? `ended: ${latest.outcome.replaceAll("_", " ")}` : idle ? "your turn" : latest.run;
  $("failure").hidden = !latest.error;
  $("failure").querySelector("summary").textContent = latest.error ? `${latest.agent} failed. ${latest.error.summary}` : "";
  $("failure").querySelector("pre").textContent = latest.error?.traceback ?? "";
  if (latest.error) say("problem", null); // It would only say the same again.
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

for (const field of FIELDS) {
  $(field).addEventListener("change", ({ target: { value } }) => command(() => request(`field/${field}`, { value })));
}
for (const action of ["play", "pause", "stop", "reset"]) {
  $(action).addEventListener("click", () => command(async () => {
    if ($(action).disabled) return; // The second half of a double click.
    await request(`action/${action}`, { params: { agent: $("agent").value, autoplay: true } });
  }));
}
for (const id of ["views", "show-goal"]) $(id).addEventListener("change", () => command(async () => {}));
addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (action === undefined || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault(); // A picker with the focus would take the key as a choice. Space still opens its list.
  const { attempt } = state;
  if (event.repeat && waiting) return;
  command(async () => say("notice", (await request("key", { action, attempt })).refusal));
});

command(async () => {});
poll();
