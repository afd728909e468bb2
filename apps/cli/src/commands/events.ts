import type { Command } from 'commander';

export function addEventCommands(millrace: Command): void {
  void millrace;
}
