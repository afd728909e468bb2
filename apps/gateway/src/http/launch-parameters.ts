import { parseArguments, parseProperties } from '@millrace/contracts';
import { Properties, Text } from '@millrace/contracts/schemas';
import { z } from 'zod';

/** SCDF's comma-separated string or, in a JSON body, a map. */
export const LaunchProperties = z
  .union(
    [Text, Properties],
    'expected key=value pairs separated by commas, or a JSON object of text',
  )
  .transform((given) => (typeof given === 'string' ? parseProperties(given) : given));

/** SCDF's space-separated string or, in a JSON body or a repeated parameter, a list. */
export const LaunchArguments = z
  .union([Text, z.array(Text)], 'expected text, or a JSON array of text')
  .transform((given) => (typeof given === 'string' ? parseArguments(given) : given));
