// The lists that are only read.

import { address } from './api.js';
import { rememberedRow } from './remembered.js';
import { byId, command, element, moment, toolOf } from './text.js';

const MAX_ROWS = 100;
const MAX_ARGUMENT_CHARS = 240;
const UNITS = [['d', 86400], ['h', 3600], ['m', 60], ['s', 1]];

const shown = new Map();

export function showLists(status, events, desk) {
  const fullness = ({ used, max }) => Number(used) / Number(max);
  show('halts', status.halts, (halt) => haltRow(halt, desk), 'Nothing is halted.', desk.signing);
  show('totals', status.totals.toSorted((a, b) => fullness(b) - fullness(a)), totalRow, 'Nothing has been charged.');
  show('remembered', status.remembered, (approval) => rememberedRow(approval, desk), 'No approval is remembered.');
  show('grants', status.grants, grantRow, 'No grant is in force.');
  show('values', valueNotes(status.values), (note) => [element('p', note)], 'Values are kept for ever, and none is missing.');
  show('events', events, eventRow, 'Nothing has happened yet.');
}

/** A list that has not changed is left alone, so that text in it can be selected and copied. */
function show(id, items, row, whenEmpty, ...alsoDependsOn) {
  const state = JSON.stringify([items, alsoDependsOn]);
  if (shown.get(id) === state) return;
  shown.set(id, state);
  const rows = items.slice(0, MAX_ROWS).map((item) => element('li', ...row(item)));
  const note = items.length > MAX_ROWS ? 'And more, which vsl status shows.' : !items.length && whenEmpty;
  byId(id).replaceChildren(...rows, ...(note ? [element('li.faint', note)] : []));
}

const split = (left, right) => element('p.split', element('span', ...left), right);
const when = (time) => element('span.faint', moment(time));

function haltRow({ scope, since, rule, by, reason }, desk) {
  const [kind, name] = scope === 'all' ? ['all'] : Object.entries(scope)[0];
  const target = { agent: [], all: ['--all'] }[kind] ?? [`--${kind}=${name}`];
  const evidence = ['--root-cause', 'TEXT', '--proposal', 'TEXT'];
  return [
    split([element('span.label.halt', kind), element('strong', name ?? 'everything')], when(since)),
    element('p', element('span', by ?? rule ?? 'another writer'), ': ', element('span', reason ?? 'no reason was given')),
    element('p.faint', 'To lift it:'),
    command(['vsl', 're-enable', '--ledger', address, ...desk.signature(), ...evidence, ...target], kind === 'agent' ? name : undefined),
  ];
}

function totalRow({ rule, key, used, max, window }) {
  const meter = Object.assign(element('meter'), { max, low: max * 0.75, high: max * 0.95, optimum: 0, value: used });
  meter.ariaHidden = 'true';
  return [
    split([element('strong', rule)], element('span', `${used} of ${max}`)),
    meter,
    element('p.faint', element('span', key), key && ' · ', window),
  ];
}

function grantRow({ agent, tools, expires }) {
  return [split([element('strong', agent)], element('span.faint', `until ${moment(expires)}`)), element('code', tools.join(', '))];
}

function valueNotes({ keep_seconds: keep, legal_hold: hold, unconfirmed_time: jump, missing, unfinished, archived }) {
  const count = (number, words) => number.rawJSON !== '0' && `${words}: ${number.rawJSON}.`;
  const [unit, seconds] = keep ? UNITS.find(([, seconds]) => Number(keep.rawJSON) % seconds === 0) : [];
  return [
    count(missing, 'Run vsl audit. Entries that lack values which no order erased'),
    hold && `${hold}.`,
    jump && `Expiry waits: ${jump}.`,
    count(unfinished, 'Orders to erase or archive that are not finished'),
    keep && `Values expire after ${Number(keep.rawJSON) / seconds}${unit}.`,
    count(archived, 'Archived entries'),
  ].filter(Boolean);
}

function eventRow(event) {
  const line = (tone, label, ...rest) => split([element(`span.label.${tone}`, label), ...rest], when(event.time));
  const call = () => [element('span', event.agent), ' ', element('strong', toolOf(event))];
  switch (event.event) {
    case 'decision': {
      const args = JSON.stringify(event.args);
      const excerpt = args.length > MAX_ARGUMENT_CHARS ? `${args.slice(0, MAX_ARGUMENT_CHARS)}… (cut short)` : args;
      return [
        line(event.verdict, event.verdict, ...call()),
        event.erased ? element('p.faint', 'Its values were erased, or are missing.') : args !== '{}' && element('code', excerpt),
        event.rule && element('p.faint', element('span', event.rule), ': ', element('span', event.reason)),
      ];
    }
    case 'outcome':
      return [line('faint', event.ok ? 'succeeded' : 'failed', ...call())];
    case 'unauthorised':
      return [line('forged', 'unauthorised', element('span', event.claim)), element('p.faint', `It had no effect: ${event.why}`)];
    default:
      return [line('faint', 'note', element('span', event.summary))];
  }
}
