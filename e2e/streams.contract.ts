import { eventually, type TestServer } from '@millrace/testing';
import { streamDriver } from './streams-fixtures/driver.js';

/** What must hold on every broker. */
export function streamsContract(server: () => TestServer) {
  const driver = streamDriver(server);
  const { deploy, post, output } = driver;

  it('transforms and filters, feeds a tap, and keeps a failing message as a dead letter', async () => {
    const [main, tapped] = [output(), output()];
    const name = await deploy(
      `http --port=0 | filter --expression='#jsonPath(payload, ''$.total'') > 10' | transform --expression=payload.id.toUpperCase() | ${main.sink}`,
    );
    await deploy(`:${name}.http > ${tapped.sink}`);
    const bodies = [
      '{"id":"a","total":11}',
      'not json',
      '{"id":"b","total":3}',
      '{"id":"c","total":99}',
    ];
    expect(await post(name, bodies)).toEqual([202, 202, 202, 202]);

    const group = { destination: `${name}.http`, group: name };
    await eventually(async () => {
      expect(new Set(main.lines())).toEqual(new Set(['A', 'C']));
      expect(new Set(tapped.lines())).toEqual(new Set(bodies));
      expect((await server().client.events.deadLetters.list(group)).items[0]).toMatchObject({
        body: 'not json',
        reason: expect.stringContaining('is not JSON'),
      });
    });
    expect(await server().client.events.deadLetters.groups()).toContainEqual(
      expect.objectContaining(group),
    );
  });

  it('keeps each key on one instance and in order, and replays a dead letter to its partition', async () => {
    await driver.register(
      'processor',
      'uneven',
      `const failed = new Set();
       processor(async (text, { instanceIndex }) => {
         if (text.endsWith('flaky') && !failed.has(text) && failed.add(text)) throw new Error('Not now.');
         await new Promise((resolve) => setTimeout(resolve, Math.random() * 5));
         return text + ',' + instanceIndex;
       });`,
    );
    const { sink, lines } = output();
    const name = await deploy(`http --port=0 | uneven | ${sink}`, {
      'app.http.producer.partitionKeyExpression': "payload.split(',')[0]",
      'app.uneven.consumer.concurrency': '8',
      'app.uneven.consumer.max-attempts': '1',
      'deployer.uneven.count': '2',
    });
    const sent = (key) => Array.from({ length: 15 }, (_, n) => `${key},${n}`);
    await Promise.all(['a', 'b'].map((key) => post(name, sent(key))));
    // A broker may repeat a message, which then follows its first copy.
    const got = (key) => [...new Set(lines())].filter((line) => line.startsWith(key));
    await eventually(() => expect(new Set(lines()).size).toBe(30));
    const [a, b] = ['a', 'b'].map((key) => got(key)[0].split(',')[2]);
    expect([a, b].sort()).toEqual(['0', '1']);
    expect(got('a')).toEqual(sent('a').map((line) => `${line},${a}`));
    expect(got('b')).toEqual(sent('b').map((line) => `${line},${b}`));

    await post(name, ['a,flaky']);
    const group = { destination: `${name}.http`, group: name };
    await eventually(async () =>
      expect((await server().client.events.deadLetters.replay(group)).count).toBe(1),
    );
    await eventually(() => expect(lines()).toContain(`a,flaky,${a}`));
  });
}
