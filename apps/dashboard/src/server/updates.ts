import { useDocumentVisibility } from '@mantine/hooks';
import { useEffect, useState } from 'react';
import { refresh } from './data.js';

const RETRY_MS = 1000;

/** Keeps the page current while it is visible. Returns false while the server is out of reach. */
export function useUpdates(): boolean {
  const isVisible = useDocumentVisibility() === 'visible';
  const [isLive, setLive] = useState(true);

  useEffect(() => {
    // Browsers allow six connections to a server, so a hidden tab gives up its own.
    if (!isVisible) return undefined;
    let source: EventSource;
    let retry: number | undefined;
    function connect(): void {
      source = new EventSource('/updates');
      source.onmessage = () => void refresh();
      source.onopen = () => {
        setLive(true);
        void refresh();
      };
      // EventSource would give up for good at the 503 of a server that is starting.
      source.onerror = () => {
        source.close();
        setLive(false);
        void refresh();
        retry = window.setTimeout(connect, RETRY_MS);
      };
    }
    connect();
    return () => {
      source.close();
      clearTimeout(retry);
    };
  }, [isVisible]);

  return isLive;
}
