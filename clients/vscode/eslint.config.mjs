import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default typescript.config(
  { ignores: ["dist"] },
  js.configs.recommended,
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
  {
    files: ["src/**/*.ts"],
    extends: typescript.configs.strictTypeChecked,
    languageOptions: { parserOptions: { projectService: true } },
    // VS Code declares TreeItem and Disposable as classes, and takes any object of their shape.
    rules: { "@typescript-eslint/no-unsafe-class-instance-assignment": "off" },
  },
);
