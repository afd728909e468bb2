import { Wait } from './input.js';

it('waits for up to an hour, and cuts a longer wait short', () => {
  expect(['3599', '3600', '3601', '1e12'].map((text) => Wait.parse(text))).toEqual([
    3599, 3600, 3600, 3600,
  ]);
});
