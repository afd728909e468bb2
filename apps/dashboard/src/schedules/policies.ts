import type { CatchUpPolicy, OverlapPolicy } from '@millrace/client';

export const OVERLAPS: Record<OverlapPolicy, string> = {
  skip: 'Skip this one',
  queue: 'Wait for it',
  replace: 'Stop it, then run',
  allow: 'Run beside it',
};

export const CATCH_UPS: Record<CatchUpPolicy, string> = {
  none: 'Run none that were missed',
  latest: 'Run the latest missed',
  all: 'Run all that were missed',
};
