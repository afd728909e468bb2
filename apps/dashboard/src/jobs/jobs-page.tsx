import { Group } from '@mantine/core';
import type { JobStatus } from '@millrace/client';
import type { ReactNode } from 'react';
import { To } from '../parts/links.js';
import { Page, Section } from '../parts/page.js';
import { TimeFilter } from '../parts/time-filter.js';
import { ChoiceFilter, TextFilter, useUrlValue } from '../parts/url-state.js';
import { JobList } from './job-list.js';

const STATUSES: JobStatus[] = [
  'STARTING',
  'STARTED',
  'COMPLETED',
  'FAILED',
  'STOPPING',
  'STOPPED',
  'ABANDONED',
  'UNKNOWN',
];

export default function JobsPage(): ReactNode {
  const [name] = useUrlValue('name');
  const [status] = useUrlValue('status');
  const [fromDate] = useUrlValue('from');
  const [toDate] = useUrlValue('to');
  const [instance] = useUrlValue('instance');
  if (instance) {
    return (
      <Page
        title={`Job instance ${instance}`}
        subtitle={
          <>
            One job with one set of parameters: its first execution and each restart.{' '}
            <To path="/jobs">See all jobs</To>
          </>
        }
      >
        <Section>
          <JobList query={{ jobInstanceId: Number(instance) }} />
        </Section>
      </Page>
    );
  }
  return (
    <Page title="Jobs">
      <Group>
        <TextFilter name="name" label="Name" />
        <ChoiceFilter name="status" label="Status" choices={STATUSES} />
        <TimeFilter name="from" label="Started after" />
        <TimeFilter name="to" label="Started before" />
      </Group>
      <Section>
        <JobList
          query={{ name: name && `%${name}%`, status: status as JobStatus, fromDate, toDate }}
        />
      </Section>
    </Page>
  );
}
