import { parseProperties } from '@millrace/contracts';
import { readPropertiesFile } from '@millrace/settings';
import type { Command } from 'commander';

export interface PropertiesOptions {
  properties?: string;
  propertiesFile?: string;
}

export function withPropertiesOptions(command: Command, purpose: string): Command {
  return command
    .option(
      '--properties <pairs>',
      `${purpose}: app.<app>.<key>=<value>, deployer.<app>.<key>=<value> and version.<app>=<version>, separated by commas`,
    )
    .option('--propertiesFile <file>', 'the same, from a .properties, YAML or JSON file');
}

/** Undefined when neither option is given. Those on the command line win over the file's. */
export function propertiesOf({
  properties,
  propertiesFile,
}: PropertiesOptions): Record<string, string> | undefined {
  if (properties === undefined && propertiesFile === undefined) return undefined;
  return {
    ...(propertiesFile && readPropertiesFile(propertiesFile)),
    ...parseProperties(properties ?? ''),
  };
}
