// Signing in and out. Each loads the page afresh, which leaves nothing that was shown to another.

import { call, endSession, token } from './api.js';
import { linked } from './link.js';
import { byId, say } from './text.js';

export async function askToSignIn(why) {
  token.forget();
  for (const selector of ['main', '#sign-out', '#holder', '#name', '#stale']) document.querySelector(selector).hidden = true;
  say(byId('summary'), 'Not signed in');
  document.body.style.minHeight = '';
  const { sign_in: hasProvider } = await call('auth').catch(() => ({}));
  byId('provider').hidden = !hasProvider;
  byId('provider').href = `auth/sign-in${linked ? `?request=${linked}` : ''}`;
  byId('use-token').classList.toggle('primary', !hasProvider);
  say(byId('sign-in-title'), hasProvider ? 'Sign in to go on' : 'This server needs a token');
  say(byId('sign-in-result'), why, 'bad');
  byId('sign-in').hidden = false;
  byId(hasProvider ? 'provider' : 'token').focus();
}

/** `desk` is what the viewer may do, and how; see desk.js. */
export function offerAccess(desk) {
  byId('sign-in').addEventListener('submit', (event) => {
    event.preventDefault();
    token.set(byId('token').value.trim());
    location.reload();
  });
  byId('sign-out').addEventListener('click', async ({ target }) => {
    const hasSession = desk.holder.identified === 'sign_in' && !token.isSet();
    token.forget();
    if (!hasSession || (await endSession())) location.reload();
    else say(target, 'Still signed in: retry', 'bad');
  });
}
