// In the order in which they are sent: later ones count on what earlier ones made.

const create = (name, definition, more = {}) => [
  'POST /streams/definitions',
  { name, definition, ...more },
];

export const definitions = (uris) => [
  ['POST /apps/source/fix-in', { uri: uris.source }],
  ['POST /apps/processor/fix-through', { uri: uris.processor }],
  ['POST /apps/processor/bridge', { uri: uris.processor }],
  ['POST /apps/sink/fix-out', { uri: uris.sink }],
  create('ticks', 'fix-in --rate=1 | fix-out', { description: 'Ticks' }),
  create('ticks', 'fix-in | fix-out'),
  create('tap', ':ticks.fix-in > step: fix-through | fix-out --password=x'),
  create('tap-of-tap', ':tap.step > :named'),
  create('unknown', 'missing | fix-out'),
  create('misplaced', 'fix-out | fix-in'),
  create('broken', 'fix-in |'),
  create('a.b', 'fix-in | fix-out'),
  ['POST /streams/definitions', { name: 'no-definition' }],
  'GET /streams/definitions?sort=name',
  'GET /streams/definitions?sort=name,desc&size=2&page=1',
  'GET /streams/definitions?sort=nonsense',
  'GET /streams/definitions?search=TAP&sort=name',
  'GET /streams/definitions?search=nothing',
  'GET /streams/definitions/ticks',
  'GET /streams/definitions/missing',
  'GET /streams/definitions/ticks/related',
  'GET /streams/definitions/ticks/related?nested=true',
  'GET /streams/definitions/ticks/related?nested=true&size=1&page=1',
  'GET /streams/definitions/missing/related',
  'GET /streams/definitions/tap/applications',
  'GET /streams/definitions/missing/applications',
  'GET /streams/validation/ticks',
  'GET /streams/validation/tap',
  'GET /streams/validation/missing',
  'GET /completions/stream?start=fix-i',
  'GET /completions/stream?start=fix-in%20%7C%20fix-',
  'GET /completions/stream?start=fix&detailLevel=0',
  'GET /streams/deployments/platform/list',
  'GET /streams/deployments/ticks',
  'GET /streams/deployments/missing',
  'GET /streams/deployments/history/ticks',
  'GET /streams/deployments/history/missing',
  'GET /streams/deployments/manifest/ticks/1',
  'GET /streams/logs/ticks',
  'GET /streams/logs/missing',
  'GET /runtime/apps',
  'GET /runtime/streams',
  'GET /runtime/streams/ticks',
  'DELETE /streams/deployments/ticks',
];

const update = (name, updateProperties) => [
  `POST /streams/deployments/update/${name}`,
  JSON.stringify({ releaseName: name, packageIdentifier: { packageName: name }, updateProperties }),
];

export const deploying = [
  ['POST /streams/deployments/missing', '{}'],
  ['POST /streams/deployments/ticks', '{"nonsense":"1"}'],
  ['POST /streams/deployments/ticks', '{"app.fix-out.level":"INFO"}'],
];

export const whileDeployed = [
  ['POST /streams/deployments/ticks', '{}'],
  'DELETE /apps/sink/fix-out',
  'GET /streams/definitions/ticks',
  'GET /streams/deployments/ticks',
  'GET /streams/deployments/history/ticks',
  'GET /streams/deployments/manifest/ticks/1',
  'GET /streams/deployments/manifest/ticks/9',
  'GET /streams/logs/ticks',
  'GET /streams/logs/ticks/<app>',
  'GET /streams/logs/ticks/missing',
  'GET /runtime/streams',
  'GET /runtime/streams?names=ticks',
  'GET /runtime/streams/ticks',
  'GET /runtime/streams/missing',
  'GET /runtime/apps',
  'GET /runtime/apps?size=1&page=1',
  'GET /runtime/apps/<app>',
  'GET /runtime/apps/missing',
  'GET /runtime/apps/<app>/instances',
  'GET /runtime/apps/missing/instances',
  'GET /runtime/apps/<app>/instances/<instance>',
  'GET /runtime/apps/<app>/instances/missing',
];

export const updating = [update('missing', {}), update('ticks', { 'app.fix-out.level': 'WARN' })];

export const rollingBack = [
  'GET /streams/definitions/ticks',
  'POST /streams/deployments/rollback/missing/1',
  'POST /streams/deployments/rollback/ticks/1',
];

export const scalingAndUndeploying = [
  'GET /streams/deployments/history/ticks',
  ['POST /streams/deployments/scale/missing/fix-out/instances/2', '{}'],
  ['POST /streams/deployments/scale/ticks/missing/instances/2', '{}'],
  ['POST /streams/deployments/scale/ticks/fix-out/instances/2', '{}'],
  'DELETE /streams/deployments/missing',
  'DELETE /streams/deployments/ticks',
];

export const destroying = [
  'GET /streams/deployments/ticks',
  'GET /streams/deployments/ticks?reuse-deployment-properties=true',
  'DELETE /streams/deployments',
  'DELETE /streams/definitions/missing',
  'DELETE /streams/definitions/tap',
  'DELETE /streams/definitions',
  'GET /streams/definitions',
];
