import { describeError } from '@millrace/contracts';
import { Keeper } from './keeper.js';
import { type Order, ORDER_VARIABLE } from './order.js';

const stopRequested = new Promise((resolve) => process.on('SIGTERM', resolve));
const order = JSON.parse(String(process.env[ORDER_VARIABLE])) as Order;
// The runtime's processes inherit this environment, and have no use for the task's secrets.
Reflect.deleteProperty(process.env, ORDER_VARIABLE);

await new Keeper(order, stopRequested).keep().catch((error: unknown) => {
  console.error(`[millrace: ${describeError(error)}]`);
});
// A pull that was given up would keep this process waiting.
process.stderr.write('', () => process.exit());
