import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '@millrace/testing';
import { check, type Violations } from './checker.js';
import { type Evidence, gatherEvidence } from './evidence.js';
import { type HavocOptions, type Inflicted, wreakHavoc } from './havoc.js';
import type { Stage } from './stage.js';
import { Witness } from './witness.js';
import { defineWork, Workload } from './workload.js';

export interface Verdict {
  evidence: Evidence;
  violations: Violations;
}

/** Rounds of work and faults on one stage, each with a verdict. */
export class Campaign {
  private readonly faults: Inflicted[] = [];

  private constructor(
    private readonly stage: Stage,
    private readonly witness: Witness,
  ) {}

  static async prepare(stage: Stage): Promise<Campaign> {
    await stage.open();
    const witness = await Witness.attend(stage);
    await defineWork(stage);
    return new Campaign(stage, witness);
  }

  async beginWork(seed: number): Promise<Workload> {
    const workload = new Workload(this.stage, this.witness.broker, `seed${seed}`);
    this.stage.atClose(() => workload.abandon());
    await workload.start();
    return workload;
  }

  async inflict(options: HavocOptions): Promise<void> {
    this.faults.push(...(await wreakHavoc(this.stage, options)));
  }

  /** What the checker says now, when work that is merely under way counts against it. */
  async judge(workload: Workload): Promise<Verdict> {
    const { stage, witness, faults } = this;
    const evidence = await eventually(() => gatherEvidence(stage, witness, workload, faults));
    return { evidence, violations: check(evidence) };
  }

  /** Lets the work run out. Whatever is still wrong when patience ends is a violation. */
  async settle(workload: Workload, patienceMs: number, signal?: AbortSignal): Promise<Verdict> {
    workload.finish();
    const deadline = Date.now() + patienceMs;
    for (;;) {
      const verdict = await this.judge(workload);
      const isClean = Object.keys(verdict.violations).length === 0;
      if (isClean || Date.now() > deadline || signal?.aborted) return verdict;
      await sleep(1000);
    }
  }
}
