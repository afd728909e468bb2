import { readJavaProperties, readYamlDocuments } from './documents.js';
import { toProperties } from './entry.js';

/** Reads a YAML or JSON file with dotted keys, and any other as Java properties. */
export function readPropertiesFile(path: string): Record<string, string> {
  return /\.(ya?ml|json)$/i.test(path)
    ? toProperties(readYamlDocuments(path).flat())
    : readJavaProperties(path);
}
