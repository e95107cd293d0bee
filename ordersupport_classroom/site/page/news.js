// What an update did with each file. It is kept until the student has closed the message.

import { readStored, writeStored } from "./storage.js";

export const NEWS = ".update-news.json"; // among the stored files, and hidden

export async function showNews({ Dialog, showDialog, Widget }) {
  const stored = await readStored();
  const news = stored.get(NEWS)?.content.news ?? [];
  if (!news.length) return;
  const add = (parent, tag, textContent = "") =>
    parent.appendChild(Object.assign(document.createElement(tag), { textContent }));
  const body = new Widget();
  body.addClass("ordersupport-news");
  add(body.node, "p", "Everything that you wrote is kept.");
  const list = add(body.node, "dl");
  for (const [path, text] of news) {
    add(list, "dt", path);
    add(list, "dd", text);
  }
  await showDialog({ title: "The course was updated", body, buttons: [Dialog.okButton()] });
  await writeStored(stored, new Map([[NEWS, null]]));
}
