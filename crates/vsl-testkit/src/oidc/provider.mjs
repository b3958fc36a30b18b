// Runs `oidc-provider` on loopback. It answers each line of stdin with one line, and ends with stdin.

import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { SignJWT } from 'jose';

// Its notices would be taken for answers.
console.info = console.warn = () => {};
const { Provider } = await import('oidc-provider');

const [secretFile, ...listed] = process.argv.slice(2);
const people = new Map(listed.map((it) => it.split(',')).map(([name, ...groups]) => [name, groups]));
const secret = `${randomUUID()}+/:%`;
writeFileSync(secretFile, `${secret}\n`);

const server = createServer((request, response) => answer(request, response));
await once(server.listen(0, '127.0.0.1'), 'listening');
const issuer = `http://127.0.0.1:${server.address().port}`;

const FORM = `<!doctype html><title>Sign in</title><link rel="icon" href="data:,">
<form method="post"><input name="login" autofocus><button>Sign in</button></form>`;

let keys, provider, isDown = false, isTerse = false, keyFetches = 0;

function rotate() {
  const key = (type, options) => ({ kid: randomUUID(), key: generateKeyPairSync(type, options).privateKey });
  const rsa = key('rsa', { modulusLength: 2048 });
  keys = {
    RS256: rsa, RS384: rsa, RS512: rsa, PS256: rsa, PS384: rsa, PS512: rsa,
    ES256: key('ec', { namedCurve: 'P-256' }),
    ES384: key('ec', { namedCurve: 'P-384' }),
    EdDSA: key('ed25519'),
  };
  provider = new Provider(issuer, {
    jwks: { keys: [...new Set(Object.values(keys))].map(({ kid, key }) => ({ kid, ...key.export({ format: 'jwk' }) })) },
    clients: [{ client_id: 'vsl-page', client_secret: secret, redirect_uris: ['http://localhost/auth/callback'] }],
    claims: { openid: ['sub', 'groups'], email: ['email', 'email_verified'] },
    conformIdTokenClaims: false,
    cookies: { keys: [randomUUID()] },
    features: { devInteractions: { enabled: false } },
    pkce: { required: () => true },
    // The default page loads a font from the internet.
    renderError: (context, out) => { context.body = out; },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: (use) => isTerse && use === 'id_token'
        ? { sub }
        : { sub, groups: people.get(sub) ?? [], email: `${sub}@example.com`, email_verified: people.has(sub) },
    }),
  });
  // A test's server has whichever port was free.
  provider.Client.prototype.redirectUriAllowed =
    (uri) => /^https?:\/\/(localhost|127\.0\.0\.1)(:\d+)?\/auth\/callback$/.test(uri);
}

async function answer(request, response) {
  keyFetches += request.url === '/jwks';
  if (isDown) return request.socket.destroy();
  if (!request.url.startsWith('/interaction/')) return provider.callback()(request, response);
  if (request.method === 'GET') return response.setHeader('content-type', 'text/html').end(FORM);
  try {
    const accountId = new URLSearchParams(await text(request)).get('login');
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
  } catch (error) {
    response.writeHead(400).end(String(error));
  }
}

const commands = {
  sign(alg, ...claims) {
    const { kid, key } = keys[alg];
    return new SignJWT(JSON.parse(claims.join(' '))).setProtectedHeader({ alg, kid }).sign(key);
  },
  down: (truth) => (isDown = truth === 'true'),
  terse: () => (isTerse = true),
  fetches: () => keyFetches,
  rotate,
};

rotate();
console.log(issuer);
for await (const line of createInterface({ input: process.stdin })) {
  const [command, ...words] = line.split(' ');
  console.log(String(await commands[command](...words)));
}
process.exit();
