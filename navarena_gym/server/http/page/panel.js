const KEYS = { x: 0, arrowup: 1, w: 1, arrowleft: 2, a: 2, arrowright: 3, d: 3, r: 4, f: 5, e: 6 };
const FIELDS = ["dataset", "split", "episode_index"];
const MILLISECONDS_A_STEP = 80;

const $ = (id) => document.getElementById(id);
const token = new URLSearchParams(location.hash.slice(1)).get("token");
let state = {};
let queue = Promise.resolve();
let waiting = 0;
let nextTick;

async function request(path, body) {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const reply = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
  const content = await reply.json();
  if (!reply.ok) throw new Error(content.detail);
  return content;
}

const call = async (verb, inputs = {}) => (await request(`call/${verb}`, { inputs })).outputs;

// Jobs run in turn, so that the pictures on the page are always of one moment.
function enqueue(job, { cascade = false } = {}) {
  waiting += 1;
  document.body.ariaBusy = "true";
  queue = queue.then(async () => {
    const problems = [];
    for (const part of [job, () => refresh(cascade)]) {
      await Promise.resolve().then(part).catch((error) => problems.push(error.message));
    }
    $("problem").textContent = problems[0] ?? "";
    $("problem").hidden = !problems.length;
    waiting -= 1;
    document.body.ariaBusy = String(waiting > 0);
    clearTimeout(nextTick);
    if (state.run === "running" && !waiting && !problems.length) {
      nextTick = setTimeout(() => enqueue(() => state.run === "running" && call("step_agent")), MILLISECONDS_A_STEP);
    }
  });
}

async function refresh(cascade) {
  state = await request("env-panel/state");
  if (!state.available) throw new Error(state.message);
  if (cascade) await showChoices();
  showEpisode();
  showMetrics((await call("evaluate")).metrics);
  showPicture($("map"), (await call("observe_top_down_map", { show_goal: $("show-goal").checked })).map);
  const goal = (await call("observe_goal_image")).image;
  $("goal-figure").hidden = !goal;
  if (goal) showPicture($("goal"), goal);
  const view = await call("observe_egocentric", { normalize_depth: false, with_raw_obs: false });
  showPicture($("rgb"), view.rgb);
  showDepth(view.depth, view.depth_range);
  const count = Number($("views").value);
  showPanorama(count ? (await call("observe_panorama", { n_views: count })).views : []);
}

async function showChoices() {
  for (const field of FIELDS) {
    const options = await request(`env-panel/options/${field}`);
    $(field).replaceChildren(...options.map(({ label, value }) => new Option(label, value)));
  }
  if (!$("agent").length) $("agent").append(...state.agents.map((name) => new Option(name)));
}

function showEpisode() {
  const episode = state.current_episode;
  const idle = state.run === "idle";
  for (const field of FIELDS) $(field).value = state[field];
  for (const id of [...FIELDS, "agent", "reset"]) $(id).disabled = !idle;
  $("play").disabled = state.run === "running" || !state.agents.length;
  $("pause").disabled = state.run !== "running";
  $("stop").disabled = idle;
  const aim = state.has_goal ? "Go to the goal." : "This episode has no goal to reach.";
  const target = episode.object_category ? `Find: ${episode.object_category}` : aim;
  $("instruction").textContent = episode.instruction ?? target;
  $("where").textContent =
    `Episode ${episode.episode_id} in ${episode.scene_id}${state.generated ? " (generated data)" : ""}` +
    ` · step ${state.step_count} of ${state.step_budget} ·`;
  $("status").textContent = state.done ? "ended" : idle ? "your turn" : state.run;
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
  $(field).addEventListener("change", ({ target }) => {
    const { value } = target;
    enqueue(() => request(`env-panel/field/${field}`, { value }), { cascade: field !== "episode_index" });
    target.blur();
  });
}
for (const action of ["play", "pause", "stop", "reset"]) {
  $(action).addEventListener("click", () => {
    enqueue(() => request(`env-panel/action/${action}`, { params: { agent: $("agent").value } }));
  });
}
for (const id of ["views", "show-goal"]) {
  $(id).addEventListener("change", ({ target }) => {
    enqueue(() => {});
    target.blur();
  });
}
addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (action === undefined || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
  event.preventDefault();
  if (!(event.repeat && waiting)) enqueue(() => call("step_discrete", { action }));
});

enqueue(() => {}, { cascade: true });
