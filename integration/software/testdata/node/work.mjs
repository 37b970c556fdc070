import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { Worker } from 'node:worker_threads';
import zlib from 'node:zlib';

const worker = new Worker(
  `let sum = 0; for (let i = 1; i <= 1000; i++) sum += i; require('worker_threads').parentPort.postMessage(sum)`,
  { eval: true },
);
console.log('worker', ...(await once(worker, 'message')));
console.log('child', execFileSync(process.execPath, ['-p', '6 * 7']).toString().trim());

// A module that exports add(i32, i32).
const wasm = Buffer.from('0061736d0100000001070160027f7f017f030201000707010361646400000a09010700200020016a0b', 'hex');
console.log('wasm', (await WebAssembly.instantiate(wasm)).instance.exports.add(2, 3));

const data = randomBytes(1 << 20);
const state = (copy) => (data.equals(copy) ? 'intact' : 'damaged');
await fs.promises.writeFile('original', data);
await fs.promises.copyFile('original', 'copy');
console.log('file', state(await fs.promises.readFile('copy')));

const server = http.createServer((_, response) => {
  fs.createReadStream('copy').pipe(zlib.createGzip()).pipe(response.setHeader('Content-Encoding', 'gzip'));
});
await once(server.listen(8000, '127.0.0.1'), 'listening');
console.log('http', state(Buffer.from(await (await fetch('http://127.0.0.1:8000')).arrayBuffer())));
server.close();
