import { MillraceError } from '@millrace/contracts';
import * as fc from 'fast-check';
import { definitionTexts, numbered, seeded } from '../fixtures/definitions.js';
import { graphToText, parseTask, type TaskGraph, toGraph } from '../index.js';

const draw = (text: string) => toGraph(parseTask('t', text));

/** Makes a graph from links written as `from>to` or `from>to>condition`. */
function sketch(text: string): TaskGraph {
  const links = text.split(' ').map((link) => link.split('>'));
  const names = new Set(links.flatMap(([from, to]) => [from, to]));
  return {
    nodes: [...names].map((name) => ({ id: name, name })),
    links: links.map(([from, to, transitionName]) => ({
      from,
      to,
      ...(transitionName && { properties: { transitionName } }),
    })),
  };
}

function linksOf({ nodes, links }: TaskGraph) {
  const name = (id: string) => nodes[Number(id)].name;
  return links
    .map(({ from, to, properties }) => [name(from), name(to), ...Object.values(properties ?? {})])
    .map((parts) => parts.join('>'))
    .join(' ');
}

/** What a graph says, apart from ids, order and SYNC nodes. */
function meaning({ nodes, links }: TaskGraph) {
  const node = (id: string) => nodes[Number(id)];
  const show = (id: string) => JSON.stringify({ ...node(id), id: undefined });
  const beyond = (id: string): string[] =>
    node(id).name === 'SYNC'
      ? links.filter(({ from }) => from === id).flatMap(({ to }) => beyond(to))
      : [id];
  return links
    .filter(({ from }) => node(from).name !== 'SYNC')
    .flatMap(({ from, to, properties }) =>
      beyond(to).map((id) => `${show(from)} ${properties?.transitionName} ${show(id)}`),
    )
    .sort();
}

describe('toGraph', () => {
  it('gives labels, arguments and conditions their places', () => {
    expect(draw("in: pull --n=1 'X'->e: $END")).toEqual({
      nodes: [
        { id: '0', name: 'START' },
        { id: '1', name: 'pull', properties: { n: '1' }, metadata: { label: 'in' } },
        { id: '2', name: '$END' },
        { id: '3', name: 'END' },
      ],
      links: [
        { from: '0', to: '1' },
        { from: '1', to: '2', properties: { transitionName: 'X' } },
        { from: '1', to: '3' },
      ],
    });
  });

  it.each([
    ['<p || q> && <r || s>', 'START>p START>q p>SYNC q>SYNC SYNC>r SYNC>s r>END s>END'],
    ['p 1->x && q', 'START>p p>x>1 p>q q>END x>END'],
    ['<p 1->:h> && q; h: x && y', 'START>p p>q q>END p>x>1 x>y y>q'],
    ['p 1->:s && s: <q || r>', 'START>p p>SYNC>1 p>SYNC SYNC>q SYNC>r q>END r>END'],
    ['<p 1->h: x || q 2->:h>', 'START>p p>x>1 START>q q>x>2 p>END x>END q>END'],
    ['p; h: x', 'START>p p>END'],
    ['p 1->:t; h: x 2->t: y', 'START>p p>END p>y>1 y>END'],
  ])('draws %s', (text, links) => {
    expect(linksOf(draw(text))).toBe(links);
  });
});

describe('graphToText', () => {
  it.each([
    "p 'FAILED'->:h && q; h: x && y",
    "<p 'FAILED'->:h || q 'FAILED'->:h> && r 2->:h; h: x && $FAIL",
    'p 1->:fix && q && last: r; fix: x 0->:last',
    'p 1->:s && q && s: <r || s1>',
    'p 1->:h; h: <x || y> && z',
    'again: p 1->:again',
    'p && <q 1->x && r> && s',
    "p --a='' --b='x|y' --c='''q''' --__proto__=1 'it''s'->q",
    'START && END && FAIL',
  ])('gives back %s', (text) => {
    expect(graphToText(JSON.parse(JSON.stringify(draw(text))))).toBe(text);
  });

  it.each([
    ['<<p || q> || r>', '<p || q || r>'],
    ['<r || <p || q> && s>', '<<p || q> && s || r>'],
    ['p && (both: <q>)', 'p && q'],
    ['p 1->x: $END 2->y: $END', 'p 1->$END 2->exit1: $END'],
  ])('prints %s as %s', (text, printed) => {
    expect(graphToText(draw(text))).toBe(printed);
  });

  it.each([
    ["START>p p>END p>FAIL>'BAD' p>END>NONE", "p 'BAD'->$FAIL 'NONE'->$END"],
    ['START>p p>q q>r r>END p>r>SKIP', "p 'SKIP'->:r && q && r: r"],
    ['START>p p>q>* q>END', "p '*'->q"],
    ['START>p START>p p>END', 'p'],
  ])('prints the drawing %s', (links, text) => {
    expect(graphToText(sketch(links))).toBe(text);
  });

  it('accepts numbers, nulls and unknown fields', () => {
    const app = { id: 1, name: 'p', properties: { n: 5 }, metadata: { label: null, x: 10 } };
    const nodes = [{ id: 0, name: 'START', properties: null }, app, { id: 2, name: 'END' }];
    const links = [
      { from: 0, to: 1, properties: { transitionName: null } },
      { from: 1, to: 2, properties: {} },
    ];
    expect(graphToText({ nodes, links, zoom: 2 })).toBe('p --n=5');
  });

  const simple = sketch('START>p p>END');
  const withNode = (node: object) => ({ ...simple, nodes: [...simple.nodes, node] });
  it.each([
    [null, /malformed/],
    [{ nodes: [] }, /graph\.links/],
    [withNode({ id: 'x', name: 'x && y' }), /graph\.nodes\.3\.name/],
    [withNode({ id: 'x', name: 'x', properties: { 'a b': '1' } }), /identifiers joined by dots/],
    [withNode({ id: 'p', name: 'x' }), /Two nodes have the id "p"/],
    [{ ...simple, links: [{ from: 'p', to: 'gone' }] }, /"gone", which no node has/],
    [{ nodes: Array(30_001).fill(0), links: [] }, /30000/],
    [{ ...simple, links: Array(100_001).fill(0) }, /100000/],
    // At the limits, it is read far enough to find its real fault.
    [{ nodes: Array(30_000).fill(simple.nodes[0]), links: [] }, /Two nodes have the id/],
    [{ ...simple, links: Array(100_000).fill({ from: 'p', to: 'gone' }) }, /which no node has/],
    [sketch('p>END'), /named START/],
    [sketch('START>END'), /without passing an app/],
    [sketch('START>p p>q q>p q>END'), /cycle through "p".*"q"/],
    [sketch('START>p START>q p>END'), /"q".* leads nowhere/],
    [sketch('START>p p>END q>END'), /No path from START leads to node "q"/],
    [sketch('START>p START>q p>r q>r q>s r>END s>END'), /overlap at node "r"/],
    [sketch('START>p p>q q>END q>x>1 x>p'), /comes back at node "p"/],
    [sketch('START>p p>q q>r r>END p>x>1 x>r q>y>1 y>END'), /"q".* skip the node/],
  ])('refuses malformed graph %#', (graph, message) => {
    expect(() => graphToText(graph)).toThrow(message);
    expect(() => graphToText(graph)).toThrow(MillraceError);
  });

  it.each([
    ['chain', numbered(10_000, (i) => `s${i}`).join(' && ')],
    ['split', `<${numbered(10_000, (i) => `s${i}`).join(' || ')}>`],
    ['chain of splits', numbered(5000, (i) => `<a${i} || b${i}>`).join(' && ')],
    [
      'chain of sequences',
      `${numbered(4999, (i) => `h${i}: a 1->:h${i + 1}`).join('; ')}; h4999: a && b`,
    ],
  ])('gives back a %s of thousands of steps', (_shape, text) => {
    expect(graphToText(draw(text))).toBe(text);
  });

  it('prints a text that gives the same graph again', async () => {
    await fc.assert(
      fc.property(definitionTexts('tidy'), (text) => {
        expect(meaning(draw(graphToText(draw(text))))).toEqual(meaning(draw(text)));
      }),
      seeded,
    );
  });

  it('prints a valid definition wherever references lead, unless shared paths are ambiguous', async () => {
    await fc.assert(
      fc.property(definitionTexts('wild'), (text) => {
        const graph = draw(text);
        try {
          return parseTask('t', graphToText(graph)).apps.length > 0;
        } catch (error) {
          return error instanceof MillraceError && /comes back/.test(error.message);
        }
      }),
      seeded,
    );
  });

  it('answers any drawing with a valid definition or a clear error', async () => {
    const name = fc.constantFrom('START', 'END', 'SYNC', 'FAIL', 'p', 'q', 'r', 's');
    const link = fc
      .tuple(name, name, fc.constantFrom('', '', '>1'))
      .map(([a, b, c]) => `${a}>${b}${c}`);
    await fc.assert(
      fc.property(fc.array(link, { maxLength: 7 }), (links) => {
        try {
          return (
            parseTask('t', graphToText(sketch(['START>p', 'q>END', ...links].join(' ')))).name ===
            't'
          );
        } catch (error) {
          return error instanceof MillraceError && error.code === 'INVALID_TASK_GRAPH';
        }
      }),
      { ...seeded, numRuns: 3000 },
    );
  });
});
