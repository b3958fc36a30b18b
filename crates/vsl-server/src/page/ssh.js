// A passkey and its signatures in OpenSSH's forms (PROTOCOL.u2f and PROTOCOL.sshsig), which the ledger holds.

import { base64, digest, fromBase64, fromHex, hex, join, utf8 } from './bytes.js';

const KEY_TYPE = 'sk-ecdsa-sha2-nistp256@openssh.com';
const CURVE_ORDER = 0xffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551n;
/** The namespace, a reserved field and the hash. */
const PURPOSE = ['vsl', '', 'sha512'];

export const isPasskey = (key) => key.startsWith(`${KEY_TYPE} `);
export const keyLine = (point, host) => `${KEY_TYPE} ${base64(strings(KEY_TYPE, 'nistp256', point, host))}`;

export function hostOf(key) {
  const start = strings(KEY_TYPE, 'nistp256', new Uint8Array(65), '').length;
  return new TextDecoder().decode(blobOf(key).subarray(start));
}

/** What a passkey must be given, to sign `statement`. */
export async function challengeFor(statement) {
  return join(utf8('SSHSIG'), strings(...PURPOSE, await digest('SHA-512', utf8(statement))));
}

/** The browser's assertion as an SSHSIG by `key`, on one line. */
export function signatureLine(key, { authenticatorData, clientDataJSON, signature }) {
  // The host's hash comes first, and the verifier works that out for itself.
  const data = new Uint8Array(authenticatorData);
  const [flagsAndCounter, extensions] = [data.subarray(32, 37), data.subarray(37)];
  const assertion = join(
    strings(`webauthn-${KEY_TYPE}`, strings(...scalars(new Uint8Array(signature)).map(mpint))),
    flagsAndCounter,
    strings(location.origin, new Uint8Array(clientDataJSON), extensions),
  );
  return base64(join(utf8('SSHSIG'), uint32(1), strings(blobOf(key), ...PURPOSE, assertion)));
}

/** The two integers of a signature in DER. Of `s` and its negation, the ledger takes only the lower. */
function scalars(der) {
  const endOfR = 4 + der[3];
  const [r, s] = [der.subarray(4, endOfR), der.subarray(endOfR + 2)].map((bytes) => BigInt(`0x${hex(bytes)}`));
  return [r, s > CURVE_ORDER / 2n ? CURVE_ORDER - s : s];
}

function mpint(number) {
  const digits = number.toString(16);
  const bytes = fromHex(digits.length % 2 ? `0${digits}` : digits);
  return bytes[0] < 0x80 ? bytes : join([0], bytes);
}

const blobOf = (key) => fromBase64(key.split(' ')[1]);
const uint32 = (number) => [24, 16, 8, 0].map((shift) => (number >>> shift) & 0xff);

/** Each text or run of bytes, after its length. */
function strings(...values) {
  const parts = values.map((value) => (typeof value === 'string' ? utf8(value) : value));
  return join(...parts.flatMap((part) => [uint32(part.length), part]));
}
