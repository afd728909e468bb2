export {
  describeResource,
  parseAppUri,
  sameButForVersion,
  versionOf,
  type AppUri,
  type ArtifactKind,
} from './app-uri.js';
export { Artifacts, type Artifact, type ArtifactsOptions } from './artifacts.js';
export { registryLogin } from './images/reference.js';
export { parseImportFile, type ImportedApp } from './import-file.js';
export { readImportSource } from './import-source.js';
export { expandShortName } from './metadata/short-names.js';
export { redactUri } from './redact.js';
