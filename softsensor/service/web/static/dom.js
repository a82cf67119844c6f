// Builds elements from text, never from markup, so that no name or message can become part of the page.

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

// html("p.note", {title: "..."}, "text", child). The attributes are optional, and falsy children are left out.
const maker =
  (create) =>
  (selector, ...rest) => {
    const [name, ...classes] = selector.split(".");
    const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
    if (classes.length) attributes.class = classes.join(" ");
    return build(create(name), attributes, rest);
  };

export const html = maker((name) => document.createElement(name));
export const svg = maker((name) => document.createElementNS("http://www.w3.org/2000/svg", name));
export const byId = (id) => document.getElementById(id);

// Changes only what differs, so that focus, scrolling and a click under way outlast an update.
export function fill(id, ...children) {
  patch(byId(id), html("div", children));
}

function patch(parent, model) {
  const wanted = [...model.childNodes];
  const present = [...parent.childNodes];
  present.slice(wanted.length).forEach((node) => node.remove());
  wanted.forEach((next, place) => {
    const node = present[place];
    if (!node) return parent.append(next);
    if (node.isEqualNode(next)) return;
    if (node.nodeName !== next.nodeName || !node.attributes) return node.replaceWith(next);
    for (const { name } of [...node.attributes]) if (!next.hasAttribute(name)) node.removeAttribute(name);
    for (const { name, value } of next.attributes) node.setAttribute(name, value);
    patch(node, next);
  });
}
