// The requests that wait for people. A card keeps its place and its size, whatever becomes of its
// request, until the reader clears it away. So a tap answers the request that the person read.

import { isErased, makeCard } from './card.js';
import { fateOfLinked, linked } from './link.js';
import { byId, say } from './text.js';

const MAX_WAITING = 100;
const MAX_CARDS = 500;
/** A finger gives no warning, so buttons that have just come under it ignore it for this long. */
const SETTLING_MS = 700;

const list = byId('approvals');
const cards = new Map();
let isFirstShowing = true;

/** `desk` is what the viewer may do, and how; see desk.js. */
export function showApprovals({ pending, approved, rejected }, desk) {
  const means = JSON.stringify([desk.signing, desk.means]);
  const keyOf = (request) => `${request.approval_id} ${means} ${request.expires} ${isErased(request)}`;
  const waiting = new Map(pending.map((request) => [keyOf(request), request]));
  const answered = new Map([
    ...approved.map((request) => [request.approval_id, ['approved', request]]),
    ...rejected.map((request) => [request.approval_id, ['rejected']]),
  ]);
  for (const [key, request] of [...waiting].slice(0, MAX_WAITING)) {
    if (cards.has(key) || cards.size >= MAX_CARDS) continue;
    const card = makeCard(request, desk);
    card.node.classList.toggle('linked', request.approval_id === linked);
    cards.set(key, card);
    list.append(card.node);
    if (!isFirstShowing) settle(card.node);
  }
  if (isFirstShowing) say(byId('link-note'), fateOfLinked({ pending, approved, rejected }, desk));
  isFirstShowing = false;
  for (const [key, { node, show }] of cards) {
    show(...(waiting.has(key) ? ['waiting', waiting.get(key)] : (answered.get(node.dataset.id) ?? ['gone'])));
  }
  const more = [...waiting.keys()].filter((key) => !cards.has(key)).length;
  say(byId('approvals-note'), pending.length ? (more ? 'More wait behind these.' : '') : 'Nothing is waiting.');
  byId('clear').disabled = !list.querySelector('.gone');
}

function clear() {
  for (const [key, { node }] of cards) {
    if (!node.matches('.gone:not(.busy)')) continue;
    node.remove();
    cards.delete(key);
  }
  for (const { node } of cards.values()) settle(node);
  byId('clear').disabled = !list.querySelector('.gone');
  document.body.style.minHeight = '';
}

function settle(node) {
  node.classList.add('settling');
  setTimeout(() => node.classList.remove('settling'), SETTLING_MS);
}

byId('clear').addEventListener('click', clear);
// Whoever turns to something else while nothing waits has done with the cards.
document.addEventListener('click', ({ target }) => {
  if (cards.size && !list.contains(target) && !list.querySelector('article:not(.gone)')) clear();
});
