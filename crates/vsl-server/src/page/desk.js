// What the viewer may do, and how.

import { call } from './api.js';
import { answerByPasskey } from './passkey.js';
import { isPasskey } from './ssh.js';
import { byId } from './text.js';

/** As the ledger compares names. */
const letters = (name) => name.replace(/[^\p{Alphabetic}\p{N}]/gu, '').toLowerCase();

export const desk = {
  /** What /v1/whoami says. Without tokens it has no name and no role. */
  holder: undefined,
  /** The members in force, each with a name and a key. */
  members: [],
  /** Called once an order is on record. */
  onOrder() {},

  get mayAct() {
    return this.holder.role !== 'auditor';
  },
  /** An approver is shown only their own requests. */
  get readsAll() {
    return this.holder.role !== 'approver';
  },
  get signing() {
    return this.members.length > 0;
  },
  /** How this viewer can answer a request: with `buttons`, with `commands`, both or neither. */
  get means() {
    if (!this.signing) return { buttons: this.mayAct, commands: false };
    const own = this.holder.role && this.mayAct && this.member();
    const keys = (own ? [own] : this.members).map(({ key }) => key);
    return {
      buttons: Boolean(own || !this.holder.role) && keys.some(isPasskey),
      commands: Boolean(own || this.readsAll) && !keys.every(isPasskey),
    };
  },
  get howToSign() {
    if (!this.holder.role) return "Run one of these with your name and your key's file:";
    return `Run one of these with your key's file, and ${this.readsAll ? "an operator's" : 'your'} token in VSL_TOKEN:`;
  },

  name() {
    const name = this.holder.name ?? byId('name').value.trim();
    if (name) return name;
    byId('name').focus();
    throw new Error('give your name first, at the top of the page');
  },
  member() {
    const own = letters(this.name());
    return this.members.find(({ name }) => letters(name) === own);
  },
  /** The words of a command that say who gives it. A passkey signs no command. */
  signature() {
    const isOwn = this.holder.role && this.mayAct && !isPasskey(this.member()?.key ?? '');
    const name = isOwn ? this.holder.name : 'NAME';
    return [...(name.startsWith('-') ? [`--by=${name}`] : ['--by', name]), ...(this.signing ? ['--key', 'PRIVATE'] : [])];
  },

  async order(route, fields) {
    const done = await call(route, { ...fields, by: this.name() });
    this.onOrder();
    return done;
  },
  /** Approves or rejects. `onAsking` is called when a passkey waits for its touch. */
  async answer(route, fields, onAsking) {
    if (!this.signing) return this.order(route, fields);
    const [by, member] = [this.name(), this.member()];
    if (!member) throw new Error(`${by} is not a member`);
    if (!isPasskey(member.key)) throw new Error(`${by} has no passkey in the policy, and signs with the command`);
    const done = await answerByPasskey(route, { ...fields, by }, member, onAsking);
    this.onOrder();
    return done;
  },
};
