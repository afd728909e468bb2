import type { ApplyReport, Manifest, ManifestChange } from '@millrace/contracts';
import { diffLines } from 'diff';
import { stringify } from 'yaml';
import { escapeValues } from './values.js';

const DONE = { create: 'Created', update: 'Updated', delete: 'Deleted' };

// Quoting as for YAML 1.1 keeps "no" and "02:30" text for every other reader too.
const toYaml = (content: unknown): string =>
  stringify(content, { lineWidth: 0, aliasDuplicateObjects: false, compat: 'yaml-1.1' });

export function manifestYaml(manifest: Manifest): string {
  return toYaml(escapeValues(manifest));
}

export function describeReport({ changes, unchanged }: ApplyReport, dryRun: boolean): string {
  const lines = changes.map((change) => {
    const subject = `${change.kind.slice(0, -1)} ${change.name}`;
    return dryRun
      ? `Would ${change.action} ${subject}\n${diff(change)}`
      : `${DONE[change.action]} ${subject}`;
  });
  const counts = Object.entries(DONE).map(([action, done]) => {
    const count = changes.filter((change) => change.action === action).length;
    return `${count} ${dryRun ? `to ${action}` : done.toLowerCase()}`;
  });
  return [...lines, `${counts.join(', ')}, ${unchanged} unchanged`].join('\n');
}

function diff({ before, after }: ManifestChange): string {
  const parts = diffLines(before ? toYaml(before) : '', after ? toYaml(after) : '');
  if (!parts.some(({ added, removed }) => added || removed)) return '  (a hidden value changes)\n';
  return parts
    .map(({ added, removed, value }) =>
      value.replace(/^(?=.)/gm, added ? '+ ' : removed ? '- ' : '  '),
    )
    .join('');
}
