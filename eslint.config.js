import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/*.min.js", "runs/", "dist/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.browser, echarts: "readonly" } },
    rules: {
      curly: "error",
      eqeqeq: ["error", "always", { null: "ignore" }],
      "prefer-const": "error",
      // Text from users and servers must stay text.
      "no-restricted-properties": ["error", { property: "innerHTML" }, { property: "insertAdjacentHTML" }],
    },
  },
  // These run in Node, and pass some of their functions to a browser.
  { files: ["test/**", "tools/**"], languageOptions: { globals: globals.node } },
];
