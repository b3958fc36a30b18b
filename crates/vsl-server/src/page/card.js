// One request: what is asked, who must answer, and the means to.

import { address } from './api.js';
import { GONE, command, element, json, moment, say, toolOf } from './text.js';

const CLAIM = 'claim:';
const MAX_NAMES = 12;

/** Nobody can see what such a request asks, so it can only be rejected. */
export const isErased = ({ args, reason }) => args === GONE && reason === GONE;

/** `desk` is what the viewer may do, and how; see desk.js. */
export function makeCard(request, desk) {
  const outlook = element('p.outlook');
  const standing = element('p.standing.faint.one-line');
  const result = element('p.result');
  outlook.role = result.role = 'status';
  let obstacles = [];

  const send = async (route, fields) => {
    mark('busy', true);
    say(result, `Sending your vote to ${route}…`);
    const onAsking = () => say(result, `Confirm on your device, to ${route}…`);
    try {
      const done = await desk.answer(route, { approval_id: request.approval_id, ...fields }, onAsking);
      say(result, ...outcome(route, done, obstacles));
    } catch (error) {
      say(result, `Could not ${route}: ${error.message}`, 'bad');
    }
    mark('busy', false);
  };
  const { means } = desk;
  const answers = means.buttons && buttons(send, request, desk);
  const tallies = request.panels.map(() => element('p.votes.faint.one-line'));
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
    ...request.panels.map((panel, index) => element('div', panelLine(panel), tallies[index])),
    answers,
    means.commands && commands(request, desk),
    desk.mayAct && !means.buttons && !means.commands && element('p.faint', 'Only a member can answer, and you are not one.'),
    standing,
    answers && result,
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
    const panels = state === 'waiting' ? current.panels : [];
    tallies.forEach((line, index) => say(line, panels[index] ? votesSoFar(panels[index]) : ''));
    say(standing, current ? `Expires ${moment(current.expires)}` : '');
  };
  return { node, show };
}

function outlookOf(state, obstacles) {
  if (state === 'waiting') return obstacles ? `Approving would not help now: ${obstacles}.` : 'Waiting for an answer.';
  if (state === 'gone') return 'No longer waiting.';
  return `No longer waiting: it was ${state}${obstacles && `, but ${obstacles}`}.`;
}

/** The words and the tone. Green is kept for an answer that does all that it seems to. */
function outcome(route, { done, votes, quorum, notice, remembered }, obstacles) {
  const recorded = `Your vote to ${route} is on record`;
  if (!done) return [`${recorded}: ${votes.rawJSON} of ${quorum.rawJSON}, so the request still waits. ${notice ?? ''}`];
  if (notice) return [`${recorded}. ${notice}`, 'bad'];
  if (route === 'approve' && obstacles.length) return [`${recorded}, but the action cannot run now: ${obstacles.join('; ')}.`, 'bad'];
  return [`${recorded}${remembered?.length ? ', and the approval is remembered' : ''}.`, 'good'];
}

/** Who must answer for one rule. */
function panelLine({ rule, approvers, not_by: notBy, quorum }) {
  const who = approvers ? ['of ', ...people(approvers)] : [quorum.rawJSON === '1' ? 'person' : 'people'];
  const but = notBy.length ? [', but not ', ...people(notBy)] : [];
  return element('p', element('strong', rule), ` needs ${quorum.rawJSON} `, ...who, ...but);
}

function people(entries) {
  const person = (entry) => element('span', entry.startsWith(CLAIM) ? `those in the group ${entry.slice(CLAIM.length)}` : entry);
  const shown = entries.slice(0, MAX_NAMES).flatMap((entry, index) => [index > 0 && ', ', person(entry)]);
  return [...shown, entries.length > MAX_NAMES && ` and ${entries.length - MAX_NAMES} more`];
}

const votesSoFar = ({ votes, quorum }) => (votes.length ? `${votes.length} of ${quorum.rawJSON} so far: ${votes.join(', ')}` : 'No vote yet');

function buttons(send, request, desk) {
  const comment = element('input');
  comment.ariaLabel = comment.placeholder = 'Comment, for the record (optional)';
  const remember = Object.assign(element('input'), { type: 'checkbox' });
  const [approve, reject] = [element('button.primary', desk.signing ? 'Approve with passkey' : 'Approve'), element('button', 'Reject')];
  const words = () => comment.value.trim() || null;
  approve.addEventListener('click', () => send('approve', { comment: words(), remember: remember.checked }));
  reject.addEventListener('click', () => send('reject', { reason: words() }));
  const cover = !isErased(request) && coverOf(request.panels);
  return element('fieldset.answers', comment, cover && element('label.remember', remember, cover), !isErased(request) && approve, reject);
}

/** What remembering would let through, if any rule allows it. */
function coverOf(panels) {
  const cover = ({ rule, remember }) =>
    `${remember.length ? `with the same ${remember.join(' and ')}` : 'whatever their values'}${panels.length > 1 ? ` (${rule})` : ''}`;
  const covers = panels.filter(({ remember }) => remember).map(cover);
  return covers.length > 0 && element('span', `Remember: also approve this run's later calls of this tool ${covers.join('; ')}`);
}

function commands(request, desk) {
  const words = (verb) => ['vsl', verb, request.approval_id, '--ledger', address, ...desk.signature()];
  return element(
    'div.commands',
    element('p.faint', `${desk.means.buttons ? 'A member without a passkey signs in a terminal' : 'A member must sign the answer'}. ${desk.howToSign}`),
    !isErased(request) && command(words('approve')),
    command(words('reject')),
  );
}
