import type { Command } from 'commander';

export function addScdfCommands(millrace: Command): void {
  void millrace;
}
