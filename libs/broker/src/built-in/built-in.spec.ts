import { brokerContract } from '../broker.contract.js';
import { brokerHarness } from '../fixtures/harness.js';
import { transportContract } from '../nest/transport.contract.js';

describe('the built-in broker', () => {
  const harness = brokerHarness(() => undefined);
  brokerContract(harness);
  transportContract(harness);
});
