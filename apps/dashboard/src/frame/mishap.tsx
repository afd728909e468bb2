import { Button } from '@mantine/core';
import type { ReactNode } from 'react';
import { useRouteError } from 'react-router';
import { To } from '../parts/links.js';
import { Empty, ErrorNote } from '../parts/notes.js';
import { Page } from '../parts/page.js';

export function NotFound(): ReactNode {
  return (
    <Page title="No such page">
      <Empty title="The dashboard has no page at this address.">
        <To path="/">Go to the overview</To>
      </Empty>
    </Page>
  );
}

/** Most often the server was upgraded, and no longer has the files of the page that is open. */
export function Crashed(): ReactNode {
  return (
    <Page
      title="This page could not be shown"
      actions={<Button onClick={() => location.reload()}>Reload</Button>}
    >
      <ErrorNote error={useRouteError()} />
    </Page>
  );
}
