import {
  Bell,
  Boxes,
  CalendarClock,
  MailWarning,
  Radio,
  LayoutDashboard,
  ListChecks,
  ScrollText,
  Workflow,
} from 'lucide-react';

export const MENU = [
  {
    heading: 'Watch',
    entries: [
      { path: '/', label: 'Overview', Icon: LayoutDashboard },
      { path: '/executions', label: 'Executions', Icon: ListChecks },
      { path: '/events', label: 'Events', Icon: Radio },
    ],
  },
  {
    heading: 'Define',
    entries: [
      { path: '/tasks', label: 'Tasks', Icon: Workflow },
      { path: '/schedules', label: 'Schedules', Icon: CalendarClock },
      { path: '/subscriptions', label: 'Subscriptions', Icon: Bell },
      { path: '/apps', label: 'Apps', Icon: Boxes },
    ],
  },
  {
    heading: 'Operate',
    entries: [
      { path: '/dead-letters', label: 'Dead letters', Icon: MailWarning },
      { path: '/audit', label: 'Audit trail', Icon: ScrollText },
    ],
  },
];
