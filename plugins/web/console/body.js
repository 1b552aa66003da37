import { request } from "./api.js";

const longestText = 256 * 1024;

/**
 * A body as text, or null if it is too long or is no text in UTF-8. A byte-order mark stays.
 * @param {string} path @param {number} size
 */
export async function bodyText(path, size) {
  if (size > longestText) {
    return null;
  }
  const content = await (await request("GET", path)).arrayBuffer();
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(content);
    return text.includes("\0") ? null : text;
  } catch {
    return null;
  }
}

export const notText = "It is not shown here, since it is longer than 256 KiB or is not text in UTF-8.";
