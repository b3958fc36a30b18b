// Makes a passkey, and answers a request with one.

import { call } from './api.js';
import { hex, random } from './bytes.js';
import { challengeFor, hostOf, keyLine, signatureLine } from './ssh.js';
import { checkStatement } from './statement.js';
import { byId, say } from './text.js';

const ES256 = -7;
/** A statement serves for a minute, of which the touch needs most. */
const READY_MS = 20_000;
const TOUCH_MS = 60_000;

/** The last statement that got no touch. */
let ready;

/** `desk` is what the viewer may do, and how; see desk.js. */
export function offerPasskey(desk) {
  byId('make-passkey').addEventListener('click', async () => {
    const [result, line] = [byId('passkey-result'), byId('passkey-line')];
    try {
      const name = desk.name();
      say(result, 'Confirm on your device…');
      say(line, `${JSON.stringify(desk.member()?.name ?? name)} = "${await make(name)}"`);
      say(result, 'Send this line to whoever keeps the policy, for [authority.members]. The passkey counts once that is activated.', 'good');
    } catch (error) {
      say(result, `Could not make a passkey: ${error.message}`, 'bad');
    }
  });
}

async function make(name) {
  requireSupport();
  const publicKey = {
    rp: { id: location.hostname, name: 'VSL' },
    // Under an id that it knows, a device would replace the passkey that the policy still names.
    user: { id: random(16), name: `${name}, ${new Date().toLocaleString()}`, displayName: name },
    challenge: random(32),
    pubKeyCredParams: [{ type: 'public-key', alg: ES256 }],
    // The policy holds no credential id, so the device must find the passkey by itself.
    authenticatorSelection: { residentKey: 'required', requireResidentKey: true, userVerification: 'required' },
  };
  const { response } = await navigator.credentials.create({ publicKey }).catch(explain);
  const key = await crypto.subtle.importKey('spki', response.getPublicKey(), { name: 'ECDSA', namedCurve: 'P-256' }, true, []);
  return keyLine(new Uint8Array(await crypto.subtle.exportKey('raw', key)), location.hostname);
}

/**
 * Sends `order` to `route`, signed by `member`. Safari may refuse to ask for a touch once it has waited
 * for the network, so a second tap finds the statement ready, and asks before it awaits anything.
 */
export async function answerByPasskey(route, order, member, onAsking) {
  const host = hostOf(member.key);
  if (host !== location.hostname) throw new Error(`your passkey signs only on the page at ${host}`);
  requireSupport();
  const wish = JSON.stringify([route, order, member]);
  const isReady = ready?.wish === wish && Date.now() - ready.at < READY_MS;
  const prepared = isReady ? ready : await prepare(route, order, member);
  const { salt, statement, challenge } = prepared;
  ready = { ...prepared, wish };
  onAsking();
  const publicKey = { rpId: host, challenge, userVerification: 'required', timeout: TOUCH_MS };
  const { response } = await navigator.credentials.get({ publicKey }).catch(explain);
  ready = undefined;
  try {
    return await call(route, { ...order, salt, signed: { statement, signature: signatureLine(member.key, response) } });
  } catch (error) {
    // Asking again unbidden would give a dishonest server two signatures for one tap.
    if (!error.statement) throw error;
    throw new Error('someone else acted meanwhile, or a minute passed, so the signature did not count. Tap again');
  }
}

async function prepare(route, order, member) {
  const [salt, at] = [hex(random(32)), Date.now()];
  const statement = await call(route, { ...order, salt }).then(
    () => Promise.reject(new Error('the server took it without a signature; see `vsl log`')),
    (error) => error.statement ?? Promise.reject(error),
  );
  await checkStatement(statement, route, { ...order, salt, member: member.name });
  return { salt, at, statement, challenge: await challengeFor(statement) };
}

function requireSupport() {
  const { protocol, hostname } = location;
  if (/^[\d.]+$|^\[/.test(hostname) || (protocol !== 'https:' && hostname !== 'localhost')) {
    throw new Error('passkeys need this page at https:// and a host name, or at localhost');
  }
  if (!window.PublicKeyCredential) throw new Error('this browser has no passkeys; open the page in another');
}

/** A browser does not say whether the person declined, took too long or has no passkey here. */
function explain(error) {
  throw error.name === 'NotAllowedError' ? new Error('your device did not confirm it. Tap to try again') : error;
}
