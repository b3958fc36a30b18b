// Keeps the page fresh, and says when it is not.

import { askToSignIn, offerAccess } from './access.js';
import { call, token } from './api.js';
import { showApprovals } from './approvals.js';
import { desk } from './desk.js';
import { offerHalting } from './halting.js';
import { withLinkedFirst } from './link.js';
import { showLists } from './lists.js';
import { offerPasskey } from './passkey.js';
import { byId, moment, say } from './text.js';

const REFRESH_MS = 2000;
const STALE_AFTER_MS = 3 * REFRESH_MS;

let freshAt;
let fault;
let lastAsked = 0;

async function refresh() {
  const asked = ++lastAsked;
  try {
    const { role } = (desk.holder ??= await call('whoami'));
    if (['agent', 'executor'].includes(role)) return shut(`An ${role}'s token cannot read this page.`);
    // Halting must be on offer even if nothing can be read.
    showDesk();
    const [status, { events }] = await Promise.all([call('status?limit=101'), desk.readsAll ? call('events?limit=30') : {}]);
    status.pending = await withLinkedFirst(status.pending);
    if (asked !== lastAsked) return;
    show(status, events);
    [freshAt, fault] = [Date.now(), undefined];
  } catch (error) {
    if (error.status === 401) return shut(whyShut());
    if (asked === lastAsked) fault = error.message;
  }
  showStaleness();
}

function whyShut() {
  if (token.isSet()) return 'The server does not know that token, or it has expired.';
  return desk.holder ? 'Your sign-in has ended.' : '';
}

function shut(why) {
  [desk.holder, freshAt, fault] = [];
  return askToSignIn(why);
}

function showDesk() {
  const { name, role } = desk.holder;
  document.querySelector('main').hidden = false;
  byId('halting').hidden = byId('passkey').hidden = !desk.mayAct;
  for (const section of document.querySelectorAll('section:not(#waiting)')) section.hidden = !desk.readsAll;
  byId('name').hidden = Boolean(role);
  byId('sign-out').hidden = byId('holder').hidden = !role;
  say(byId('holder'), `${name}, ${role}`);
}

function show(status, events) {
  const { policy, pending } = status;
  desk.members = Object.entries(policy?.members ?? {}).map(([name, key]) => ({ name, key }));
  say(byId('policy'), policy ? `${policy.name}${policy.version ? `, version ${policy.version}` : ''}` : 'No active policy');
  say(byId('summary'), ...(desk.readsAll ? summary(status) : [`${count(pending)} waiting for you`]));
  document.title = pending.length ? `(${count(pending)}) VSL` : 'VSL';
  // A page that grew shorter would scroll by itself, and move the cards.
  document.body.style.minHeight = `${document.body.offsetHeight}px`;
  showApprovals(status, desk);
  if (desk.readsAll) showLists(status, events, desk);
}

const count = ({ length }) => (length > 100 ? 'over 100' : length);

/** The words and the tone. */
function summary({ pending, halts, unauthorised, values, capacity }) {
  const forged = unauthorised.rawJSON === '0' ? '' : ` · ${unauthorised.rawJSON} unauthorised: run vsl audit`;
  const missing = values.missing.rawJSON === '0' ? '' : ' · values missing';
  const held = values.legal_hold ? ' · legal hold' : '';
  const near = capacity.length ? ' · near a cap: run vsl status' : '';
  return [`${count(pending)} waiting · ${count(halts)} halted${forged}${missing}${held}${near}`, (halts.length || forged || missing) && 'bad'];
}

function showStaleness() {
  const isStale = fault !== undefined || Date.now() - freshAt > STALE_AFTER_MS;
  byId('stale').hidden = !isStale;
  const shown = freshAt ? `This page is stale. It shows how things stood at ${moment(freshAt)}` : 'Nothing could be loaded';
  if (isStale) say(byId('stale'), `${shown}: ${fault ?? 'the server is slow to answer'}`);
}

async function keepFresh() {
  if (byId('sign-in').hidden) await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}

// A hidden tab's timers are slowed.
document.addEventListener('visibilitychange', () => desk.holder && refresh());
desk.onOrder = refresh;
for (const offer of [offerAccess, offerHalting, offerPasskey]) offer(desk);

if (JSON.rawJSON) {
  keepFresh();
  setInterval(showStaleness, 1000);
} else {
  fault = 'this browser would round numbers, so use a newer one';
  showStaleness();
}
