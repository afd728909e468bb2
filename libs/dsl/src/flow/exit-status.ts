/** How a step's child ended. */
export interface StepEnd {
  /** Null if there is none, as when the launch was refused. */
  exitCode: number | null;
  exitMessage?: string | null;
  ignoreExitMessage?: boolean;
  /** Nobody knows whether it succeeded, so no transition fits and its flow fails. */
  unknown?: boolean;
}

const SOUNDS_LIKE_SUCCESS = /^(?:COMPLETED|NOOP|STOPPED)/;
const NOT_BLANK = /\S/;

/** The text that transitions are matched against. */
export function stepExitStatus({ exitCode, exitMessage, ignoreExitMessage }: StepEnd): string {
  const plain = exitCode === 0 ? 'COMPLETED' : 'FAILED';
  if (ignoreExitMessage || !exitMessage || !NOT_BLANK.test(exitMessage)) return plain;
  if (exitMessage.startsWith('EXECUTING')) return plain;
  return exitCode !== 0 && SOUNDS_LIKE_SUCCESS.test(exitMessage) ? plain : exitMessage;
}
