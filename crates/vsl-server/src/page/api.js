// Calls the server.

const TOKEN = 'vsl-token';
const PATIENCE_MS = 10_000;
const SESSION = 'vsl-session';

// A sign-in ends here with half of its secret, which no other port of this host can read. The other half is its cookie.
const [, before, given] = location.hash.match(/^(#request=[\w-]+)?[#&]session=(\w+)$/) ?? [];
if (given) {
  localStorage.setItem(SESSION, given);
  history.replaceState(null, '', before ?? location.pathname);
}
const fromPage = () => ({ 'X-VSL-Page': localStorage.getItem(SESSION) ?? 'none' });

export const token = {
  isSet: () => sessionStorage.getItem(TOKEN) !== null,
  set: (secret) => sessionStorage.setItem(TOKEN, secret),
  forget: () => sessionStorage.removeItem(TOKEN),
};

/** The server's address, as `--ledger` takes it. */
export const address = new URL('.', location).href.replace(/\/$/, '');

/** Gets a route beneath /v1 or, given a body, posts to it. A refusal's error has its `status`, and any `statement` to sign. */
export async function call(route, body) {
  const headers = token.isSet() ? { ...fromPage(), Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : fromPage();
  let response, reply;
  try {
    response = await fetch(`v1/${route}`, {
      method: body ? 'POST' : 'GET',
      headers: body ? { ...headers, 'Content-Type': 'application/json' } : headers,
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    reply = JSON.parse(await response.text(), keepNumber);
  } catch {
    throw new Error(body ? 'no answer came, so this may or may not be on record' : 'the server does not answer');
  }
  if (!response.ok) throw Object.assign(new Error(reply.error), { status: response.status, statement: reply.statement });
  return reply;
}

/** Says whether the server has ended the sign-in. */
export function endSession() {
  const sent = fetch('auth/sign-out', { method: 'POST', headers: fromPage(), signal: AbortSignal.timeout(PATIENCE_MS) });
  return sent.then(({ ok }) => ok).catch(() => false);
}

/** A double would round 9007199254740993, and a person would approve another number than was asked. */
function keepNumber(_key, value, { source }) {
  return typeof value === 'number' ? JSON.rawJSON(source) : value;
}
