import { proxyActivities } from '@temporalio/workflow';

const { nothing } = proxyActivities({
  startToCloseTimeout: '1 minute',
  retry: { maximumAttempts: 1 },
});

export async function chain(steps) {
  for (let step = 0; step < steps; step++) await nothing();
}

export async function split(steps) {
  await Promise.all(Array.from({ length: steps }, () => nothing()));
}
