import { useLocalPlatform } from '../fixtures/local.js';
import { platformContract } from '../platform.contract.js';

describe('the local platform, in a directory too deep for a socket address', () => {
  platformContract(useLocalPlatform('a deep directory é'.repeat(10)).open);
});
