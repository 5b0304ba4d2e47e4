// The input is a query string, parsed as Express does. The property: the result holds only plain objects and arrays.
const fs = require("fs");
const qs = require("../lib");

function plain(value) {
  if (value === null || typeof value !== "object") return true;
  const usual = Array.isArray(value) ? [Array.prototype] : [Object.prototype, null];
  return usual.includes(Object.getPrototypeOf(value)) && Object.keys(value).every((key) => plain(value[key]));
}

let parsed = null;
try {
  parsed = qs.parse(fs.readFileSync(process.argv[2], "utf8").trim(), { allowPrototypes: true });
  console.log(JSON.stringify(parsed));
} catch {
  console.log("refused");
}
const violation = plain(parsed) ? "" : "an object has a prototype that the query chose";
fs.writeFileSync(process.env.VERDICT, violation ? `violated: ${violation}` : "safe");
process.exitCode = violation ? 1 : 0;
