// Draws the last results beside their peers.
import { writeFileSync } from 'node:fs';
import { median } from './bench.js';
import { describeLead, leadOver, readResults } from './results.js';

const FILE = 'docs/images/performance.svg';
const [WIDTH, MARGIN, TOP, LINE] = [900, 16, 64, 18];
const [PEER_END, PLOT_START, PLOT_END] = [500, 510, 790];

// It has a background of its own, as a page's theme need not be the one that the browser prefers.
const STYLE = `
  svg { --paper: #fff; --ink: #1f2328; --faint: #59636e; --rule: #d1d9e0; --ahead: #0969da; --behind: #bc4c00; }
  @media (prefers-color-scheme: dark) {
    svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --rule: #3d444d; --ahead: #4493f8; --behind: #f0883e; }
  }
  text { font: 12px system-ui, sans-serif; fill: var(--ink); }
  .title { font-size: 15px; font-weight: 600; }
  .peer, .tick { fill: var(--faint); }
  .peer { text-anchor: end; }
  .tick { text-anchor: middle; }
  .paper { fill: var(--paper); }
  .rule { fill: var(--rule); }
  .ahead { fill: var(--ahead); }
  .behind { fill: var(--behind); }`;

const rows = readResults()
  .flatMap(({ figures }) => figures)
  .filter(({ isDetail }) => !isDetail)
  .flatMap((figure) =>
    (figure.beside ?? [])
      .filter(({ isFloor, values }) => !isFloor && median(values) > 0)
      .map(({ name, values }, index) => ({
        work: index === 0 ? figure.work : '',
        name,
        lead: leadOver(figure, values),
      })),
  );
if (rows.length === 0) throw new Error('No result has a peer. Run "npm run bench" first.');

const powers = rows.map(({ lead }) => Math.log10(lead));
const [lowest, highest] = [Math.floor(Math.min(0, ...powers)), Math.ceil(Math.max(1, ...powers))];
const xOf = (power: number): number =>
  Math.round(PLOT_START + ((power - lowest) / (highest - lowest)) * (PLOT_END - PLOT_START));
const height = TOP + rows.length * LINE + MARGIN;

const text = (style: string, x: number, y: number, content: string): string =>
  `<text class="${style}" x="${x}" y="${y}">${content.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</text>`;
const box = (style: string, x: number, y: number, width: number, height: number): string =>
  `<rect class="${style}" x="${x}" y="${y}" width="${width}" height="${height}"/>`;

const ticks = Array.from({ length: highest - lowest + 1 }, (_, index) => lowest + index).flatMap(
  (power) => [
    box('rule', xOf(power), TOP, 1, rows.length * LINE),
    text('tick', xOf(power), TOP - 6, `${10 ** power}x`),
  ],
);
const bars = rows.flatMap(({ work, name, lead }, index) => {
  const [y, even, end] = [TOP + index * LINE, xOf(0), xOf(Math.log10(lead))];
  return [
    ...(work
      ? [box('rule', MARGIN, y, WIDTH - 2 * MARGIN, 1), text('work', MARGIN, y + 13, work)]
      : []),
    text('peer', PEER_END, y + 13, name),
    box(
      lead < 1 ? 'behind' : 'ahead',
      Math.min(even, end),
      y + 4,
      Math.abs(end - even) + 1,
      LINE - 7,
    ),
    text('lead', PLOT_END + 10, y + 13, describeLead(lead)),
  ];
});

const TITLE = 'Millrace beside its peers: the ratio of the medians, on a logarithmic scale';
writeFileSync(
  FILE,
  [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img">`,
    `<title>${TITLE}</title><style>${STYLE}</style>`,
    box('paper', 0, 0, WIDTH, height),
    text('title', MARGIN, 28, TITLE),
    ...ticks,
    ...bars,
    '</svg>\n',
  ].join('\n'),
);
console.log(`Wrote ${FILE}.`);
