import type { ComponentType } from 'react';
import type { RouteObject } from 'react-router';
import { Gate } from './frame/gate.js';
import { Crashed, NotFound } from './frame/mishap.js';

const PAGES: Record<string, () => Promise<{ default: ComponentType }>> = {
  '/': () => import('./overview/overview-page.js'),
  '/executions': () => import('./executions/executions-page.js'),
  '/executions/:id': () => import('./executions/execution-page.js'),
  '/tasks': () => import('./tasks/tasks-page.js'),
  '/tasks/:name': () => import('./tasks/task-page.js'),
  '/tasks/:name/edit': () => import('./designer/designer-page.js'),
  '/designer': () => import('./designer/designer-page.js'),
  '/apps': () => import('./apps/apps-page.js'),
  '/apps/:type/:name': () => import('./apps/app-page.js'),
  '/schedules': () => import('./schedules/schedules-page.js'),
  '/schedules/:name': () => import('./schedules/schedule-page.js'),
  '/subscriptions': () => import('./events/subscriptions-page.js'),
  '/events': () => import('./events/tail-page.js'),
  '/dead-letters': () => import('./events/dead-letters-page.js'),
  '/jobs': () => import('./jobs/jobs-page.js'),
  '/jobs/:id': () => import('./jobs/job-page.js'),
  '/jobs/:id/steps/:step': () => import('./jobs/step-page.js'),
  '/streams': () => import('./streams/streams-page.js'),
  '/streams/:name': () => import('./streams/stream-page.js'),
  '/locks': () => import('./locks/locks-page.js'),
  '/audit': () => import('./audit/audit-page.js'),
};

const pages = Object.entries(PAGES).map(([path, load]) => ({
  path,
  lazy: async () => ({ Component: (await load()).default }),
}));

export const routes: RouteObject[] = [
  {
    Component: Gate,
    children: [
      {
        ErrorBoundary: Crashed,
        HydrateFallback: () => null,
        children: [...pages, { path: '*', Component: NotFound }],
      },
    ],
  },
];
