// Builds and updates elements. A string is always text, and never markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | (Leaf | (Leaf | Leaf[])[])[]} Content */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** @param {Content[]} content */
export function nodes(content) {
  const leaves = /** @type {Leaf[]} */ (content.flat(3));
  return leaves
    .filter((leaf) => leaf || leaf === 0)
    .map((leaf) => (leaf instanceof Node ? leaf : document.createTextNode(String(leaf))));
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element @param {Attributes} attributes @param {Content[]} content
 */
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      Reflect.set(element, name, value);
    } else if (name === "style") {
      // The page's policy forbids the attribute.
      element.style.cssText = String(value);
    } else if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  element.append(...nodes(content));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Content[]} content
 */
export const h = (tag, attributes = {}, ...content) => fill(document.createElement(tag), attributes, content);

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {Content[]} content */
export const svg = (tag, attributes, ...content) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);

/** @param {HTMLElement | SVGElement} old @param {HTMLElement | SVGElement} fresh */
function copyAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "style") {
      old.style.cssText = fresh.style.cssText;
    } else if (name !== "open" && value !== old.getAttribute(name)) {
      value === null ? old.removeAttribute(name) : old.setAttribute(name, value);
    }
  }
  old.onclick = fresh.onclick;
}

/**
 * Gives an element new content in place, so that the focus, a selection and what is unfolded outlast a refresh.
 * @param {Element} parent @param {Content[]} content
 */
export function show(parent, ...content) {
  const wanted = nodes(content);
  const present = [...parent.childNodes];
  present.slice(wanted.length).forEach((node) => node.remove());
  wanted.forEach((fresh, place) => {
    const old = present[place];
    if (!old) {
      parent.append(fresh);
    } else if (old.nodeName !== fresh.nodeName) {
      old.replaceWith(fresh);
    } else if (old instanceof HTMLElement || old instanceof SVGElement) {
      copyAttributes(old, /** @type {HTMLElement} */ (fresh));
      show(old, [...fresh.childNodes]);
    } else if (old.nodeValue !== fresh.nodeValue) {
      old.nodeValue = fresh.nodeValue;
    }
  });
}
