// Checks that a statement which the server wants signed is the answer that the person gave.

import { digest, fromHex, hex, join, utf8 } from './bytes.js';

/** `order` is what was sent to `route`, which is `approve` or `reject`. */
export async function checkStatement(statement, route, order) {
  const { request, approved, voter, reason, values } = read(statement);
  const isSame =
    request === order.approval_id &&
    approved === (route === 'approve') &&
    voter?.name === order.member &&
    Boolean(voter.remembers) === Boolean(order.remember) &&
    reason === undefined;
  if (!isSame) throw new Error('the server asks for a signature over some other act, so none was given');
  const comment = order.comment ?? order.reason;
  if (values?.keyed !== undefined || values?.said !== (comment ? await commitment(comment, order.salt) : undefined)) {
    throw new Error('the server would record another comment, so nothing was signed; it masks any password or key');
  }
}

/** A vote short of the quorum is a ballot. The last one is the answer itself. */
function read(statement) {
  const [header, _after, _at, kind, json, ...rest] = statement.split('\n');
  if (header !== 'vsl-prepared-act/1' || rest.length !== 1 || rest[0]) return {};
  const body = JSON.parse(json);
  if (kind === 'ballot') return { ...body, request: body.motion?.approve?.request, approved: true };
  return kind === 'answer' ? { ...body, voter: body.by?.at(-1) } : {};
}

/** What the chain holds in place of a comment; see docs/reference/values.md. */
async function commitment(comment, salt) {
  const ownSalt = hex(await digest('SHA-256', join(fromHex(salt), utf8('said')))).slice(0, 32);
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const spelt = JSON.stringify([ownSalt, { reason: comment }]).replace(/[^ -~]/g, escape);
  return hex(await digest('SHA-256', utf8(spelt)));
}
