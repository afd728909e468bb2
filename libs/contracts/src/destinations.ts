export const TASK_LAUNCH_REQUESTS = 'task-launch-requests';
export const TASK_EVENTS = 'task-events';
