import pg from 'pg';
import { connectionStringOf } from './postgres.js';

const asRead = (url, options?) =>
  new pg.Client({ connectionString: connectionStringOf(url, options) })['connectionParameters'];

it.each([
  ['', false],
  ['ssl=false', false],
  ['sslmode=disable', false],
  ['sslmode=allow', false],
  ['sslmode=require', { rejectUnauthorized: false }],
  ['sslmode=verify-full', {}],
  ['sslrootcert=system', {}],
  ['ssl=true', true],
])('has pg take "%s" as other clients do', (parameters, ssl) => {
  expect(asRead(`postgres://db/shop?${parameters}`).ssl).toEqual(ssl);
});

it("keeps the URL's options and schema beside ours", () => {
  const url = 'postgres://db/shop?options=-c%20work_mem%3D8MB&currentSchema=a,%20b';
  expect(asRead(url, '-c jit=off').options).toBe(
    '-c work_mem=8MB -c search_path=a,\\ b -c jit=off',
  );
});

it('keeps a password with a stray "%", and a socket in place of a host', () => {
  expect(asRead('postgres://me:5%x%2F y@/shop?host=/run/pg', '-c jit=off')).toMatchObject({
    password: '5%x/ y',
    host: '/run/pg',
    options: '-c jit=off',
  });
});
