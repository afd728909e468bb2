import { ActionIcon } from '@mantine/core';
import { useDocumentVisibility } from '@mantine/hooks';
import type { ThinExecutionResource } from '@millrace/client';
import { Download } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import { ErrorNote } from '../parts/notes.js';
import { client } from '../server/client.js';
import { sleep } from '../server/sleep.js';
import { LogLines } from './log-lines.js';
import { LogView } from './log-view.js';

const SHORTEST_GAP_MS = 100;
const TRICKLE_BYTES = 32_768;

interface Followed {
  lines: LogLines;
  revision: number;
  isDone?: boolean;
  error?: unknown;
}

/** Follows the output of all attempts while the page is visible. */
function useOutput(id: number): Followed {
  const isVisible = useDocumentVisibility() === 'visible';
  const [reader] = useState(() => ({
    lines: new LogLines(),
    decoder: new TextDecoder(),
    bytesRead: 0,
  }));
  const [progress, setProgress] = useState<Omit<Followed, 'lines'>>({ revision: 0 });

  useEffect(() => {
    if (!isVisible || progress.isDone) return undefined;
    const leave = new AbortController();
    async function follow(): Promise<void> {
      let offset = 0;
      for await (const bytes of client.executions.output(id, {
        follow: true,
        signal: leave.signal,
      })) {
        // After a spell in the background, the log arrives from its start again.
        const fresh = bytes.subarray(Math.max(reader.bytesRead - offset, 0));
        offset += bytes.length;
        reader.bytesRead += fresh.length;
        reader.lines.append(reader.decoder.decode(fresh, { stream: true }));
        setProgress({ revision: reader.bytesRead });
        // A trickle is gathered into larger pieces, and a backlog is read at full speed.
        if (bytes.length < TRICKLE_BYTES) await sleep(SHORTEST_GAP_MS);
      }
      setProgress({ revision: reader.bytesRead, isDone: true });
    }
    follow().catch(
      (error: unknown) =>
        leave.signal.aborted || setProgress({ revision: reader.bytesRead, error }),
    );
    return () => leave.abort();
  }, [id, isVisible, progress.isDone, reader]);

  return { lines: reader.lines, ...progress };
}

/** Give it the execution's id as its `key`. */
export function ExecutionLog({
  of: { executionId, externalExecutionId },
}: {
  of: Pick<ThinExecutionResource, 'executionId' | 'externalExecutionId'>;
}): ReactNode {
  const { error, isDone, ...log } = useOutput(executionId);
  const download = externalExecutionId && (
    <ActionIcon
      component="a"
      variant="default"
      aria-label="Download the log"
      href={`/tasks/logs/${encodeURIComponent(externalExecutionId)}`}
      download={`execution-${executionId}.log`}
    >
      <Download size={15} />
    </ActionIcon>
  );
  return (
    <>
      <ErrorNote error={error} />
      <LogView
        {...log}
        tools={download}
        empty={isDone ? 'No output was recorded.' : 'No output yet.'}
      />
    </>
  );
}
