import { ActionIcon, Box, Group, Highlight, Switch, Text, TextInput } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import { useVirtualizer } from '@tanstack/react-virtual';
import { ChevronDown, ChevronUp, Search } from 'lucide-react';
import { type ReactNode, useEffect, useMemo, useRef, useState } from 'react';
import { Empty } from '../parts/notes.js';
import type { LogLines } from './log-lines.js';

const ROW_PX = 20;

interface LogViewProps {
  lines: LogLines;
  /** Changes whenever the lines do. */
  revision: number;
  empty: string;
  tools?: ReactNode;
}

/** Draws only the rows in view, so the log's length does not matter. */
export function LogView({ lines, revision, empty, tools }: LogViewProps): ReactNode {
  const scroller = useRef<HTMLDivElement>(null);
  const [follows, setFollows] = useState(true);
  const [typed, setTyped] = useState('');
  const [wanted] = useDebouncedValue(typed, 120);
  const [step, setStep] = useState(0);
  // eslint-disable-next-line react-hooks/exhaustive-deps -- the lines change in place
  const matches = useMemo(() => lines.search(wanted), [lines, wanted, revision]);
  const place = ((step % matches.length) + matches.length) % matches.length;
  const current = matches[place];
  const count = lines.length;
  const rows = useVirtualizer({
    count,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_PX,
    overscan: 20,
  });

  useEffect(() => {
    if (follows) scroller.current?.scrollTo({ top: count * ROW_PX });
  }, [follows, count]);
  useEffect(() => {
    if (current === undefined || !scroller.current) return;
    setFollows(false);
    scroller.current.scrollTo({ top: current * ROW_PX - scroller.current.clientHeight / 2 });
  }, [current, step]);

  const lastTop = useRef(0);
  function stopFollowingIfScrolledUp({ scrollTop, scrollHeight, clientHeight }: HTMLElement): void {
    if (scrollTop < lastTop.current && scrollHeight - scrollTop - clientHeight > ROW_PX)
      setFollows(false);
    lastTop.current = scrollTop;
  }

  return (
    <>
      <Group px="md" py="xs" gap="xs">
        <TextInput
          type="search"
          size="xs"
          w={240}
          aria-label="Search the log"
          placeholder="Search the log"
          leftSection={<Search size={13} />}
          value={typed}
          onChange={({ target }) => {
            setTyped(target.value);
            setStep(0);
          }}
          onKeyDown={({ key, shiftKey }) => key === 'Enter' && setStep(step + (shiftKey ? -1 : 1))}
        />
        {wanted && (
          <>
            <ActionIcon
              variant="default"
              aria-label="Previous match"
              onClick={() => setStep(step - 1)}
            >
              <ChevronUp size={15} />
            </ActionIcon>
            <ActionIcon variant="default" aria-label="Next match" onClick={() => setStep(step + 1)}>
              <ChevronDown size={15} />
            </ActionIcon>
            <Text size="xs" role="status">
              {current === undefined
                ? 'No match'
                : `${place + 1} of ${matches.length.toLocaleString()}`}
            </Text>
          </>
        )}
        <Text size="xs" c="dimmed" ml="auto">
          {lines.dropped > 0 && 'The last '}
          {count.toLocaleString()} {count === 1 ? 'line' : 'lines'}
        </Text>
        <Switch
          size="xs"
          label="Follow"
          checked={follows}
          onChange={({ target }) => setFollows(target.checked)}
        />
        {tools}
      </Group>
      <Box
        ref={scroller}
        className="log"
        mah="max(300px, 100vh - 420px)"
        mih={120}
        role="log"
        aria-live="off"
        aria-label="Log"
        tabIndex={0}
        onScroll={({ currentTarget }) => stopFollowingIfScrolledUp(currentTarget)}
      >
        {count === 0 && <Empty title={empty} />}
        <div style={{ position: 'relative', height: count * ROW_PX }}>
          {rows.getVirtualItems().map(({ index, start }) => (
            <div
              key={index}
              data-line={lines.dropped + index + 1}
              aria-current={index === current}
              style={{ transform: `translateY(${start}px)` }}
            >
              {wanted ? (
                <Highlight span inherit highlight={wanted}>
                  {lines.at(index)}
                </Highlight>
              ) : (
                lines.at(index)
              )}
            </div>
          ))}
        </div>
      </Box>
    </>
  );
}
