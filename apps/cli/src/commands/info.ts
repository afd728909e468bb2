import type { AuditQuery } from '@millrace/client';
import { AUDIT_ACTIONS, AUDIT_OPERATIONS } from '@millrace/contracts';
import type { Command } from 'commander';
import { facts, lines, localTime, pageNote, table } from '../terminal/tables.js';
import { onRun, wholeNumber } from './client-command.js';
import { addConfigServerCommand } from './scdf-config-server.js';
import { pointInTime } from './time-option.js';

export function addInfoCommands(millrace: Command): void {
  const names = (text: string): string[] => text.toUpperCase().split(',');

  onRun<AuditQuery & { from?: Date; to?: Date }>(
    millrace
      .command('audit')
      .description('see who changed and launched what')
      .command('list')
      .description('list audit records, the newest first')
      .option(
        '--actions <names>',
        `only these, separated by commas: ${AUDIT_ACTIONS.join(', ')}`,
        names,
      )
      .option('--operations <names>', `only these: ${AUDIT_OPERATIONS.join(', ')}`, names)
      .option(
        '--from <time>',
        'only since: 2027-01-31, "2027-01-31 02:30" or an age such as 12h',
        pointInTime,
      )
      .option('--to <time>', 'only until', pointInTime)
      .option('--page <number>', 'from 0', wholeNumber)
      .option('--size <number>', 'rows in a page (default: 20)', wholeNumber),
    async ({ actions, operations, from, to, page, size }, { client, show }) => {
      const found = await client.auditRecords({
        actions,
        operations,
        fromDate: from,
        toDate: to,
        page,
        size,
        sort: 'id,desc',
      });
      const records = table(found.items, {
        ID: ({ auditRecordId }) => auditRecordId,
        Time: ({ createdOn }) => localTime(createdOn),
        By: ({ createdBy }) => createdBy,
        Action: ({ auditOperation, auditAction }) => `${auditOperation} ${auditAction}`,
        Subject: ({ correlationId }) => correlationId,
        Data: ({ auditData }) => auditData,
      });
      show(found.items, () => records + pageNote(found));
    },
  );

  const config = millrace
    .command('dataflow')
    .description('show or choose the server that commands talk to')
    .command('config')
    .description('its configuration');
  addConfigServerCommand(config);
  onRun(
    config.command('info').description("show the server's address, version and features"),
    async (_, { client, show }) => {
      const about = await client.about();
      const { featureInfo, versionInfo, securityInfo } = about;
      show(about, () =>
        facts({
          Target: client.url,
          Versions: [versionInfo.implementation, versionInfo.core]
            .map((each) => `${each?.name} ${each?.version}`)
            .join('\n'),
          Features: lines(featureInfo),
          Security: securityInfo.authenticationEnabled
            ? `Logged in as ${securityInfo.username}`
            : 'No token is needed',
          Roles: securityInfo.roles.join(', '),
        }),
      );
    },
  );
}
