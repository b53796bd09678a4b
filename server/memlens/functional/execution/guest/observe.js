// Runs inside the sandbox, ahead of the code under test.
globalThis.console = { log() {}, info() {}, warn() {}, error() {}, debug() {} };

globalThis.memlensObserve = (function () {
  function plain(value) {
    if (value === null || ["boolean", "string"].includes(typeof value)) return value;
    if (Number.isFinite(value)) return value;
    if (typeof value === "function" || value instanceof Promise) {
      throw Object.assign(new Error("its result cannot be compared"), { name: "NotImplementedError" });
    }
    if (typeof value !== "object" || value instanceof RegExp) return { "(value)": String(value) };
    if (Array.isArray(value)) return Array.from(value, plain);
    if (value instanceof Date) return { "(date)": plain(value.getTime()) };
    if (Symbol.iterator in value) return { "(iterable)": Array.from(value, plain) };
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)]));
  }

  return function (subject, values, self) {
    try {
      const given = self ? [...values, self] : values;
      const before = JSON.stringify(plain(given));
      const result = plain(subject.apply(self, values));
      const after = plain(given);
      return JSON.stringify({ result, changed: JSON.stringify(after) === before ? null : after });
    } catch (error) {
      const message = String(error?.message ?? error).slice(0, 100);
      return JSON.stringify({ error: String(error?.name ?? "Error"), message });
    }
  };
})();
