import type { MigrationInterface, QueryRunner } from 'typeorm';

/** TypeORM orders migrations by the 13-digit time that ends their name. */
export function sqlMigration(name: string, sql: string): new () => MigrationInterface {
  return class implements MigrationInterface {
    readonly name = name;

    async up(runner: QueryRunner): Promise<void> {
      await runner.query(sql);
    }

    down(): Promise<void> {
      return Promise.reject(new Error('Migrations only go forward. Restore a backup to go back.'));
    }
  };
}
