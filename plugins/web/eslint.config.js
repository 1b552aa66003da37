import js from "@eslint/js";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  js.configs.recommended,
  {
    rules: {
      // tsc knows the browser's globals, and reports the others.
      "no-undef": "off",
      "no-var": "error",
      "no-eval": "error",
      eqeqeq: "error",
      "prefer-const": "error",
      "max-lines-per-function": ["error", 70],
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property, message: "Text stays text." }))],
    },
  },
];
