import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Project } from '../../src/ui/server/project.js';
import { routesOf } from '../../src/ui/server/routes.js';
import { Stage } from '../support/stage.js';
import { bearer, expireSessions, sessionOf, user } from './accounts.js';
import { Served } from './served.js';

/* Written apart from the declarations, so that a wrong one fails. Any other route is for members and admins. */
const FOR_ANYONE = [
  'GET /api/session/sign-in',
  'POST /api/session/sign-in',
  'POST /api/session/redeem',
  'GET /api/download',
];
const FOR_VIEWERS = [
  'GET /api/session',
  'POST /api/session/sign-out',
  'GET /api/account',
  'POST /api/account/password',
  'POST /api/account/token',
  'POST /api/account/revoke',
  'GET /api/runs',
  'GET /api/run',
  'GET /api/run/machine',
  'GET /api/run/log',
  'GET /api/run/failures',
  'GET /api/run/results',
  'GET /api/view/result/content',
  'GET /api/view/result/bytes',
  'POST /api/view/result/ticket',
];
const ONLY_FOR_ADMINS = [
  'GET /api/users',
  'POST /api/users/add',
  'POST /api/users/role',
  'POST /api/users/password',
  'POST /api/users/revoke',
  'POST /api/users/remove',
];
const NOT_FOR_API_TOKENS = [
  'POST /api/account/token',
  'POST /api/users/add',
  'POST /api/users/password',
];

function expectedFor(route: string, role: string, isApiToken: boolean) {
  if (isApiToken && role !== 'none' && NOT_FOR_API_TOKENS.includes(route)) return 'Forbidden';
  if (FOR_ANYONE.includes(route) || role === 'admin') return 'let in';
  if (role === 'none') return 'NotSignedIn';
  if (FOR_VIEWERS.includes(route)) return 'let in';
  return role === 'member' && !ONLY_FOR_ADMINS.includes(route) ? 'let in' : 'Forbidden';
}

test('every route lets in the roles that it should, and no others', async (t) => {
  const stage = new Stage(t);
  const roles = {
    viewer: 'viewer',
    member: 'member',
    admin: 'admin',
    expired: 'admin',
    revoked: 'admin',
  };
  const names = Object.keys(roles);
  await Promise.all(names.map((name) => user(stage, `add ${name} --role ${roles[name]}`)));
  const served = await (await Served.start(stage)).trusted();
  const [viewer, member, admin, expired, revoked] = await Promise.all(
    names.map((name) => sessionOf(served, name)),
  );
  const callers = [
    ['no token', 'none', { authorization: undefined }],
    ['a viewer', 'viewer', bearer(viewer)],
    ["a viewer's API token", 'viewer', bearer(await user(stage, 'token viewer'))],
    ['a member', 'member', bearer(member)],
    ['an admin', 'admin', bearer(admin)],
    ["an admin's API token", 'admin', bearer(await user(stage, 'token admin'))],
    ['the printed token', 'admin', bearer(served.token)],
    ['an expired session', 'none', bearer(expired)],
    ['a revoked session', 'none', bearer(revoked)],
    ['a revoked API token', 'none', bearer(await user(stage, 'token revoked'))],
  ] as const;
  await user(stage, 'token revoked --revoke all');
  expireSessions(stage, 'expired');

  const endpoints = routesOf(new Project('/nowhere')).map(({ endpoint }) => endpoint);
  const routes = endpoints.map(({ method, path }) => `${method} ${path}`);
  const wrong = [...FOR_ANYONE, ...FOR_VIEWERS, ...ONLY_FOR_ADMINS]
    .filter((route) => !routes.includes(route))
    .map((route) => `${route} is listed, but is no route`);
  for (const [index, route] of routes.entries()) {
    for (const [who, role, headers] of callers) {
      // No route takes this input, so one that lets the caller in refuses it, and does nothing.
      const { text } = await served.ask(endpoints[index], { 'no such key': '' }, headers);
      const got = JSON.parse(text).kind.replace('Usage', 'let in');
      const expected = expectedFor(route, role, who.endsWith('API token'));
      if (got !== expected) wrong.push(`${route} for ${who}: ${got}, and not ${expected}`);
    }
  }
  assert.equal(
    wrong.length,
    0,
    `${wrong.join('\n')}\nCorrect the route's role, or the lists in this test.`,
  );
});
