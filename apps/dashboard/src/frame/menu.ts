import {
  Bell,
  Boxes,
  CalendarClock,
  MailWarning,
  Radio,
  Layers,
  LayoutDashboard,
  Lock,
  Waypoints,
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
      { path: '/jobs', label: 'Jobs', Icon: Layers },
      { path: '/events', label: 'Events', Icon: Radio },
    ],
  },
  {
    heading: 'Define',
    entries: [
      { path: '/tasks', label: 'Tasks', Icon: Workflow },
      { path: '/schedules', label: 'Schedules', Icon: CalendarClock },
      { path: '/streams', label: 'Streams', Icon: Waypoints },
      { path: '/subscriptions', label: 'Subscriptions', Icon: Bell },
      { path: '/apps', label: 'Apps', Icon: Boxes },
    ],
  },
  {
    heading: 'Operate',
    entries: [
      { path: '/dead-letters', label: 'Dead letters', Icon: MailWarning },
      { path: '/locks', label: 'Locks', Icon: Lock },
      { path: '/audit', label: 'Audit trail', Icon: ScrollText },
    ],
  },
];
