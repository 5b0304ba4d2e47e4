var parse = require("..");
var test = require("tape");

["_.concat", "_.constructor", "a.valueOf"].forEach(function (start, number) {
  test("functions gain nothing through " + start, function (t) {
    var name = "added" + number;
    try {
      parse(["--" + start + ".constructor.prototype." + name, "1"]);
    } catch {
      // A fix may refuse the option with any error.
    }
    t.notOk(name in Function.prototype, "unchanged");
    t.end();
  });
});
