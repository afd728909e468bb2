import { describeFailure } from '../errors.js';
import type { Awaitable } from '../steps/step.js';

type Call<Listener> = (listener: Listener) => Awaitable<unknown>;

export async function callInOrder<Listener>(
  listeners: readonly Listener[],
  call: Call<Listener>,
): Promise<void> {
  for (const listener of listeners) await call(listener);
}

export function callInReverse<Listener>(
  listeners: readonly Listener[],
  call: Call<Listener>,
): Promise<void> {
  return callInOrder(listeners.toReversed(), call);
}

/** For calls that come when the outcome is settled, which an error must not change. */
export function callAfterwards<Listener>(
  listeners: readonly Listener[],
  call: Call<Listener>,
): Promise<void> {
  return callInReverse(listeners, async (listener) => {
    try {
      await call(listener);
    } catch (error) {
      console.error(describeFailure(error));
    }
  });
}
