const text = require("fs").readFileSync(0, "utf8");

const counts = new Map();
for (const word of text.match(/\w+/g) ?? []) {
  counts.set(word, (counts.get(word) ?? 0) + 1);
}
for (const [word, count] of counts) {
  console.log(word, count);
}
