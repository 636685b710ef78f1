// The page's data, and its small parts. Data becomes text nodes, and never markup.
const root = document.getElementById("episodes");
const data = await unpack(root.dataset.packed);

async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function html(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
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

// A name such as distance_to_goal may be broken after each word.
const breakable = (name) => name.split(/(?<=_)/).flatMap((part) => [part, html("wbr")]);
const outcomeLabel = (outcome) => html("span", { className: `outcome ${outcome}` }, ...breakable(outcome));
