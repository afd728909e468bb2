export const SERVICE_NAMES = ['gateway', 'registry', 'launcher'] as const;
export type ServiceName = (typeof SERVICE_NAMES)[number];
