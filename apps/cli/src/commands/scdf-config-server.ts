import { execSync } from 'node:child_process';
import type { Command } from 'commander';
import { connect, onRun } from './client-command.js';

/** What a command tells the shell that runs it: variables for the commands that follow. */
export type Target = Record<'MILLRACE_URL' | 'MILLRACE_TOKEN', string>;

interface Options {
  uri?: string;
  password?: string;
  credentialsProviderCommand?: string;
  dataDir?: string;
}

export function addConfigServerCommand(config: Command): void {
  onRun<Options>(
    config
      .command('server')
      .description('in "millrace shell", choose the server for the commands that follow')
      .option('--uri <url>', 'its address (default: the present one)')
      .option('--username <name>', 'any name: only the password counts')
      .option('--password <token>', 'its token')
      .option('--credentialsProviderCommand <command>', 'a command that prints "Bearer <token>"'),
    async ({ uri, password, credentialsProviderCommand: provider, dataDir }, { client, show }) => {
      const url = uri?.replace(/\/$/, '') ?? client.url;
      const provided = provider && execSync(provider, { encoding: 'utf8' }).trim();
      // One server's token is not sent to another.
      const kept = url === client.url ? process.env.MILLRACE_TOKEN : undefined;
      const token = password ?? provided?.replace(/^Bearer /i, '') ?? kept ?? '';
      const target: Target = { MILLRACE_URL: url, MILLRACE_TOKEN: token };
      await connect(dataDir, { env: { ...process.env, ...target } }).about();
      process.send?.(target);
      show({ url }, () =>
        process.send
          ? `Successfully targeted ${url}`
          : `${url} answers. Outside "millrace shell", choose it with MILLRACE_URL and MILLRACE_TOKEN.`,
      );
    },
    { subject: 'uri', optional: true },
  );
}
