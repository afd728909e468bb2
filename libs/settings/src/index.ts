export { dataDirectory } from './data-directory.js';
export { readText } from './documents.js';
export { parseDuration } from './duration.js';
export { loadSettings, type Settings, type SettingSources } from './load-settings.js';
export type { MavenProxy, MavenRepository, MavenSettings } from './maven.js';
export type { PlatformSettings } from './platforms.js';
export { readPropertiesFile } from './properties-file.js';
export { settingFlags, type SettingFlag } from './table.js';
export { ensureToken, readToken } from './token.js';
