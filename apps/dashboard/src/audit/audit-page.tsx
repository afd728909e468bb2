import { Group } from '@mantine/core';
import type { AuditQuery } from '@millrace/client';
import { AUDIT_ACTIONS, AUDIT_OPERATIONS } from '@millrace/contracts';
import type { ReactNode } from 'react';
import { Brief, PagedList } from '../parts/list.js';
import { Empty } from '../parts/notes.js';
import { Page, Section } from '../parts/page.js';
import { TimeFilter } from '../parts/time-filter.js';
import { Time } from '../parts/time.js';
import { ChoiceFilter, useUrlValue } from '../parts/url-state.js';
import { client } from '../server/client.js';

function inWords(constant: string): ReactNode {
  return <span className="nowrap">{constant.toLowerCase().replaceAll('_', ' ')}</span>;
}

export default function AuditPage(): ReactNode {
  const [operation] = useUrlValue('operation');
  const [action] = useUrlValue('action');
  const [fromDate] = useUrlValue('from');
  const [toDate] = useUrlValue('to');
  const query = {
    operations: operation && [operation],
    actions: action && [action],
    fromDate,
    toDate,
    sort: 'id,desc',
  } as AuditQuery;
  return (
    <Page title="Audit trail" subtitle="Who changed what, and when.">
      <Group>
        <ChoiceFilter name="operation" label="Kind" choices={AUDIT_OPERATIONS} />
        <ChoiceFilter name="action" label="Action" choices={AUDIT_ACTIONS} />
        <TimeFilter name="from" label="After" />
        <TimeFilter name="to" label="Before" />
      </Group>
      <Section>
        <PagedList
          name={['audit', query]}
          read={(page) => client.auditRecords({ ...query, ...page })}
          keyOf={({ auditRecordId }) => auditRecordId}
          empty={<Empty title="No record matches." />}
          columns={{
            When: ({ createdOn }) => <Time at={createdOn} />,
            Who: ({ createdBy }) => createdBy,
            Action: ({ auditAction }) => inWords(auditAction),
            Kind: ({ auditOperation }) => inWords(auditOperation),
            Name: ({ correlationId }) => correlationId,
            Details: ({ auditData }) => <Brief mono text={auditData} />,
          }}
        />
      </Section>
    </Page>
  );
}
