import { join } from 'node:path';
import { run } from './programs.js';

/** A self-signed certificate for the loopback address, which is also its own authority. */
export async function createCertificate(folder: string): Promise<{ cert: string; key: string }> {
  const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 7 -subj /CN=localhost'.split(' ');
  const names = ['-addext', 'subjectAltName=IP:127.0.0.1,DNS:localhost'];
  await run('openssl', [...request, ...names, '-keyout', key, '-out', cert]);
  return { cert, key };
}
