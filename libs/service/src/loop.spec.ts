import { Loop } from './loop.js';

it('wakes for an alarm that is overdue, without the delay that Node warns of', async () => {
  const timers = jest.spyOn(globalThis, 'setTimeout');
  const { promise: turned, resolve } = Promise.withResolvers();
  new Loop({ purpose: 'turn', log: console.error }, async () => resolve(null)).wakeIn(-5);
  expect(timers).toHaveBeenLastCalledWith(expect.anything(), 0);
  await turned;
});
