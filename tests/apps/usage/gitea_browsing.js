// Alice uses Gitea's pages in Chromium, which saves what it sent as a HAR.
// Usage: node gitea_browsing.js FILE, with the variables that gitea.sh wrote.
const { execFileSync } = require("node:child_process");
const { chromium } = require("playwright-core");

const REPOSITORY = "diary";
// Without these, Chromium tries to reach its maker's services.
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** @param {string} name */
function variable(name) {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set`);
  return value;
}

/** @param {import("playwright-core").Page} page */
async function browse(page) {
  const user = variable("ALICE_USER");
  const repository = `/${user}/${REPOSITORY}`;

  await page.goto("/user/login");
  await page.fill("#user_name", user);
  await page.fill("#password", variable("ALICE_PASSWORD"));
  await page.getByRole("button", { name: "Sign In" }).click();
  await page.waitForURL("/");

  await page.goto("/repo/create");
  await page.fill("#repo_name", REPOSITORY);
  await page.check("input[name=private]");
  await page.fill("#description", "What happened each day");
  await page.getByRole("button", { name: "Create Repository" }).click();
  await page.waitForURL(repository);

  await page.goto(`${repository}/issues/new`);
  await page.fill("#issue_title", "Monday is missing");
  await page.fill("textarea[name=content]", "Nothing was written down that day");
  await page.getByRole("button", { name: "Create Issue" }).click();
  await page.waitForURL(`${repository}/issues/1`);
  await page.getByText("Nothing was written down that day").first().waitFor();

  await page.goto(`${repository}/issues`);
  await page.goto(repository);

  await page.goto(`${repository}/settings`);
  await page.getByRole("button", { name: "Delete This Repository" }).click();
  const dialog = page.locator("#delete-repo-modal");
  await dialog.locator("input[name=repo_name]").fill(REPOSITORY);
  await dialog.getByRole("button", { name: "Delete Repository" }).click();
  await page.getByText("The repository has been deleted").waitFor();
}

/** @param {string} path */
async function record(path) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: FLAGS });
  try {
    const context = await browser.newContext({ baseURL: variable("BASE_URL"), locale: "en-US", recordHar: { path } });
    await browse(await context.newPage());
    // The HAR is written when the context closes.
    await context.close();
  } finally {
    await browser.close();
  }
}

record(process.argv[2]);
