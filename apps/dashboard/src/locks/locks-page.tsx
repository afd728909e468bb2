import { Group } from '@mantine/core';
import { LOCK_STATES, type LockState } from '@millrace/contracts';
import type { ReactNode } from 'react';
import { Page, Section } from '../parts/page.js';
import { ChoiceFilter, TextFilter, useUrlValue } from '../parts/url-state.js';
import { LockList } from './lock-list.js';

export default function LocksPage(): ReactNode {
  const [dataSource] = useUrlValue('source');
  const [state] = useUrlValue('state');
  return (
    <Page title="Locks" subtitle="Who holds each slice of a data source, and who waits for it.">
      <Group>
        <TextFilter name="source" label="Data source" />
        <ChoiceFilter name="state" label="State" choices={LOCK_STATES} />
      </Group>
      <Section>
        <LockList query={{ dataSource, state: state as LockState }} />
      </Section>
    </Page>
  );
}
