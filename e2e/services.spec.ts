import { servicesContract } from './services.contract.js';

describe('separate services on the built-in broker', () => servicesContract());
