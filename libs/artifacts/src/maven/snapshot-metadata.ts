import { XMLParser } from 'fast-xml-parser';
import type { Coordinates } from './coordinates.js';

export interface Build {
  /** As it is in the file's name: `1.0-20240101.120000-3`. */
  version: string;
  /** Milliseconds since 1970; 0 when the repository does not say. */
  deployedAt: number;
}

interface Versioning {
  lastUpdated?: string;
  snapshot?: { timestamp?: string; buildNumber?: string };
  snapshotVersions?: {
    snapshotVersion?: {
      classifier?: string;
      extension?: string;
      value?: string;
      updated?: string;
    }[];
  };
}

const parser = new XMLParser({
  parseTagValue: false,
  processEntities: false,
  isArray: (name) => name === 'snapshotVersion',
});

/** The newest build of a snapshot, by the `maven-metadata.xml` in its folder. */
export function newestBuild(xml: string, wanted: Coordinates): Build {
  const { metadata } = parser.parse(xml) as { metadata?: { versioning?: Versioning } };
  if (metadata === undefined) throw new Error('it is not Maven metadata');
  const { snapshot, snapshotVersions, lastUpdated } = metadata.versioning ?? {};
  const listed = snapshotVersions?.snapshotVersion?.find(
    ({ classifier = '', extension }) =>
      classifier === wanted.classifier && extension === wanted.extension,
  );
  // Maven 2 lists no files: all have the number of the last build, or none.
  const numbered = snapshot?.timestamp
    ? wanted.version.replace(/SNAPSHOT$/, `${snapshot.timestamp}-${snapshot.buildNumber}`)
    : wanted.version;
  return { version: listed?.value ?? numbered, deployedAt: timeOf(listed?.updated ?? lastUpdated) };
}

function timeOf(digits = ''): number {
  return Date.parse(digits.replace(/^(\d{4})(..)(..)(..)(..)(..)$/, '$1-$2-$3T$4:$5:$6Z')) || 0;
}
