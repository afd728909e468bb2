import { Boxes, LayoutDashboard, ListChecks, ScrollText, Workflow } from 'lucide-react';

export const MENU = [
  {
    heading: 'Watch',
    entries: [
      { path: '/', label: 'Overview', Icon: LayoutDashboard },
      { path: '/executions', label: 'Executions', Icon: ListChecks },
    ],
  },
  {
    heading: 'Define',
    entries: [
      { path: '/tasks', label: 'Tasks', Icon: Workflow },
      { path: '/apps', label: 'Apps', Icon: Boxes },
    ],
  },
  {
    heading: 'Operate',
    entries: [{ path: '/audit', label: 'Audit trail', Icon: ScrollText }],
  },
];
