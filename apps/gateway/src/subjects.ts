import { about } from './about/index.js';
import { access } from './access/index.js';
import { apiDocs } from './api-docs/index.js';
import { apps } from './apps/index.js';
import { audit } from './audit/index.js';
import { completions } from './completions/index.js';
import { composed } from './composed/index.js';
import { dashboard } from './dashboard/index.js';
import { definitions } from './definitions/index.js';
import { events } from './events/index.js';
import { executions } from './executions/index.js';
import { jobs } from './jobs/index.js';
import { locks } from './locks/index.js';
import { management } from './management/index.js';
import { manifests } from './manifests/index.js';
import { schedules } from './schedules/index.js';
import { streams } from './streams/index.js';
import { workers } from './workers/index.js';

export const SUBJECTS = [
  about,
  access,
  apiDocs,
  apps,
  audit,
  completions,
  composed,
  dashboard,
  definitions,
  events,
  executions,
  jobs,
  locks,
  management,
  manifests,
  schedules,
  streams,
  workers,
];
