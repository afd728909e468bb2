import type { AppId, AppOption } from '@millrace/client';
import type { UseQueryResult } from '@tanstack/react-query';
import { client } from '../server/client.js';
import { queries, useData } from '../server/data.js';

const read = async (app: AppId): Promise<AppOption[]> => (await client.apps.info(app)).options;

/** The server may have to download the app to learn them, so they are not read at every change. */
export function useOptions(app: AppId): UseQueryResult<AppOption[]> {
  return useData(['options', app], () => read(app), { pushed: false });
}

export function optionsOf(app: AppId): Promise<AppOption[]> {
  return queries.ensureQueryData({ queryKey: ['options', app], queryFn: () => read(app) });
}

export function defaultOf({ defaultValue }: AppOption): string {
  return defaultValue == null ? '' : String(defaultValue);
}

/** `java.lang.Integer` is `Integer`. */
export function typeOf({ type }: AppOption): string {
  return type?.replace(/[\w.]+[.$]/g, '') ?? '';
}

/** The short name, such as `format` for `timestamp.format`, unless another option has it too. */
export function keyOf({ id, name }: AppOption, all: AppOption[]): string {
  return all.some((other) => other.name === name && other.id !== id) ? id : name;
}
