// Signs in, keeps the page fresh, and says when it is not.

import { call, token } from './api.js';
import { showApprovals } from './approvals.js';
import { offerHalting } from './halting.js';
import { showLists } from './lists.js';
import { byId, moment, say } from './text.js';

const REFRESH_MS = 2000;
const STALE_AFTER_MS = 3 * REFRESH_MS;

let holder;
let freshAt;
let fault;
let lastAsked = 0;

/** What the viewer may do, and how. */
const desk = {
  get mayAct() {
    return holder.role !== 'auditor';
  },
  get howToSign() {
    return holder.role ? "Run one of these with your key's file, and an operator's token in VSL_TOKEN:" : "Run one of these with your name and your key's file:";
  },
  signature() {
    const name = holder.role === 'operator' ? holder.name : 'NAME';
    return [...(name.startsWith('-') ? [`--by=${name}`] : ['--by', name]), ...(desk.signing ? ['--key', 'PRIVATE'] : [])];
  },
  async order(route, fields) {
    const by = holder.name ?? byId('name').value.trim();
    if (!by) {
      byId('name').focus();
      throw new Error('give your name first, at the top of the page');
    }
    const done = await call(route, { ...fields, by });
    refresh();
    return done;
  },
};

async function refresh() {
  const asked = ++lastAsked;
  try {
    holder ??= await call('whoami');
    if (['agent', 'executor'].includes(holder.role)) return askForToken(`An ${holder.role}'s token cannot read this page.`);
    // Halting must be on offer even if nothing can be read.
    showDesk();
    const [status, { events }] = await Promise.all([call('status?limit=101'), call('events?limit=30')]);
    if (asked !== lastAsked) return;
    show(status, events);
    [freshAt, fault] = [Date.now(), undefined];
  } catch (error) {
    if (error.status === 401) return askForToken(token.isSet() ? 'The server does not know that token.' : '');
    if (asked === lastAsked) fault = error.message;
  }
  showStaleness();
}

function askForToken(why) {
  token.forget();
  [holder, freshAt, fault] = [];
  for (const selector of ['main', '#sign-out', '#holder', '#name', '#stale']) document.querySelector(selector).hidden = true;
  byId('sign-in').hidden = false;
  say(byId('sign-in-result'), why, 'bad');
  say(byId('summary'), 'Not signed in');
  document.body.style.minHeight = '';
  byId('token').focus();
}

function showDesk() {
  document.querySelector('main').hidden = false;
  byId('halting').hidden = !desk.mayAct;
  byId('name').hidden = Boolean(holder.role);
  byId('sign-out').hidden = byId('holder').hidden = !holder.role;
  say(byId('holder'), `${holder.name}, ${holder.role}`);
}

function show(status, events) {
  const { policy, pending, halts, unauthorised, values } = status;
  desk.signing = Object.keys(policy?.members ?? {}).length > 0;
  const forged = unauthorised.rawJSON === '0' ? '' : ` · ${unauthorised.rawJSON} unauthorised: run vsl audit`;
  const missing = values.missing.rawJSON === '0' ? '' : ' · values missing';
  const held = values.legal_hold ? ' · legal hold' : '';
  const near = status.capacity.length ? ' · near a cap: run vsl status' : '';
  const count = ({ length }) => (length > 100 ? 'over 100' : length);
  say(byId('policy'), policy ? `${policy.name}${policy.version && `, version ${policy.version}`}` : 'No active policy');
  say(byId('summary'), `${count(pending)} waiting · ${count(halts)} halted${forged}${missing}${held}${near}`, (halts.length || forged || missing) && 'bad');
  document.title = pending.length ? `(${count(pending)}) VSL` : 'VSL';
  // A page that grew shorter would scroll by itself, and move the cards.
  document.body.style.minHeight = `${document.body.offsetHeight}px`;
  showApprovals(status, desk);
  showLists(status, events, desk);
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
document.addEventListener('visibilitychange', () => holder && refresh());
offerHalting(desk);
// Loading afresh leaves nothing behind that was shown to another token.
byId('sign-in').addEventListener('submit', (event) => {
  event.preventDefault();
  token.set(byId('token').value.trim());
  location.reload();
});
byId('sign-out').addEventListener('click', () => {
  token.forget();
  location.reload();
});

if (JSON.rawJSON) {
  keepFresh();
  setInterval(showStaleness, 1000);
} else {
  fault = 'this browser would round numbers, so use a newer one';
  showStaleness();
}
