import { maskArguments, maskProperties } from './masking.js';

it('masks the values of sensitive keys, and passwords inside URLs', () => {
  expect(
    maskProperties({
      'db.Password': 'x',
      'aws.credentials.id': 'x',
      'api.token': '',
      day: 'monday',
      target: 'postgres://me:p@ss@db/x?password=y&ssl=1',
    }),
  ).toEqual({
    'db.Password': '******',
    'aws.credentials.id': '******',
    'api.token': '',
    day: 'monday',
    target: 'postgres://me:******@db/x?password=******&ssl=1',
  });
});

it('masks arguments however their secret is written', () => {
  expect(
    maskArguments([
      '--password=a',
      '--password',
      'b',
      'app.load.0=--token=c',
      'https://me:d@host/?q=1',
      '--day=key',
      'key',
    ]),
  ).toEqual([
    '--password=******',
    '--password',
    '******',
    'app.load.0=--token=******',
    'https://me:******@host/?q=1',
    '--day=key',
    'key',
  ]);
});
