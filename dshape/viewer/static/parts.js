// The pieces of the page. Names and labels only ever become text nodes and attribute values.

const SVG = "http://www.w3.org/2000/svg";
const TIE_SPACING = 4; // points between the lines that join two outlines

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;

/** The entries that have a value, as a query string. */
export function parameters(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value || value === 0));
}

export const address = (values) => `#${parameters(values)}`;

/** Attributes and children that are null or false are left out. */
export function element(tag, attributes, ...children) {
  const made = tag.startsWith("svg:")
    ? document.createElementNS(SVG, tag.slice(4))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value || value === 0) made.setAttribute(name, value);
  }
  made.append(...children.flat().filter(Boolean));
  return made;
}

export const quiet = (text) => text && element("span", { class: "quiet" }, text);

export function card(title, notes, ...body) {
  const heading = element("div", { class: "heading" }, element("h2", {}, title), notes);
  return element("section", { class: "card" }, heading, ...body);
}

export function picture(item, summary) {
  if (!summary.images) return element("div", { class: "picture" }, item.name);
  const stored = `thumbnail?${parameters({ name: item.name, generation: summary.generation })}`;
  return element("img", { class: "picture", alt: "", src: item.image ?? stored });
}

export function tile(item, summary, attributes = {}) {
  const marks = { right: item.right, wrong: item.right === false, flagged: item.flags.length };
  return element(
    "a",
    {
      class: ["tile", ...Object.keys(marks).filter((mark) => marks[mark])].join(" "),
      href: address({ item: item.name }),
      title: [item.name, item.label, item.flags.join(", ")].filter(Boolean).join("\n"),
      ...attributes,
    },
    picture(item, summary),
    summary.images && element("span", {}, item.name.split("/").pop()),
    quiet(item.label),
    quiet(item.distance?.toPrecision(3)),
  );
}

export const tiles = (made) => element("div", { class: "tiles" }, made);

export function pager({ page, pages }, state) {
  if (pages === 1) return null;
  const to = (number) => number >= 1 && number <= pages && address({ ...state, page: number });
  const change = (event) => (location.hash = to(Math.round(event.target.value)) || location.hash);
  return element(
    "span",
    { class: "pager end" },
    element("a", { href: to(page - 1) }, "‹ Previous"),
    element("input", { type: "number", min: 1, max: pages, value: page, "aria-label": "Page", change }),
    quiet(`of ${pages.toLocaleString("en")}`),
    element("a", { href: to(page + 1) }, "Next ›"),
  );
}

/** Two outlines on top of each other, with ties between the points that meet. */
export function overlay(own, { name, outline, mirrored, degrees }) {
  const reach = 1.04 * Math.max(...[...own, ...outline].flat().map(Math.abs));
  const ties = own
    .map(([x1, y1], point) => ({ x1, y1, x2: outline[point][0], y2: outline[point][1] }))
    .filter((_, point) => point % TIE_SPACING === 0);
  const drawing = element(
    "svg:svg",
    { class: "overlay", viewBox: [-reach, -reach, 2 * reach, 2 * reach].join(" ") },
    ties.map((ends) => element("svg:line", ends)),
    element("svg:polygon", { class: "own", points: own.join(" ") }),
    element("svg:polygon", { class: "other", points: outline.join(" ") }),
  );
  const moves = `${mirrored ? "mirrored and " : ""}turned by ${Math.round(degrees)}°`;
  const caption = element("p", {}, element("span", { class: "other" }, name), element("br", {}), quiet(moves));
  return card("Outlines, aligned", [], drawing, caption);
}
