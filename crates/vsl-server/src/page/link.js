// The request that the page's address names, as in /#request=ID. It is shown first, and that is all.

import { call } from './api.js';

export const linked = new URLSearchParams(location.hash.slice(1)).get('request')?.toLowerCase();

/** The cursor of the page of the status that last held it. */
let after;
let isClosed = !linked;

/** Puts it first among the `pending` of a status's first page, which `route` gave. */
export async function withLinkedFirst(status, route, desk) {
  const isLinked = (request) => request.approval_id === linked;
  const request = status.pending.find(isLinked) ?? (await lookFurther(status, route, isLinked, desk));
  return request ? [request, ...status.pending.filter((other) => !isLinked(other))] : status.pending;
}

async function lookFurther(status, route, isLinked, desk) {
  let cursor = !isClosed && (after ?? status.next);
  while (cursor) {
    const { pending, next } = await call(`${route}&after=${cursor}`);
    const request = pending.find(isLinked);
    if (request) {
      after = cursor;
      return request;
    }
    // The other lists may go on for long after the requests have ended.
    cursor = (pending.length || !desk.readsAll) && next;
  }
  isClosed = true;
}

/** What to say if it does not wait. */
export function fateOfLinked({ pending, approved, rejected }, desk) {
  const holds = (requests) => requests.some((request) => request.approval_id === linked);
  if (!linked || holds(pending)) return '';
  const fate = (holds(approved) && ': it was approved') || (holds(rejected) && ': it was rejected');
  return `The request in your link is no longer open${fate || (desk.readsAll ? '' : ', or is not yours to answer')}.`;
}

// Cards never change places, so another link in this tab starts afresh.
addEventListener('hashchange', () => location.reload());
