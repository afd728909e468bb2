export interface Coordinates {
  groupId: string;
  artifactId: string;
  extension: string;
  /** Empty when there is none. */
  classifier: string;
  version: string;
}

// The parts become folder names and words of a command, so none may hold "/" or "..".
const PART = /^\w[\w+-]*(\.[\w+-]+)*$/;

/** Reads `group:artifact[:extension[:classifier]]:version`. */
export function parseCoordinates(text: string): Coordinates | undefined {
  const [groupId = '', artifactId = '', ...middle] = text.split(':');
  const version = middle.pop() ?? '';
  const [extension, classifier = ''] = middle;
  const parts = [groupId, artifactId, version, ...middle.filter(Boolean)];
  if (middle.length > 2 || !parts.every((part) => PART.test(part))) return undefined;
  // Maven's two words for the newest version name no folder of a repository.
  if (/^(LATEST|RELEASE)$/.test(version)) return undefined;
  return { groupId, artifactId, extension: extension || 'jar', classifier, version };
}

export function formatCoordinates(coordinates: Coordinates): string {
  const { groupId, artifactId, extension, classifier, version } = coordinates;
  return [groupId, artifactId, extension, classifier, version].filter(Boolean).join(':');
}

export function isSnapshot({ version }: Coordinates): boolean {
  return version.endsWith('SNAPSHOT');
}

/** The artifact's folder in any repository. One build of a snapshot lies with the others. */
export function folderOf({ groupId, artifactId, version }: Coordinates): string {
  const baseVersion = version.replace(/\d{8}\.\d{6}-\d+$/, 'SNAPSHOT');
  return [...groupId.split('.'), artifactId, baseVersion].join('/');
}

export function fileNameOf({ artifactId, version, classifier, extension }: Coordinates): string {
  return `${[artifactId, version, classifier].filter(Boolean).join('-')}.${extension}`;
}
