// The suites in one process, so that they share one VS Code, one browser and the loaded models.
import "./editor.test.mjs";
import "./review.test.mjs";
import "./copies.test.mjs";
import "./agent.test.mjs";
import "./report.test.mjs";
