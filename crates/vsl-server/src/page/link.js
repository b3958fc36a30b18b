// The request that the page's address names, as in /#request=ID. It is shown first, and that is all.

import { call } from './api.js';

const named = new URLSearchParams(location.hash.slice(1)).get('request');
/** Its id, unless the address holds none. */
export const linked = named?.toLowerCase().match(/^[0-9a-f-]{36}$/)?.[0];

let isClosed = !linked;

/** Puts it before the other `pending` requests, even if it is beyond their first page. */
export async function withLinkedFirst(pending) {
  const isLinked = (request) => request.approval_id === linked;
  const request = pending.find(isLinked) ?? (!isClosed && (await call(`decisions/${linked}/opened`)).request);
  isClosed = !request;
  return request ? [request, ...pending.filter((other) => !isLinked(other))] : pending;
}

/** What to say if it does not wait. `desk` is what the viewer may do; see desk.js. */
export function fateOfLinked({ pending, approved, rejected }, desk) {
  const holds = (requests) => requests.some((request) => request.approval_id === linked);
  if (named === null || holds(pending)) return '';
  if (!linked) return 'Your link names no request. It may have been cut short.';
  const fate = (holds(approved) && ': it was approved') || (holds(rejected) && ': it was rejected');
  return `The request in your link is no longer open${fate || (desk.readsAll ? '' : ', or is not yours to answer')}.`;
}

// Cards never change places, so another link in this tab starts afresh.
addEventListener('hashchange', () => location.reload());
