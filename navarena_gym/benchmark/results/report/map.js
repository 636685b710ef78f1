// An episode's map: one picture for each storey that a walk, a goal or a path is on.
const STOREY = 1.2; // Metres. Floors that are nearer than this in height are drawn as one.
const STAIR = 1.8; // A point this far from every floor is on a storey of its own, and not on a stair.
const SMALLEST_STOREY = 4; // Square metres. Less is a landing or a table.
const SAME_OBJECT = 1; // Metres between two of its view points.
const COLORS = { walks: ["#4a8fe7", "#e8890c"], goal: "#2e9e5b", miss: "#d43d3d", floor: "#8a919c55", other: "#8a919c" };

function pointsOf(differences) {
  const numbers = differences ? differences.split(",").map(Number) : [];
  const points = [];
  for (let at = 0; at < numbers.length; at += 3) {
    points.push([0, 1, 2].map((axis) => (points.at(-1)?.[axis] ?? 0) + numbers[at + axis]));
  }
  return points;
}

function trianglesOf(scene) {
  const numbers = data.floors[scene] ?? [];
  return Array.from({ length: numbers.length / 7 }, (_, place) => numbers.slice(7 * place, 7 * place + 7));
}

// The heights of a scene's storeys, from the lowest: those with the most floor, then any others that `points` need.
function storeyHeights(triangles, points) {
  const areas = new Map();
  for (const [ax, az, bx, bz, cx, cz, y] of triangles) {
    const [height, area] = [5 * Math.round(y / 5), Math.abs((bx - ax) * (cz - az) - (cx - ax) * (bz - az)) / 2];
    areas.set(height, (areas.get(height) ?? 0) + area * data.unit ** 2);
  }
  const heights = [];
  const addIfApart = (height, metres) => heights.every((other) => Math.abs(other - height) * data.unit >= metres) && heights.push(height);
  for (const [height, area] of [...areas].sort((a, b) => b[1] - a[1])) if (area >= SMALLEST_STOREY) addIfApart(height, STOREY);
  for (const [, height] of points) addIfApart(height, STAIR);
  return heights.sort((a, b) => a - b);
}

const metresBetween = (one, other) => Math.hypot(...one.map((value, axis) => value - other[axis])) * data.unit;
const resultColor = (goal) => ({ true: COLORS.goal, false: COLORS.miss, null: COLORS.other })[goal.success];

// Returns the `figure`, with `showGoal` to pick out the way to one of several goals and `showAgent` to mark a pose.
function drawMap(episode) {
  const hasSeveral = episode.goalCount > 1;
  const walks = episode.walks.map((walk) => ({
    path: pointsOf(walk.path),
    bumps: pointsOf(walk.bumps),
    goals: walk.goals.map((goal) => ({ ...goal, points: pointsOf(goal.points), way: pointsOf(goal.way), walked: pointsOf(goal.walked) })),
  }));
  const goals = walks.flatMap((walk) => walk.goals);
  const everything = [...walks.flatMap((walk) => walk.path), ...goals.flatMap((goal) => [...goal.points, ...goal.way])];
  const triangles = trianglesOf(episode.scene);
  const heights = storeyHeights(triangles, everything);
  const storeyAt = (y) => heights.reduce((best, height) => (Math.abs(height - y) < Math.abs(best - y) ? height : best));
  const storeys = heights.filter((height) => everything.some(([, y]) => storeyAt(y) === height)).reverse();
  const [[left, width], [top, depth]] = [0, 2].map((axis) => {
    const [values, margin] = [everything.map((point) => point[axis]), Math.max(2, data.radius) / data.unit];
    return [Math.min(...values) - margin, Math.max(...values) - Math.min(...values) + 2 * margin];
  });
  const size = Math.max(width, depth) / 90;

  function drawStorey(height) {
    const isHere = ([, y]) => storeyAt(y) === height;
    const dots = (points, r, fill, stroke = "none", more = {}) => points.filter(isHere).map(([cx, , cy]) => (
      svg("circle", { cx, cy, r, fill, stroke, "stroke-width": 2, ...more })
    ));
    // A stretch that leads to another storey is drawn on both.
    const line = (points, stroke, thickness, more) => svg("path", {
      d: points.map((point, at) => `${at && (isHere(point) || isHere(points[at - 1])) ? "L" : "M"}${point[0]} ${point[2]}`).join(""),
      fill: "none", stroke, "stroke-width": thickness, ...more,
    });
    const way = (goal) => line(goal.way, COLORS.goal, 2.5, { class: "reference", "stroke-dasharray": "6 4" });
    const taken = [];
    // Two goals may be one object, so a mark moves aside from those before it.
    const freePlace = ([x, , z]) => {
      while (taken.some((other) => Math.hypot(x - other[0], z - other[1]) < 4.5 * size)) z -= size;
      taken.push([x, z]);
      return [x, z];
    };
    const numbered = (goal, place, run) => {
      // Two runs with the same result at the same object share a mark. Any other has its run's colour round it.
      const isAlike = ({ goals: { [place]: other } }) => (
        other?.success === goal.success && other.points.some((point) => metresBetween(point, goal.points[0]) < SAME_OBJECT)
      );
      const isShared = goal.points.length && walks.every(isAlike);
      return (isShared && run ? [] : goal.points).filter(isHere).map(freePlace).map(([x, z]) => svg("g", { class: "goal" },
        ...dots([[x, height, z]], 2.6 * size, resultColor(goal), isShared ? "none" : COLORS.walks[run]),
        svg("text", { x, y: z, "font-size": 3.4 * size }, place + 1),
      ));
    };
    const floor = triangles.filter((triangle) => storeyAt(triangle[6]) === height && Math.abs(triangle[6] - height) * data.unit < STAIR);
    const [chosen, agent, only] = [svg("g", { class: "chosen" }), svg("g", {}), hasSeveral ? null : walks[0].goals.at(-1)];
    // Of two walks, the first is the wider, so that it shows on both sides of the second.
    const scaleOf = (run) => (run < walks.length - 1 ? 1.6 : 1);
    const picture = svg("svg", { class: "map", viewBox: [left, top, width, depth], role: "img", "aria-label": "Map" },
      svg("path", { d: floor.map((triangle) => `M${triangle.slice(0, 6)}Z`).join(""), fill: COLORS.floor, class: "floor" }),
      svg("path", { d: `M${left + 2 * size} ${top + depth - 2 * size}h${1 / data.unit}`, stroke: COLORS.other, "stroke-width": 2.5 }),
      ...(only ? [
        svg("g", { opacity: 0.2 }, ...dots(only.points, data.radius / data.unit, COLORS.goal)),
        way(only),
        ...dots(only.points, size, COLORS.goal, "none", { class: "goal" }),
      ] : []),
      ...walks.flatMap(({ path, bumps }, run) => [
        line(path, COLORS.walks[run], 2.5 * scaleOf(run) ** 2, { class: "walk" }),
        ...dots(bumps, size / 2, COLORS.miss),
        ...dots(path.slice(0, 1), 1.4 * size * scaleOf(run), "none", COLORS.walks[run]),
        ...dots(path.slice(-1), 1.4 * size * scaleOf(run), COLORS.walks[run], "none", { class: "end" }),
      ]),
      chosen,
      ...(only ? [] : walks.flatMap((walk, run) => walk.goals.flatMap((goal, place) => numbered(goal, place, run)))),
      agent,
    );
    const label = storeys.length > 1 && html("p", { className: "aside" }, `The storey at ${(height * data.unit).toFixed(1)} m`);
    return {
      element: html("div", { className: "storey" }, label, picture),
      showGoal(place) {
        picture.classList.toggle("has-chosen", place !== null);
        chosen.replaceChildren(...walks.flatMap(({ goals: { [place]: goal } }, run) => (
          goal ? [line(goal.walked, COLORS.walks[run], 2.5 * scaleOf(run) ** 2), way(goal)] : []
        )));
      },
      showAgent({ place, heading }) {
        const transform = `translate(${place[0]} ${place[2]}) rotate(${(-heading * 180) / Math.PI}) scale(${1.2 * size})`;
        agent.replaceChildren(...(isHere(place) ? [svg("path", { class: "agent", d: "M0 -3L2 2L0 1L-2 2Z", transform })] : []));
      },
    };
  }

  const drawn = storeys.map(drawStorey);
  const elsewhere = episode.walks.flatMap((walk, run) => {
    const [points, end] = [walks[run].goals.at(-1).points, walks[run].path.at(-1)];
    const isApart = !hasSeveral && walk.outcome !== "success" && points.length && points.every(([, y]) => storeyAt(y) !== storeyAt(end[1]));
    const where = points[0]?.[1] > end[1] ? "below" : "above";
    return isApart ? [html("p", { className: "remark" }, `${walk.name || "It"} ended on another storey, ${where} the goal.`)] : [];
  });
  const key = [
    ...episode.walks.map((walk, run) => [`${walk.name || "walked"}, from the ring to the dot`, COLORS.walks[run]]),
    ...(hasSeveral
      ? [["goal reached", COLORS.goal], ["goal missed, or collision", COLORS.miss]]
      : [[`goal${goals[0].way.length ? `, and ${episode.isShortest ? "shortest" : "reference"} path` : ""}`, COLORS.goal], ["collision", COLORS.miss]]),
    ["1 m", COLORS.other],
  ].map(([name, color]) => html("span", {}, html("span", { className: "swatch", style: `background: ${color}` }), name));
  return {
    figure: html("figure", {}, ...elsewhere, ...drawn.map((storey) => storey.element), html("figcaption", {}, ...key)),
    showGoal: (place) => drawn.forEach((storey) => storey.showGoal(place)),
    showAgent: (pose) => drawn.forEach((storey) => storey.showAgent(pose)),
  };
}
