import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { installPromtool, TestServer } from '@millrace/testing';

it('serves metrics that Prometheus accepts, and ships rules and panels that use only those', async () => {
  const [promtool, server] = [await installPromtool(), await TestServer.start()];
  try {
    const metrics = await (await server.fetch('/management/prometheus')).text();
    execFileSync(promtool, ['check', 'metrics'], { input: metrics });

    const { panels } = JSON.parse(readFileSync('docs/monitoring/grafana.json', 'utf8'));
    const rules = panels
      .flatMap(({ targets }) => targets)
      .map(({ expr }, index) => ({ record: `panel_${index}`, expr }));
    const files = [
      'docs/monitoring/alerts.yaml',
      server.file('panels.yaml', JSON.stringify({ groups: [{ name: 'panels', rules }] })),
    ];
    execFileSync(promtool, ['check', 'rules', ...files]);

    const used = files.flatMap((file) => readFileSync(file, 'utf8').match(/millrace_\w+/g));
    expect(metrics.match(/^millrace_\w+/gm)).toEqual(expect.arrayContaining(used));
  } finally {
    await server.stop();
  }
}, 300_000);
