import type { Command } from 'commander';

export function addStreamCommands(millrace: Command): void {
  void millrace;
}
