import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export interface SavedLogin {
  token: string;
  expiresAt: string;
}

const fileIn = (dataDir: string): string => join(dataDir, 'logins.json');

function read(dataDir: string): Record<string, SavedLogin | undefined> {
  const file = fileIn(dataDir);
  return existsSync(file)
    ? (JSON.parse(readFileSync(file, 'utf8')) as Record<string, SavedLogin>)
    : {};
}

/** The token that `millrace login` got from this server, while it lasts. */
export function savedLogin(dataDir: string, url: string): string | undefined {
  const login = read(dataDir)[new URL(url).origin];
  return login && Date.parse(login.expiresAt) > Date.now() ? login.token : undefined;
}

export function saveLogin(dataDir: string, url: string, login: SavedLogin | undefined): void {
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const draft = `${fileIn(dataDir)}.${process.pid}`;
  writeFileSync(draft, JSON.stringify({ ...read(dataDir), [new URL(url).origin]: login }), {
    mode: 0o600,
  });
  renameSync(draft, fileIn(dataDir));
}
