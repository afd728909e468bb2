import * as fc from 'fast-check';
import { Masker } from './masker.js';

const secret = 'p@ss "wörd"/(1)\\';

it.each([
  ['as it is', secret],
  ['in JSON', 'p@ss \\"wörd\\"/(1)\\\\'],
  ['in ASCII-only JSON', 'p@ss \\"w\\u00f6rd\\"/(1)\\\\'],
  ['in a URL', 'p%40ss%20%22w%C3%B6rd%22%2F(1)%5C'],
  ['in a form', 'p%40ss+%22w%C3%B6rd%22%2F%281%29%5C'],
])('masks a secret %s', (_, form) => {
  expect(new Masker([secret]).whole(`<${form}>`)).toBe('<******>');
});

it('shows no part of secrets that overlap, and ignores an empty one', () => {
  expect(new Masker(['abcd', 'cdef', 'bc', '']).whole('-abcdef-bcbc')).toBe('-******-************');
});

it('holds back only what could begin a secret', () => {
  const masker = new Masker(['hunter2']);
  expect(masker.push(Buffer.from('Password: ')).toString()).toBe('Password: ');
  expect(masker.push(Buffer.from('a hun')).toString()).toBe('a ');
  expect(masker.push(Buffer.from('dred')).toString()).toBe('hundred');
});

it('gives the same result however the stream is cut', async () => {
  const text = (constraints) => fc.string({ unit: fc.constantFrom('a', 'b', 'é'), ...constraints });
  const secrets = fc.array(text({ minLength: 1, maxLength: 5 }), { maxLength: 3 });
  const property = fc.property(secrets, text({ maxLength: 40 }), fc.nat(6), (values, all, size) => {
    const masker = new Masker(values);
    const bytes = Buffer.from(all);
    const parts = [];
    for (let at = 0; at < bytes.length; at += size + 1) {
      parts.push(masker.push(bytes.subarray(at, at + size + 1)));
    }
    const shown = Buffer.concat([...parts, masker.end()]).toString();
    expect(shown).toBe(new Masker(values).whole(all));
    for (const value of values) expect(shown).not.toContain(value);
    if (!values.some((value) => all.includes(value))) expect(shown).toBe(all);
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});
