import { APP_TYPES, BOOT_VERSIONS, MillraceError, type AppVersion } from '@millrace/contracts';
import { Properties, type PropertyNode } from 'properties-file/parser';
import { LATEST, versionOf } from './app-uri.js';

export type ImportedApp = Omit<AppVersion, 'defaultVersion'>;

interface Line extends Pick<AppVersion, 'type' | 'name'> {
  number: number;
  gives: string;
  value: string;
}

/**
 * The apps of a file of `<type>.<name>[.metadata|.bootVersion]=<value>` lines. The server can be
 * asked to import any of its files, so no error repeats what a line says.
 */
export function parseImportFile(text: string): ImportedApp[] {
  const lines = readNodes(text).map(readLine);
  const linesOfApps = Map.groupBy(lines, ({ type, name }) => `${type}.${name}`);
  return [...linesOfApps.values()].flatMap(readVersions);
}

function readNodes(text: string): PropertyNode[] {
  try {
    return new Properties(text).getProperties();
  } catch {
    const number = text.split(/\r\n?|\n/).findIndex((line) => /\\u(?![\da-fA-F]{4})/.test(line));
    throw badLine(number + 1, 'has a malformed \\u escape', 'Write each backslash twice.');
  }
}

function readLine({ key, value, startingLineNumber: number }: PropertyNode): Line {
  const [, typeName, name, gives = 'uri'] =
    /^(\w+)\.([^.]+)(?:\.(metadata|bootVersion))?$/i.exec(key) ?? [];
  const type = APP_TYPES.find((known) => known === typeName?.toLowerCase());
  if (!type || !name) {
    throw badLine(
      number,
      'does not start with <type>.<name>',
      `Write task.report=<URI>, or start a comment with "#". A name has no dot, and the types are ${APP_TYPES.join(', ')}.`,
    );
  }
  return { number, type, name, gives: gives.toLowerCase(), value: value.trim() };
}

/** The versions that the lines of one app describe. */
function readVersions(lines: Line[]): ImportedApp[] {
  const versions = new Map<string, ImportedApp>();
  for (const line of lines.filter(({ gives }) => gives === 'uri')) {
    const { type, name, value: uri } = line;
    const version = versionOn(line);
    if ((versions.get(version)?.uri ?? uri) !== uri) {
      throw badLine(line.number, 'gives a version a second URI', 'Keep one line for each version.');
    }
    versions.set(version, { type, name, version, uri, metadataUri: null, bootVersion: null });
  }

  let commonMetadata: string | null = null;
  let [current] = versions.values();
  for (const line of lines) {
    if (line.gives === 'bootversion') {
      setBootVersion(current, line);
      continue;
    }
    const version = versionOn(line);
    const app = versions.get(version) ?? versions.get(LATEST);
    current = app ?? current;
    if (line.gives !== 'metadata') continue;
    if (version === LATEST) commonMetadata = line.value;
    else if (app) app.metadataUri = line.value;
  }
  return [...versions.values()].map((app) => ({
    ...app,
    metadataUri: app.metadataUri ?? commonMetadata,
  }));
}

function setBootVersion(app: ImportedApp | undefined, { number, value }: Line): void {
  if (!app) throw badLine(number, 'belongs to no app', 'Add the line <type>.<name>=<URI>.');
  const bootVersion = BOOT_VERSIONS.find((known) => known === value);
  if (!bootVersion) {
    throw badLine(number, 'has an unknown Boot version', `Use ${BOOT_VERSIONS.join(', ')}.`);
  }
  app.bootVersion = bootVersion;
}

function versionOn({ number, value }: Line): string {
  try {
    return versionOf(value);
  } catch (error) {
    const remedy = /^["']/.test(value) ? 'Leave out the quotes.' : (error as MillraceError).remedy;
    throw badLine(number, 'has no valid URI', remedy);
  }
}

function badLine(number: number, problem: string, remedy: string | undefined): MillraceError {
  return new MillraceError('INVALID_IMPORT_FILE', {
    kind: 'invalid',
    message: `Line ${number} of the import file ${problem}.`,
    remedy,
  });
}
