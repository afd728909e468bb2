import { useDebouncedCallback } from '@mantine/hooks';
import { describeError } from '@millrace/contracts';
import { DslError, graphToText, parseTask, toGraph } from '@millrace/dsl';
import { useState } from 'react';
import { arranged, draw, type Drawing, graphOf, stepNode } from '../graph/drawing.js';

const TYPING_PAUSE_MS = 200;

const BLANK: Drawing = {
  nodes: [
    stepNode({ id: 'start', name: 'START' }),
    stepNode({ id: 'end', name: 'END' }, { x: 560, y: 0 }),
  ],
  edges: [],
};

interface DesignState {
  text: string;
  drawing: Drawing;
  /** Why the drawing stands for no text. The text is then that of the last drawing that did. */
  problem?: string;
  /** Rises whenever the nodes are placed afresh. */
  layouts: number;
}

export interface Design extends DesignState {
  /** The text changed, and the drawing follows. */
  type(text: string): void;
  /** The drawing changed, and the text follows. */
  edit(change: (drawing: Drawing) => Drawing): void;
  /** Only places or the selection changed. */
  touch(change: (drawing: Drawing) => Drawing): void;
  arrange(): void;
}

function redrawn(state: DesignState): DesignState {
  const { text, layouts } = state;
  try {
    return {
      text,
      drawing: text.trim() ? draw(toGraph(parseTask('task', text))) : BLANK,
      layouts: layouts + 1,
    };
  } catch (error) {
    // The editor marks the place, and the last good drawing stays.
    if (error instanceof DslError) return state;
    throw error;
  }
}

function rewritten(state: DesignState, drawing: Drawing): DesignState {
  try {
    const text = drawing.nodes.length === BLANK.nodes.length ? '' : graphToText(graphOf(drawing));
    return { ...state, drawing, text, problem: undefined };
  } catch (error) {
    return { ...state, drawing, problem: describeError(error) };
  }
}

/** A definition as text and as a drawing, kept in step both ways. */
export function useDesign(initialText: string): Design {
  const [state, setState] = useState(() =>
    redrawn({ text: initialText, drawing: BLANK, layouts: 0 }),
  );
  const redrawSoon = useDebouncedCallback(() => setState(redrawn), TYPING_PAUSE_MS);
  return {
    ...state,
    type(text) {
      setState((last) => ({ ...last, text, problem: undefined }));
      redrawSoon();
    },
    edit: (change) => setState((last) => rewritten(last, change(last.drawing))),
    touch: (change) => setState((last) => ({ ...last, drawing: change(last.drawing) })),
    arrange: () =>
      setState((last) => ({ ...last, drawing: arranged(last.drawing), layouts: last.layouts + 1 })),
  };
}
