import type { Command } from 'commander';

export function addJobCommands(millrace: Command): void {
  void millrace;
}
