import { Input } from '@mantine/core';
import { Annotation, EditorState } from '@codemirror/state';
import { EditorView, placeholder } from '@codemirror/view';
import { minimalSetup } from 'codemirror';
import { type ReactNode, useEffect, useEffectEvent, useMemo, useRef } from 'react';
import { styleNonce } from '../theme.js';
import { problemsOf, taskLanguage } from './task-language.js';

/** Marks a change that came from the graph, and so must not redraw it. */
const fromGraph = Annotation.define<true>();

export function TextEditor({
  text,
  apps,
  onChange,
}: {
  text: string;
  apps: string[];
  onChange(text: string): void;
}): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const report = useEffectEvent(onChange);

  useEffect(() => {
    const extensions = [
      minimalSetup,
      taskLanguage(apps),
      placeholder("extract && <load || report> && notify 'FAILED' -> alert"),
      EditorView.lineWrapping,
      EditorView.cspNonce.of(styleNonce),
      EditorView.contentAttributes.of({ 'aria-label': 'Definition' }),
      EditorView.updateListener.of(({ docChanged, transactions, state }) => {
        if (docChanged && !transactions.some((each) => each.annotation(fromGraph)))
          report(state.doc.toString());
      }),
    ];
    const editor = new EditorView({
      state: EditorState.create({ extensions }),
      parent: parent.current as HTMLElement,
    });
    view.current = editor;
    return () => editor.destroy();
  }, [apps]);

  useEffect(() => {
    const editor = view.current;
    if (!editor || editor.state.doc.toString() === text) return;
    editor.dispatch({
      changes: { from: 0, to: editor.state.doc.length, insert: text },
      annotations: fromGraph.of(true),
    });
  }, [text, apps]);

  const [problem] = useMemo(() => problemsOf(text, apps), [text, apps]);
  return (
    <div>
      <Input.Label labelElement="div">Definition</Input.Label>
      <div ref={parent} />
      <Input.Error role="status" mt={4} mih="1.2em">
        {problem?.message}
      </Input.Error>
    </div>
  );
}
