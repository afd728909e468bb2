import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { MillraceError, ROLES, type TokenRequest } from '@millrace/contracts';
import { dataDirectory } from '@millrace/settings';
import type { Command } from 'commander';
import { saveLogin } from '../logins.js';
import { localTime, table } from '../terminal/tables.js';
import { onRun } from './client-command.js';

const words = (text: string): string[] => text.split(',').map((word) => word.trim());

export function addAccessCommands(millrace: Command): void {
  const token = millrace
    .command('token')
    .description('give people and scripts tokens of their own');

  onRun<TokenRequest>(
    token
      .command('create')
      .description('make a token, and print it once')
      .option('--name <name>', 'who or what it is for')
      .requiredOption('--roles <roles>', `separated by commas: ${ROLES.join(', ')}`, words)
      .option('--tasks <patterns>', 'only for these tasks, such as "billing-*,report"', words)
      .option('--expires-in <duration>', 'such as 12h or 365d, or "never" (default: 90d)'),
    async ({ name, roles, tasks, expiresIn }, { client, json, show }) => {
      const created = await client.access.createToken({ name, roles, tasks, expiresIn });
      // Standard output holds the token alone, for $(…).
      if (!json)
        console.error(
          `Created the token '${name}'. It expires ${localTime(created.expiresOn) || 'never'}, and is not shown again.`,
        );
      show(created, () => created.token);
    },
    { subject: 'name' },
  );

  onRun(token.command('list').description('list the named tokens'), async (_, { client, show }) => {
    const tokens = await client.access.listTokens();
    show(tokens, () =>
      table(tokens, {
        Name: ({ name }) => name,
        Roles: ({ roles }) => roles.join(', '),
        Tasks: ({ tasks }) => tasks?.join(', ') ?? 'all',
        Expires: ({ expiresOn }) => localTime(expiresOn) || 'never',
        'Created By': ({ createdBy }) => createdBy,
      }),
    );
  });

  onRun<{ name: string }>(
    token
      .command('revoke')
      .description('end a token, and the browser sessions opened with it')
      .option('--name <name>', "the token's name"),
    async ({ name }, { client, show }) => {
      await client.access.revokeToken(name);
      show({ name }, () => `Revoked the token '${name}'`);
    },
    { subject: 'name' },
  );

  onRun<{ dataDir?: string }>(
    millrace
      .command('login')
      .description("log in through the server's identity provider, in a browser"),
    async ({ dataDir }, { client, show }) => {
      if (!(await client.access.info()).identityProvider) {
        throw new MillraceError('NO_IDENTITY_PROVIDER', {
          kind: 'not-found',
          message: `${client.url} has no identity provider.`,
          remedy: 'Set MILLRACE_TOKEN to a token instead.',
        });
      }
      const login = await client.access.tokenForCode(await codeFromBrowser(client.url));
      saveLogin(dataDirectory({ flag: dataDir, env: process.env }), client.url, login);
      show(
        { expiresAt: login.expiresAt },
        () => `Logged in to ${client.url} until ${localTime(login.expiresAt)}`,
      );
    },
  );

  onRun<{ dataDir?: string }>(
    millrace.command('logout').description('forget that login on this machine'),
    async ({ dataDir }, { client, show }) => {
      saveLogin(dataDirectory({ flag: dataDir, env: process.env }), client.url, undefined);
      show({}, () => `Logged out of ${client.url}`);
    },
  );
}

/** The code comes back through this machine's loopback, so a link sent to someone else gains nothing. */
async function codeFromBrowser(serverUrl: string): Promise<string> {
  const state = randomUUID();
  const listener = process.getBuiltinModule('node:http').createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address() as AddressInfo;
  console.log(
    `Open this in a browser on this machine:\n${serverUrl}/security/oidc/login?port=${port}&state=${state}`,
  );
  return new Promise((resolve) => {
    listener.on('request', (request, response) => {
      const sent = new URLSearchParams(request.url?.split('?')[1]);
      if (sent.get('state') !== state) return void response.writeHead(404).end();
      response.writeHead(200, { 'Content-Type': 'text/plain', Connection: 'close' });
      response.end('Logged in. You can close this page.\n', () =>
        listener.close().closeAllConnections(),
      );
      resolve(sent.get('code') ?? '');
    });
  });
}
