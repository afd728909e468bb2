import { edited, parsePairs } from './lines.js';

it('reads pairs as they are pasted, and names a line that is none', () => {
  expect(parsePairs('\ufeffa = 1\r\n\r\nb=x=y, z\n')).toEqual({ a: '1', b: 'x=y, z' });
  expect(() => parsePairs('a=1\noops')).toThrow('"oops"');
});

it('never saves a mask in place of a secret', () => {
  expect(edited('a=1\r\npassword=******', 'a=1\npassword=******')).toBeUndefined();
  expect(() => edited('a=2\npassword=******', 'a=1\npassword=******')).toThrow('hidden value');
  expect(edited('password=new', 'password=******')).toBe('password=new');
});
