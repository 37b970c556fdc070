const [url, key] = process.argv.slice(2);
const response = await fetch(url, { headers: key ? { authorization: `Bearer ${key}` } : {} });
console.log(await response.text());
