import { DeployerProperties, items } from './deployer-properties.js';

it('reads a list that is given in parts, unless it is also given whole', () => {
  const parts = { 'services[0]': 'a', 'services[1]': 'b' };
  const read = (given) => new DeployerProperties(given).read(items, 'services');
  expect(read(parts)).toEqual(['a', 'b']);
  expect(read({ services: 'c', ...parts })).toEqual(['c']);
});
