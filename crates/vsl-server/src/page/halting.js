// The form that halts. Each halt has a line of its own, which names it and shows only its own state.

import { byId, element, say } from './text.js';

/** `desk` is what the viewer may do, and how; see desk.js. */
export function offerHalting(desk) {
  byId('halt').addEventListener('submit', (event) => {
    event.preventDefault();
    halt(desk);
  });
  byId('halt-kind').addEventListener('change', ({ target }) => {
    byId('halt-target').disabled = target.value === 'all';
  });
}

async function halt(desk) {
  const [kind, name] = [byId('halt-kind').value, byId('halt-target').value.trim()];
  const [scope, what] = kind === 'all' ? [kind, 'everything'] : [{ [kind]: name }, `${kind} ${name}`];
  const line = newLine(what);
  say(line, `Halting ${what}…`);
  try {
    const { needless, missed, notice } = await desk.order('halt', { scope, reason: byId('halt-reason').value });
    if (notice) say(line, `The halt of ${what} is on record, but may stop nothing. ${notice}`, missed && 'bad');
    else say(line, `${needless ? 'That was halted already' : 'Halted'}. The halt of ${what} is on record.`, 'good');
  } catch (error) {
    say(line, `Could not halt ${what}: ${error.message}`, 'bad');
  }
}

/** An earlier halt's line stays while it is under way, or has failed and is not tried again. */
function newLine(what) {
  const lines = byId('halt-results');
  for (const earlier of [...lines.children]) {
    earlier.removeAttribute('id');
    if (earlier.matches('.good, :empty') || (earlier.matches('.bad') && earlier.dataset.what === what)) earlier.remove();
  }
  const line = Object.assign(element('p'), { id: 'halt-result' });
  line.dataset.what = what;
  lines.prepend(line);
  lines.scrollTop = 0;
  return line;
}
