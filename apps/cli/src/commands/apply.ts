import type { Command } from 'commander';

export function addApplyCommands(millrace: Command): void {
  void millrace;
}
