// The requests that wait for people. A card keeps its place and its size, whatever becomes of its
// request, until the reader clears it away. So a tap answers the request that the person read.

import { address } from './api.js';
import { GONE, byId, command, element, json, moment, say, toolOf } from './text.js';

const MAX_WAITING = 100;
const MAX_CARDS = 500;
/** A finger gives no warning, so buttons that have just come under it ignore it for this long. */
const SETTLING_MS = 700;

const list = byId('approvals');
const cards = new Map();
let isFirstShowing = true;

/** `desk` is what the viewer may do, and how; see main.js. */
export function showApprovals({ pending, approved, rejected }, desk) {
  const keyOf = (request) => `${request.approval_id} ${desk.signing} ${request.expires} ${isErased(request)}`;
  const waiting = new Map(pending.map((request) => [keyOf(request), request]));
  const answered = new Map([
    ...approved.map((request) => [request.approval_id, ['approved', request]]),
    ...rejected.map((request) => [request.approval_id, ['rejected']]),
  ]);
  for (const [key, request] of [...waiting].slice(0, MAX_WAITING)) {
    if (cards.has(key) || cards.size >= MAX_CARDS) continue;
    const card = makeCard(request, desk);
    cards.set(key, card);
    list.append(card.node);
    if (!isFirstShowing) settle(card.node);
  }
  isFirstShowing = false;
  for (const [key, { node, show }] of cards) {
    show(...(waiting.has(key) ? ['waiting', waiting.get(key)] : (answered.get(node.dataset.id) ?? ['gone'])));
  }
  const more = [...waiting.keys()].filter((key) => !cards.has(key)).length;
  say(byId('approvals-note'), pending.length ? (more ? 'More wait behind these.' : '') : 'Nothing is waiting.');
  byId('clear').disabled = !list.querySelector('.gone');
}

/** Nobody can see what such a request asks, so it can only be rejected. */
const isErased = ({ args, reason }) => args === GONE && reason === GONE;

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

function makeCard(request, desk) {
  const outlook = element('p.outlook');
  const standing = element('p.standing.faint.one-line');
  const result = element('p.result');
  outlook.role = result.role = 'status';
  let obstacles = [];

  const send = async (route, fields) => {
    mark('busy', true);
    say(result, `Sending your vote to ${route}…`);
    try {
      const done = await desk.order(route, { approval_id: request.approval_id, ...fields });
      say(result, ...outcome(route, done, obstacles));
    } catch (error) {
      say(result, `Could not ${route}: ${error.message}`, 'bad');
    }
    mark('busy', false);
  };
  const answers = desk.signing ? commands(request, desk) : desk.mayAct && buttons(send, request);
  const hasContext = !isErased(request) && JSON.stringify(request.context) !== '{}';
  const node = element(
    'article.panel',
    outlook,
    element('h3', element('span', toolOf(request))),
    element('p.faint', 'asked by ', element('strong', request.agent), ' in run ', element('span', request.run)),
    element('p', element('span.label.escalate', request.rules.join(', ')), element('span', request.reason)),
    json(request.args),
    hasContext && element('p.faint', 'Context'),
    hasContext && json(request.context),
    answers,
    standing,
    !desk.signing && desk.mayAct && result,
  );
  node.dataset.id = request.approval_id;

  const mark = (name, isSo) => {
    node.classList.toggle(name, isSo);
    if (answers) answers.disabled = node.matches('.gone, .busy');
  };
  const show = (state, current) => {
    obstacles = current?.obstacles ?? [];
    mark('gone', state !== 'waiting');
    mark('futile', obstacles.length > 0);
    say(outlook, outlookOf(state, obstacles.join('; ')), obstacles.length && 'bad');
    const votes = current?.votes.length ? `${current.votes.length} of ${current.quorum.rawJSON} votes (${current.votes.join(', ')}). ` : '';
    say(standing, current ? `${votes}Expires ${moment(current.expires)}` : '');
  };
  return { node, show };
}

function outlookOf(state, obstacles) {
  if (state === 'waiting') return obstacles ? `Approving would not help now: ${obstacles}.` : 'Waiting for an answer.';
  if (state === 'gone') return 'No longer waiting.';
  return `No longer waiting: it was ${state}${obstacles && `, but ${obstacles}`}.`;
}

/** The words and the tone. Green is kept for an answer that does all that it seems to. */
function outcome(route, { done, votes, quorum, notice }, obstacles) {
  const recorded = `Your vote to ${route} is on record`;
  if (!done) return [`${recorded}: ${votes.rawJSON} of ${quorum.rawJSON}, so the request still waits. ${notice ?? ''}`];
  if (notice) return [`${recorded}. ${notice}`, 'bad'];
  if (route === 'approve' && obstacles.length) return [`${recorded}, but the action cannot run now: ${obstacles.join('; ')}.`, 'bad'];
  return [`${recorded}.`, 'good'];
}

function buttons(send, request) {
  const reason = element('input');
  reason.ariaLabel = reason.placeholder = 'Reason for rejecting (optional)';
  const [approve, reject] = [element('button.primary', 'Approve'), element('button', 'Reject')];
  approve.addEventListener('click', () => send('approve', {}));
  reject.addEventListener('click', () => send('reject', { reason: reason.value.trim() || null }));
  return element('fieldset.answers', !isErased(request) && approve, reject, reason);
}

function commands(request, desk) {
  const words = (verb) => ['vsl', verb, request.approval_id, '--ledger', address, ...desk.signature()];
  return element(
    'div.commands',
    element('p.faint', `A member must sign the answer. ${desk.howToSign}`),
    !isErased(request) && command(words('approve')),
    command(words('reject')),
  );
}

byId('clear').addEventListener('click', clear);
// Whoever turns to something else while nothing waits has done with the cards.
document.addEventListener('click', ({ target }) => {
  if (cards.size && !list.contains(target) && !list.querySelector('article:not(.gone)')) clear();
});
