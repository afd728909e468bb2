export const SERVICE_NAMES = [
  'gateway',
  'registry',
  'launcher',
  'composed-task-runner',
  'scheduler',
  'event-subscriber',
  'stream-runner',
] as const;
export type ServiceName = (typeof SERVICE_NAMES)[number];
