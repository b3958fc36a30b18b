// The approvals that cover their runs' later calls, and the dialog that revokes one. The list can
// move under a finger, so the dialog says again which one is meant.

import { byId, element, json, moment, say } from './text.js';

/** `desk` is what the viewer may do, and how; see desk.js. */
export function rememberedRow(approval, desk) {
  const revoke = element('button', 'Revoke…');
  revoke.addEventListener('click', () => ask(approval, desk));
  return [...describe(approval), desk.mayAct && element('p', revoke)];
}

function describe({ agent, run, tool, rules, values, by, since }) {
  return [
    element('p', element('span.label.escalate', rules.join(', ')), element('span', agent), ' ', element('strong', tool)),
    Object.keys(values).length > 0 && json(values),
    element('p.faint', 'in run ', element('span', run), ', approved by ', element('span', by.join(', ')), `, ${moment(since)}`),
  ].filter(Boolean);
}

function ask(approval, desk) {
  const [dialog, form, result] = [byId('revoking'), byId('revoke'), byId('revoke-result')];
  byId('revoke-what').replaceChildren(...describe(approval));
  form.reset();
  say(result, '');
  form.onreset = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    say(result, 'Revoking…');
    try {
      await desk.order('revoke', { target: { approval: approval.approval_id }, reason: byId('revoke-reason').value });
      dialog.close();
    } catch (error) {
      say(result, `Could not revoke: ${error.message}`, 'bad');
    }
  };
  dialog.showModal();
}
